"""A neural language model from the hub, which gives whole sentences their costs."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch

from asr.errors import InputError, first_line

BATCH_TOKENS = 1000


class CausalModel:
    def __init__(self, folder: Path, device: str = "cpu") -> None:
        from transformers import AutoModelForCausalLM, AutoTokenizer, logging

        logging.disable_progress_bar()
        try:
            self.tokenizer = AutoTokenizer.from_pretrained(folder, trust_remote_code=False)
            model = AutoModelForCausalLM.from_pretrained(
                folder, use_safetensors=True, trust_remote_code=False, dtype=torch.float32
            )
        except (OSError, ValueError) as error:
            raise InputError(
                f"{folder}: not a causal language model ({first_line(error)})"
            ) from None
        if any(name.endswith("ForMaskedLM") for name in model.config.architectures or ()):
            raise InputError(f"{folder}: not a causal language model (it is a masked one)")
        self.model, self.device = model.to(device).eval(), device

    @torch.inference_mode()
    def costs(self, texts: Sequence[str]) -> np.ndarray:
        """float64[texts]: each as a sentence, with a capital and a full stop."""
        tokenizer, written = self.tokenizer, [f"{t[:1].upper()}{t[1:]}." for t in texts]
        start = tokenizer.eos_token_id if tokenizer.bos_token_id is None else tokenizer.bos_token_id
        encoded = tokenizer(written, add_special_tokens=False)["input_ids"]
        rows = [torch.tensor([start, *own]) for own in encoded]
        tokens = torch.nn.utils.rnn.pad_sequence(rows, batch_first=True, padding_value=-100)
        if tokens.shape[1] > getattr(self.model.config, "max_position_embeddings", np.inf):
            raise InputError(f"a sentence of {tokens.shape[1]} tokens is too long to rerank")
        costs = []
        for batch in tokens.to(self.device).split(1 + BATCH_TOKENS // tokens.shape[1]):
            logits = self.model(batch[:, :-1].clamp(min=0)).logits.flatten(0, 1)
            each = torch.nn.functional.cross_entropy(
                logits, batch[:, 1:].flatten(), reduction="none"
            )
            costs.append(each.view(len(batch), -1).sum(1))
        return torch.cat(costs).double().cpu().numpy()
