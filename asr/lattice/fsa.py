"""Lattices as k2 automata. k2 is optional, so it is imported only when one is made."""

from typing import Any

from asr.errors import InputError
from asr.lattice.lattice import Lattice, Spell, Weights
from asr.lattice.links import END, FRAME_SHIFT, START, Link, from_links, join_frames, to_links


def to_fsa(lattice: Lattice, spell: Spell | None = None) -> Any:
    """A `k2.Fsa` acceptor of words on the CPU, with the lattice's nodes and arcs in their order.

    `labels_sym` names the labels; 0 is a pause and −1 the end. Each arc has `scores`, its negated
    cost; `lm_scores`, the language model's part of that; and `frames`, of `frame_shift` seconds.
    """
    import k2
    import torch

    symbols, links = k2.SymbolTable(), list(to_links(lattice, spell))
    labels = [symbols.add(link.word) if link.word else 0 for link in links]
    rows = torch.tensor(
        [(*link[:2], label, 0) for link, label in zip(links, labels, strict=True)],
        dtype=torch.int32,
    )
    rows[rows[:, 1] == len(lattice.frames) - 1, 2] = -1
    fsa = k2.Fsa(rows)
    fsa.scores = torch.tensor(-lattice.costs(), dtype=torch.float32)
    fsa.lm_scores = torch.tensor([-link.language for link in links])
    fsa.frames = torch.tensor([link.frames for link in links], dtype=torch.int32)
    fsa.labels_sym, fsa.frame_shift = symbols, lattice.frame_shift
    return fsa


def from_fsa(fsa: Any, words: Any = None, frame_shift: float | None = None) -> Lattice:
    """One acyclic `k2.Fsa`, from `to_fsa` or from a search, where each arc takes a frame.

    Its words are its `aux_labels`, ragged or not, if it has any, and otherwise its labels.
    `words` maps them to text, in place of the automaton's own symbol table.
    """
    if len(fsa.shape) != 2:
        raise InputError("expected one automaton; take each from the vector, as in fsas[0]")
    side = "aux_labels" if hasattr(fsa, "aux_labels") else "labels"
    if words is None and (words := getattr(fsa, f"{side}_sym", None)) is None:
        raise InputError(f"the automaton has no {side}_sym; pass the words of its labels")
    timed, final = hasattr(fsa, "frames"), fsa.shape[0] - 1
    links = [Link(START, 0)]
    for index, ((source, target), labels, frames, score, lm_score) in enumerate(
        zip(
            fsa.arcs.values()[:, :2].tolist(),
            getattr(fsa, side).tolist(),
            (fsa.frames if timed else fsa.labels != -1).int().tolist(),
            fsa.scores.tolist(),
            getattr(fsa, "lm_scores", fsa.scores.new_zeros(fsa.num_arcs)).tolist(),
            strict=True,
        )
    ):
        if score == float("-inf"):
            continue
        labels = labels if isinstance(labels, list) else [labels]
        *earlier, word = [words[label] for label in labels if label > 0] or [None]
        for place, text in enumerate(earlier):
            links.append(Link(source, source := (index, place), text))
        target = END if target == final else target
        links.append(Link(source, target, word, frames, -lm_score, lm_score - score))
    shift = frame_shift or getattr(fsa, "frame_shift", FRAME_SHIFT)
    return from_links(links if timed else join_frames(links), shift, Weights(1.0))
