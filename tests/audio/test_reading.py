import os

import numpy as np
import pytest
import soundfile

from asr.audio.reading import audio_info, read_audio
from asr.errors import InputError


def tone(rate, hertz=440, seconds=1.0):
    return 0.5 * np.sin(2 * np.pi * hertz * np.arange(round(rate * seconds)) / rate)


@pytest.fixture
def saved(tmp_path):
    def saved(samples, rate=16000, name="a.wav", subtype=None):
        soundfile.write(tmp_path / name, samples, rate, subtype)
        return tmp_path / name

    return saved


@pytest.mark.parametrize(
    ("rate", "name"), [(8000, "a.wav"), (16000, "é b.flac"), (44100, "a.aiff")]
)
def test_any_rate_gives_the_same_tone(saved, rate, name):
    samples = read_audio(saved(tone(rate), rate, name), 16000)
    assert (samples.dtype, samples.shape) == (np.float32, (16000,))
    np.testing.assert_allclose(samples[200:-200], tone(16000)[200:-200], atol=1e-3)


def test_what_lies_above_the_new_nyquist_frequency_is_removed(saved):
    assert abs(read_audio(saved(tone(48000, 10000), 48000), 16000)[200:-200]).max() < 1e-3


def test_channels_are_averaged_unless_one_is_named(saved):
    path = saved(np.tile([0.5, -0.25], (100, 1)))
    assert set(read_audio(path, 16000)) == {0.125}
    assert set(read_audio(path, 16000, channels=[1])) == {-0.25}
    with pytest.raises(InputError, match="no channel 2"):
        read_audio(path, 16000, channels=[2])


def test_a_span_is_that_slice_of_the_whole(saved, monkeypatch):
    path = saved(np.linspace(-1, 1, 16000), name="a.flac")
    whole = read_audio(path, 16000)
    monkeypatch.setattr("asr.audio.reading.BLOCK", 999)
    np.testing.assert_array_equal(read_audio(path, 16000, 0.25, 0.5), whole[4000:12000])
    np.testing.assert_array_equal(read_audio(path, 16000, 0.75, 9), whole[12000:])
    with pytest.raises(InputError, match="ends before 2 s"):
        read_audio(path, 16000, 2)


def test_a_flac_file_that_does_not_state_its_length_is_read_to_the_end(saved):
    path = saved(tone(16000), name="piped.flac")
    content = path.read_bytes()
    path.write_bytes(content[:22] + bytes(4) + content[26:])
    assert audio_info(path).frames == len(read_audio(path, 16000)) == 16000


def test_headerless_mu_law_is_telephone_audio(tmp_path):
    (tmp_path / "a.ULAW").write_bytes(bytes([0xFF, 0x80, 0x00]))
    assert audio_info(tmp_path / "a.ULAW") == (8000, 3, 1)
    assert list(read_audio(tmp_path / "a.ULAW", 8000) * 32768) == [0, 32124, -32124]


def test_floats_on_an_integer_scale_are_scaled_and_not_clipped(saved):
    samples = read_audio(saved(tone(16000) * 32768, subtype="FLOAT"), 16000)
    np.testing.assert_allclose(samples, 2 * tone(16000), atol=1e-4)


def test_resampling_a_clipped_signal_stays_in_range(saved):
    assert abs(read_audio(saved(np.sign(tone(8000)), 8000), 16000)).max() == 1


@pytest.mark.parametrize("value", [np.nan, np.inf, -np.inf])
def test_samples_that_are_not_finite_are_refused(saved, value):
    with pytest.raises(InputError, match=r"a\.wav: .* not finite"):
        read_audio(saved([0.1, value, 0.1], subtype="FLOAT"), 16000)


def test_bad_files_are_named_with_their_cause(saved, tmp_path):
    saved([], name="header.wav")
    whole = saved(np.random.default_rng(0).uniform(-1, 1, 64000), name="cut.flac")
    whole.write_bytes(whole.read_bytes()[:50000])
    (tmp_path / "zero.wav").touch()
    (tmp_path / "text.wav").write_text("not audio at all")
    (tmp_path / "folder.wav").mkdir()
    causes = {
        "header.wav": "the audio is empty",
        "cut.flac": "unreadable audio",
        "zero.wav": "the file is empty",
        "text.wav": "unreadable audio",
        "folder.wav": "Is a directory",
        "absent.wav": "No such file",
    }
    descriptors = len(os.listdir("/dev/fd"))
    for name, cause in causes.items():
        with pytest.raises(InputError, match=f"{name}: {cause}"):
            read_audio(tmp_path / name, 16000)
    assert len(os.listdir("/dev/fd")) == descriptors


def test_files_from_other_tools_are_read(data):
    folder = data / "formats/audio"
    names = "lhotse/stereo.mp3", "lhotse/stereo.opus", "lhotse/stereo.sph", "sph2pipe/123_2alaw.sph"
    for path in [*(folder / name for name in names), *folder.glob("[tw]*/*.[ow][ga][gv]")]:
        info, samples = audio_info(path), read_audio(path, 16000)
        assert len(samples) / 16000 == pytest.approx(info.frames / info.rate, abs=0.06)
        assert 0 < abs(samples).max() <= 1
