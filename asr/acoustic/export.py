"""Writing an encoder for ONNX Runtime, with its linear layers in 8 bits.

It runs as a process of its own, `python -m asr.acoustic.export FOLDER OUT [LAYER...]`, so that the
gigabytes that torch and the float weights take are given back before any decoding.
"""

import sys
from pathlib import Path
from typing import Any

import torch
from safetensors import safe_open
from torch import nn

from asr.acoustic.checkpoint import Checkpoint
from asr.acoustic.encoder import Encoder
from asr.errors import InputError


class QuantisedLinear(nn.Module):
    """Stands for a linear layer or a 1 × 1 convolution in the export; it cannot run in torch.

    Each output has a scale of its own. The inputs are quantised as they come.
    """

    def __init__(self, layer: nn.Module, weight: torch.Tensor) -> None:
        super().__init__()
        self.transposed, weight = isinstance(layer, nn.Conv1d), weight.float().flatten(1)
        scales = weight.abs().amax(1).clamp(min=1e-12) / 127
        self.weight = nn.Buffer((weight / scales[:, None]).round().to(torch.int8).T.contiguous())
        self.scales = nn.Buffer(scales)
        self.bias: Any = layer.bias

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        inputs = inputs.transpose(1, 2) if self.transposed else inputs
        outputs = torch.onnx.ops.symbolic(
            "com.microsoft::DynamicQuantizeMatMul",
            (inputs, self.weight, self.scales, None, self.bias),
            dtype=inputs.dtype,
            shape=(*inputs.shape[:-1], len(self.scales)),
            version=1,
        )
        return outputs.transpose(1, 2) if self.transposed else outputs


def weight_of(checkpoint: Checkpoint, name: str, layer: nn.Module) -> torch.Tensor:
    """Through a mapping of its own where it can be, so that its pages leave memory with it."""
    ending = f".{name.removeprefix('network.')}.weight"  # an encoder alone has lost a prefix
    for path in checkpoint.folder.glob("model*.safetensors"):
        with safe_open(path, "pt") as weights:
            for key in (key for key in list(weights.keys()) if f".{key}".endswith(ending)):
                return weights.get_tensor(key)
    return layer.get_parameter("weight")


def is_linear(layer: nn.Module) -> bool:
    pointwise = type(layer) is nn.Conv1d and (layer.kernel_size, layer.groups) == ((1,), 1)
    return pointwise or type(layer) is nn.Linear


def export(checkpoint: Checkpoint, path: Path) -> None:
    encoder = Encoder(checkpoint)
    for name, layer in list(encoder.named_modules()):
        if ".layers." in name and is_linear(layer):
            encoder.set_submodule(name, QuantisedLinear(layer, weight_of(checkpoint, name, layer)))
    del layer
    # What is left would keep the whole weights file mapped.
    for tensor in (*encoder.parameters(), *encoder.buffers()):
        tensor.data = tensor.data.clone()
    torch.onnx.export(
        encoder,
        (torch.zeros(50 * checkpoint.step),),
        path,
        input_names=["samples"],
        dynamic_shapes=({0: torch.export.Dim.DYNAMIC},),
        external_data=True,
        optimize=False,
        verbose=False,
    )


if __name__ == "__main__":
    try:
        export(Checkpoint(Path(sys.argv[1]), tuple(map(int, sys.argv[3:]))), Path(sys.argv[2]))
    except InputError as error:
        sys.exit(str(error).removeprefix(f"{sys.argv[1]}: "))
