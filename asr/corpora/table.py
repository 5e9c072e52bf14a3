"""A CSV or TSV table of audio paths and text, as a spreadsheet or a script writes it."""

import csv
import math
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from asr.audio.reading import AUDIO_SUFFIXES
from asr.corpora.folder import name_files
from asr.corpora.storage import AudioFile, NoAudio, locate
from asr.corpora.utterance import Listed, Utterance, parse_gender, parse_seconds
from asr.errors import InputError
from asr.files import read_lines
from asr.text.sheets import TITLE_LINES, total_figures

HEADINGS = {  # compared in lower case, and without anything but letters
    "audio": "audio path file filename filepath audiopath audiofile audiofilepath audiofilename "
    "wav wavpath wavfile wavfilename",
    "text": "text transcript transcription sentence words",
    "id": "id utterance utteranceid uttid utt",
    "speaker": "speaker speakerid spk spkid clientid",
    "gender": "gender",
    "start": "start starttime begin offset",
    "end": "end endtime stop",
    "duration": "duration",
    "important": "important importantwords",
}
SEPARATORS = "\t,;|"

_COLUMN = {heading: column for column, names in HEADINGS.items() for heading in names.split()}
_OTHER_UNIT = re.compile(r"\((ms|msec|milli\w+|min|minutes|samples|frames)\)", re.IGNORECASE)
Line = tuple[int, str]


def list_table(path: Path) -> Iterator[Listed]:
    rows = list(_read_rows(path))
    folders = path.parent, path.parent / "clips", Path.cwd()  # clips/ is Common Voice's
    files = [row["audio"] and locate(row["audio"], *folders) for _, row in rows]
    names, uses = name_files([file for file in files if file]), Counter(files)
    for (place, row), file in zip(rows, files, strict=True):
        start = parse_seconds(row["start"], place) if row.get("start") else 0.0
        duration = math.inf
        if row.get("end"):
            duration = parse_seconds(row["end"], place) - start
        elif row.get("start") and row.get("duration"):
            duration = parse_seconds(row["duration"], place)
        recording = names.get(file) or f"{path.stem}-{place.rpartition(' ')[2]}"
        spanned = uses[file] > 1 and row.get("start")
        name = row.get("id") or (f"{recording}-{round(start * 1000):08d}" if spanned else recording)
        audio = AudioFile(file) if file else NoAudio(f"{place}: no audio file is named")
        speaker, text = row.get("speaker") or recording, row.get("text") or None
        listed = tuple(filter(None, map(str.strip, re.split("[;|]", row.get("important", "")))))
        span, gender = (0, start, duration), parse_gender(row.get("gender"))
        yield place, Utterance(name, speaker, text, recording, audio, *span, listed, gender)


def _read_rows(path: Path) -> Iterator[tuple[str, dict[str, str]]]:
    """(place, {column: cell}) for each row that holds something."""
    # Stripping a line would drop an empty first cell of a TSV.
    lines = [(number, line + "\n") for number, line in read_lines(path, strip=False)]
    separator, columns, body = _find_header(path, lines)
    try:
        records = list(_split_quoted(path, body, separator))
    except InputError:
        if separator != "\t":
            raise
        # Most TSV writers quote nothing, so there a quotation mark that opens a text is just text.
        records = [((number, line), _cells(line, separator)) for number, line in body]
    for (number, line), cells in records:
        place = f"{path}, line {number}"
        if total_figures(cells) is not None:
            continue
        if any(cell.strip() for cell in cells[len(columns) :]):
            if columns[-1] != "text":
                raise InputError(
                    f"{place}: {len(cells)} cells under {len(columns)} headings; "
                    f"put quotation marks around a text that holds {separator!r}"
                )
            cells[len(columns) - 1 :] = [_rest(line, separator, len(columns) - 1)]
        cells += [""] * (len(columns) - len(cells))
        row = {column: cell.strip() for column, cell in zip(columns, cells, strict=False) if column}
        if any(row.values()) and not _is_remark(row, columns):
            yield place, row


