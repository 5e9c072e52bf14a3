"""A pretrained encoder as the frozen front of a hybrid model."""

import hashlib
from collections.abc import Sequence
from pathlib import Path

from asr.acoustic.checkpoint import Checkpoint, has_weights
from asr.acoustic.fronts import FrozenEncoder
from asr.errors import InputError
from asr.files import reading
from asr.models.hub import locate
from asr.models.pretrained import PretrainedModel
from asr.threads import once

SAMPLES = 512
DEPTHS = (1 / 2, 5 / 6)  # the last layers know only the tokens that they were trained on


def fingerprint_of(folder: Path) -> str:
    """From all over the weights, since fine-tuning may have changed only some layers."""
    state = hashlib.sha256()
    for path in sorted(folder.glob("*.safetensors")):
        with reading(path), path.open("rb") as file:
            for place in range(SAMPLES):
                file.seek(path.stat().st_size * place // SAMPLES)
                state.update(file.read(2048))
    return state.hexdigest()


def frozen_encoder(
    name: str,
    layers: Sequence[int] | None = None,
    device: str = "cpu",
    precision: str = "auto",
    threads: int | None = None,
) -> FrozenEncoder:
    """It is loaded when it first encodes."""
    folder = locate(name, has_weights)
    if not folder.is_dir():
        raise InputError(f"{name}: the encoder's folder is not there")
    depth = Checkpoint(folder, (1,)).depth
    kept = tuple(sorted({*(layers or (max(1, round(share * depth)) for share in DEPTHS))}))
    model = PretrainedModel(checkpoint := Checkpoint(folder, kept))
    encoder = once(lambda: model.encoder(device, precision, threads))
    return FrozenEncoder(
        str(folder.resolve()) if folder == Path(name) else name,
        fingerprint_of(folder),
        kept,
        checkpoint.rate,
        checkpoint.step,
        len(kept) * checkpoint.width,
        lambda samples: encoder()(samples),
    )
