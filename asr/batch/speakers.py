"""Transcribing utterances with what all their speaker's utterances tell of the voice."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from asr.acoustic.model import AcousticModel
from asr.corpora import Utterance
from asr.errors import InputError
from asr.output.transcripts import Transcript
from asr.progress import track
from asr.recognizer import Recognizer
from asr.threads import in_threads


def speaker_states(
    model: AcousticModel, utterances: Callable[[], Iterable[Utterance]], threads: int | None
) -> dict[str, Any]:
    """The state of each speaker with several utterances. A lone one needs no pass of its own."""
    counts = Counter(utterance.speaker for utterance in utterances())

    def listen(utterance: Utterance) -> tuple[str, Any]:
        try:
            return utterance.speaker, model.speaker_state(utterance.load(model.rate))
        except InputError:
            return utterance.speaker, None  # decoding will meet the same error, and report it

    shared = (utterance for utterance in utterances() if counts[utterance.speaker] > 1)
    total = sum(count for count in counts.values() if count > 1)
    states: dict[str, Any] = {}
    for speaker, state in track(in_threads(listen, shared, threads), "Speakers", total):
        if state is not None:
            states[speaker] = states[speaker] + state if speaker in states else state
    return states


def transcribe_utterances(
    recognizer: Recognizer,
    utterances: Iterable[Utterance],
    states: dict[str, Any],
    threads: int | None,
) -> Iterator[tuple[Utterance, Transcript | str]]:
    """Each utterance, in order, with its transcript or the reason why it has none."""
    rate = recognizer.model.rate

    def transcribe(utterance: Utterance) -> tuple[Utterance, Transcript | str]:
        try:
            speaker = states.get(utterance.speaker)
            return utterance, recognizer.transcribe(utterance.load(rate), rate, speaker=speaker)
        except InputError as error:
            return utterance, str(error).removeprefix("samples: ")

    return in_threads(transcribe, utterances, threads)
