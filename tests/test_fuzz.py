"""Each parser of ours, on a valid sample that is saved in other ways, or damaged at random."""

import gzip
import json
import random
import re
import unicodedata

import numpy as np
import pytest
import safetensors.numpy
import soundfile

from asr import files
from asr.corpora import load_corpus
from asr.errors import InputError
from asr.lattice import Lattice, Weights
from asr.lattice.interchange import read_any, write_any
from asr.lattice.storage import decode_lattice, encode_lattice
from asr.lm import read_classes, read_sentences, read_vocabulary
from asr.lm.arpa import format_arpa, read_arpa
from asr.output.report.sources import read_results
from asr.scoring import formats
from asr.text.important import entries_of, read_important
from asr.text.lexicon import Lexicon
from asr.text.normalise import normalise
from asr.text.nouns import load_nouns
from asr.train.config import load_config

ROUNDS = 150
PIECES = [
    *"\"',;|\t\n\\#=()[]{}<>/*&!@:.- 0\0\ufeff\xa0\u2028\u0301²٣",
    "-1",
    "nan",
    "inf",
    "1e308",
]
PIECES += ["9" * 12, "9" * 5000, "null", "Total", "<s>", "2024-13-01", "!!bool ", "&a [*a]"]
VALUES = [None, True, -1, 0, 1e999, 10**400, "", "x", "\ud800", "\0", [], [[]], ["x"], {}, {"a": 1}]

RECORDING = {"id": "r", "sources": [{"type": "file", "channels": [0], "source": "a.wav"}]}
RECORDING |= {"sampling_rate": 8000, "num_samples": 8000, "duration": 1, "channel_ids": [0]}
SPAN = {"id": "u", "start": 0, "duration": 1, "channel": 0}
SAID = SPAN | {"recording_id": "r", "text": "Hi", "custom": {"important": ["Zoe"]}}
CUT = SPAN | {"supervisions": [SAID], "recording": RECORDING}
SLOWED = CUT | {"recording": RECORDING | {"transforms": [{"name": "Speed"}]}}
JOINED = {"id": "j", "tracks": [{"cut": CUT, "offset": 0}, {"type": "PaddingCut"}]}
RESULT = {"id": "u", "text": "hi", "words": [{"text": "hi", "start": 0, "end": 1}]}
ARPA = """# oov name 2 zoe
\\data\\
ngram 1=3
ngram 2=2
\\1-grams:
-99 <s> -0.3
-0.5 </s>
-0.4 a -0.2
\\2-grams:
-0.1 <s> a
-0.2 a </s>
\\end\\
"""
SLF = """VERSION=1.0
base=10 lmscale=2 wdpenalty=-1
N=3 L=3
I=0 t=0
I=1 t=0.5 W="ice cream"
I=2 t=0.9
J=0 S=0 E=1 a=-4 l=-1
J=1 S=1 E=2 W=caf\\303\\251 a=-4
J=2 S=0 E=2 W=no a=-9 l=-2
"""
CONFIG = """corpora: {train: a, test: [b, c]}
stages:
  - {mixtures: 2, iterations: 3, realignments: 1}
language_model:
  order: 3
  oov: {units: morae}
"""


def lattices(path):
    return [(name, own.arcs.tolist(), own.words) for name, own in read_any(path)]


def kaldi_folder(path):
    return load_corpus(path.parent)


