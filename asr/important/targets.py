"""A list made ready for one model: what to spot, what to reweight, and what cannot be used."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import product
from typing import NamedTuple

import numpy as np

from asr.acoustic.checkpoint import without_accents
from asr.acoustic.model import AnyTopology
from asr.acoustic.tokens import TokenTopology
from asr.acoustic.topology import SILENCE_UNIT, Topology
from asr.errors import InputError
from asr.graph.decoding import DecodingGraph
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
from asr.text.important import Entry, spoken_forms
from asr.text.lexicon import Lexicon

MOST_LETTERS = 100
CONTEXTS = 3  # a triphone match does not know its neighbours, so it tries the commonest few


class Policy(NamedTuple):
    """How much worse than the best path a match may fit and still win, with no weight given:

    base − size ln N + letter · letters + rarity · the rarest displaced word's cost − space · spaces
    for a list of N. The beam is that of `spot`. Fitted on LibriSpeech's and WUW's dev sets.
    """

    base: float
    size: float
    letter: float
    rarity: float
    space: float
    beam: tuple[float, float, float]
    known: float  # a known word is raised to the probability exp(−known) / N, if it is below
    acoustic: bool  # whether these are on the acoustic scale, and not the language model's


FOR_TOKENS = Policy(7.4, 1.8, 0.97, 0.44, 3.4, (8.0, 1.5, 22.0), math.inf, True)
FOR_PHONES = Policy(-7.5, 1.0, 0.0, 0.0, 0.0, (2.0, 0.0, 2.0), 1.0, False)


@dataclass(eq=False)
class Targets:
    entries: Sequence[Entry]
    weight: float | None  # the paper's constant; None for the policy
    policy: Policy
    units: Units
    forms: list[tuple[int, str]] = field(default_factory=list)  # of the trie: entry, spoken form
    trie: Trie | None = None
    known: dict[str, int] = field(default_factory=dict)  # entries, by forms that the graph has
    suppresses: bool = False
    heaviest: int = 0  # the entry with the most weight
    rejected: dict[str, str] = field(default_factory=dict)  # the reason, by text


def prepare(
    entries: Sequence[Entry],
    weight: float | None,
    topology: AnyTopology,
    graph: DecodingGraph,
    lexicon: Callable[[], Lexicon],
) -> Targets:
    if weight is not None and not 0 < weight < math.inf:
        raise InputError(f"the important words' weight must be above 0, not {weight}")
    if isinstance(topology, TokenTopology):
        free = np.zeros(topology.size, np.float32)
        targets = Targets(entries, weight, FOR_TOKENS, Units(free, free, topology.blank))
        add_letters(targets, list_forms(targets, graph), topology)
    else:
        units = Units(topology.loop_costs, topology.exit_costs, -1)
        targets = Targets(entries, weight, FOR_PHONES, units)
        add_states(targets, list_forms(targets, graph), topology, lexicon)
    return targets


def list_forms(targets: Targets, graph: DecodingGraph) -> list[tuple[int, str]]:
    """Those to spot. With a constant weight, a known word is only reweighted, which is exact."""
    forms, known, exact = [], graph.numbers, targets.weight is not None
    for number, entry in enumerate(targets.entries):
        spoken = spoken_forms(entry)
        if not spoken or max(map(len, spoken)) > MOST_LETTERS:
            cause = (
                f"it has over {MOST_LETTERS} letters" if spoken else "it has no letters or digits"
            )
            targets.rejected[entry.text] = cause
            continue
        if entry.weight > targets.entries[targets.heaviest].weight:
            targets.heaviest = number
        raised, is_known = entry.weight * (targets.weight or 1) >= 1, False
        for form in spoken:
            if form in known:
                targets.known.setdefault(form, number)
                is_known = True
            if raised and not (exact and form in known):
                forms.append((number, form))
        if not raised and is_known:
            targets.suppresses = True
        elif not raised:
            targets.rejected[entry.text] = "only a word of the vocabulary can be suppressed"
    return forms


def keep_forms(targets: Targets, forms: list[tuple[int, str]], fit: Sequence[bool]) -> None:
    targets.forms = [form for form, own in zip(forms, fit, strict=True) if own]
    for (number, form), own in zip(forms, fit, strict=True):
        if not own:
            cause = f'the model cannot say "{form}"; give a sounds-like form in its letters'
            targets.rejected[targets.entries[number].text] = cause
    for number in (*(number for number, _ in targets.forms), *targets.known.values()):
        if targets.entries[number].sounds_like:
            targets.rejected.pop(targets.entries[number].text, None)


def add_letters(targets: Targets, forms: list[tuple[int, str]], topology: TokenTopology) -> None:
    tokens, targets.forms = tokens_of(topology), forms
    symbols = letter_symbols([form for _, form in forms], tokens)
    if (symbols == UNKNOWN).any():
        usable = [
            [
                own
                for own in (form, without_accents(form))
                if UNKNOWN not in letter_symbols([own], tokens)
            ]
            for _, form in forms
        ]
        keep_forms(targets, forms, list(map(bool, usable)))
        symbols = letter_symbols([own[0] for own in usable if own], tokens)
    if END in symbols:
        targets.trie = letter_trie(symbols, tokens)


def add_states(
    targets: Targets,
    forms: list[tuple[int, str]],
    topology: Topology,
    lexicon: Callable[[], Lexicon],
) -> None:
    said = (
        lexicon().pronounce({word for _, form in forms for word in form.split()}) if forms else {}
    )
    keep_forms(targets, forms, [all(word in said for word in form.split()) for _, form in forms])
    chains = [
        (form, chain)
        for form in targets.forms
        for variants in list(product(*(said[word] for word in form[1].split()[:2])))[:4]
        for chain in state_chains(topology, [*variants, *(said[w][0] for w in form[1].split()[2:])])
    ]
    targets.forms = [form for form, _ in chains]
    if chains:
        targets.trie = state_trie([chain for _, chain in chains])


def state_chains(topology: Topology, words: Sequence) -> list[np.ndarray]:
    """The columns of these pronunciations, beside a pause and the commonest other contexts."""
    units = [unit for word in words for unit in topology.units(word.phones)]
    padded = np.array([SILENCE_UNIT, *units, SILENCE_UNIT])
    triphones = np.lib.stride_tricks.sliding_window_view(padded, 3)
    columns, edges = topology.columns(triphones), []
    for at, side in ((0, 0), (-1, 2)):
        contexts = np.tile(triphones[at], (len(topology.phones), 1))
        contexts[:, side] = np.arange(SILENCE_UNIT, len(topology.unit_names), SILENCE_UNIT + 1)
        rows, counts = np.unique(topology.columns(contexts), axis=0, return_counts=True)
        edges.append(
            {tuple(columns[at]), *map(tuple, rows[np.argsort(-counts, kind="stable")[:CONTEXTS]])}
        )
    if len(units) == 1:
        return [np.array(own) for own in sorted(edges[0] | edges[1])]
    inner = columns[1:-1].ravel()
    return [np.concatenate([first, inner, last]) for first, last in product(*map(sorted, edges))]
