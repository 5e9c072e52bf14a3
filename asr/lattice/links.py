"""A lattice as other toolkits have it: links between nodes in any order, with two costs each."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from graphlib import CycleError, TopologicalSorter
from typing import NamedTuple

import numpy as np

from asr.errors import InputError
from asr.lattice.lattice import ARC, PAUSE, Lattice, Spell, Weights

FRAME_SHIFT = 0.01  # where a format does not say
START, END = "start", "end"
SILENCES = {"<eps>", "<s>", "</s>", "<sil>", "!sil"}
SILENCES |= {"!null", "!enter", "!exit", "!sent_start", "!sent_end"}


class Link(NamedTuple):
    source: Hashable
    target: Hashable
    word: str | None = None
    frames: int = 0  # how long it lasts
    language: float = 0.0
    rest: float = 0.0  # all its other costs, weighted so that they add to `language`


@contextmanager
def located(place: str) -> Iterator[None]:
    """Say where bad input is."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{place}: {error}") from None


def parse_number(text: str, meaning: str) -> float:
    try:
        if abs(number := float(text)) < 1e30:
            return number
    except ValueError:
        pass
    raise InputError(f'{meaning} "{text}" is not a number')


def parse_index(text: str, meaning: str) -> int:
    if not text.isdecimal() or len(text) > 18:
        raise InputError(f'{meaning} "{text}" is not a whole number')
    return int(text)


def to_links(lattice: Lattice, spell: Spell | None = None) -> Iterator[Link]:
    """One for each arc, in order. An OOV goes by its spelling; a class's member keeps its tag."""
    frames, arcs = lattice.frames.tolist(), lattice.arcs
    rests = lattice.costs() - arcs["language"]
    words = [*lattice.words, None]
    spelt = {span: lattice.word_at(span, spell).text for span in lattice.spellings}
    for (source, target, word, language), rest in zip(
        arcs[["source", "target", "word", "language"]].tolist(), rests.tolist(), strict=True
    ):
        span = (word, frames[source], frames[target])
        yield Link(source, target, spelt.get(span, words[word]), span[2] - span[1], language, rest)


def from_links(links: Iterable[Link], frame_shift: float, weights: Weights) -> Lattice:
    """The paths from the node START to the node END, each at its own cost plus `word_cost`s."""
    useful = connected(
        link._replace(word=None) if (link.word or "").lower() in SILENCES else link
        for link in links
    )
    # A sole first or last link that does nothing is left out, or each round trip would add nodes.
    if len(useful) > 1 and useful[1].source != START and not any(useful[0][2:]):
        del useful[0]
    last = useful[-1]
    if len(useful) > 1 and sum(link.target == END for link in useful) == 1 and not any(last[2:]):
        useful = [
            link._replace(target=END) if link.target == last.source else link
            for link in useful[:-1]
        ]
    frames: dict[Hashable, int] = defaultdict(int)
    for link in useful:
        frames[link.target] = max(frames[link.target], frames[link.source] + link.frames)
    if frames[END] >= 2**31:
        raise InputError("its times are too large")

    ended = []
    for index, link in enumerate(useful):
        if link.target == END and (link.word or frames[link.source] < frames[END]):
            frames[END, index] = frames[END]
            ended += [link._replace(target=(END, index)), Link((END, index), END)]
        else:
            ended.append(link)
    # Sources come in topological order, which a stable sort keeps among the nodes of one frame.
    nodes = [*sorted(dict.fromkeys(link.source for link in ended), key=frames.__getitem__), END]
    places = {node: place for place, node in enumerate(nodes)}
    words = sorted({link.word for link in ended if link.word})
    numbers: dict[str | None, int] = {word: number for number, word in enumerate(words)}
    rows = [
        (
            *(places[link.source], places[link.target], numbers.get(link.word, PAUSE)),
            *(link.rest * weights.lm_weight, language, other, 0),
        )
        for link, language, other in language_on_words(ended)
    ]
    arcs = np.array(sorted(rows, key=lambda row: row[0]), ARC)
    times = np.array([frames[node] for node in nodes], np.int32)
    return Lattice(arcs, times, words, frame_shift, weights)


def connected(links: Iterable[Link]) -> list[Link]:
    """Those on a path from START to END, each after all that enter its source."""
    leaving: dict[Hashable, list[Link]] = defaultdict(list)
    sorter: TopologicalSorter[Hashable] = TopologicalSorter()
    for link in links:
        leaving[link.source].append(link)
        sorter.add(link.target, link.source)
    try:
        ordered = [link for node in sorter.static_order() for link in leaving[node]]
    except CycleError as error:
        raise InputError(f"it has a cycle, through node {error.args[1][0]}") from None
    reached: set[Hashable] = {START}
    ending: set[Hashable] = {END}
    for link, back in zip(ordered, reversed(ordered), strict=True):
        if link.source in reached:
            reached.add(link.target)
        if back.target in ending:
            ending.add(back.source)
    if END not in reached:
        raise InputError("no path leads from its start to an end")
    return [link for link in ordered if link.source in reached and link.target in ending]


def language_on_words(links: Sequence[Link]) -> Iterator[tuple[Link, float, float]]:
    """Each link's language and other cost, once pauses have passed theirs on to what follows.

    A node passes on one amount, so where pauses meet, their difference becomes an other cost.
    """
    passed: dict[Hashable, float] = {END: 0.0}
    for link in links:
        if not link.word:
            passed.setdefault(link.target, passed.get(link.source, 0) + link.language)
    for link in links:
        cost = passed.get(link.source, 0) + link.language - passed.get(link.target, 0)
        yield (link, cost, 0.0) if link.word or link.target == END else (link, 0.0, cost)


def join_frames(links: Iterable[Link]) -> Iterator[Link]:
    """For lattices with a link a frame: each takes in the wordless ones up to the next fork."""
    links = connected(links)
    entering = Counter(link.target for link in links)
    leaving = Counter(link.source for link in links)
    inner = {
        link.source: link
        for link in links
        if entering[link.source] == leaving[link.source] == 1
        and not link.word
        and link.target != END
    }
    for link in links:
        if link.source not in inner:
            while more := inner.get(link.target):
                sums = link.frames + more.frames, link.language + more.language
                link = Link(link.source, more.target, link.word, *sums, link.rest + more.rest)
            yield link
