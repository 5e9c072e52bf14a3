"""A pretrained CTC model, which needs no training and brings no graph."""

import errno
import hashlib
import logging
import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from asr.acoustic.checkpoint import Checkpoint
from asr.acoustic.ctc import CtcModel, Encode, onnx_encoder
from asr.acoustic.tokens import TokenTopology
from asr.errors import InputError
from asr.files import PathLike, reading
from asr.models.cache import cached
from asr.store import checking, require
from asr.text.lexicon import Lexicon
from asr.threads import core_count

logger = logging.getLogger(__name__)
EXPORT_VERSION = 1  # raise it when the export would come out otherwise
# Tuned on LibriSpeech's dev sets. Beams are on the language model's scale, so a low weight needs
# wide ones.
COSTS = ("lm_weight", "word_cost", "oov_cost", "beam", "lattice_beam")
FOR_TOKENS = (0.1, 0.0, -7.0, 50.0, 30.0)
FOR_LETTERS = (0.55, 0.0, 2.0, 35.0, 15.0)


@dataclass(frozen=True)
class PretrainedModel:
    checkpoint: Checkpoint
    has_phones = False  # its encoder spells
    graph = None

    @classmethod
    def open(cls, folder: Path) -> "PretrainedModel":
        with checking(folder):
            checkpoint = Checkpoint(folder)
            numbers = (checkpoint.rate, checkpoint.step, checkpoint.topology.size)
            require(all(type(n) is int and n > 0 for n in numbers), "a size is out of range")
        return cls(checkpoint)

    @property
    def identity(self) -> Any:
        return self.checkpoint.stamp

    @property
    def fingerprint(self) -> str:
        """The same for every copy of the model: from the middle of its largest file of weights."""
        path = max(self.checkpoint.folder.glob("*.safetensors"), key=os.path.getsize)
        with reading(path), path.open("rb") as file:
            file.seek(path.stat().st_size // 2)
            return hashlib.sha256(file.read(1 << 20)).hexdigest()

    @property
    def calibration(self) -> Path:
        """The default model's, which ranks another's words too."""
        return Path(__file__).with_name("calibration.json")

    @property
    def graph_sources(self) -> dict[str, Path]:
        return {}

    @property
    def topology(self) -> TokenTopology:
        return self.checkpoint.topology

    def load(self, device: str, precision: str = "auto", threads: int | None = None) -> CtcModel:
        return CtcModel(self.checkpoint, self.encoder(device, precision, threads))

    def encoder(self, device: str, precision: str, threads: int | None) -> Encode:
        """8 bits with ONNX Runtime on a CPU, or float32 with torch anywhere."""
        if precision == "int8" and device != "cpu":
            raise InputError("precision int8 is for the CPU; a GPU takes float32")
        if precision == "float32" or device != "cpu":
            from asr.acoustic.encoder import Encoder

            return Encoder(self.checkpoint).to(device).run
        inputs = [EXPORT_VERSION, self.identity, *self.checkpoint.layers]
        folder = cached("encoder", inputs, self.export)
        return onnx_encoder(folder / "encoder.onnx", threads or core_count())

    def export(self, folder: Path) -> None:
        logger.info("Quantising the encoder, once; it takes about a minute")
        folder.mkdir()
        source = self.checkpoint.folder
        command: list[PathLike] = [
            sys.executable,
            "-m",
            "asr.acoustic.export",
            source.absolute(),
            folder.absolute() / "encoder.onnx",
            *map(str, self.checkpoint.layers),
        ]
        # Without the threshold, glibc keeps a gigabyte of the temporaries.
        environment = {**os.environ, "MALLOC_MMAP_THRESHOLD_": "131072"}
        done = subprocess.run(
            command,
            cwd=Path(__file__).parents[2],  # -m imports from here, so never a stranger's folder
            env=environment,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
        )
        if done.returncode:
            cause = done.stderr.strip().rpartition("\n")[2]
            if os.strerror(errno.ENOSPC) in done.stderr:
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC), str(folder))
            if done.returncode < 0:
                cause = "it was killed, perhaps for want of memory"
            raise InputError(
                f"{source}: quantising failed ({cause}); --precision float32 does without it"
            )

    def load_lexicon(self, other: PathLike | None = None) -> Lexicon:
        if other:
            raise InputError(
                f"{other}: a pretrained model spells words itself, and takes no lexicon"
            )
        with checking(self.checkpoint.folder):
            return self.checkpoint.lexicon()

    def lookup_lexicon(self) -> Lexicon:
        return self.load_lexicon()

    def defaults(self) -> dict[str, Any]:
        costs = FOR_LETTERS if self.topology.delimiter else FOR_TOKENS
        return dict(zip(COSTS, costs, strict=True), max_active=1000, detector="neural", repair=True)
