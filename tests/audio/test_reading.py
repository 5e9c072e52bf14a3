import os
import subprocess

import av
import numpy as np
import pytest
import soundfile

from asr.audio.containers import DamagedAudio, Raw
from asr.audio.reading import audio_info, read_audio, stream_audio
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
    monkeypatch.setattr("asr.audio.containers.BLOCK_SECONDS", 0.06)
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
def test_a_stray_sample_that_is_not_finite_is_zero_but_many_are_refused(saved, value):
    assert list(read_audio(saved([0.5, value, 0.5], subtype="FLOAT"), 16000)) == [0.5, 0, 0.5]
    with pytest.raises(InputError, match=r"a\.wav: .* not finite"):
        read_audio(saved([value] * 999, subtype="FLOAT"), 16000)


def test_an_inverted_or_silent_channel_does_not_lose_the_sound(saved):
    for other, level in ((-1, 1), (0, 0.5)):
        path = saved(np.outer(tone(16000), [1, other]))
        np.testing.assert_allclose(read_audio(path, 16000), level * tone(16000), atol=1e-4)


def encode(path, codec, seconds=6, form=None, delay=0):
    """A tone that is loud from 2 to 3 s of the sound. With a `delay`, behind a video's start."""
    samples = tone(48000, seconds=seconds) * np.where(
        np.arange(48000 * seconds) // 48000 == 2, 1, 0.1
    )
    with av.open(str(path), "w", form) as container:
        stream = container.add_stream(codec, 48000, layout="mono")
        if delay:
            video = container.add_stream("mpeg4", 1, width=16, height=16)
            container.mux([*video.encode(av.VideoFrame(16, 16, "yuv420p")), *video.encode()])
        frame = av.AudioFrame.from_ndarray(samples[None].astype("f4"), "flt", "mono")
        frame.rate, frame.pts = 48000, 48000 * delay
        container.mux([*stream.encode(frame), *stream.encode()])
    return path


def loud_span(samples):
    return np.flatnonzero(abs(samples) > 0.3)[[0, -1]] / 16000


CODED = {"mp3": "mp3", "m4a": "aac", "opus": "libopus", "webm": "libopus", "flac": "flac"}
CODED |= {"wav": "pcm_s24le", "aiff": "pcm_s16be", "caf": "pcm_s16be"}


@pytest.mark.parametrize("suffix", CODED)
def test_each_container_keeps_its_times_whatever_its_name(tmp_path, suffix):
    path = encode(tmp_path / f"a.{suffix}", CODED[suffix]).rename(tmp_path / "wrong.ogg")
    assert loud_span(read_audio(path, 16000)) == pytest.approx([2, 3], abs=0.03)
    assert loud_span(read_audio(path, 16000, 1.5, 2)) == pytest.approx([0.5, 1.5], abs=0.03)
    assert len(next(stream_audio(path, 1000, raw=Raw("u8", 8000)))) < 6050
    assert audio_info(path).frames / 48000 == pytest.approx(6, abs=0.05)


def test_times_count_from_the_start_of_a_video_whose_sound_comes_later(tmp_path):
    path = encode(tmp_path / "film.mkv", "flac", delay=4)
    assert loud_span(read_audio(path, 16000)) == pytest.approx([6, 7], abs=0.03)


@pytest.mark.parametrize("suffix", sorted(CODED.keys() - {"m4a"}))
def test_a_truncated_file_gives_what_is_there_and_then_says_so(tmp_path, suffix):
    path, blocks = encode(tmp_path / f"a.{suffix}", CODED[suffix], 12), []
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with pytest.raises(DamagedAudio, match=f"a.{suffix}: truncated"):
        for block in stream_audio(path, 16000):
            blocks.append(block)
    assert loud_span(np.concatenate(blocks)) == pytest.approx([2, 3], abs=0.03)


