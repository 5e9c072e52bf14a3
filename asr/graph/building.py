"""From an acoustic model's topology, a lexicon and a language model to a decoding graph."""

import logging
from collections.abc import Mapping, Sequence

from asr.acoustic.model import AnyTopology
from asr.acoustic.tokens import TokenTopology
from asr.errors import InputError
from asr.graph.ctc import ctc_network
from asr.graph.decoding import DecodingGraph
from asr.graph.layout import lay_out
from asr.graph.triphones import triphone_network
from asr.graph.words import Sounds
from asr.lm import BOS, EOS, UNK, NgramModel
from asr.lm.automaton import BackoffAutomaton
from asr.lm.ngram import OTHER, Example, class_name
from asr.lm.subwords import Piece, SubwordModel, estimate_subwords
from asr.text.lexicon import Lexicon, Pronunciation
from asr.text.normalise import normalise
from asr.text.speller import Speller

logger = logging.getLogger(__name__)
MOST_EXAMPLES = 40_000  # of a class; more would only grow the graph


def build_graph(
    topology: AnyTopology,
    lexicon: Lexicon,
    language_model: NgramModel,
    sources: Mapping[str, str] | None = None,
) -> DecodingGraph:
    """`sources` are digests of the files behind the arguments, for the graph to keep."""
    words = language_model.words
    pronunciations = pronounce_vocabulary(words, lexicon)
    for word, variants in pronunciations.items():
        for phone in (p for v in variants for p in v.phones if p not in topology.phone_ids):
            raise InputError(f'"{words[word]}" has the phone "{phone}", which the model lacks')
    automaton, speller = BackoffAutomaton.from_model(language_model), Speller()
    sounds = Sounds(pronunciations, learn_classes(topology, lexicon, language_model))
    if isinstance(topology, TokenTopology):
        network = ctc_network(topology, sounds, automaton)
    else:
        network = triphone_network(topology, sounds, automaton)
        if sounds.classes:
            rising = sorted(pronunciations, key=language_model.tables[0].log_probs.__getitem__)
            known = [(words[w], variant.phones) for w in rising for variant in pronunciations[w]]
            speller = Speller.learn(lexicon, known)
    layout = lay_out(network)
    sizes = (f"{len(part):,}" for part in (pronunciations, layout.states, layout.rows))
    logger.info("Graph: %s words, %s states, %s arcs", *sizes)
    digests = {**(sources or {}), "topology": topology.digest}
    names = topology.unit_names
    return DecodingGraph(layout, words, automaton, topology.size, digests, names, speller)


def learn_classes(
    topology: AnyTopology, lexicon: Lexicon, language_model: NgramModel
) -> dict[int, SubwordModel]:
    """By word number. A class without examples learns from the lexicon, or else the vocabulary."""
    words, examples, units = language_model.words, language_model.examples, language_model.units
    if isinstance(topology, TokenTopology) and units != "flat":
        units = "phones"  # its tokens have no vowels to go by
    classes = {name: number for number, word in enumerate(words) if (name := class_name(word))}
    alphabet = [Piece((phone,), begins, ends) for phone, begins, ends in topology.alphabet()]
    models = {}
    for name, number in classes.items():
        own = [e for e in examples if name == (e.kind if e.kind in classes else OTHER)]
        if not own:
            listed = sorted(lexicon.pronunciations or {w for x in words for w in normalise(x)})
            own = [Example(word, name, 1) for word in listed[:: 1 + len(listed) // MOST_EXAMPLES]]
        own = sorted(own, key=lambda example: -example.weight)[:MOST_EXAMPLES]
        said = lexicon.pronounce(example.word for example in own)
        heard = [(said[word][0].phones, weight) for word, _, weight in own if word in said]
        heard = [own for own in heard if topology.phone_ids.keys() >= set(own[0])]
        models[number] = estimate_subwords(heard, alphabet, units)
    return models


def pronounce_vocabulary(
    words: Sequence[str], lexicon: Lexicon
) -> dict[int, tuple[Pronunciation, ...]]:
    """By word number. Another toolkit's model may spell words otherwise: "HELLO", "new-york"."""
    spoken = {
        number: [word] if word in lexicon.pronunciations else normalise(word)
        for number, word in enumerate(words)
        if word.lower() not in (BOS, EOS, UNK) and not class_name(word)
    }
    known = lexicon.pronounce({part for parts in spoken.values() for part in parts})
    found = {}
    for number, parts in spoken.items():
        if len(parts) == 1 and parts[0] in known:
            found[number] = known[parts[0]]
        elif parts and all(part in known for part in parts):
            phones = tuple(phone for part in parts for phone in known[part][0].phones)
            found[number] = (Pronunciation(phones),)
    if not found:
        raise InputError("no word of the language model can be pronounced with this lexicon")
    if left_out := [words[number] for number in spoken if number not in found]:
        logger.warning(
            "%d words have no pronunciation and are left out of the graph: %s",
            len(left_out),
            " ".join(left_out[:10] + ["…"] * (len(left_out) > 10)),
        )
    return found
