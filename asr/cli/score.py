"""`asr score`: correct rate, accuracy and error rates of a hypothesis file."""

import json
import logging
from enum import Enum
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from asr.errors import InputError

logger = logging.getLogger("asr")


class Format(str, Enum):
    kaldi = "kaldi"
    trn = "trn"
    stm = "stm"
    ctm = "ctm"


class Case(str, Enum):
    ignore = "ignore"
    ascii = "ascii"
    keep = "keep"


class Unit(str, Enum):
    utterances = "utterances"
    speakers = "speakers"


FormatOption = Annotated[Format | None, Option(help="By default, from the name or the content.")]


def score(
    ref: Annotated[Path, Argument(help="What was said: Kaldi text, trn, stm or ctm.")],
    hyp: Annotated[Path, Argument(help="What was recognised: Kaldi text, trn or ctm.")],
    as_json: Annotated[bool, Option("--json", help="Print one JSON object.")] = False,
    per_speaker: Annotated[bool, Option("--per-speaker", help="Add each speaker.")] = False,
    alignments: Annotated[bool, Option("--alignments", help="Add each alignment.")] = False,
    utt2spk: Annotated[
        Path | None, Option(help="Lines of id and speaker. By default, from the stm or the id.")
    ] = None,
    important: Annotated[
        Path | None, Option(metavar="FILE", help="Add figures for these words, and for the others.")
    ] = None,
    normalise: Annotated[
        bool, Option("--normalise", help="Normalise case, punctuation and numbers on both sides.")
    ] = False,
    case: Annotated[
        Case, Option(help="Ignore letter case, ignore it in A-Z only as sclite does, or keep it.")
    ] = Case.ignore,
    unit_costs: Annotated[
        bool, Option("--unit-costs", help="Align with the fewest errors, not sclite's 4/3/3 costs.")
    ] = False,
    skip_extra: Annotated[
        bool, Option("--skip-extra", help="Leave out and count hypotheses with no reference.")
    ] = False,
    resample: Annotated[
        Unit, Option(help="What the bootstrap draws. Speakers: wider, but holds for new voices.")
    ] = Unit.utterances,
    seed: Annotated[int, Option(min=0, help="Of the bootstrap.")] = 0,
    ref_format: FormatOption = None,
    hyp_format: FormatOption = None,
) -> None:
    """Score hypotheses against references: correct rate, accuracy, WER and CER."""
    from asr import scoring
    from asr.output.scores import (
        alignment_listing,
        important_record,
        important_summary,
        score_record,
        summary,
    )
    from asr.scoring.pairing import read_transcripts
    from asr.scoring.report import name_some
    from asr.scoring.words import rewrite

    references, hypotheses, speakers = read_transcripts(
        ref,
        hyp,
        utt2spk,
        reference_format=ref_format.value if ref_format else None,
        hypothesis_format=hyp_format.value if hyp_format else None,
    )
    if normalise:
        from asr.text.normalise import normalise as convert

        references = {name: rewrite(words, convert) for name, words in references.items()}
        hypotheses = {name: rewrite(words, convert) for name, words in hypotheses.items()}
    try:
        report = scoring.score(
            references,
            hypotheses,
            speakers,
            costs=scoring.UNIT_COSTS if unit_costs else scoring.SCLITE_COSTS,
            case=case.value,
            skip_extra=skip_extra,
        )
    except scoring.ExtraHypotheses as error:
        raise InputError(f"{hyp}: {error} in {ref}; --skip-extra scores the rest") from None
    if report.missing:
        logger.warning("%s: no hypothesis for %s", hyp, name_some(report.missing))
    if report.extra:
        logger.warning("%s: no reference for %s", hyp, name_some(report.extra))

    over_speakers = resample is Unit.speakers
    intervals = {
        "correct_rate": report.correct_rate_interval(over_speakers=over_speakers, seed=seed),
        "wer": report.wer_interval(over_speakers=over_speakers, seed=seed),
    }
    counts = None
    if important:
        from asr.scoring.important import count_important
        from asr.text.important import read_important
        from asr.text.normalise import normalise as convert

        texts = [entry.text for entry in read_important(important)]
        words = {word for text in texts for word in (*text.lower().split(), *convert(text))}
        counts = count_important(report, lambda name: words)
    if as_json:
        record = score_record(report, intervals, per_speaker, alignments)
        print(json.dumps(record | ({"important": important_record(counts)} if counts else {})))
        return
    if alignments:
        print(alignment_listing(report), end="\n\n")
    print(summary(report, intervals, resample.value, per_speaker))
    if counts:
        print(important_summary(counts))
