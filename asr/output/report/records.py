"""Results as JSON holds them. Keys that the page does not use are ignored."""

from typing import Annotated, Any, Literal

from pydantic import Field, TypeAdapter, ValidationError
from pydantic.dataclasses import dataclass

from asr.errors import InputError

Seconds = Annotated[float, Field(gt=-1e9, lt=1e9)]
Confidence = Annotated[float, Field(ge=0, le=1)]
Channel = Annotated[int, Field(ge=1)]


@dataclass(frozen=True, slots=True)
class Alternative:
    probability: Annotated[float, Field(allow_inf_nan=False)]
    text: str = ""  # empty: no word


@dataclass(frozen=True, slots=True)
class Word:
    text: str
    start: Seconds
    end: Seconds
    status: Literal["ok", "oov", "mismatch"] = "ok"
    confidence: Confidence | None = None
    units: str | None = None
    oov_class: str | None = None
    word_class: str | None = None
    important: bool | None = None
    channel: Channel | None = None
    was: str | None = None
    alternatives: tuple[Alternative, ...] | None = None


@dataclass(frozen=True, slots=True)
class Segment:
    start: Seconds
    end: Seconds
    channel: Channel | None = None
    confidence: Confidence | None = None
    reliable: bool | None = None


@dataclass(frozen=True, slots=True)
class Result:
    id: str
    text: str
    audio: str | None = None
    raw: str | None = None
    confidence: Confidence | None = None
    reliable: bool | None = None
    calibrated: bool | None = None
    partial: bool | None = None
    damage: str | None = None
    words: tuple[Word, ...] = ()
    segments: tuple[Segment, ...] | None = None
    unheard: tuple[tuple[Seconds, Seconds], ...] | None = None


_RESULT = TypeAdapter(Result)


def parse_result(record: str | dict[str, Any], place: str) -> Result:
    """From a line of JSON, or from what one holds."""
    try:
        if isinstance(record, str):
            result = _RESULT.validate_json(record)
        else:
            result = _RESULT.validate_python(record)
    except ValidationError as error:
        first = error.errors()[0]
        cause = ": ".join(filter(None, [".".join(map(str, first["loc"])), first["msg"]]))
        if first["type"] == "json_invalid":
            cause = "expected one whole JSON object a line"
        raise InputError(f"{place}: not a result: {cause}") from None
    if result.text.strip() and not result.words:
        raise InputError(f'{place}: not a result: it has a text but no "words"')
    return result
