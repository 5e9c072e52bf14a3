"""From either engine's state lattice to the word lattice."""

import numpy as np

from asr.graph.decoding import DecodingGraph
from asr.lattice.arrays import sorted_by
from asr.lattice.determinisation import MEMBER, determinise
from asr.lattice.lattice import ARC, PAUSE, Lattice, Weights
from asr.lattice.paths import TOLERANCE
from asr.lattice.segments import StateLattice, best_costs, find_segments
from asr.lattice.spellings import find_spellings

# Segments are pruned to the beam. Determinisation then copies nodes, and pruning the copies as hard
# would part segments that a lattice of words alone keeps joined: 0.2 points of oracle error.
COPY_BEAM = 4 / 3
MAX_ARCS_PER_FRAME = 1000  # determinisation can blow up; past this, the lattice beam narrows


def build_lattice(
    states: StateLattice, graph: DecodingGraph, frame_shift: float, weights: Weights, beam: float
) -> Lattice:
    """Every word sequence and segmentation whose best path is within `beam` of the best of all."""
    acoustics = -states.log_probs.astype(np.float64)
    costs = acoustics / weights.lm_weight + states.arcs["cost"]
    distances = best_costs(states, costs)
    room = MAX_ARCS_PER_FRAME * (int(states.frames[-1]) + 1000)
    while True:
        limit = distances.after[0] + beam + TOLERANCE
        segments = find_segments(states, costs, acoustics, distances, limit)
        start, segments, offsets = index_segments(segments, states)
        raw, frames = determinise(
            states,
            start,
            segments,
            offsets,
            distances.after_boundary,
            distances.after[0] + COPY_BEAM * beam + TOLERANCE,
            graph.language_model,
            room,
        )
        if len(raw):
            break
        beam, room = 0.7 * beam, room if beam > TOLERANCE else 2 * room

    is_used = np.zeros(len(graph.words) + 1, bool)
    is_used[raw["word"]] = True
    used, numbers = np.flatnonzero(is_used[:PAUSE]), np.full(len(is_used), PAUSE, np.int32)
    numbers[used] = np.arange(len(used))
    arcs = np.zeros(len(raw), ARC)
    for name in ("source", "target", "acoustic", "language"):
        arcs[name] = raw[name]
    arcs["word"] = numbers[raw["word"]]
    scaled = arcs["acoustic"].astype(np.float64) / weights.lm_weight
    arcs["other"] = raw["cost"] - scaled - arcs["language"]
    words = [graph.words[word] for word in used.tolist()]
    spellings = {}
    if graph.classes[used].any():
        found = find_spellings(states, costs, distances, limit + TOLERANCE, graph)
        is_oov = (raw["word"] != PAUSE) & graph.classes[raw["word"]]
        arcs["other"][is_oov] -= weights.oov_cost  # the search paid it, and `Weights` adds it again
        oovs = raw[is_oov]
        spans = np.stack([oovs["word"], frames[oovs["source"]], frames[oovs["target"]]], axis=1)
        for word, first, end in np.unique(spans, axis=0).tolist():
            spellings[int(numbers[word]), first, end] = found[word, first, end]
    return Lattice(arcs, frames, words, frame_shift, weights, states.partial, spellings)


def index_segments(
    segments: np.ndarray, states: StateLattice
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The start's members, the segments by origin, word and node, and where each origin's begin.

    Epsilon arcs may lead from the start to a first boundary. That is no pause: it takes no time.
    """
    leading = states.frames[segments["node"]] == 0
    start = np.zeros(1 + leading.sum(), MEMBER)
    start["node"][1:], start["cost"][1:] = segments["node"][leading], segments["cost"][leading]
    by_word = sorted_by(np.flatnonzero(~leading), segments["word"] - PAUSE)  # and then by node
    segments = segments.take(sorted_by(by_word, segments["origin"]))
    counts = np.bincount(segments["origin"] + 1, minlength=len(states.frames) + 1)
    return start, segments, counts.cumsum()
