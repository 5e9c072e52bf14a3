"""From an acoustic model's topology, a lexicon and a language model to a decoding graph."""

import logging
from collections.abc import Mapping, Sequence

from asr.acoustic.topology import Topology
from asr.errors import InputError
from asr.files import PathLike, file_digest
from asr.graph.composition import compose_network
from asr.graph.decoding import DecodingGraph
from asr.graph.layout import lay_out
from asr.lm import BOS, EOS, UNK, NgramModel, read_arpa
from asr.lm.automaton import BackoffAutomaton
from asr.text.lexicon import Lexicon, Pronunciation
from asr.text.normalise import normalise

logger = logging.getLogger(__name__)
PAUSE_PROBABILITY = 0.3


def build_graph(
    topology: Topology,
    lexicon: Lexicon,
    language_model: NgramModel,
    sources: Mapping[str, str] | None = None,
) -> DecodingGraph:
    """`sources` are digests of the files behind the arguments, for the graph to keep."""
    pronunciations = pronounce_vocabulary(language_model.words, lexicon)
    for word, variants in pronunciations.items():
        for phone in (p for v in variants for p in v.phones if p not in topology.phone_ids):
            spelling = language_model.words[word]
            raise InputError(f'"{spelling}" has the phone "{phone}", which the model lacks')
    automaton = BackoffAutomaton.from_model(language_model)
    layout = lay_out(compose_network(topology, pronunciations, automaton, PAUSE_PROBABILITY))
    sizes = (f"{len(part):,}" for part in (pronunciations, layout.states, layout.rows))
    logger.info("Graph: %s words, %s states, %s arcs", *sizes)
    digests = {**(sources or {}), "topology": topology.digest}
    return DecodingGraph(layout, language_model.words, automaton, topology.size, digests)


def pronounce_vocabulary(
    words: Sequence[str], lexicon: Lexicon
) -> dict[int, tuple[Pronunciation, ...]]:
    """By word number. Another toolkit's model may spell words otherwise: "HELLO", "new-york"."""
    spoken = {
        number: [word] if word in lexicon.pronunciations else normalise(word)
        for number, word in enumerate(words)
        if word.lower() not in (BOS, EOS, UNK)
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


def build_graph_from_files(topology: Topology, lexicon: PathLike, arpa: PathLike) -> DecodingGraph:
    sources = {"lexicon": file_digest(lexicon), "language_model": file_digest(arpa)}
    return build_graph(topology, Lexicon.load(lexicon, topology.phones), read_arpa(arpa), sources)
