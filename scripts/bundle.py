"""The GPU check's bundle: a zip of a model folder's files for decoding, and int16 speech."""

import io
import zipfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from asr.saving import replacing


def write_bundle(path: Path, model: Path, audio: Sequence[np.ndarray]) -> None:
    patterns = ("weights.json", "calibration.json", "lexicon.txt", "acoustic/*", "graph/*")
    files = [file for pattern in patterns for file in model.glob(pattern)]
    speech = io.BytesIO()
    np.savez(speech, *audio)
    with replacing(path) as temporary, zipfile.ZipFile(temporary, "w", zipfile.ZIP_LZMA) as bundle:
        for file in files:
            bundle.write(file, file.relative_to(model))
        bundle.writestr("speech.npz", speech.getvalue())


def read_bundle(path: Path, folder: Path) -> list[np.ndarray]:
    """Unpack the model into `folder`, and return the speech as float32 samples."""
    with zipfile.ZipFile(path) as bundle:
        bundle.extractall(folder)
    with np.load(folder / "speech.npz") as speech:
        return [speech[name].astype(np.float32) / 32768 for name in speech.files]
