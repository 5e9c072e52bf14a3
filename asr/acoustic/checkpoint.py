"""A pretrained CTC model's folder as transformers saves it, read without importing transformers."""

import math
import unicodedata
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from asr.acoustic.tokens import TokenTopology
from asr.errors import InputError
from asr.files import read_json
from asr.text.lexicon import PLAIN_LETTERS, Lexicon, Pronunciation
from asr.text.normalise import TITLES

FILES = ["*.json", "*.safetensors"]  # all that is ever read; none of it can run code
MEL, WAVEFORM = "ParakeetFeatureExtractor", "Wav2Vec2FeatureExtractor"


def read_features(folder: Path) -> dict[str, Any]:
    """transformers 5 saves them inside the processor's settings. Empty if there are none."""
    new, old = folder / "processor_config.json", folder / "preprocessor_config.json"
    nested = read_json(new).get("feature_extractor") if new.exists() else None
    return nested or (read_json(old) if old.exists() else {})


def has_weights(folder: Path) -> bool:
    """False where a download was cut short."""
    index = folder / "model.safetensors.index.json"
    weights = read_json(index)["weight_map"].values() if index.exists() else ["model.safetensors"]
    is_there = all((folder / name).exists() for name in ["config.json", *weights])
    return is_there and bool(read_features(folder))


def is_whole(folder: Path) -> bool:
    has_tokens = (folder / "tokenizer.json").exists() or (folder / "vocab.json").exists()
    return has_tokens and has_weights(folder)


@dataclass(frozen=True)
class Checkpoint:
    folder: Path
    layers: tuple[int, ...] = ()  # from 1: their outputs are wanted, and no tokens

    def __post_init__(self) -> None:
        if not (has_weights if self.layers else is_whole)(self.folder):
            raise InputError(
                f"{self.folder}: a pretrained model needs config.json, preprocessor_config.json, "
                "model.safetensors, and to be decoded, tokenizer.json or vocab.json"
            )
        architectures = self.config.get("architectures") or ["unnamed"]
        can_hear = architectures[0].endswith("ForCTC") or (
            self.layers and "conv_stride" in self.config
        )
        if not can_hear or self.front_end not in (MEL, WAVEFORM):
            raise InputError(
                f"{self.folder}: {architectures[0]} is not a CTC model of the Parakeet or "
                "wav2vec2 families"
            )
        if self.layers and max(self.layers) > self.depth:
            raise InputError(f"{self.folder}: has {self.depth} layers, not {max(self.layers)}")

    @cached_property
    def config(self) -> dict[str, Any]:
        return read_json(self.folder / "config.json")

    @cached_property
    def features(self) -> dict[str, Any]:
        return read_features(self.folder)

    @property
    def depth(self) -> int:
        return self.config.get("encoder_config", self.config)["num_hidden_layers"]

    @property
    def width(self) -> int:
        return self.config.get("encoder_config", self.config)["hidden_size"]

    @property
    def front_end(self) -> str:
        return self.features.get("feature_extractor_type", WAVEFORM)

    @property
    def rate(self) -> int:
        return self.features["sampling_rate"]

    @property
    def step(self) -> int:
        """Samples from one frame to the next."""
        if self.front_end == MEL:
            return self.features["hop_length"] * self.config["encoder_config"]["subsampling_factor"]
        own, step = self.config, math.prod(self.config["conv_stride"])
        has_adapter = own.get("add_adapter") and not self.layers
        return step * own["adapter_stride"] ** own["num_adapter_layers"] if has_adapter else step

    @property
    def stamp(self) -> list[tuple[str, int, int]]:
        """Changes when a file does. Hashing gigabytes at every start would take too long."""
        files = sorted(path for pattern in FILES for path in self.folder.glob(pattern))
        return [(path.name, path.stat().st_size, path.stat().st_mtime_ns) for path in files]

    @cached_property
    def topology(self) -> TokenTopology:
        if self.front_end == MEL:
            ids = read_json(self.folder / "tokenizer.json")["model"]["vocab"]
        else:
            ids = read_json(self.folder / "vocab.json")
        if not isinstance(ids, dict) or not all(isinstance(n, int) for n in ids.values()):
            raise InputError(f"{self.folder}: its vocabulary is not one table of tokens")
        tokens = {number: token for token, number in ids.items()}
        names = tuple(tokens.get(number, "") for number in range(self.config["vocab_size"]))
        return TokenTopology(names, self.config["pad_token_id"])

    def lexicon(self) -> "TokenLexicon":
        if self.front_end != MEL:
            return TokenLexicon(self.topology)
        from tokenizers import Tokenizer

        return TokenLexicon(self.topology, Tokenizer.from_file(str(self.folder / "tokenizer.json")))


class TokenLexicon(Lexicon):
    """It lists nothing: any word sounds as the model's tokenizer writes it, or letter by letter."""

    def __init__(self, topology: TokenTopology, tokenizer: Any = None) -> None:
        super().__init__({})
        self.topology, self.tokenizer = topology, tokenizer
        self.upper = not any(map(str.islower, topology.spoken))

    def _guess(self, word: str) -> tuple[Pronunciation, ...]:
        forms = [word, *(short for short, full in TITLES.items() if full == word)]
        found = (self._tokens(form) or self._tokens(without_accents(form)) for form in forms)
        return tuple(Pronunciation(tokens) for tokens in found if tokens)

    def _tokens(self, word: str) -> tuple[str, ...]:
        word = word.upper() if self.upper else word
        if self.tokenizer:
            tokens = self.tokenizer.encode(word, add_special_tokens=False).tokens
        else:
            tokens = [*word, self.topology.delimiter]
        return tuple(tokens) if word and self.topology.phone_ids.keys() >= {*tokens} else ()


def without_accents(word: str) -> str:
    letters = unicodedata.normalize("NFD", word)
    return "".join(PLAIN_LETTERS.get(c, c) for c in letters if not unicodedata.combining(c))
