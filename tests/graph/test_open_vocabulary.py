"""Graphs with OOV classes, against listing every way to spell and time each sentence."""

import itertools
import math
from dataclasses import replace
from functools import cache
from importlib.util import find_spec

import numpy as np
import pytest
from enumeration import best_timing, random_topology, ways_to_say
from exhaustive import lattice_paths

from asr import lm
from asr.acoustic.checkpoint import TokenLexicon
from asr.acoustic.model import Scores
from asr.acoustic.tokens import TokenTopology
from asr.graph.building import build_graph, learn_classes
from asr.graph.decoding import DecodingGraph
from asr.graph.triphones import PAUSE_PROBABILITY
from asr.lattice import Weights
from asr.lattice.storage import decode_lattice, encode_lattice
from asr.lm.ngram import OOV, Example
from asr.search import SearchOptions, make_engine
from asr.text.lexicon import Lexicon, Pronunciation

needs_k2 = pytest.mark.skipif(not find_spec("k2"), reason="k2 is not installed")
both_engines = pytest.mark.parametrize("engine", ["native", pytest.param("k2", marks=needs_k2)])
WIDE = SearchOptions(500.0, 10**6, 500.0, Weights(2.0, oov_cost=-1.5))
TEXT = [["a", "ab"], ["ab", "ba", "a"], ["bb"], ["a", "a", "ab"], ["ab", "aba"]]
RARE = ["ba", "bb", "aba", "abb", "bab"]
LETTERS = TokenTopology(("<pad>", "a", "b", "|"), 0)
PIECES = TokenTopology(("▁a", "▁b", "a", "b", "<pad>"), 4)


def open_model():
    model = lm.estimate(TEXT, 2, 2, classes=lm.OovClasses({"ab": "other"}))
    return replace(model, examples=[Example(word, "other", 1) for word in RARE] * 12)


def lexicon_of(sound):
    return Lexicon({word: (Pronunciation(tuple(sound(word))),) for word in ["a", "ab", *RARE]})


def spelling_costs(subwords):
    """A function from phones to the cost of their best division into pieces."""

    @cache
    def cost(phones, last=None):
        options = dict(subwords.first)
        if last:
            backoff = subwords.backoffs.get(last, 0)
            options = {piece: backoff + own for piece, own in subwords.later.items()}
            options |= subwords.following.get(last, {})
        return min(
            (
                own + (0 if piece.ends else cost(phones[len(piece.phones) :], piece))
                for piece, own in options.items()
                if phones[: len(piece.phones)] == piece.phones
                and piece.ends == (len(phones) == len(piece.phones))
            ),
            default=math.inf,
        )

    return cost


def sentences(topology, lexicon, model, symbols, most):
    """(words, each word's phones, cost) for every sentence of up to `most` phones."""
    [subwords] = learn_classes(topology, lexicon, model, False)[0].values()
    cost_of = spelling_costs(subwords)
    sounds = (s for n in range(1, most + 1) for s in itertools.product(symbols, repeat=n))
    entries = [(OOV, sound, cost) for sound in sounds if (cost := cost_of(sound)) < math.inf]
    entries += [(w, v[0].phones, 0) for w, v in lexicon.pronounce(["a", "ab"]).items()]

    def extend(said, room):
        for entry in entries:
            if len(entry[1]) <= room:
                yield [*said, entry]
                yield from extend([*said, entry], room - len(entry[1]))

    for said in extend([], most):
        words, phones, costs = zip(*said, strict=True)
        bonus = WIDE.weights.oov_cost * words.count(OOV)
        yield words, phones, sum(costs) + bonus - lm.perplexity(model, [words], as_is=True).log_prob


def check(engine, graph, log_probs, expected):
    """`expected` is {(words, phones): cost}."""
    lattice = make_engine(engine, graph, WIDE).decode(Scores(log_probs.astype(np.float32), 0.01))
    found, least, costs = {}, {}, lattice.costs()
    for pieces, arcs in lattice_paths(lattice):
        if words := tuple(word for word, _ in pieces if word):
            found[words] = min(found.get(words, math.inf), costs[arcs].sum())
    for (words, _), cost in expected.items():
        least[words] = min(least.get(words, math.inf), cost)
    assert (OOV, OOV) in least and found == pytest.approx(least, abs=0.02)
    words, phones = min(expected, key=expected.get)
    units = [
        f"{'+'.join(own)}(OOV)" if w == OOV else w for w, own in zip(words, phones, strict=True)
    ]
    assert [word.text for word in lattice.best_words()] == units
    assert decode_lattice(encode_lattice(lattice), "").spellings == lattice.spellings
    return lattice


@both_engines
@pytest.mark.parametrize("seed", range(3))
def test_triphone_sentences_with_oovs_cost_what_their_parts_add_up_to(engine, seed, tmp_path):
    topology, lexicon, model = random_topology("AB", seed), lexicon_of(str.upper), open_model()
    log_probs, expected = np.random.RandomState(seed).uniform(-9, 0, (9, topology.size)), {}
    log_probs[:, topology.columns(np.full((1, 3), 3))] -= 9
    for words, phones, cost in sentences(topology, lexicon, model, "AB", 3):
        variants = [[(topology.units(own), 0)] for own in phones]
        ways = ways_to_say(variants, [PAUSE_PROBABILITY] * (len(words) + 1))
        timed = (own + best_timing(topology, units, log_probs, 0.5)[0] for units, own in ways)
        expected[words, phones] = cost + min(timed)
    build_graph(topology, lexicon, model).save(tmp_path / "graph")
    graph = DecodingGraph.load(tmp_path / "graph")
    check(engine, graph, log_probs, expected)
    assert [graph.spell(units) for units in ("AB", "BAB")] == [("ab", True), ("bab", False)]


@both_engines
@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("topology", [LETTERS, PIECES])
def test_ctc_sentences_cost_what_their_best_frame_labelling_does(engine, seed, topology):
    model, frames = open_model(), 5
    lexicon = (
        TokenLexicon(LETTERS) if topology is LETTERS else lexicon_of(lambda w: ["▁" + w[0], *w[1:]])
    )
    log_probs = np.random.RandomState(seed).uniform(-40, 0, (frames, topology.size))
    log_probs[:, topology.pause] = log_probs[:, topology.blank] = log_probs[:, topology.blank] - 9
    heard = {}
    for labels in itertools.product(range(len(topology.tokens)), repeat=frames):
        said = tuple(
            topology.tokens[n] for n, _ in itertools.groupby(labels) if n != topology.blank
        )
        heard[said] = min(heard.get(said, math.inf), -log_probs[range(frames), labels].sum() / 2)
    expected = {
        (words, phones): cost + heard[sum(phones, ())]
        for words, phones, cost in sentences(topology, lexicon, model, topology.spoken, frames)
        if sum(phones, ()) in heard
    }
    lattice = check(engine, build_graph(topology, lexicon, model), log_probs, expected)
    for spellings in lattice.spellings.values():
        units, costs = zip(*spellings, strict=True)
        assert len(set(units)) == len(units) and costs[0] == 0 and list(costs) == sorted(costs)
    assert max(map(len, lattice.spellings.values())) == 3
