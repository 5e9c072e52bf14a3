"""A pretrained CTC encoder as an acoustic model."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from asr.acoustic.checkpoint import Checkpoint
from asr.acoustic.model import Scores, Visits
from asr.acoustic.tokens import TokenTopology
from asr.errors import InputError, first_line

Encode = Callable[[np.ndarray], np.ndarray]  # float32[samples] → float32[frames, tokens]
LEAST_SECONDS = 0.1  # the encoders' convolutions and statistics need a few frames


@dataclass(frozen=True)
class CtcModel:
    """An `AcousticModel` whose features are the samples themselves."""

    checkpoint: Checkpoint
    encode: Encode
    lag = 0.06  # against a triphone model's word times
    overhang = 0.16  # a token is a spike, near the start of its sound
    usual_weight, adapts = 1.0, False

    @property
    def topology(self) -> TokenTopology:
        return self.checkpoint.topology

    @property
    def rate(self) -> int:
        return self.checkpoint.rate

    @property
    def frame_shift(self) -> float:
        return self.checkpoint.step / self.rate

    def adapt(self, batch: Sequence[tuple[np.ndarray, Visits]], state: None) -> None:
        return state

    def analyse(self, batch: Sequence[np.ndarray]) -> list[tuple[np.ndarray, None]]:
        return [(samples, None) for samples in batch]

    def score(self, batch: Sequence[tuple[np.ndarray, None]]) -> list[Scores]:
        """One piece a call: in 8 bits, a neighbour in a batch would change the result."""
        scores, step = [], self.checkpoint.step
        for samples, _ in batch:
            missing = max(0, round(LEAST_SECONDS * self.rate) - len(samples))
            log_probs = self.topology.columns(self.encode(np.pad(samples, (0, missing))))
            scores.append(Scores(log_probs[: -(-len(samples) // step)], self.frame_shift))
        return scores


def onnx_encoder(path: Path, threads: int) -> Encode:
    """What `asr.acoustic.export` wrote. Neither torch nor transformers is imported."""
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = threads, 4
    options.enable_mem_pattern = False  # it is planned again for every length
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    # Without VNNI, products of 8-bit numbers would saturate.
    options.add_session_config_entry("session.x64quantprecision", "1")
    try:
        session = onnxruntime.InferenceSession(str(path), options, ["CPUExecutionProvider"])
    except Exception as error:  # ONNX Runtime's errors share no type
        raise InputError(
            f"{path.parent}: damaged; delete it to have it made again ({first_line(error)})"
        ) from None
    return lambda samples: session.run(None, {"samples": samples})[0]
