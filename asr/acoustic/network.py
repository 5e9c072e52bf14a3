"""The hybrid's network: convolutions from input frames to scaled log-likelihoods."""

from typing import NamedTuple

import torch
from torch import nn

KERNEL = 3  # frames; a wider view mostly learns the training sentences
WIDENING = 3
CHANNELS = (32, 64, 64)  # of the convolutions over time and frequency


class Shape(NamedTuple):
    size: int  # of an input frame
    stride: int  # input frames to an output frame; if more than one, they are mel energies
    repeat: int  # output frames to an input frame
    width: int
    depth: int
    columns: int


class Spectral(nn.Module):
    """[batch, frames · stride, size] → [batch, frames, channels · size / 4].

    Sharing weights along frequency lets a few training voices stand for many.
    """

    def __init__(self, stride: int) -> None:
        super().__init__()
        first, second, third = CHANNELS
        self.stride = stride
        self.layers = nn.Sequential(
            nn.Conv2d(stride, first, 3, padding=1),
            nn.ReLU(inplace=True),
            nn.Conv2d(first, second, 3, (1, 2), padding=1),
            nn.ReLU(inplace=True),
            nn.Conv2d(second, third, 3, (1, 2), padding=1),
            nn.ReLU(inplace=True),
        )

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        planes = inputs.reshape(len(inputs), -1, self.stride, inputs.shape[2]).transpose(1, 2)
        outputs = self.layers(planes.contiguous(memory_format=torch.channels_last))
        return outputs.permute(0, 2, 3, 1).flatten(2)


class Block(nn.Module):
    """Each channel is mixed along time, then each frame across channels."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.along = nn.Conv2d(width, width, (1, KERNEL), padding=(0, KERNEL // 2), groups=width)
        self.across = nn.Sequential(
            nn.LayerNorm(width),
            nn.Linear(width, WIDENING * width),
            nn.ReLU(),  # smoother ones take a CPU longer than the products do
            nn.Linear(WIDENING * width, width),
        )

    def forward(self, frames: torch.Tensor) -> torch.Tensor:
        # As a channels-last image, which oneDNN and cuDNN take without a copy.
        mixed = self.along(frames[:, None].permute(0, 3, 1, 2))
        return self.across(mixed.permute(0, 2, 3, 1).squeeze(1))


class Network(nn.Module):
    """[batch, input frames, size] → [batch, frames, columns]"""

    def __init__(self, shape: Shape) -> None:
        super().__init__()
        self.shape, is_spectral = shape, shape.stride > 1
        self.spectral = Spectral(shape.stride) if is_spectral else nn.Identity()
        size = CHANNELS[-1] * shape.size // 4 if is_spectral else shape.size
        self.first = nn.Linear(size, shape.repeat * shape.width)
        self.first_norm = nn.LayerNorm(shape.width)
        self.blocks = nn.ModuleList(Block(shape.width) for _ in range(shape.depth))
        self.last_norm = nn.LayerNorm(shape.width)
        self.last = nn.Linear(shape.width, shape.columns)
        self.last_aside = nn.Linear(shape.width, shape.columns)  # for training alone

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        return self.last(self.hidden(inputs))

    def hidden(self, inputs: torch.Tensor, masks: torch.Tensor | None = None) -> torch.Tensor:
        """`masks` is the dropout, [batch, depth, width]. It is the same for every frame."""
        frames = self.first(self.spectral(inputs)).view(len(inputs), -1, self.shape.width)
        frames = self.first_norm(frames)
        for number, block in enumerate(self.blocks):
            change = block(frames)
            frames = frames + (
                change if masks is None else change * masks[:, number, None].to(change)
            )
        return self.last_norm(frames)


def has_bfloat16(device: torch.device | str) -> bool:
    """In hardware; where it is only emulated, it is slower than float32."""
    if str(device) != "cpu":
        return torch.cuda.get_device_capability(device) >= (8, 0)
    is_told = hasattr(torch.cpu, "get_capabilities")
    return is_told and bool(torch.cpu.get_capabilities().get("avx512_bf16"))