READERS = {  # by the file's name: the reader, and a valid sample
    "list.csv": (read_important, 'word,weight\n"Lee, Zoë",2.5,zo ee\nR2-D2\n[city]\nRome;3\n'),
    "classes.txt": (read_classes, "[invité]\nAnne Shirley, 3\nZoë\n[topic]\nspeech\n"),
    "nouns.csv": (load_nouns, "class;word\nname;Zoë\nplace;New York\n;chair\n"),
    "vocabulary.txt": (read_vocabulary, "<s>\ncafé\ndon't\n42\n"),
    "lexicon.txt": (
        lambda path: Lexicon.load(path).pronunciations,
        ";;; a\nread 0.4 R IY1 D\nread(2) 1.0 0.2 R EH1 D # past\ncafé\t1.0\tK AE F EY\n",
    ),
    "sentences.txt": (
        lambda path: list(read_sentences(path, tokens=["<invité>"])),
        "<s> It's $5.50 at 5:05pm </s>\nask <invité> for 1½ of the 21st <unk>\n",
    ),
    "model.arpa": (lambda path: b"".join(format_arpa(read_arpa(path))), ARPA),
    "table.csv": (load_corpus, 'audio,start,end,text\na.wav,0,0.5,"Hi, Zoë"\na.wav,0.5,1,bye\n'),
    "wav.scp": (kaldi_folder, "r a.wav\n"),
    "segments": (kaldi_folder, "zoë r 0 0.5 0\nv r 0.5 -1\n"),
    "text": (kaldi_folder, "r Hello, café\n"),
    "cuts.jsonl": (load_corpus, json.dumps(CUT) + "\n"),
    "cuts.json": (load_corpus, json.dumps([JOINED], indent=1) + "\n"),
    "said.txt": (formats.read_kaldi, 'u1 a b\nu2\t"c, d"\nu3\n'),
    "said.trn": (formats.read_trn, ";; c\na { b / c d / @ } (u1)\ne;tag (u2)\n"),
    "said.stm": (formats.read_stm, "r A ann 0 2 <o,f> a { b / @ }\nr A bob 2 4 c\n"),
    "heard.ctm": (
        formats.read_ctm,
        "r A 0 1 a 0.9\nr A * * <ALT_BEGIN>\nr A 1 1 b\nr A * * <ALT>\nr A * * <ALT_END>\n",
    ),
    "in.slf": (lattices, SLF),
    "in.ark": (lattices, "u\n0 1 1 1,2,7_7\n1 2 2 0.5,4,7\n2 0,1,\n\nv\n0 1 5 2 1,1\n1\n"),
    "results.jsonl": (lambda path: list(read_results(path)), json.dumps(RESULT) + "\n"),
    "config.yaml": (load_config, CONFIG),
}
each_reader = pytest.mark.parametrize("name", READERS)


@pytest.fixture
def read(tmp_path):
    (folder := tmp_path / "мои файлы 1").mkdir()
    soundfile.write(folder / "a.wav", np.zeros(8000), 8000)
    (folder / "wav.scp").write_text("r a.wav\n")
    (folder / "words.txt").write_text("<eps> 0\nyes 1\nno 2\n")

    def read(name, content, reader=None):
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return (reader or READERS[name][0])(folder / name)

    return read


def survives(read, name, content, reader=None):
    try:
        read(name, content, reader)
    except InputError as error:
        assert "мои файлы 1" in str(error), content
    except Exception as error:
        raise AssertionError(f"{error!r} from {content!r:.2000}") from error


def damaged_text(text, chance):
    parts = re.findall(r"[\w.]+|\W", text) if chance.random() < 0.8 else text.splitlines(True)
    for _ in range(chance.randint(1, 3)):
        at, new = (
            chance.randint(0, len(parts)),
            chance.choice(chance.choice([PIECES, parts or [""]])),
        )
        parts[at : at + chance.choice([0, 1, 1, 1, 3, 999])] = chance.choice([[], [new], [new]])
    return "".join(parts)


def with_one_value_changed(value):
    """Each copy of a JSON value that has one part of another type, or lacks it."""
    yield from VALUES
    if isinstance(value, dict):
        for key, part in value.items():
            yield {other: own for other, own in value.items() if other != key}
            yield from (value | {key: new} for new in with_one_value_changed(part))
    elif isinstance(value, list) and value:
        yield from ([new, *value[1:]] for new in with_one_value_changed(value[0]))


@each_reader
def test_damaged_text_gives_a_value_or_names_its_file(read, name):
    chance = random.Random(name)
    for _ in range(ROUNDS):
        survives(read, name, damaged_text(READERS[name][1], chance))