def test_joined_mp3_files_and_a_pipe_are_read_whole(tmp_path):
    (tmp_path / "two").write_bytes(2 * encode(tmp_path / "a.mp3", "mp3").read_bytes())
    assert len(read_audio(tmp_path / "two", 1000)) > 11_900
    with subprocess.Popen(
        ["cat", encode(tmp_path / "a.m4a", "aac")], stdout=subprocess.PIPE
    ) as cat:
        assert len(read_audio(cat.stdout, 1000)) > 5900


def test_a_wav_file_from_a_pipe_is_not_taken_for_truncated(saved):
    path = saved(tone(16000))
    content = path.read_bytes()
    path.write_bytes(content[:4] + b"\xff" * 4 + content[8:40] + b"\xff" * 4 + content[44:])
    assert len(read_audio(path, 16000)) == 16000


def test_headerless_audio_asks_for_its_format_and_then_reads(tmp_path):
    path = tmp_path / "a.raw"
    path.write_bytes((np.outer(tone(8000), [1, 1]) * 32768).astype("<i2").tobytes())
    with pytest.raises(InputError, match="--raw s16le"):
        read_audio(path, 8000)
    [samples] = stream_audio(path, 8000, raw=Raw.parse("S16LE:8000:2"))
    np.testing.assert_allclose(samples, tone(8000), atol=1e-4)
    with pytest.raises(InputError, match="expected CODING:RATE"):
        Raw.parse("s16le")


def test_a_playlist_does_not_open_other_files(saved, tmp_path, monkeypatch):
    saved(tone(16000))
    monkeypatch.chdir(tmp_path)
    (tmp_path / "list.wav").write_text("ffconcat version 1.0\nfile a.wav\n")
    with pytest.raises(InputError, match="unreadable"):
        read_audio("list.wav", 16000)


def test_bad_files_are_named_with_their_cause(saved, tmp_path):
    saved([], name="header.wav")
    whole = saved(np.random.default_rng(0).uniform(-1, 1, 64000), name="cut.flac")
    whole.write_bytes(whole.read_bytes()[:50000])
    (tmp_path / "zero.wav").touch()
    (tmp_path / "text.wav").write_text("not audio at all")
    (tmp_path / "folder.wav").mkdir()
    causes = {
        "header.wav": "the audio is empty",
        "cut.flac": "truncated",
        "zero.wav": "the file is empty",
        "text.wav": "unreadable audio",
        "folder.wav": "Is a directory",
        "absent.wav": "No such file",
    }
    descriptors = len(os.listdir("/dev/fd"))
    for name, cause in causes.items():
        with pytest.raises(InputError, match=f"{name}: {cause}"):
            read_audio(tmp_path / name, 16000)
    assert len(os.listdir("/dev/fd")) <= descriptors


def test_files_from_other_tools_are_read_as_libsndfile_reads_them(data):
    paths = [p for p in data.glob("formats/audio/*/*.*") if p.suffix not in (".txt", ".md")]
    assert len(paths) > 35
    for path in paths:
        if "ulaw_shn" in path.name:
            with pytest.raises(InputError, match="no decoder"):
                read_audio(path, 16000)
            continue
        info = audio_info(path)
        samples = read_audio(path, info.rate, channels=[0])
        assert len(samples) == info.frames and samples.any(), path
        if (
            path.suffix in (".wav", ".flac", ".aiff", ".ogg")
            and "pcmwaveformat-24" not in path.name
        ):
            expected = soundfile.read(path, always_2d=True)[0][:, 0]
            np.testing.assert_allclose(
                samples, expected / max(1, abs(expected).max()), atol=1e-4, err_msg=str(path)
            )


def test_a_tag_that_is_not_utf8_is_passed_over(tmp_path):
    with soundfile.SoundFile(path := tmp_path / "a.wav", "w", 16000, 1) as file:
        file.title = "cafX"
        file.write(tone(16000))
    path.write_bytes(path.read_bytes().replace(b"cafX", b"caf\xe9"))
    assert len(read_audio(path, 16000)) == 16000
