"""A corpus's utterances as requests, alike for decoding, tuning and calibration."""

from collections.abc import Iterable, Iterator
from operator import attrgetter

from asr.audio.segmenting import TOO_SHORT
from asr.batch.sharding import speaker_groups
from asr.corpora import Utterance
from asr.errors import InputError
from asr.recognizer import Request
from asr.text.important import entries_of


def corpus_requests(utterances: Iterable[Utterance]) -> Iterator[Request]:
    """In order of speaker, each tagged with its utterance. A bad one comes with its error."""
    for group in speaker_groups(sorted(utterances, key=attrgetter("speaker"))):
        speaker = object()
        for own in group:
            request = Request(own.stream, speaker, own)
            try:
                if own.duration < TOO_SHORT:  # a mistake in its times rather than a silence
                    raise InputError(f"too short: {1000 * own.duration:.0f} ms cannot hold a word")
                request.important = entries_of(own.important, "its important words")
            except InputError as error:
                request.error = error
            yield request
