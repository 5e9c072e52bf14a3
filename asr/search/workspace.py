"""The memory that one search works in. The kernel allocates nothing itself."""

from typing import NamedTuple

import numpy as np

# A link is one way into a token. A token's links form a chain, whose first link names the token.
LINK = np.dtype([("source", "u4"), ("arc", "u4"), ("cost", "f4"), ("next", "u4")], align=True)
TOKEN = np.dtype([("key", "u8"), ("cost", "f4"), ("name", "u4")], align=True)
KEPT = np.dtype([("source", "u4"), ("target", "u4"), ("arc", "u4"), ("frame", "u4")], align=True)
NO_LINK = 0
FIRST_LINK = 1  # leads into the start state
SELF_LOOP = 1 << 31  # added to a link's arc when that is a head row

# Indices into `counters`. FRONTIER and FRONTIER + 1 serve even and odd frames.
LINKS, TOKENS, BEST_STATE, FULL, KEPT_LINKS, PARTIAL, FRONTIER = range(7)
# Indices into `costs`.
BEST, SEED, BEST_TOTAL = range(3)
# Values of counters[FULL]: which size must grow.
LINKS_FULL, FRAME_FULL, KEPT_FULL = 1, 2, 3
BINS = 256
TABLE_LOAD = 8  # slots for each link of the frame; so sparse that collisions are rare


class Workspace(NamedTuple):
    links: np.ndarray  # LINK[links]: the whole utterance's
    slack: np.ndarray  # float32[links] by token: its best whole path − the lattice's limit, or 0
    cutoffs: np.ndarray  # float32[frames + 1]
    keys: np.ndarray  # uint64[frame]: where each link of this frame leads
    chain_costs: np.ndarray  # float32[frame]: for a leading link its chain's best, or infinity
    chain_heads: np.ndarray  # uint32[frame]: for a leading link its chain's first
    table: np.ndarray  # uint32[TABLE_LOAD * frame]: by key, the link that leads its state
    tokens: np.ndarray  # TOKEN[frame]
    frontier: np.ndarray  # uint32[2, frame]: the backward pass's tokens in two frames
    kept: np.ndarray  # KEPT[kept]: the result. A target of NO_LINK ends a path in state `arc`.
    histogram: np.ndarray  # int32[BINS]
    counters: np.ndarray  # int64[8]
    costs: np.ndarray  # float32[3]


def allocate(frames: int, links: int, frame: int, kept: int) -> Workspace:
    """`frame`, the room for one frame's links, is a power of two. Unused pages cost no memory."""
    return Workspace(
        np.empty(links, LINK),
        np.zeros(links, np.float32),
        np.empty(frames + 1, np.float32),
        np.empty(frame, np.uint64),
        np.empty(frame, np.float32),
        np.empty(frame, np.uint32),
        np.zeros(TABLE_LOAD * frame, np.uint32),
        np.empty(frame, TOKEN),
        np.empty((2, frame), np.uint32),
        np.empty(kept, KEPT),
        np.zeros(BINS, np.int32),
        np.zeros(8, np.int64),
        np.zeros(3, np.float32),
    )
