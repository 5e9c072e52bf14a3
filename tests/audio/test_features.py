import numpy as np
import pytest
import synthetic
import torch
from torchaudio.compliance import kaldi

from asr.audio import features
from asr.audio.features import FeatureConfig, compute_features
from asr.audio.speaker import Normaliser
from asr.errors import InputError

SPEECH = synthetic.speak(["kasu", "ski", "isa", "uki"], np.random.RandomState(0))[0]


def features_of(samples, config):
    return compute_features([samples], config)[0]


def slope(values):
    """The regression over two frames each side, at frames 2 to n − 3."""
    return (values[3:-1] - values[1:-3] + 2 * (values[4:] - values[:-4])) / 10


def test_39_values_are_cepstra_and_their_first_and_second_deltas():
    values = features_of(SPEECH, FeatureConfig(39))[0].numpy()
    assert values.shape == (1 + (len(SPEECH) - 400) // 160, 39)
    assert values[2:-2, 13:26] == pytest.approx(slope(values[:, :13]), abs=1e-4)
    assert values[2:-2, 26:] == pytest.approx(slope(values[:, 13:26]), abs=1e-4)


def test_25_values_are_12_cepstra_their_deltas_and_delta_power():
    values = features_of(SPEECH, FeatureConfig(25))[0].numpy()
    usual = features_of(SPEECH, FeatureConfig(39))[0].numpy()
    assert values[:, :24] == pytest.approx(usual[:, [*range(1, 13), *range(14, 26)]], abs=1e-4)
    windows = np.lib.stride_tricks.sliding_window_view(SPEECH, 400)[::160]
    assert values[2:-2, 24] == pytest.approx(slope(np.log(windows.var(axis=1))), abs=0.01)


@pytest.mark.parametrize(
    "config", [FeatureConfig(39), FeatureConfig(25, 8000), FeatureConfig(39, 22050)]
)
def test_neither_blocks_nor_batch_neighbours_leave_seams(config, monkeypatch):
    batch = [SPEECH[:9000], SPEECH[5000 : 5000 + config.window], SPEECH[123:]]
    alone = [features_of(samples, config) for samples in batch]
    monkeypatch.setattr(features, "CPU_BLOCK", 7)
    for (values, moments), (expected, own) in zip(
        compute_features(batch, config), alone, strict=True
    ):
        assert values == pytest.approx(expected, abs=1e-3)
        assert moments.frames == own.frames and moments.sums == pytest.approx(
            own.sums, rel=1e-3, abs=0.1
        )


def test_cepstra_are_torchaudios_but_for_the_dither():
    expected = kaldi.mfcc(torch.from_numpy(SPEECH * 32768)[None])
    assert features_of(SPEECH, FeatureConfig())[0][:, :13] == pytest.approx(expected, abs=1.0)


def test_normalised_features_depend_on_neither_level_nor_pauses():
    normaliser, config = Normaliser(13, np.full(39, 30.0)), FeatureConfig()
    hiss = 0.003 * np.random.RandomState(1).randn(160_000).astype(np.float32)
    plain = normaliser.apply(*features_of(SPEECH, config))
    other = normaliser.apply(*features_of(3 * np.concatenate([SPEECH, hiss]), config))
    assert (other[: len(plain) - 5] - plain[:-5]).abs().mean() < 0.2


def test_a_speakers_variance_becomes_the_typical_one():
    values, own = features_of(SPEECH, FeatureConfig())
    speaker = sum([own] * 999, own)
    typical = speaker.scatter / speaker.frames / 4
    halved = Normaliser(13, typical).apply(values, speaker)
    assert halved == pytest.approx(Normaliser(13).apply(values, speaker) / 2, rel=1e-2)


def test_digital_silence_is_marked_and_leaves_the_rest_as_it_was():
    plain, moments = features_of(SPEECH, FeatureConfig())
    padded, same = features_of(np.pad(SPEECH, (1 << 17) * 5), FeatureConfig())
    live = padded[~padded[:, 0].isnan()]
    assert 0 <= len(plain) - len(live) <= 3
    assert live[9:99] == pytest.approx(plain[10:100], abs=1e-3)
    assert same.sums == pytest.approx(moments.sums, rel=1e-3, abs=0.1)
    assert features_of(np.zeros(8000, np.float32), FeatureConfig())[0].isnan().all()


def test_audio_shorter_than_a_frame_is_refused():
    with pytest.raises(InputError, match="too short: 10 ms"):
        features_of(SPEECH[:160], FeatureConfig())
