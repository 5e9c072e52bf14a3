import os
import shutil
from dataclasses import replace

import numpy as np
import pytest
import soundfile

from asr import InputError, Recognizer
from asr.batch import job
from asr.batch.cluster import Cluster
from asr.batch.decoding import decode_corpus
from asr.corpora import load_corpus
from asr.lattice import read_lattices
from asr.scoring import score
from asr.scoring.pairing import read_transcripts
from asr.settings import Settings
from asr.train.calibration import decode_cases


@pytest.fixture
def table(trained, tmp_path):
    return shutil.copytree(trained.inputs / "test", tmp_path / "test") / "test.csv"


def test_a_rerun_decodes_only_the_missing_shard_and_gives_the_same_files(
    trained, table, tmp_path, monkeypatch
):
    monkeypatch.setattr(job, "CPU_SHARD_SECONDS", 5.0)
    settings, out = Settings(trained.model), tmp_path / "out"
    decode_corpus(settings, table, out, Cluster(threads=2))
    files = [out / "text", out / "ctm", *sorted((out / "lattices").iterdir())]
    contents, first = [path.read_bytes() for path in files], files[2].stat().st_mtime_ns
    (out / "lattices/000001.zip").unlink()
    decode_corpus(settings, table, out, Cluster(threads=1))
    assert len(files) > 4 and [path.read_bytes() for path in files] == contents
    assert files[2].stat().st_mtime_ns == first


def test_saved_lattices_hold_the_hypotheses(trained):
    folder = trained.model / "decode/test"
    lines = [
        " ".join([name, *(word.text for word in lattice.best_words())])
        for name, lattice in read_lattices(folder / "lattices")
    ]
    assert len(lines) == 10 and sorted(lines) == (folder / "text").read_text().splitlines()


def test_bad_audio_costs_only_itself_and_counts_as_deletions(trained, table, tmp_path):
    (table.parent / "u001.wav").write_text("not audio")
    soundfile.write(table.parent / "u002.wav", np.zeros(100), 16000)
    summary = decode_corpus(Settings(trained.model), table, tmp_path / "out")
    assert summary.utterances == 8 and list(summary.skipped) == ["u001", "u002"]
    report = score(*read_transcripts(tmp_path / "out/reference", tmp_path / "out/text"))
    lost = sum(len(row.split()) for row in table.read_text().splitlines()[2:4])
    assert report.errors == report.deletions == lost


def test_results_of_other_settings_are_never_mixed_in(trained, table, tmp_path):
    decode_corpus(Settings(trained.model), table, tmp_path / "out")
    before, mute = (
        (tmp_path / "out/text").read_text(),
        Settings(trained.model, lm_weight=1e4),
    )
    with pytest.raises(InputError, match="another model or setting"):
        decode_corpus(mute, table, tmp_path / "out")
    assert (tmp_path / "out/text").read_text() == before
    decode_corpus(mute, table, tmp_path / "out", overwrite=True)
    assert (tmp_path / "out/text").read_text() != before


def test_a_kaldi_folders_own_text_is_never_overwritten(trained, table):
    (table.parent / "text").write_text("u000 mine\n")
    with pytest.raises(InputError, match="would be overwritten"):
        decode_corpus(Settings(trained.model), table, table.parent, overwrite=True)
    assert (table.parent / "text").read_text() == "u000 mine\n"


def test_overwriting_spares_its_own_input_and_other_programs_folders(trained, table, tmp_path):
    settings, out = Settings(trained.model), tmp_path / "out"
    decode_corpus(settings, table, out)
    with pytest.raises(InputError, match="lies among the results"):
        decode_corpus(settings, out / "shards/cuts.jsonl.gz", out, overwrite=True)
    (out / "job.json").write_text('{"name": "mine"}')
    with pytest.raises(InputError, match="not a decoding job"):
        decode_corpus(settings, table, out, overwrite=True)
    assert (out / "text").exists()


def test_a_list_from_a_pipe_is_part_of_the_settings(trained, table, tmp_path):
    def decode(word):
        source, sink = os.pipe()
        with open(sink, "w") as file:
            file.write(word)
        with open(source):
            settings = Settings(trained.model, important=f"/dev/fd/{source}")
            decode_corpus(settings, table, tmp_path / "out")

    decode("Kasu")
    with pytest.raises(InputError, match="another model or setting"):
        decode("Ski")


def test_a_job_that_lacks_its_list_of_skipped_keeps_its_shards(trained, table, tmp_path):
    (table.parent / "u001.wav").write_text("not audio")
    settings, out = Settings(trained.model), tmp_path / "out"
    first = decode_corpus(settings, table, out)
    (out / "shards/left-out.json").unlink()
    assert decode_corpus(settings, table, out) == first and list(first.skipped) == ["u001"]


def test_a_shard_that_comes_out_otherwise_is_decoded_again(trained, table, tmp_path, monkeypatch):
    settings, out = Settings(trained.model), tmp_path / "out"
    monkeypatch.setattr(job, "CPU_SHARD_SECONDS", 5.0)
    decode_corpus(settings, table, out)
    text = (out / "text").read_text()
    (out / "shards/left-out.json").unlink()
    monkeypatch.setattr(job, "CPU_SHARD_SECONDS", 12.0)
    decode_corpus(settings, table, out)
    assert (out / "text").read_text() == text and len(list(read_lattices(out / "lattices"))) == 10


def test_a_bad_list_costs_calibration_only_its_utterance(trained, table, caplog):
    good, bad = load_corpus(table)[:2]
    utterances = [good, replace(bad, important=("kasu, 0",))]
    assert len(decode_cases(Recognizer.load(trained.model), utterances, 1)) == 1
    assert f"{bad.id}: its important words" in caplog.text
