import numpy as np
import pytest
import soundfile
import synthetic

from asr import Aligner, InputError

WORDS = ["kasu", "ski", "isa", "a", "sak", "isa"]


@pytest.fixture(params=["trained", "adapted", "hybrid"])
def aligner(request):
    found = request.getfixturevalue(request.param)
    return Aligner.load(getattr(found, "model", found))


def test_words_and_phones_get_their_true_times_in_a_long_recording(aligner):
    samples, times = synthetic.speak(WORDS * 40, np.random.RandomState(3))
    result = aligner.align(np.pad(samples, (80000, 0)), " ".join(WORDS * 40).title() + ".", 16000)
    assert [word.text for word in result.words] == WORDS * 40 and not result.doubtful
    errors = np.abs([word[1:] for word in result.words] - np.add(times, 5))
    assert errors.mean() < 0.04 and errors.max() < 0.15
    assert "".join(phone.text for phone in result.phones) == "".join(WORDS * 40).upper()
    assert {word.start for word in result.words} <= {phone.start for phone in result.phones}


@pytest.mark.parametrize("aligner", ["trained", "adapted"], indirect=True)
def test_another_recordings_transcript_is_refused(aligner):
    samples, _ = synthetic.speak(["isa"] * 9, np.random.RandomState(0))
    with pytest.raises(InputError, match="does not fit the transcript"):
        aligner.align(samples, "uki kasu " * 5, 16000)


def test_noise_that_the_gmm_never_heard_excuses_only_the_right_transcript(trained):
    samples, _ = synthetic.speak(WORDS * 4, np.random.RandomState(0))
    noisy = samples + 0.08 * np.random.RandomState(1).randn(len(samples))
    aligner = Aligner.load(trained.model)
    assert not aligner.align(noisy, " ".join(WORDS * 4), 16000).doubtful
    wrong = aligner.align(noisy, "uki " * 24, 16000)  # it misfits evenly, and only a little more
    assert sum(own.end - own.start for own in wrong.doubtful) > wrong.duration / 2


def test_a_stretch_that_the_transcript_lacks_is_pointed_out(aligner):
    samples, times = synthetic.speak(
        [*WORDS * 4, *["uki"] * 5, *WORDS * 4], np.random.RandomState(0)
    )
    doubtful = aligner.align(samples, " ".join(WORDS * 8), 16000).doubtful
    assert doubtful and all(times[22][0] < own.start < own.end < times[31][1] for own in doubtful)


def test_words_that_were_not_said_do_not_move_the_others(aligner):
    samples, times = synthetic.speak(WORDS * 8, np.random.RandomState(0))
    result = aligner.align(samples, " ".join([*WORDS * 4, *["uki"] * 10, *WORDS * 4]), 16000)
    assert result.words[-12].start == pytest.approx(times[-12][0], abs=0.1)
    assert any("uki" in own.text for own in result.doubtful)


def test_the_command_writes_what_praat_reads_and_goes_on_after_a_bad_row(trained, asr, tmp_path):
    praat = pytest.importorskip("parselmouth")
    samples, times = synthetic.speak(WORDS, np.random.RandomState(0))
    soundfile.write(tmp_path / "a b.wav", np.tile(samples, 2), 16000)
    length, text = len(samples) / 16000, " ".join(WORDS)
    rows = [f"x/1,a b.wav,{length},{2 * length},{text}", f"y,a b.wav,0,{length},日本"]
    (tmp_path / "rows.csv").write_text("\n".join(["id,audio,start,end,text", *rows]), "utf-8")
    options = (tmp_path / "rows.csv", "--model", trained.model)
    writing = ("--format", "TextGrid", "--out", tmp_path / "out")
    assert "skipped y" in asr("align", *options, *writing, code=1).stderr
    grid, call = praat.read(str(tmp_path / "out/x%2F1.TextGrid")), praat.praat.call
    middles = np.mean(times, axis=1) + length
    places = [call(grid, "Get interval at time", 1, float(own)) for own in middles]
    assert [call(grid, "Get label of interval", 1, own) for own in places] == WORDS
    assert call(grid, "Count intervals where", 2, "is equal to", "S") == 5
    assert "would be overwritten" in asr("align", *options, *writing, code=1).stderr


def test_a_recording_and_a_text_file_give_ctm(trained, asr, tmp_path):
    samples, times = synthetic.speak(WORDS, np.random.RandomState(0))
    soundfile.write(tmp_path / "call.wav", samples, 16000)
    (tmp_path / "said.txt").write_text("Kasu, ski!\r\n\r\nisa a sak isa\r\n", "utf-8-sig")
    files = (tmp_path / "call.wav", tmp_path / "said.txt")
    rows = [
        line.split() for line in asr("align", *files, "--model", trained.model).stdout.splitlines()
    ]
    assert [(row[0], row[4]) for row in rows] == [("call", word) for word in WORDS]
    assert [float(row[2]) for row in rows] == pytest.approx([own[0] for own in times], abs=0.05)
    assert "neural, level" in asr("align", *files, "--detector", "none", code=1).stderr
    assert "--phones needs" in asr("align", *files, "--phones", code=1).stderr


def test_an_unknown_option_is_named_with_the_nearest():
    with pytest.raises(InputError, match='"devise"; did you mean "device"'):
        Aligner.load(devise="cpu")
