"""Pretrained encoders: a tiny random one, and wav2vec2 from the model hub."""

import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import torch

from asr import InputError, Recognizer
from asr.audio.reading import read_audio
from asr.models import open_model
from asr.models.cache import cached

transformers = pytest.importorskip("transformers")
CLIP = Path(__file__).parents[2] / "examples/clip.opus"
WAV2VEC2 = "facebook/wav2vec2-base-960h"
BEGINNING, ENDING = "please send the new report to", "industries before friday"


@pytest.fixture(scope="module")
def parakeet(tmp_path_factory):
    from tokenizers import SentencePieceBPETokenizer

    folder, tokenizer = tmp_path_factory.mktemp("parakeet"), SentencePieceBPETokenizer()
    tokenizer.train_from_iterator([BEGINNING, ENDING] * 2, vocab_size=40, show_progress=False)
    tokenizer.save(str(folder / "tokenizer.json"))
    sizes = {"hidden_size": 32, "intermediate_size": 64, "subsampling_conv_channels": 8}
    encoder = {**sizes, "num_hidden_layers": 1, "num_attention_heads": 2, "initializer_range": 0.2}
    config = transformers.ParakeetCTCConfig(vocab_size=41, pad_token_id=40, encoder_config=encoder)
    torch.manual_seed(0)
    transformers.ParakeetForCTC(config).save_pretrained(folder)
    transformers.ParakeetFeatureExtractor().save_pretrained(folder)
    return folder


def test_both_precisions_give_the_scores_of_transformers_at_any_length(parakeet):
    network = transformers.ParakeetForCTC.from_pretrained(parakeet)
    exact, quick = (open_model(parakeet).load("cpu", own) for own in ("float32", "int8"))
    for length in (1700, 12800, 60001):
        samples = read_audio(CLIP, 16000)[5000:][:length]
        inputs = transformers.ParakeetFeatureExtractor()(
            samples, sampling_rate=16000, return_tensors="pt"
        )
        found = exact.encode(samples)
        expected = network(**inputs).logits[0].log_softmax(-1).detach().numpy()[: len(found)]
        assert len(found) == -(-(length // 160) // 8)
        np.testing.assert_allclose(found, expected, atol=0.01)
        assert np.abs(quick.encode(samples) - expected).mean() < 0.05 * expected.std()


@pytest.fixture(scope="module")
def recognizer():
    try:
        open_model(WAV2VEC2)
    except InputError:
        if os.environ.get("ASR_TEST_HUB"):
            raise
        pytest.skip("the model hub cannot be reached")
    return Recognizer.load(WAV2VEC2)


def test_the_clip_is_transcribed_with_its_unknown_name_marked(recognizer):
    result = recognizer.transcribe(CLIP)
    assert result.text.startswith(BEGINNING) and result.text.endswith(ENDING)
    [oov] = [word for word in result.words if word.status == "oov"]
    assert oov.text.startswith("zor") and oov.units.startswith("Z+O+R+")


def test_a_warm_start_is_offline_and_imports_neither_torch_nor_transformers(recognizer):
    program = f"""
import sys, asr
print(asr.Recognizer.load("{WAV2VEC2}").transcribe(sys.argv[1]).text)
print(*{{"torch", "transformers", "kaldifst"}} & set(sys.modules))
"""
    environment = {**os.environ, "HF_HUB_OFFLINE": "1"}
    printed = subprocess.check_output(
        [sys.executable, "-c", program, CLIP], env=environment, text=True
    )
    assert printed.endswith(ENDING + "\n\n")


def test_speech_between_long_silences_keeps_its_words_and_times(recognizer):
    clip = read_audio(CLIP, 16000)
    alone = recognizer.transcribe(clip, 16000)
    samples = np.random.RandomState(0).randn(200 * 16000).astype(np.float32) / 3000
    for second in (57, 150):
        samples[second * 16000 :][: len(clip)] += clip
    result = recognizer.transcribe(samples / 1000, 16000)
    assert [segment.text[: len(BEGINNING)] for segment in result.segments] == [BEGINNING] * 2
    ends = [alone.words[-1].end + second for second in (57, 150)]
    assert [segment.end for segment in result.segments] == pytest.approx(ends, abs=0.1)
    starts = [word.start for word in result.lattice.best_words()]
    assert starts == pytest.approx([word.start for word in result.words], abs=0.07)


def test_noise_a_click_an_offset_and_a_loud_neighbour_do_not_lose_speech(recognizer):
    clip = read_audio(CLIP, 16000)
    hiss = np.random.RandomState(0).randn(len(clip)) * clip.std() / 3
    click = 1e4 * (np.arange(len(clip)) == 500)
    for samples in (clip + hiss, clip + click, clip / 500 + 0.1):
        assert recognizer.transcribe(samples, 16000).text.endswith("before friday")
    both = recognizer.transcribe(np.concatenate([clip, clip / 40]), 16000)
    assert [segment.text[: len(BEGINNING)] for segment in both.segments] == [BEGINNING] * 2


def test_silence_noise_hum_music_and_a_blip_give_no_words(recognizer):
    times, random = np.arange(160_000) / 16000, np.random.RandomState(0)
    pitch = 220 * 2 ** (random.randint(0, 13, 40)[(4 * times).astype(int)] / 12)
    notes = sum(np.sin(2 * np.pi * n * pitch * times) / n for n in (1, 2, 3, 4))
    music = notes * np.exp(-3 * (4 * times % 1)) / 4
    bursts = random.randn(len(times)) * (times % 1 < 0.4) / 9
    for samples in (
        0 * times,
        bursts,
        np.sin(314 * times),
        music,
        read_audio(CLIP, 16000)[9000:9160],
    ):
        assert recognizer.transcribe(samples, 16000).text == ""


def test_the_users_text_adds_its_words_to_the_english_ones(recognizer, asr, tmp_path):
    [name] = [w.text for w in recognizer.transcribe(CLIP).words if w.status == "oov"]
    (tmp_path / "text").write_text(f"We wrote to {name.title()} Industries.\n")
    options = ("--model", WAV2VEC2, "--text", tmp_path / "text", "--format", "json")
    found = json.loads(asr("transcribe", CLIP, *options).stdout)
    assert found["text"] == f"{BEGINNING} {name} {ENDING}"
    assert {word["status"] for word in found["words"]} == {"ok"}


def test_a_failed_download_says_what_to_do(asr, monkeypatch):
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    printed = asr("transcribe", CLIP, "--model", "nobody/nothing", code=1).stderr
    assert "download from the Hugging Face hub failed" in printed and "--model DIR" in printed


def test_another_kind_of_model_is_refused(parakeet, tmp_path):
    for path in parakeet.iterdir():
        (tmp_path / path.name).write_bytes(path.read_bytes().replace(b"ParakeetForCTC", b"Whisper"))
    with pytest.raises(InputError, match="Whisper is not a CTC model"):
        open_model(tmp_path)


def test_the_cache_is_filled_once_and_never_by_half():
    made = []

    def make(folder):
        folder.mkdir()
        made.append(folder)
        if len(made) == 1:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        cached("thing", 1, make)
    with ThreadPoolExecutor(4) as pool:
        [folder] = set(pool.map(lambda _: cached("thing", 1, make), range(4)))
    assert len(made) == 2 and folder.is_dir()
