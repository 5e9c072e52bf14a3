"""Synthetic speech from two Piper voices, fetched from the model hub."""

from functools import cache
from typing import Any

import numpy as np

RATE = 22050
VOICES = (
    "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx",
    "en/en_US/john/medium/en_US-john-medium.onnx",
)


@cache
def load_voice(name: str) -> Any:
    from huggingface_hub import hf_hub_download
    from piper import PiperVoice

    model, config = (hf_hub_download("rhasspy/piper-voices", name + end) for end in ("", ".json"))
    return PiperVoice.load(model, config)


def speak(text: str, number: int) -> np.ndarray:
    """float32[samples] at RATE. The voices take turns by `number`."""
    chunks = load_voice(VOICES[number % len(VOICES)]).synthesize(text)
    return np.concatenate([np.pad(chunk.audio_float_array, RATE // 5) for chunk in chunks])
