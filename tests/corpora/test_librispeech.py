import tarfile
from urllib.error import URLError

import pytest

from asr.corpora import corpus_digest
from asr.errors import InputError

ROWS = [("7-8-0000", "7", "it's one")]


@pytest.fixture
def part(write):
    write("LibriSpeech/dev-clean-2/7/8/7-8-0000.flac")
    transcripts = "7-8-0000 IT'S ONE\n7-8-0001 NO AUDIO\n"
    return write("LibriSpeech/dev-clean-2/7/8/7-8.trans.txt", transcripts).parents[2]


@pytest.fixture
def serve(monkeypatch, tmp_path):
    """Replace the one function of Lhotse's that uses the network."""
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))

    def serve(fetch):
        asked = []

        def download(url, filename, **_):
            asked.append(url)
            fetch(filename)

        monkeypatch.setattr("lhotse.recipes.librispeech.resumable_download", download)
        return asked

    return serve


def test_a_part_gives_its_speakers_and_transcripts(part, prepare):
    corpus = prepare(part)
    assert corpus.rows("id", "speaker", "text") == ROWS
    assert corpus.lost == {"7-8-0001": "no audio"}


def test_the_whole_corpus_is_not_taken_for_a_part(part, prepare):
    with pytest.raises(InputError, match="name one part of LibriSpeech in it: dev-clean-2"):
        prepare(part.parent)


def test_a_named_part_is_downloaded_once(part, serve, prepare):
    def fetch(archive):
        with tarfile.open(archive, "w:gz") as tar:
            tar.add(part, "LibriSpeech/dev-clean-2")

    asked = serve(fetch)
    before = corpus_digest("librispeech:dev-clean-2")
    assert not asked
    for _ in range(2):
        assert prepare("librispeech:dev-clean-2").rows("id", "speaker", "text") == ROWS
    assert [url.rpartition("resources")[2] for url in asked] == ["/31/dev-clean-2.tar.gz"]
    assert corpus_digest("librispeech:dev-clean-2") == before


def test_a_failed_download_says_what_to_do(serve, prepare):
    def fetch(archive):
        raise URLError("no route")

    serve(fetch)
    with pytest.raises(InputError, match=r"no route.*unpack https://.*/12/test-clean\.tar\.gz"):
        prepare("librispeech:test-clean")


def test_a_damaged_archive_is_not_resumed(serve, prepare, tmp_path):
    serve(lambda archive: archive.write_text("<html>"))
    with pytest.raises(InputError, match="could not download"):
        prepare("librispeech:test-clean")
    assert not list((tmp_path / "cache").rglob("*.tar.gz"))


def test_an_unknown_part_lists_the_known_ones(serve, prepare):
    serve(pytest.fail)
    with pytest.raises(InputError, match='no part "dev"; its parts are train-clean-5, '):
        prepare("librispeech:dev")


def test_the_real_development_set_is_read_whole(data, prepare):
    corpus = prepare(data / "LibriSpeech/dev-clean-2")
    assert (len(corpus.utterances), len(set(corpus.rows("speaker")))) == (1089, 26)
    assert sum(each.duration for each in corpus.utterances) / 3600 == pytest.approx(2, abs=0.05)
