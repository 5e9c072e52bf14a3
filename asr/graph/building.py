"""From an acoustic model's topology, a lexicon and a language model to a decoding graph."""

import logging
from collections.abc import Mapping, Sequence
from itertools import islice, product

from asr.acoustic.model import AnyTopology
from asr.acoustic.tokens import TokenTopology
from asr.errors import InputError
from asr.graph.ctc import ctc_network
from asr.graph.decoding import DecodingGraph
from asr.graph.layout import lay_out
from asr.graph.triphones import triphone_network
from asr.graph.words import Sounds
from asr.lm import BOS, EOS, UNK, NgramModel
from asr.lm.automaton import WordModel
from asr.lm.classes import Classes, filled, members_of
from asr.lm.ngram import OTHER, Example, class_name
from asr.lm.respelling import UnitModels
from asr.lm.subwords import Piece, SubwordModel, estimate_subwords
from asr.text.important import spoken_forms
from asr.text.lexicon import Lexicon, Pronunciation
from asr.text.normalise import normalise
from asr.text.speller import Speller

logger = logging.getLogger(__name__)
MOST_VARIANTS = 8  # of a phrase
MOST_EXAMPLES = 40_000  # of a class; more would only grow the graph


def build_graph(
    topology: AnyTopology,
    lexicon: Lexicon,
    language_model: NgramModel,
    sources: Mapping[str, str] | None = None,
    *,
    classes: Classes | None = None,
    rescoring: NgramModel | None = None,
) -> DecodingGraph:
    """`sources` are digests of the files behind the arguments, for the graph to keep.

    `classes` fill both models. With a `rescoring` model, OOV classes get second-pass models too.
    """
    first = filled(WordModel.from_model(language_model), classes := classes or {})
    second = filled(WordModel.from_model(rescoring), classes) if rescoring else None
    words, automaton, speller = first.words, first.automaton, Speller()
    pronunciations = pronounce_vocabulary(words, lexicon, classes)
    for word, variants in pronunciations.items():
        for phone in (p for v in variants for p in v.phones if p not in topology.phone_ids):
            raise InputError(f'"{words[word]}" has the phone "{phone}", which the model lacks')
    subwords, unit_models = learn_classes(topology, lexicon, language_model, bool(second))
    sounds = Sounds(pronunciations, subwords)
    if isinstance(topology, TokenTopology):
        network = ctc_network(topology, sounds, automaton)
    else:
        network = triphone_network(topology, sounds, automaton)
        if sounds.classes:
            plain = (word for word in pronunciations if word < len(language_model.words))
            rising = sorted(plain, key=language_model.tables[0].log_probs.__getitem__)
            known = [(words[w], variant.phones) for w in rising for variant in pronunciations[w]]
            speller = Speller.learn(lexicon, known)
    layout = lay_out(network)
    sizes = (f"{len(part):,}" for part in (pronunciations, layout.states, layout.rows))
    logger.info("Graph: %s words, %s states, %s arcs", *sizes)
    digests = {**(sources or {}), "topology": topology.digest}
    spelling = (topology.unit_names, speller, second, unit_models)
    return DecodingGraph(layout, words, automaton, topology.size, digests, *spelling)


def learn_classes(
    topology: AnyTopology, lexicon: Lexicon, language_model: NgramModel, both: bool
) -> tuple[dict[int, SubwordModel], dict[str, UnitModels]]:
    """The first pass's by word number, and if `both`, the second's by name.

    A class without examples learns from the lexicon, or else the vocabulary.
    """
    words, examples, units = language_model.words, language_model.examples, language_model.units
    if isinstance(topology, TokenTopology) and units != "flat":
        units = "phones"  # its tokens have no vowels to go by
    classes = {name: number for number, word in enumerate(words) if (name := class_name(word))}
    alphabet = [Piece((phone,), begins, ends) for phone, begins, ends in topology.alphabet()]
    names = {p: topology.unit_names[topology.units([p])[0]] for p, *_ in topology.alphabet()}
    models, second = {}, {}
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
        if both and heard and units != "flat":
            second[name] = UnitModels.learn(models[number], [own for own, _ in heard], names)
    return models, second


def pronounce_vocabulary(
    words: Sequence[str], lexicon: Lexicon, classes: Classes
) -> dict[int, tuple[Pronunciation, ...]]:
    """By word number. Another toolkit's model may spell words otherwise: "HELLO", "new-york"."""
    members, markers = members_of(classes), {BOS, EOS, UNK, *(f"<{name}>" for name in classes)}

    def forms_of(word: str) -> list[list[str]]:
        if word in members:
            return [form.split() for form in spoken_forms(members[word])]
        return [[word] if word in lexicon.pronunciations else normalise(word)]

    spoken = {
        number: forms_of(word)
        for number, word in enumerate(words)
        if word.lower() not in markers and not class_name(word)
    }
    known = lexicon.pronounce({w for forms in spoken.values() for parts in forms for w in parts})
    found: dict[int, tuple[Pronunciation, ...]] = {}
    for number, forms in spoken.items():
        for parts in (own for own in forms if own and all(part in known for part in own)):
            variants = known[parts[0]]
            if len(parts) > 1:
                ways = islice(product(*map(known.__getitem__, parts)), MOST_VARIANTS)
                variants = tuple(Pronunciation(sum((v.phones for v in w), ())) for w in ways)
            found[number] = tuple(dict.fromkeys((*found.get(number, ()), *variants)))
    for word in (words[n] for n in spoken if n not in found and words[n] in members):
        raise InputError(
            f'the model cannot say the member "{word}"; give a sounds-like form in its letters'
        )
    if not found:
        raise InputError("no word of the language model can be pronounced with this lexicon")
    if left_out := [words[number] for number in spoken if number not in found]:
        logger.warning(
            "%d words have no pronunciation and are left out of the graph: %s",
            len(left_out),
            " ".join(left_out[:10] + ["…"] * (len(left_out) > 10)),
        )
    return found
