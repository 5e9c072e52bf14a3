"""A pretrained model as one torch module from samples to log-probabilities, or to inner layers."""

import threading
from contextlib import nullcontext
from importlib.util import find_spec
from typing import Any

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from asr.acoustic.checkpoint import MEL, Checkpoint
from asr.errors import InputError, first_line

ONE_AT_A_TIME = threading.Lock()  # on a GPU, whose memory every core's piece at once could fill


class LogMel(nn.Module):
    """Parakeet's features, each normalised over the piece, in operators that ONNX has."""

    def __init__(self, extractor: Any) -> None:
        super().__init__()
        self.size, self.hop = extractor.n_fft, extractor.hop_length
        self.preemphasis = extractor.preemphasis or 0.0
        margin = (self.size - extractor.win_length) // 2
        window = np.pad(np.hanning(extractor.win_length), margin)
        waves = np.fft.rfft(np.diag(window))
        basis = np.concatenate([waves.real, waves.imag], axis=1).T[:, None]
        self.basis = nn.Buffer(torch.tensor(basis, dtype=torch.float32))
        self.filters = nn.Buffer(torch.as_tensor(extractor.mel_filters).repeat(1, 2))

    def forward(self, samples: torch.Tensor) -> torch.Tensor:
        samples = samples - self.preemphasis * functional.pad(samples, (1, 0))[:, :-1]
        padded = functional.pad(samples, (self.size // 2, self.size // 2 - self.hop))
        powers = functional.conv1d(padded[None], self.basis, stride=self.hop).square()
        mels = (self.filters @ powers + 2**-24).log().transpose(1, 2)
        return (mels - mels.mean(1, keepdim=True)) / (mels.std(1, keepdim=True) + 1e-5)


class Standardised(nn.Module):
    def forward(self, samples: torch.Tensor) -> torch.Tensor:
        centred = samples - samples.mean()
        return centred / (centred.square().mean() + 1e-7).sqrt()


class Encoder(nn.Module):
    """float32[samples] → float32[frames, tokens]; or the checkpoint's `layers`, side by side."""

    def __init__(self, checkpoint: Checkpoint) -> None:
        if not find_spec("transformers"):
            raise InputError("pretrained models need transformers, and so Python 3.11 or later")
        import transformers

        super().__init__()
        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()
        self.kept = checkpoint.layers
        try:
            kind = transformers.AutoModel if self.kept else transformers.AutoModelForCTC
            self.network = kind.from_pretrained(
                checkpoint.folder,
                dtype=torch.float32,
                use_safetensors=True,
                trust_remote_code=False,
            )
        except Exception as error:  # transformers and safetensors share no error type
            raise InputError(
                f"{checkpoint.folder}: the model does not load: {first_line(error)}"
            ) from None
        if self.kept:
            is_parakeet = checkpoint.front_end == MEL
            self.network = self.network.encoder if is_parakeet else self.network
            del (self.network if is_parakeet else self.network.encoder).layers[max(self.kept) :]
        self.front: nn.Module = nn.Identity()
        if checkpoint.front_end == MEL:
            self.front = LogMel(transformers.ParakeetFeatureExtractor(**checkpoint.features))
        elif checkpoint.features.get("do_normalize", True):
            self.front = Standardised()
        self.eval().requires_grad_(False)

    def forward(self, samples: torch.Tensor) -> torch.Tensor:
        inputs = self.front(samples[None])
        if not self.kept:
            return self.network(inputs).logits[0].log_softmax(-1)
        outputs = self.network(inputs, output_hidden_states=True).hidden_states
        chosen = torch.stack([outputs[layer][0] for layer in self.kept], dim=1)
        return functional.layer_norm(chosen, chosen.shape[-1:]).flatten(1)

    def run(self, samples: np.ndarray) -> np.ndarray:
        device = self.network.device
        if is_gpu := device.type == "cuda":
            torch.backends.cudnn.allow_tf32 = False  # too coarse for the spectrum of quiet bands
        with torch.inference_mode(), ONE_AT_A_TIME if is_gpu else nullcontext():
            return self(torch.from_numpy(samples).to(device)).cpu().numpy()
