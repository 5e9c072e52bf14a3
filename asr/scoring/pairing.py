"""Pairs a reference file with a hypothesis file, by utterance id or by time."""

from collections import Counter
from collections.abc import Mapping
from typing import NamedTuple, TypeVar

import numpy as np

from asr.errors import InputError
from asr.files import PathLike
from asr.scoring import formats
from asr.scoring.formats import Channel, Segment, TimedWord
from asr.scoring.report import name_some
from asr.scoring.words import FOLDS, Words

T = TypeVar("T")
_READERS_BY_ID = {"kaldi": formats.read_kaldi, "trn": formats.read_trn}


class Transcripts(NamedTuple):
    """The first three arguments of `score`."""

    references: Mapping[str, Words]
    hypotheses: Mapping[str, Words]
    speakers: Mapping[str, str] | None = None


def read_transcripts(
    reference: PathLike,
    hypothesis: PathLike,
    speakers: PathLike | None = None,
    *,
    reference_format: str | None = None,
    hypothesis_format: str | None = None,
) -> Transcripts:
    """Read both files, and a utt2spk file if given. A format is kaldi, trn, stm or ctm."""
    said = reference_format or formats.detect_format(reference)
    heard = hypothesis_format or formats.detect_format(hypothesis)
    if said in _READERS_BY_ID and heard in _READERS_BY_ID:
        references = _READERS_BY_ID[said](reference)
        found = Transcripts(references, _respell(_READERS_BY_ID[heard](hypothesis), references))
    elif (said, heard) == ("stm", "ctm"):
        found = _by_time(formats.read_stm(reference), formats.read_ctm(hypothesis))
    elif (said, heard) == ("ctm", "ctm"):
        references = _whole_channels(formats.read_ctm(reference))
        hypotheses = _whole_channels(formats.read_ctm(hypothesis))
        found = Transcripts(references, hypotheses, {name: name for name in references})
    else:
        raise InputError(
            f"{hypothesis} (read as {heard}) cannot be scored against {reference} (read as {said}):"
            " kaldi and trn go with each other, and a ctm hypothesis with an stm or ctm reference"
        )
    if not any(found.references.values()):
        raise InputError(f"{reference}: no words to score against (read as {said})")
    if speakers is not None:
        named = _respell(formats.read_speakers(speakers), found.references)
        if unknown := found.references.keys() - named.keys():
            raise InputError(f"{speakers}: no speaker for {name_some(unknown)}")
        found = found._replace(speakers=named)
    return found


def _respell(values: Mapping[str, T], references: Mapping[str, Words]) -> dict[str, T]:
    """Spell an id's case and accents as the one unmatched reference that could be meant."""
    unmatched, fold = references.keys() - values.keys(), FOLDS["ignore"]
    counts = Counter(map(fold, unmatched))
    free = {fold(name): name for name in unmatched if counts[fold(name)] == 1}
    return {
        name if name in references else free.pop(fold(name), name): value
        for name, value in values.items()
    }


def _whole_channels(channels: Mapping[Channel, list[TimedWord]]) -> dict[str, Words]:
    return {"-".join(key): [timed.word for timed in words] for key, words in channels.items()}


def _by_time(
    segments: Mapping[Channel, list[Segment]], words: Mapping[Channel, list[TimedWord]]
) -> Transcripts:
    """One utterance a segment. Channels that only the hypothesis has stay whole, as extras."""
    references: dict[str, Words] = {}
    speakers: dict[str, str] = {}
    hypotheses = _whole_channels({key: own for key, own in words.items() if key not in segments})
    for channel, own in segments.items():
        shares = _share_out(words.get(channel, []), own)
        for index, (segment, share) in enumerate(zip(own, shares, strict=True)):
            if segment.words is not None:
                name = f"{'-'.join(channel)}-{index:03}-{segment.start:.2f}"
                references[name], speakers[name] = segment.words, segment.speaker
                if channel in words:
                    hypotheses[name] = share
    return Transcripts(references, hypotheses, speakers)


def _share_out(words: list[TimedWord], segments: list[Segment]) -> list[Words]:
    """Each segment takes the words up to the first whose middle is not before its end.

    So a word in a gap goes to the next segment, and the last segment takes all that remain.
    """
    # sclite holds a segment's end in float32, which settles a middle that falls right on it.
    ends = np.array([segment.end for segment in segments[:-1]], np.float32)
    latest = np.maximum.accumulate(np.array([timed.middle for timed in words], np.float64))
    cuts = np.maximum.accumulate(np.searchsorted(latest, ends)).tolist()
    return [
        [timed.word for timed in words[first:last]]
        for first, last in zip([0, *cuts], [*cuts, None], strict=True)
    ]
