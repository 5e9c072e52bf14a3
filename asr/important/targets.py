"""A list made ready for one model: what to spot, what to reweight, and what cannot be used."""

import math
from bisect import bisect
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import compress, pairwise, product
from typing import Any

import numpy as np

from asr.acoustic.checkpoint import without_accents
from asr.acoustic.model import AnyTopology
from asr.acoustic.tokens import TokenTopology
from asr.acoustic.topology import SILENCE_UNIT, Topology
from asr.compiling import njit
from asr.errors import InputError
from asr.graph.decoding import DecodingGraph
from asr.important.margins import FOR_PHONES, FOR_TOKENS, UNCOMMON, Policy
from asr.important.spotting import Units
from asr.important.trie import (
    END,
    UNKNOWN,
    Trie,
    letter_symbols,
    letter_trie,
    state_trie,
    tokens_of,
)
from asr.text.important import Entries, Entry, as_entry, spoken_forms
from asr.text.lexicon import Lexicon
from asr.text.sounds import sound_keys

MOST_LETTERS = 100
MOST_BONUS = math.log(1e4)  # of a weight
Chains = tuple[int, np.ndarray]  # the number of ways to say a form; each one's columns, then END


@dataclass(eq=False)
class Targets:
    entries: Entries
    weight: float | None  # the paper's constant; None for the policy
    policy: Policy
    units: Units
    spoken: dict[str, int] = field(default_factory=dict)  # the first entry with each spoken form
    forms: list[str] = field(default_factory=list)  # those of the trie
    owners: list[int] = field(default_factory=list)  # and their entries
    trie: Trie | None = None
    weighted: dict[str, int] = field(default_factory=dict)  # entries with a weight, by text
    suppresses: bool = False
    heaviest: int = 0  # the entry with the most weight
    rejected: dict[str, str] = field(default_factory=dict)  # the reason, by text
    # With a constant weight: the listed words' numbers in the last pass's model, and each one's x.
    factors: tuple[np.ndarray, np.ndarray] = (np.zeros(0, np.int64), np.zeros(0))

    def entry(self, number: int) -> Entry:
        return as_entry(self.entries[number])

    def log_weight(self, number: int) -> float:
        return min(math.log(self.entry(number).weight * (self.weight or 1)), MOST_BONUS)

    @cached_property
    def by_sound(self) -> dict[str, int]:
        """The first entry with each `sound_key`, of those that are spotted."""
        return dict(zip(sound_keys(self.forms)[::-1], self.owners[::-1], strict=False))

    @cached_property
    def raised(self) -> set[str]:
        """The texts of the entries that are not suppressed."""
        least = 1 / (self.weight or 1)
        plain = {own for own in self.entries if type(own) is str} if least <= 1 else set()
        return plain | {e.text for e in self.entries if type(e) is Entry and e.weight >= least}


def prepare(
    entries: Entries,
    weight: float | None,
    topology: AnyTopology,
    graph: DecodingGraph,
    chains: Callable[[str], Chains],
) -> Targets:
    if weight is not None and not 0 < weight < math.inf:
        raise InputError(f"the important words' weight must be above 0, not {weight}")
    if isinstance(topology, TokenTopology):
        free = np.zeros(topology.size, np.float32)
        targets = Targets(entries, weight, FOR_TOKENS, Units(free, free, topology.blank))
        list_forms(targets, graph)
        add_letters(targets, topology)
    else:
        units = Units(topology.loop_costs, topology.exit_costs, -1)
        targets = Targets(entries, weight, FOR_PHONES, units)
        list_forms(targets, graph)
        for form, number in zip(targets.forms, targets.owners, strict=True):
            if not targets.entry(number).sounds_like:
                report_same(targets, number, targets.spoken[form])
        leave_common(targets, graph)
        add_states(targets, chains)
    if weight:
        known = graph.last_model.numbers
        logs = {known[w]: targets.log_weight(n) for w, n in targets.spoken.items() if w in known}
        targets.factors = np.array([*logs], np.int64), np.exp([*logs.values()])
    return targets


