"""Class language models: a token such as <author> stands for any member of a list."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from asr.errors import InputError
from asr.files import PathLike
from asr.lm.ngram import MARKERS, class_name, member_word
from asr.text.important import Entry, read_sections

if TYPE_CHECKING:
    from asr.lm.automaton import WordModel  # it brings Numba, which `asr lm` does without

Classes = Mapping[str, Sequence[Entry]]  # the members, by the class's name in lower case
MOST_ARCS = 20_000_000


def read_classes(path: PathLike) -> Classes:
    """A line `[author]`, and then its members as the lines of a list of important words."""
    sections = read_sections(path)
    for text in sections.pop(""):
        raise InputError(f'{path}: "{text}" stands before any line such as [author]')
    if not sections:
        raise InputError(f"{path}: no classes")
    for name, members in sections.items():
        if not re.fullmatch(r"[\w-]+", name) or f"<{name}>" in MARKERS or class_name(f"<{name}>"):
            raise InputError(f"{path}: [{name}] cannot name a class; use one word of your own")
        if not members:
            raise InputError(f"{path}: [{name}] has no members")
    return {name: list(members.values()) for name, members in sections.items()}


def members_of(classes: Classes) -> dict[str, Entry]:
    return {member_word(name, own.text): own for name in classes for own in classes[name]}


def filled(model: "WordModel", classes: Classes) -> "WordModel":
    """p(member | h) = p(class | h) weight / Σ weights. The history after it is its class."""
    if not classes:
        return model
    old, words = model.automaton, [*model.words, *members_of(classes)]
    sizes, firsts = np.ones(len(model.words), np.int64), np.arange(len(model.words))
    costs = [0.0] * len(model.words)
    for name, members in classes.items():
        if (token := model.numbers.get(f"<{name}>")) is None:
            raise InputError(f"the language model has no <{name}> for the class [{name}] to fill")
        sizes[token], firsts[token] = len(members), len(costs)
        total = sum(own.weight for own in members)
        costs += [math.log(total / own.weight) for own in members]
    counts = sizes[old.words]
    if counts.sum() - len(counts) > MOST_ARCS:
        raise InputError(
            f"the classes' members make over {MOST_ARCS:,} arcs; use fewer, or a lower order"
        )
    arcs, ends = np.repeat(np.arange(len(counts)), counts), np.append(0, counts.cumsum())
    labels = firsts[old.words[arcs]] + np.arange(len(arcs)) - ends[arcs]
    order = np.lexsort((labels, old.offsets.searchsorted(arcs, "right")))
    arcs, labels = arcs[order], labels[order]
    automaton = old._replace(
        offsets=ends[old.offsets].astype(np.int32),
        words=labels.astype(np.int32),
        costs=old.costs[arcs] + np.array(costs, np.float32)[labels],
        targets=old.targets[arcs],
    )
    return replace(model, words=words, automaton=automaton)
