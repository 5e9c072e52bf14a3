"""Reranking each sentence's best word sequences with a model of whole sentences."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from asr.lattice.lattice import Lattice, Spell, join_lattices
from asr.lattice.paths import n_best, sentences, with_only

SEQUENCES = 20
SHARE = 0.5  # of the language cost comes from the new model


def rerank(
    lattice: Lattice,
    costs_of: Callable[[Sequence[str]], np.ndarray],
    spell: Spell | None = None,
) -> Lattice:
    """A lattice of each sentence's best few paths. A path's change lies on its last arc."""
    parts, starts = [], []
    for part in sentences(lattice):
        best = n_best(part, SEQUENCES, spell)
        texts = [" ".join(word.text for word in own.words) for own in best]
        costs = costs_of(texts) if len(best) > 1 else None
        chains, frames = [], [part.frames[:1]]
        for number, (_, _, path) in enumerate(best):
            chain, first = part.arcs[path], sum(map(len, frames))
            frames.append(part.frames[chain["target"][:-1]])
            inner = first + np.arange(len(chain) - 1)
            chain["source"], chain["target"] = np.append(0, inner), np.append(inner, -1)
            if costs is not None:
                chain["other"][-1] += SHARE * (costs[number] - chain["language"].sum())
            chains.append(chain)
        times, arcs = np.concatenate([*frames, part.frames[-1:]]), np.concatenate(chains)
        places = np.argsort(np.argsort(times, kind="stable"))
        arcs["source"], arcs["target"] = places[arcs["source"]], places[arcs["target"]]
        arcs = arcs[np.argsort(arcs["source"], kind="stable")]
        kept, start = replace(part, arcs=arcs, frames=np.sort(times)), int(times[0])
        kept = with_only(kept, np.arange(len(arcs)))
        spellings = {(w, a - start, b - start): own for (w, a, b), own in kept.spellings.items()}
        parts.append(replace(kept, frames=kept.frames - start, spellings=spellings))
        starts.append(start)
    return join_lattices(parts, starts)
