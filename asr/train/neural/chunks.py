"""Stretches of training speech, each drawn and distorted by its own number alone.

So it does not matter to a step's batch how many processes share it, nor where a run resumed.
"""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torchaudio.compliance.kaldi import inverse_mel_scale_scalar, mel_scale_scalar

from asr.acoustic.fronts import SPREAD
from asr.acoustic.network import Shape
from asr.train.shards import opened

SECONDS = 3.84
# The distortions are strong, because a network soon knows a few hours of speech by heart.
TEMPO, PITCH = 0.15, 0.14  # each changes by up to so much over a chunk
SWAY, SWAYS = 0.2, 13  # and the tempo by up to so much more, at so many places within it
FORMANTS = 0.025  # the spread of each smooth bend of the frequency axis
COLOUR, CONTRAST, GRAIN = 0.15, 0.2, 0.25  # in standard deviations of the energies
BABBLE = (3.0, 12.0)  # nats by which the chunk's own sound, backwards, lies below it
BANDS, BAND_SHARE = 2, 0.25  # masks over the input's values, and the widest
GAPS, GAP_SECONDS = 5, 0.16  # masks over time, and the longest
DROPOUT, BLOCK_DROPOUT = 0.2, 0.15


class Chunk(NamedTuple):
    inputs: np.ndarray  # float32[input frames, size]
    masks: np.ndarray  # float32[depth, width]
    columns: np.ndarray  # int[phones]
    ends: np.ndarray  # float[phones], in the network's frames


class Batch(NamedTuple):
    inputs: torch.Tensor
    masks: torch.Tensor
    chunks: Sequence[Chunk]


@dataclass(frozen=True)
class Chunks:
    inputs: Path  # from `write_inputs`
    labels: Path  # from `write_labels`
    shape: Shape
    rate: int
    frame_shift: float  # the network's

    @cached_property
    def counts(self) -> dict[str, np.ndarray]:
        with opened(self.labels / "counts.npz") as stored:
            return dict(stored)

    @property
    def length(self) -> int:
        """A chunk's input frames."""
        return round(SECONDS / self.frame_shift / self.shape.repeat) * self.shape.stride

    @property
    def per_epoch(self) -> float:
        return self.counts["sizes"].sum() / self.length

    def batch(self, numbers: Iterable[int]) -> Batch:
        chunks = [self.draw(number) for number in numbers]
        inputs, masks, *_ = zip(*chunks, strict=True)
        return Batch(torch.from_numpy(np.stack(inputs)), torch.from_numpy(np.stack(masks)), chunks)

    def draw(self, number: int) -> Chunk:
        random, shape, sizes = np.random.default_rng(number), self.shape, self.counts["sizes"]
        name = f"{random.choice(self.counts['names'], p=sizes / sizes.sum())}.npy"
        labels = np.load(self.labels / name, mmap_mode="r")
        is_spectral = shape.stride > 1
        # The place in the speech of each edge between two of the chunk's input frames.
        edges = np.append(0, np.cumsum(self.tempi(random) if is_spectral else np.ones(self.length)))
        taken = labels[
            (random.integers(len(labels)) + np.arange(math.ceil(edges[-1]))) % len(labels)
        ]
        inputs = np.load(self.inputs / name, mmap_mode="r")[taken["row"]].astype(np.float32)
        if is_spectral:
            inputs = read_at(inputs, (edges[:-1] + edges[1:] - 1) / 2)
            inputs = on_another_channel(self.as_another_voice(inputs, random), random)
        mask(inputs.T, BANDS, BAND_SHARE * shape.size, random)
        mask(inputs, GAPS, GAP_SECONDS / SECONDS * self.length, random)
        masks = kept((shape.depth, shape.width), DROPOUT, random)
        masks *= kept((shape.depth, 1), BLOCK_DROPOUT, random)
        columns = taken["columns"].ravel().astype(np.int64)
        lasts = np.flatnonzero(np.diff(columns, append=-1))
        ends = np.interp((lasts + 1) * len(taken) / len(columns), edges, np.arange(len(edges)))
        return Chunk(inputs, masks, columns[lasts], ends * shape.repeat / shape.stride)

    def tempi(self, random: np.random.Generator) -> np.ndarray:
        sways = np.interp(
            np.linspace(0, SWAYS - 1, self.length), range(SWAYS), about(SWAY, random, SWAYS)
        )
        return about(TEMPO, random) * sways

    @cached_property
    def centres(self) -> np.ndarray:
        """Of the mel bins, in Hz."""
        mels = np.linspace(
            mel_scale_scalar(20), mel_scale_scalar(self.rate / 2), self.shape.size + 2
        )
        return np.array([inverse_mel_scale_scalar(mel) for mel in mels[1:-1]])

    def as_another_voice(self, energies: np.ndarray, random: np.random.Generator) -> np.ndarray:
        """With the change of tempo, this is speed perturbation; but the two are drawn apart."""
        warp = about(PITCH, random) * (1 + curve(self.shape.size, FORMANTS, random))
        sources = np.interp(self.centres * warp, self.centres, np.arange(self.shape.size))
        return read_at(energies.T, sources).T


def on_another_channel(energies: np.ndarray, random: np.random.Generator) -> np.ndarray:
    babble = energies[::-1] * SPREAD - random.uniform(*BABBLE)
    mixed = np.log(np.exp(energies * SPREAD) + np.exp(babble)) / SPREAD
    grain = random.uniform(0, GRAIN) * random.standard_normal(mixed.shape, np.float32)
    colour = curve(mixed.shape[1], COLOUR, random)
    return (mixed * about(CONTRAST, random) + grain + colour).astype(np.float32)


def about(most: float, random: np.random.Generator, count: int = 1) -> np.ndarray:
    """Factors within `most` of 1."""
    return random.uniform(1 - most, 1 + most, count)


def curve(size: int, spread: float, random: np.random.Generator) -> np.ndarray:
    """A random level, tilt and two bends."""
    waves = np.cos(np.pi * np.arange(4)[:, None] * np.arange(size) / size)
    return (random.normal(0, spread, len(waves))[:, None] * waves).sum(0)


def read_at(rows: np.ndarray, places: np.ndarray) -> np.ndarray:
    """The rows at fractional places, interpolated."""
    places = places.clip(0, len(rows) - 1)
    below, shares = places.astype(int), (places % 1).astype(np.float32)[:, None]
    return rows[below] * (1 - shares) + rows.take(below + 1, axis=0, mode="clip") * shares


def mask(rows: np.ndarray, count: int, widest: float, random: np.random.Generator) -> None:
    """SpecAugment (Park et al. 2019), in place. Zero is the mean."""
    for width in random.uniform(0, widest, count).round().astype(int):
        first = random.integers(len(rows) - width + 1)
        rows[first : first + width] = 0


def kept(shape: tuple[int, int], dropout: float, random: np.random.Generator) -> np.ndarray:
    return ((random.random(shape) >= dropout) / (1 - dropout)).astype(np.float32)