def list_forms(targets: Targets, graph: DecodingGraph) -> None:
    """With a constant weight, a known word is only reweighted, which is exact, and not spotted."""
    forms, others = plain_forms(targets.entries, MOST_LETTERS)
    others, known = list(range(len(forms))) if targets.weight else others, graph.numbers
    unspotted: dict[str, int] = {}
    raised: dict[int, list[str]] = {}
    for number in others:
        entry = targets.entry(number)
        if entry.weight > targets.entry(targets.heaviest).weight:
            targets.heaviest = number
        if entry.weight != 1 or targets.weight:
            targets.weighted.setdefault(entry.text, number)
        spoken = graph.members(entry.text) or spoken_forms(entry)
        exact = [form for form in spoken if form in known]
        if not spoken:
            cause = "it has no letters or digits"
            targets.rejected[entry.text] = "no such class" if entry.text[:1] == "<" else cause
        elif max(map(len, spoken)) > MOST_LETTERS and not exact:
            targets.rejected[entry.text] = f"it has over {MOST_LETTERS} letters"
        elif entry.weight * (targets.weight or 1) >= 1:
            only = exact if targets.weight or graph.members(entry.text) else ()
            raised[number] = [form for form in spoken if form not in only] if spoken != only else []
            unspotted |= {form: number for form in only if form not in unspotted}
        elif exact:
            unspotted |= {form: number for form in exact if form not in unspotted}
            targets.suppresses = True
        else:
            targets.rejected[entry.text] = "only a word of the vocabulary can be suppressed"
    for start, number in pairwise([-1, *others, len(forms)]):
        own = raised.get(number, [])
        targets.forms += forms[start + 1 : number] + own
        targets.owners += [*range(start + 1, number), *[number] * len(own)]
    targets.spoken = dict(zip(reversed(targets.forms), reversed(targets.owners), strict=True))
    for form, number in unspotted.items():
        targets.spoken[form] = min(number, targets.spoken.get(form, number))


def report_shadowed(targets: Targets, trie: Trie) -> None:
    """Of entries that are said alike, only the first can come out."""
    for form in np.flatnonzero(trie.firsts != np.arange(len(trie.firsts))).tolist():
        own = slice(*(bisect(targets.owners, targets.owners[form] + side) for side in (-1, 0)))
        if trie.firsts[own].max() < own.start:
            report_same(targets, targets.owners[form], targets.owners[trie.firsts[form]])


def report_same(targets: Targets, number: int, earlier: int) -> None:
    if (text := targets.entry(number).text) != (first := targets.entry(earlier).text):
        targets.rejected[text] = f'it is said like "{first}", which comes first'


def plain_forms(entries: Entries, longest: int) -> tuple[list[str], list[int]]:
    """Each entry's text in lower case, and the entries that need more than that."""
    try:
        texts = "\n".join(entries)  # type: ignore[arg-type]
    except TypeError:
        texts = "\n".join(own if type(own) is str else "" for own in entries)
    if texts.count("\n") >= len(entries):
        return [""] * len(entries), list(range(len(entries)))
    others = odd_lines(np.frombuffer(f"{texts}\n".encode("ascii", "replace"), np.uint8), longest)
    return texts.lower().split("\n"), others.tolist()


@njit(cache=True, nogil=True)
def odd_lines(text: np.ndarray, longest: int) -> np.ndarray:
    """The lines that are not just words of small letters, each perhaps with a capital first."""
    odd, line, start, before = np.zeros(len(text), np.bool_), 0, 0, ord("\n")
    for at, letter in enumerate(text):
        follows = ord("a") <= before | 32 <= ord("z")
        if letter in (ord("\n"), ord(" "), ord("'")):
            odd[line] |= not follows or at - start > longest
        elif ord("A") <= letter <= ord("Z"):
            odd[line] |= follows
        else:
            odd[line] |= not ord("a") <= letter <= ord("z")
        odd[line] |= letter == ord("r") and before | 32 == ord("m")  # a title
        if letter == ord("\n"):
            line, start = line + 1, at + 1
        before = letter
    return np.flatnonzero(odd[:line])


