import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from asr.corpora import corpus_digest, prepare_corpus, storage
from asr.errors import InputError, Skipped


def test_a_folder_of_audio_is_untranscribed_and_its_ids_are_unique(write, prepare, tmp_path):
    for name in "x/a.wav", "y/a.wav", "y/a.flac", "my call.WAV", "my_call.wav":
        write(name)
    write("notes.txt", "hi"), write("._a.wav", "a resource fork")
    os.symlink(tmp_path, tmp_path / "x/loop")
    corpus = prepare(tmp_path)
    names = ["my_call.WAV", "my_call.wav", "x-a.wav", "y-a.flac", "y-a.wav"]
    assert corpus.rows("id", "speaker", "text") == [(name, name, None) for name in names]
    assert not corpus.skipped


def test_bad_audio_is_skipped_and_its_transcript_returned(write, prepare):
    write("empty.wav", ""), write("junk.wav", "not audio at all"), write("good.wav")
    rows = "empty.wav,One!\njunk.wav,2\nabsent.wav,three\nunsaid.wav,\ngood.wav,four\n"
    corpus = prepare(write("t.csv", rows))
    assert corpus.rows("id") == [("good",)]
    assert corpus.lost == {"empty": "one", "junk": "two", "absent": "three"}
    assert [cause.split(": ")[1][:16] for cause in corpus.skipped.causes.values()] == [
        "the file is empt",
        "unreadable audio",
        "No such file or ",
        "No such file or ",
    ]


def test_audio_that_vanishes_later_is_an_input_error(write, prepare):
    (utterance,) = prepare(path := write("a.wav")).utterances
    path.unlink()
    with pytest.raises(InputError, match=r"a\.wav: No such file"):
        utterance.load(16000)


def test_a_manifest_is_the_same_every_time_and_from_any_folder(write, prepare, monkeypatch):
    write("a.wav")
    table = write("t.csv", "a.wav,Hi\n")
    first = prepare(table).manifest
    monkeypatch.chdir(table.parent)
    monkeypatch.setattr("time.time", lambda: 1e9)
    assert prepare("t.csv").manifest.read_bytes() == first.read_bytes()
    assert prepare(first).manifest.read_bytes() == first.read_bytes()


def test_a_failure_leaves_the_old_manifest(write, prepare):
    manifest = prepare(write("a.wav")).manifest
    before = manifest.read_bytes()
    for source in write("t.csv", "a.wav,hi\na.wav,bye\n"), manifest:
        with pytest.raises(InputError):
            prepare_corpus(source, manifest, Skipped())
    assert manifest.read_bytes() == before
    assert list(manifest.parent.iterdir()) == [manifest]


@pytest.mark.parametrize(("name", "message"), [("absent", "No such file"), ("", "holds no audio")])
def test_a_source_that_is_no_corpus_is_named(prepare, tmp_path, name, message):
    with pytest.raises(InputError, match=f"{tmp_path / name}: {message}"):
        prepare(tmp_path / name)


def test_threads_load_spans_of_one_file_at_once(write, prepare):
    write("a.flac")
    rows = "".join(f"a.flac,{start / 100},0.5\n" for start in range(100))
    utterances = prepare(write("t.csv", "audio,start,duration\n" + rows)).utterances
    with ThreadPoolExecutor(4) as pool:
        firsts = list(pool.map(lambda utterance: 4 * utterance.load(8000)[0], utterances))
    np.testing.assert_allclose(firsts, np.arange(100) / 100, atol=1e-3)


def test_the_digest_changes_with_the_corpus_and_only_then(write):
    table = write("t.csv", "a.wav,hi\n")
    digests = [corpus_digest(table)]
    for change in (
        lambda: write("a.wav"),
        lambda: os.utime(table.parent / "a.wav", (1, 1)),
        lambda: write("t.csv", "a.wav,ho\n"),
    ):
        change()
        digests.append(corpus_digest(table))
    assert len(set(digests)) == 4
    write("unlisted.wav"), write("t.csv", "a.wav,ho\n")
    assert corpus_digest(table) == digests[-1]


def test_another_process_gets_the_same_digest_without_heavy_imports(write, prepare):
    manifest = prepare(write("a.wav")).manifest
    code = (
        "import sys; from asr.corpora import corpus_digest; print(corpus_digest(sys.argv[1]), "
        "*{'lhotse', 'torch', 'soundfile', 'numba'} & sys.modules.keys())"
    )
    printed = subprocess.check_output([sys.executable, "-c", code, manifest], text=True)
    assert printed.split() == [corpus_digest(manifest)]


def test_a_recording_is_opened_once_however_its_segments_interleave(write, prepare, monkeypatch):
    write("a.wav", channels=2), write("b.wav", channels=2)
    write("wav.scp", "a1 a.wav\nb1 b.wav\n")
    rows = (f"u{n} {'ab'[n % 2]}1 {n / 10} 1 {n // 2 % 2}\n" for n in range(8))
    opened, info = [], storage.audio_info
    monkeypatch.setattr(storage, "audio_info", lambda path: opened.append(path) or info(path))
    corpus = prepare(write("segments", "".join(rows)).parent)
    assert [own.channel for own in corpus.utterances] == [0, 0, 1, 1] * 2 and len(opened) == 2
