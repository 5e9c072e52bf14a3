import pytest

from asr.corpora import corpus_digest, read_utterances
from asr.errors import InputError


def test_without_segments_each_recording_is_an_utterance(write, prepare):
    write("wav/a.wav"), write("wav/b c.wav")
    write("data/train/text", "\ufeffb\r\n\r\na  Hello, <unk> WORLD\r\nz Never heard\r\n")
    write("data/train/utt2spk", "a ann\n")
    listing = write("data/train/wav.scp", "b wav/b c.wav\na\twav/a.wav\nc wav/a.wav\n")
    corpus = prepare(listing.parent)
    assert corpus.rows("id", "speaker", "text") == [
        ("a", "ann", "hello world"),
        ("b", "b", ""),
        ("c", "c", None),
    ]
    assert corpus.lost == {"z": "never heard"}
    assert "text, line 4: no audio" in corpus.skipped.causes["z"]


def test_segments_choose_span_and_channel(write, prepare, tmp_path):
    write("wav.scp", f"r {write('r.wav', channels=2)}\n")
    write("segments", "a r 0.5 1.25 0\nb r 1 -1 1\nc r 1.5 2.2 0\n")
    corpus = prepare(tmp_path)
    assert corpus.heard() == [(0.5, 1.25), (-1, -2), (1.5, 2)]
    assert corpus.rows("speaker", "recording", "channel", "start", "duration") == [
        ("r", "r", 0, 0.5, 0.75),
        ("r", "r", 1, 1, 1),
        ("r", "r", 0, 1.5, 0.5),
    ]


@pytest.mark.parametrize(
    ("segment", "cause"),
    [
        ("r 1 5", "the audio ends at 2 s"),
        ("r 2 2.1", "the audio ends at 2 s"),
        ("r 1 1", "empty or negative"),
        ("r 0 1 3", "no channel 3"),
        ("q 0 1", "wav.scp has no recording q"),
    ],
)
def test_a_segment_outside_the_audio_is_skipped(write, prepare, tmp_path, segment, cause):
    write("wav.scp", f"r {write('r.wav')}\n")
    write("segments", f"bad {segment}\ngood r 0 1\n")
    corpus = prepare(tmp_path)
    assert corpus.rows("id") == [("good",)]
    assert cause in corpus.skipped.causes["bad"]


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("segments", "a r 0\n", "segments, line 1: expected id, recording, start, end"),
        ("segments", "a r 0 nan\n", 'segments, line 1: time "nan"'),
        ("text", "r hi\nr bye\n", 'text, line 2: id "r" is used already'),
    ],
)
def test_a_broken_line_is_named(write, prepare, tmp_path, name, text, message):
    write("wav.scp", "r r.wav\n"), write(name, text)
    with pytest.raises(InputError, match=message):
        prepare(tmp_path)


def test_a_pipe_runs_only_when_commands_are_allowed(write, prepare, tmp_path):
    log = tmp_path / "log"
    write("wav.scp", f"r echo >> {log}; cat {write('r.wav')} |\nq echo oops >&2; exit 3 |\n")
    write("segments", "a r 0 1\nb r 1 2\nc q 0 1\n")
    corpus_digest(tmp_path)
    with pytest.raises(InputError, match=r"wav\.scp, line 1: .*shell command"):
        prepare(tmp_path)
    assert not log.exists()

    corpus = prepare(tmp_path, allow_commands=True)
    assert corpus.heard() == [(0, 1), (1, 2)]
    assert log.read_text() == "\n"  # once for the recording, not once for each segment
    assert "failed with status 3: oops" in corpus.skipped.causes["c"]
    with pytest.raises(InputError, match="shell command"):
        list(read_utterances(corpus.manifest))


def test_names_from_windows_and_ids_from_macos_match(write, prepare, tmp_path):
    write("a.wav"), write("WAV.SCP", "zoe\u0308 a.wav\nb a.wav\n")
    write("Text.txt", "\ufeffzoë hi\n\ufeffb bye\n")
    assert prepare(tmp_path).rows("id", "text") == [("b", "bye"), ("zoë", "hi")]