def _split_quoted(path: Path, body: list[Line], separator: str) -> Iterator[tuple[Line, list[str]]]:
    """Each row's first line and its cells. A quoted cell may hold line breaks, but not a row."""
    lines = [line for _, line in body]
    reader = csv.reader([*lines, "\n"], delimiter=separator, skipinitialspace=True)
    while (first := reader.line_num) < len(body):
        unclosed = InputError(f"{path}, line {body[first][0]}: a quotation mark is not closed")
        try:
            cells = next(reader)
        except csv.Error:
            longest = f"{csv.field_size_limit():,} characters"
            raise InputError(f"{unclosed}, or a cell has over {longest}") from None
        swallowed = lines[first + 1 : reader.line_num]
        if reader.line_num > len(body) or any(_is_row(line, separator) for line in swallowed):
            raise unclosed
        yield body[first], cells


def _is_remark(row: dict[str, str], columns: list[str]) -> bool:
    """A comment, or the header again where two tables were joined."""
    if _column(row["audio"]) == "audio":
        return True
    return row.get(columns[0], "").startswith("#") and not _is_audio(row["audio"])


def _rest(line: str, separator: str, cells: int) -> str:
    """What follows the first `cells` cells, with its spaces: "1,000" and "1, 000" differ."""
    cell = rf'(?:\s*"(?:[^"]|"")*"|[^{separator}]*){re.escape(separator)}'
    return re.sub(rf"^(?:{cell}){{{cells}}}", "", line)


def _find_header(path: Path, lines: list[Line]) -> tuple[str, list[str], list[Line]]:
    """The separator, what each column holds ("" for one to ignore), and the lines of data."""
    for index, (number, line) in enumerate(lines[:TITLE_LINES]):
        for separator in SEPARATORS:
            cells = _cells(line, separator)
            columns = [_column(cell) for cell in cells]
            if "audio" in columns and not any(map(_is_audio, cells)):
                _check_header(f"{path}, line {number}", cells, columns)
                return separator, columns, lines[index + 1 :]
    for separator in SEPARATORS if lines else "":
        # With no header, only a path and a text can be told apart. Commas in prose have a space.
        audio, *rest = lines[0][1].split(separator)
        if _is_audio(audio.strip().strip('"')) and all(cell[:1] == " " for cell in rest[1:]):
            return separator, ["audio", "text"], lines
    raise InputError(
        f'{path}: found no header with an "audio" column. A table needs a first line such as '
        '"audio,text", with "id" and "speaker" if it has them'
    )


def _check_header(place: str, cells: list[str], columns: list[str]) -> None:
    for column in HEADINGS:
        rivals = [cell for cell, holds in zip(cells, columns, strict=True) if holds == column]
        if len(rivals) > 1:
            names = " and ".join(f'"{cell}"' for cell in rivals)
            raise InputError(f"{place}: {names} could each be the {column}; rename all but one")
    for cell, holds in zip(cells, columns, strict=True):
        if holds in ("start", "end") and _OTHER_UNIT.search(cell):
            raise InputError(f'{place}: "{cell}" is not in seconds; convert the column')
    unknown = [cell for cell, holds in zip(cells, columns, strict=True) if cell and not holds]
    if "text" not in columns and unknown:
        raise InputError(f'{place}: no column is named "text"; is it "{unknown[0]}"?')


def _cells(line: str, separator: str) -> list[str]:
    return [cell.strip().strip('"') for cell in line.split(separator)]


def _column(heading: str) -> str:
    return _COLUMN.get(re.sub(r"\(.*\)|[\W_]", "", heading.lower()), "")


def _is_audio(cell: str) -> bool:
    return cell.lower().endswith(tuple(AUDIO_SUFFIXES))


def _is_row(line: str, separator: str) -> bool:
    """Whether the line names audio. After a quotation mark, that may be its own row's."""
    return any(map(_is_audio, _cells(line.partition('"')[0] or line, separator)))
