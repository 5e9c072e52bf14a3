"""Telling speech from all else, with the Silero network."""

from collections.abc import Callable
from functools import cache
from importlib.metadata import distribution
from typing import Any

import numpy as np

from asr.audio.levels import LEVEL, loudness

# Takes a recording's blocks in turn, and gives the probability of speech for each `step` samples.
Detector = Callable[[np.ndarray, int], np.ndarray]
RATE, CHUNK, CONTEXT = 16000, 512, 64  # the network's
MOST_GAIN = 30.0  # of a block over the loudest before it, so that faint crosstalk stays faint


def make_detector(name: str, rate: int) -> Detector | None:
    """One for each recording. "level" needs none."""
    return NeuralDetector(rate) if name == "neural" else None


@cache
def network() -> Any:
    """The package's own loader would import torch."""
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    path = distribution("silero-vad").locate_file("silero_vad/data/silero_vad_16k_sequence.onnx")
    return onnxruntime.InferenceSession(str(path), options, ["CPUExecutionProvider"])


class NeuralDetector:
    def __init__(self, rate: int) -> None:
        self.rate, self.loudest = rate, 1e-12

    def __call__(self, block: np.ndarray, step: int) -> np.ndarray:
        centres = (np.arange(len(block) // step) + 0.5) * step / self.rate
        if self.rate != RATE:
            import soxr

            block = soxr.resample(block, self.rate, RATE)
        offset, loud = loudness(block)
        self.loudest = max(self.loudest, loud)
        gain = np.float32(LEVEL / max(loud, self.loudest / MOST_GAIN))  # the network minds it
        block = ((block - offset) * gain).clip(-1, 1)
        padded = np.pad(block, (CONTEXT, -len(block) % CHUNK))
        chunks = np.lib.stride_tricks.sliding_window_view(padded, CONTEXT + CHUNK)[::CHUNK].copy()
        state = np.zeros((1, 1, 128), np.float32)
        probabilities = network().run(None, {"input": chunks, "h": state, "c": state})[0]
        return np.interp(centres, (np.arange(len(chunks)) + 0.5) * CHUNK / RATE, probabilities)
