"""A lattice near its best path, in Graphviz's DOT language."""

import html

import numpy as np

from asr.lattice.lattice import PAUSE, Lattice, Spell
from asr.lattice.paths import label_arcs, n_best
from asr.lattice.posteriors import gwpp, posteriors

BEST = ', penwidth=3, color="#0b5cad", fontcolor="#0b5cad", weight=10'


def to_dot(
    lattice: Lattice, beam: float = 5.0, title: str = "", spell: Spell | None = None, n: int = 20
) -> str:
    """The best path of each of up to `n` word sequences: other segmentations would swamp them.

    Nodes show seconds; arcs show words, and their posteriors at that time in the whole lattice.
    """
    found = n_best(lattice, n, spell)
    shown = np.unique(np.concatenate([h.arcs for h in found if h.cost <= found[0].cost + beam]))
    arcs, best = lattice.arcs[shown], set(found[0].arcs.tolist())
    shares = gwpp(lattice, shown, label_arcs(lattice, spell).of_arcs, lattice.costs())
    shares = np.maximum(shares, posteriors(lattice)[shown])  # without times, no arcs overlap
    lines = [
        f"graph [rankdir=LR, ranksep=0.2, labelloc=t, labeljust=l, label={quoted(title)}]",
        'node [shape=box, style=rounded, width=0, height=0, fontsize=10, color="#777777"]',
        'edge [color="#777777", arrowsize=0.6]',
    ]
    for node in np.union1d(arcs["source"], arcs["target"]).tolist():
        lines.append(f'{node} [label="{lattice.frames[node] * lattice.frame_shift:.2f}"]')
    for index, arc, span, share in zip(shown, arcs, lattice.spans(shown), shares, strict=True):
        label, style = "", ", style=dashed"
        if span[0] != PAUSE:
            word = lattice.word_at(span, spell)
            label = f"{word.text}\n{share:.2f}"
            style = ', fontname="Times-Italic"' if word.status == "oov" else ""
        style += BEST if index in best else ""
        lines.append(f"{arc['source']} -> {arc['target']} [label={quoted(label)}{style}]")
    return "digraph lattice {\n" + "".join(f"  {line}\n" for line in lines) + "}\n"


def quoted(text: str) -> str:
    """Graphviz expands both entities and backslashes in a label."""
    return '"' + html.escape(text).replace("\\", "\\\\").replace("\n", "\\n") + '"'
