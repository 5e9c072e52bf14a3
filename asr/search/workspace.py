"""The memory that one search works in. The kernel allocates nothing itself."""

from typing import Any, NamedTuple

import numpy as np

from asr.errors import InputError

# A link is one way into a token. A token's links form a chain, whose first link names the token.
LINK = np.dtype([("source", "u4"), ("arc", "u4"), ("cost", "f4"), ("next", "u4")], align=True)
TOKEN = np.dtype([("key", "u4"), ("cost", "f4"), ("name", "u4")], align=True)
KEPT = np.dtype(
    [("source", "u4"), ("target", "u4"), ("arc", "u4"), ("frame", "u4"), ("log_prob", "f4")],
    align=True,
)
NO_LINK = 0
FIRST_LINK = 1  # leads into the start state
SELF_LOOP = 1 << 31  # added to a link's arc when that is a head row

# Indices into `counters`. FRONTIER and FRONTIER + 1 serve even and odd frames.
LINKS, TOKENS, BEST_STATE, FULL, KEPT_LINKS, PARTIAL, FRONTIER = range(7)
COUNTERS = 8
# Indices into `costs`.
BEST, SEED, BEST_TOTAL = range(3)
COSTS = 3
# Values of counters[FULL]: which size must grow.
LINKS_FULL, FRAME_FULL, KEPT_FULL = 1, 2, 3
MAX_LINKS = 1 << 28  # 5 GB
BINS = 256
GROUPS = 8  # of tokens, by their arcs; the last takes all that have more
TABLE_LOAD = 8  # slots for each link of the frame; so sparse that collisions are rare


class Workspace(NamedTuple):
    links: np.ndarray  # LINK[links]: the whole utterance's
    slack: np.ndarray  # uint32[links] by token: how far within the lattice beam it lies, or 0
    cutoffs: np.ndarray  # float32[frames + 1]
    keys: np.ndarray  # uint32[frame]: where each link of this frame leads
    chain_costs: np.ndarray  # float32[frame]: for a leading link its chain's best, or infinity
    chain_heads: np.ndarray  # uint32[frame]: for a leading link its chain's first
    table: np.ndarray  # uint32[TABLE_LOAD * frame]: by key, the link that leads its state
    tokens: np.ndarray  # TOKEN[frame]
    lists: np.ndarray  # uint32[GROUPS * frame]: the tokens of each group; going back, of two frames
    kept: np.ndarray  # KEPT[kept]: the result. A target of NO_LINK ends a path in state `arc`.
    histogram: np.ndarray  # int32[BINS]: tokens by cost, or by group
    counters: np.ndarray  # int32[COUNTERS]
    costs: np.ndarray  # float32[COSTS]


class Room(NamedTuple):
    """How much of each thing a search has room for."""

    links_per_frame: int
    frame: int  # the links of any one frame; a power of two
    kept_per_frame: int

    @classmethod
    def usual(cls, max_active: int, states: int) -> "Room":
        active = min(max_active, states, 10_000)
        return cls(2 * active, 8 << active.bit_length(), 512)

    def enlarged(self, full: int, frames: int) -> "Room":
        """With twice as much of what `counters[FULL]` names."""
        name = self._fields[full - 1]
        room = self._replace(**{name: 2 * getattr(self, name)})
        if room.links(frames) > MAX_LINKS or room.frame > MAX_LINKS // 16:
            raise InputError("the search needs over 5 GB; narrow the beam or lower max-active")
        return room

    def links(self, frames: int) -> int:
        return min(self.links_per_frame * (frames + 1) + 2, MAX_LINKS + 1)

    def shapes(self, frames: int) -> list[tuple[int, np.dtype]]:
        """The length and type of each field of a workspace, up to `kept`."""
        links, frame = self.links(frames), self.frame
        shapes: list[tuple[int, Any]] = [
            (links, LINK),
            (links, "u4"),
            (frames + 1, "f4"),
            (frame, "u4"),
            (frame, "f4"),
            (frame, "u4"),
            (TABLE_LOAD * frame, "u4"),
            (frame, TOKEN),
            (GROUPS * frame, "u4"),
            (self.kept_per_frame * (frames + 1), KEPT),
        ]
        return [(length, np.dtype(kind)) for length, kind in shapes]
