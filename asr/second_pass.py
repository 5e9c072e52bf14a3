"""From a search's paths to a judged result: rescoring, lists, detection and repair."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace

from asr.acoustic.model import Scores
from asr.confidence.calibration import Calibration
from asr.confidence.diagnosis import Diagnosis, diagnose, marked_words
from asr.confidence.evidence import Sound, gather_evidence
from asr.confidence.repair import Lookup
from asr.errors import InputError
from asr.important.boosting import boost, weighted_words
from asr.important.lists import Lists
from asr.important.targets import Targets
from asr.lattice.building import COPY_BEAM
from asr.lattice.lattice import Lattice, Word
from asr.lattice.paths import prune
from asr.lattice.rescoring import rescore, respell
from asr.output.transcripts import Segment
from asr.search import Engine

LEAST_GAIN = 0.1  # expected errors; a second search that gains less breaks as much as it mends


@dataclass(frozen=True)
class Repairs:
    lookup: Lookup
    wider: Callable[[], Engine]  # on the CPU


@dataclass(frozen=True)
class SecondPass:
    calibration: Calibration = field(default_factory=Calibration)
    calibrated: bool = False  # whether that was fitted for this model, graph and weights
    repairs: Repairs | None = None

    def run(
        self,
        lattice: Lattice,
        sound: Sound,
        targets: Targets | None,
        engine: Engine,
        lists: Lists,
    ) -> tuple[Lattice, Segment | None]:
        """The renewed lattice, and its words if it has any. Only a suspect piece is repaired."""
        graph, log_probs = engine.graph, sound.log_probs
        listed, repaired = targets.raised if targets else set(), set[str]()

        def refine(lattice: Lattice) -> Lattice:
            lattice = rescored(lattice, engine)
            return boost(lattice, log_probs, targets, graph) if targets else lattice

        def judge(lattice: Lattice) -> Diagnosis | None:
            marks = (listed, repaired, weighted_words(lattice, targets) if targets else None)
            evidence = gather_evidence(lattice, sound, lists.topology, graph, *marks)
            return evidence and diagnose(evidence, self.calibration)

        lattice = refine(lattice)
        first = diagnosis = judge(lattice)
        if self.repairs and diagnosis and any(mismatches(diagnosis)):
            with suppress(InputError):  # a wider search may outgrow the limit on its memory
                again = self.repairs.wider().decode(Scores(log_probs, lattice.frame_shift))
                second = judge(again := refine(again))
                if second and second.expected_errors < diagnosis.expected_errors - LEAST_GAIN:
                    lattice, diagnosis = again, second
        if self.repairs and diagnosis and diagnosis.suspect:
            lattice, repaired = self.repairs.lookup.repair(lattice, log_probs, diagnosis, targets)
            diagnosis = judge(lattice) if repaired else diagnosis
        if not (first and diagnosis):
            return lattice, None
        evidence = diagnosis.evidence
        words = marked_words(diagnosis, lattice, graph.spell)
        words = with_origins(words, first.evidence.words) if diagnosis is not first else words
        for index, word in enumerate(words):
            if word.text in listed:
                words[index] = replace(word, important=True)
            elif word.text in repaired:
                words[index] = replace(word, status="oov")
        reliable = self.calibrated and not diagnosis.suspect and not lattice.partial
        measures = (evidence.margin, evidence.gwpp, evidence._replace(words=[], network=None))
        return lattice, Segment(words, diagnosis.confidence, reliable, *measures)


def mismatches(diagnosis: Diagnosis) -> Iterator[bool]:
    """For each word in doubt, whether it is a known one, which a wider search may put right."""
    pairs = zip(diagnosis.evidence.words, diagnosis.in_doubt, strict=True)
    return (not word.units for word, in_doubt in pairs if in_doubt)


def rescored(lattice: Lattice, engine: Engine) -> Lattice:
    """Under the graph's second-pass models."""
    if model := engine.graph.rescoring:
        lattice = prune(rescore(lattice, model), COPY_BEAM * engine.options.lattice_beam)
    return respell(lattice, engine.graph.unit_models)


def with_origins(words: list[Word], earlier: list[Word]) -> list[Word]:
    """Note on each word that repair brought what stood in its place."""
    from rapidfuzz.distance.Levenshtein import opcodes

    words, old = words.copy(), [word.text for word in earlier]
    for step in opcodes(old, [word.text for word in words]):
        low, high, first, end = step.src_start, step.src_end, step.dest_start, step.dest_end
        for index in range(first, end) if step.tag != "equal" else ():
            was = old[low + index - first] if high - low == end - first else " ".join(old[low:high])
            words[index] = replace(words[index], was=was)
    return words
