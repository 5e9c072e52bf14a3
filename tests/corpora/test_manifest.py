"""Lhotse itself writes these tests' inputs and reads their outputs."""

import json

import numpy as np
import pytest
from lhotse import (
    AudioSource,
    CutSet,
    Recording,
    RecordingSet,
    SupervisionSegment,
    SupervisionSet,
    validate,
)

from asr.corpora import read_utterances
from asr.errors import InputError


@pytest.fixture
def recording(write):
    return Recording.from_file(write("r.wav"))


def spoken(name, start, duration, **fields):
    return SupervisionSegment(name, "r", start, duration, **{"text": name.upper()} | fields)


def cut_of(recording, *supervisions):
    cut = recording.to_cut()
    cut.supervisions = list(supervisions)
    return cut


@pytest.fixture
def save(tmp_path):
    def save(*cuts, name="in.jsonl.gz"):
        CutSet.from_cuts(cuts).to_file(tmp_path / name)
        return tmp_path / name

    return save


def test_lhotse_loads_the_same_text_and_audio_from_what_we_write(write, prepare):
    write("a.flac"), write("b.wav", channels=2)
    corpus = prepare(write("t.csv", "audio,start,end,text\na.flac,0.5,1.5,Hi!\nb.wav,,,\n"))
    cuts = list(CutSet.from_file(corpus.manifest))
    assert [(cut.id, cut.supervisions[0].text) for cut in cuts] == [("a", "hi"), ("b", None)]
    for cut, utterance in zip(cuts, corpus.utterances, strict=True):
        validate(cut, read_data=True)
        np.testing.assert_allclose(cut.load_audio()[0], utterance.load(8000), atol=1e-4)


@pytest.mark.parametrize("name", ["in.jsonl.gz", "in.json"])
def test_each_supervision_of_a_cut_is_an_utterance(recording, save, prepare, name):
    cut = cut_of(recording, spoken("a", 0.5, 0.5, speaker="ann"), spoken("b", 1.25, 0.5))
    corpus = prepare(save(cut.truncate(offset=0.25), name=name))
    assert corpus.rows("id", "speaker", "text") == [("a", "ann", "a"), ("b", "r", "b")]
    assert corpus.heard() == [(0.5, 1), (1.25, 1.75)]


def test_a_cut_without_supervisions_is_untranscribed(recording, save, prepare):
    corpus = prepare(save(recording.to_cut().truncate(offset=0.5).with_id("c")))
    assert (corpus.rows("id", "text"), corpus.heard()) == ([("c", None)], [(0.5, 2)])


def test_a_supervision_split_over_windows_is_taken_once_and_whole(recording, save, prepare):
    windows = cut_of(recording, spoken("a", 0.5, 1)).cut_into_windows(1)
    assert prepare(save(*windows)).heard() == [(0.5, 1.5)]


@pytest.mark.parametrize("named", ["", "x_recordings.jsonl.gz", "x_supervisions.jsonl"])
def test_recordings_and_supervisions_find_each_other(write, prepare, tmp_path, named):
    stereo = Recording.from_file(write("r.wav", channels=2))
    RecordingSet.from_recordings([stereo]).to_file(tmp_path / "x_recordings.jsonl.gz")
    orphan = SupervisionSegment("z", "q", 0, 1, text="Lost")
    supervisions = [spoken("a", 0.5, 1), spoken("b", 1, 1, channel=1), orphan]
    SupervisionSet.from_segments(supervisions).to_file(tmp_path / "x_supervisions.jsonl")
    corpus = prepare(tmp_path / named)
    assert corpus.heard() == [(0.5, 1.5), (-1, -2)]
    assert corpus.lost == {"z": "lost"}


def test_recordings_alone_are_untranscribed(recording, prepare, tmp_path):
    RecordingSet.from_recordings([recording]).to_file(tmp_path / "recordings.jsonl")
    assert prepare(tmp_path).rows("id", "text", "duration") == [("r", None, 2)]


def test_a_channel_is_read_from_the_file_that_holds_it(write, save, prepare):
    sources = [
        AudioSource("file", [0], str(write("left.wav"))),
        AudioSource("file", [1, 2], write("others.wav", channels=2).name),
    ]
    supervisions = spoken("a", 1, 1, channel=2), spoken("b", 1, 1, channel=[0, 1])
    corpus = prepare(save(cut_of(Recording("r", sources, 8000, 16000, 2.0), *supervisions)))
    assert (corpus.rows("channel"), corpus.heard()) == ([(2,), (0,)], [(-1, -2), (1, 2)])


def test_lhotse_applies_its_transforms(recording, save, prepare):
    cut = cut_of(recording, spoken("a", 1, 0.5)).perturb_volume(0.5)
    assert prepare(save(cut)).heard() == [(0.5, 0.75)]


def test_joined_cuts_are_taken_apart_and_mixtures_are_skipped(recording, save, prepare):
    a, b, c = (cut_of(recording, spoken(name, 0.5, 1)) for name in "abc")
    corpus = prepare(save(a.append(b).pad(5), c.mix(recording.to_cut(), snr=10)))
    assert (corpus.rows("id"), corpus.heard()) == ([("a",), ("b",)], [(0.5, 1.5)] * 2)
    assert "mixes or alters" in corpus.skipped.causes["c"]


@pytest.mark.parametrize(
    "recording",
    [
        {"sources": [{"type": "command", "source": "cat r.wav"}]},
        {"sources": [{"type": "command", "source": ["cat r.wav"]}], "transforms": [{}]},
        {"sources": [{"type": "url", "source": "pipe:cat r.wav"}]},
        {"sources": [{"type": "file", "source": "a;b.sph"}], "transforms": [{"name": "Volume"}]},
        {"sources": [], "transforms": [{"rir": {"sources": [{"type": "command", "source": ""}]}}]},
    ],
)
def test_whatever_lhotse_would_give_a_shell_is_refused(write, prepare, recording):
    with pytest.raises(InputError, match=r"line 1: .*shell command"):
        prepare(write("in.jsonl", json.dumps({"id": "c", "recording": {"id": "r"} | recording})))


def test_an_allowed_command_gives_its_audio(recording, save, prepare):
    recording.sources = [AudioSource("command", [0], f"cat {recording.sources[0].source}")]
    assert prepare(save(recording.to_cut()), allow_commands=True).heard() == [(0, 2)]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ('{"id": "c", ', "broken JSON"),
        ("3", "not a Lhotse record"),
        ('{"audio_filepath": "r.wav", "duration": 2}', "not a Lhotse cut"),
        ('{"id": "c", "supervisions": [{"id": "a"}]}', "not a Lhotse record: it has no 'start'"),
    ],
)
def test_a_broken_line_is_named_when_reading_reaches_it(recording, write, line, message):
    good = json.dumps(cut_of(recording, spoken("a", 0, 1)).to_dict())
    utterances = read_utterances(write("in.jsonl", f"{good}\n{line}\n"))
    assert next(utterances).id == "a"
    with pytest.raises(InputError, match=f"in.jsonl, line 2: {message}"):
        next(utterances)


def test_a_folder_of_several_corpora_asks_for_one(write, prepare, tmp_path):
    write("cuts_dev.jsonl", ""), write("cuts_train.jsonl", "")
    with pytest.raises(InputError, match=r"name one of cuts_dev\.jsonl, cuts_train\.jsonl"):
        prepare(tmp_path)