@pytest.mark.parametrize(
    ("name", "record"),
    [
        ("cuts.jsonl", CUT),
        ("cuts.jsonl", SLOWED),
        ("cuts.jsonl", JOINED),
        ("cuts.jsonl", RECORDING),
        ("results.jsonl", RESULT),
        ("config.yaml", load_config(None).model_dump()),
    ],
)
def test_json_of_the_wrong_shape_gives_a_value_or_names_its_file(read, name, record):
    changed = list(with_one_value_changed(record))
    for own in random.Random(0).sample(changed, min(len(changed), ROUNDS)):
        survives(read, name, json.dumps(own))


@pytest.mark.parametrize("name", ["a.lattice", "a.zip", "a.slf.gz"])
def test_damaged_bytes_give_a_lattice_or_name_their_file(read, tmp_path, name):
    chance, path = random.Random(name), tmp_path / name
    if name.endswith(".gz"):
        path.write_bytes(gzip.compress(SLF.encode(), mtime=0))
    else:
        write_any([("u", Lattice.silent(9, 0.01, Weights()))], path)
    for _ in range(ROUNDS):
        content = bytearray(path.read_bytes())
        at = chance.randrange(len(content))
        content[at : at + chance.choice([1, 1, 1, 999])] = chance.randbytes(1)
        survives(read, name, content, lattices)


def test_a_lattice_with_a_wrong_header_is_refused_or_can_be_used():
    silent = Lattice.silent(9, 0.01, Weights())
    arrays = safetensors.numpy.load(gzip.decompress(encode_lattice(silent)))
    for header in with_one_value_changed(json.loads(arrays["header"].tobytes())):
        arrays["header"] = np.frombuffer(json.dumps(header).encode(), np.uint8)
        try:
            lattice = decode_lattice(gzip.compress(safetensors.numpy.save(arrays)), "a")
        except InputError:
            continue
        assert np.isfinite(lattice.costs() * lattice.frame_shift).all(), header
        assert not lattice.is_oov.any()


@each_reader
@pytest.mark.parametrize(
    "save",
    [
        lambda text: "\ufeff" + text.replace("\n", "\r\n"),
        lambda text: "\n \n" + text.replace("\n", " \t\r\r"),
        lambda text: unicodedata.normalize("NFD", text).rstrip(),
    ],
    ids=["windows", "loose", "decomposed"],
)
def test_the_way_of_saving_changes_nothing(read, name, save):
    text = READERS[name][1]
    saved = save(text).replace("\t\r", "\r") if name.endswith("yaml") else save(text)
    assert read(name, saved) == read(name, text)


@each_reader
@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "utf-16-be"])
def test_utf16_is_refused_with_or_without_its_mark(read, name, encoding):
    with pytest.raises(InputError, match=f"{name}, line 1: not UTF-8 text; save it as UTF-8"):
        read(name, READERS[name][1].encode(encoding))


@pytest.mark.parametrize("block", [1, 2, 7])
def test_lines_do_not_depend_on_where_blocks_end(read, monkeypatch, block):
    monkeypatch.setattr(files, "BLOCK", block)
    chance = random.Random(block)
    for _ in range(ROUNDS):
        text = "".join(chance.choices(["a", "語", " ", "\n", "\r", "\r\n"], k=chance.randrange(20)))
        lines = enumerate(map(str.strip, text.splitlines()), 1)
        expected = [(number, line) for number, line in lines if line]
        assert list(read("a.gz", gzip.compress(text.encode()), files.read_lines)) == expected


def test_any_line_of_a_list_gives_entries_or_an_error():
    chance = random.Random(0)
    for _ in range(10 * ROUNDS):
        line = "".join(chance.choices([*PIECES[:30], "Ann", "2", "\r"], k=chance.randint(1, 6)))
        try:
            entries = entries_of([line], "here")
        except InputError as error:
            assert str(error).startswith("here: ")
        else:
            assert all(isinstance(own, str) or own.weight > 0 for own in entries)
        assert normalise(" ".join(normalise(line))) == normalise(line)