def keep_forms(targets: Targets, fit: Sequence[bool]) -> None:
    """An entry with sounds-like forms needs only one form that is fit."""
    for number, form, own in zip(targets.owners, targets.forms, fit, strict=True):
        if not own:
            cause = f'the model cannot say "{form}"; give a sounds-like form in its letters'
            targets.rejected[targets.entry(number).text] = cause
            targets.spoken.pop(form, None)
    targets.forms = list(compress(targets.forms, fit))
    targets.owners = list(compress(targets.owners, fit))
    for entry in map(targets.entry, targets.spoken.values()) if targets.rejected else ():
        if entry.sounds_like:
            targets.rejected.pop(entry.text, None)


def add_letters(targets: Targets, topology: TokenTopology) -> None:
    tokens = tokens_of(topology)
    symbols = letter_symbols(targets.forms, tokens)
    if (symbols == UNKNOWN).any():
        usable = [
            [
                own
                for own in (form, without_accents(form))
                if UNKNOWN not in letter_symbols([own], tokens)
            ]
            for form in targets.forms
        ]
        keep_forms(targets, list(map(bool, usable)))
        symbols = letter_symbols([own[0] for own in usable if own], tokens)
    if targets.forms:
        targets.trie = letter_trie(symbols, tokens)
        report_shadowed(targets, targets.trie)


def leave_common(targets: Targets, graph: DecodingGraph) -> None:
    """The search does not prune a common word before its label, so reweighting is enough."""
    numbers = map(graph.numbers.get, targets.forms)
    rare = [own is None or graph.unigram_costs[own] > UNCOMMON for own in numbers]
    targets.forms = list(compress(targets.forms, rare))
    targets.owners = list(compress(targets.owners, rare))


def add_states(targets: Targets, chains: Callable[[str], Chains]) -> None:
    found = list(map(chains, targets.forms))
    keep_forms(targets, [count > 0 for count, _ in found])
    kept = np.arange(len(targets.forms)).repeat([count for count, _ in found if count]).tolist()
    targets.owners = [targets.owners[own] for own in kept]
    targets.forms = [targets.forms[own] for own in kept]
    if kept:
        targets.trie = state_trie(np.concatenate([columns for _, columns in found]))


def form_chains(topology: Any, lexicon: Callable[[], Lexicon], form: str) -> Chains:
    """There are none if the lexicon cannot say one of its words."""
    said = lexicon().pronounce(words := form.split())
    if len(said) < len({*words}):
        return 0, np.zeros(0, np.int32)
    chains = [
        np.append(chain, END)
        for variants in list(product(*(said[word] for word in words[:2])))[:4]
        for chain in state_chains(topology, [*variants, *(said[word][0] for word in words[2:])])
    ]
    return len(chains), np.concatenate(chains).astype(np.int32)


def state_chains(topology: Topology, words: Sequence) -> list[np.ndarray]:
    """The columns of these pronunciations, beside a pause and the commonest other contexts."""
    units = [unit for word in words for unit in topology.units(word.phones)]
    padded = np.array([SILENCE_UNIT, *units, SILENCE_UNIT])
    triphones = np.lib.stride_tricks.sliding_window_view(padded, 3)
    columns, edges = topology.columns(triphones), []
    for at, side in ((0, 0), (-1, 2)):
        usual = topology.usual_columns(tuple(triphones[at].tolist()), side)
        edges.append({tuple(columns[at].tolist()), *usual})
    if len(units) == 1:
        return [np.array(own) for own in sorted(edges[0] | edges[1])]
    inner = columns[1:-1].ravel()
    return [np.concatenate([first, inner, last]) for first, last in product(*map(sorted, edges))]
