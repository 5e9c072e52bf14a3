"""The GMM-HMM acoustic model, and its folder."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property

import numpy as np
import torch

from asr.acoustic.mixtures import Mixtures
from asr.acoustic.model import Scores
from asr.acoustic.topology import SILENCE_UNIT, STATES, Topology
from asr.acoustic.tree import Tree
from asr.audio.features import FeatureConfig, compute_features
from asr.audio.speaker import Normaliser, SpeakerMoments
from asr.files import PathLike
from asr.store import load_folder, save_folder

KIND, VERSION = "GMM acoustic model", 1
MIXTURE_ARRAYS = ("weights", "means", "variances")


@dataclass(frozen=True)
class GmmModel:
    """An `AcousticModel` over normalised MFCCs."""

    feature_config: FeatureConfig
    normaliser: Normaliser
    topology: Topology
    mixtures: Mixtures
    lag = overhang = 0.0

    @property
    def rate(self) -> int:
        return self.feature_config.rate

    @property
    def frame_shift(self) -> float:
        return self.feature_config.shift / self.rate

    @cached_property
    def typical_pause(self) -> torch.Tensor:
        """float32[size]: what digital silence is heard as."""
        column = int(self.topology.columns(np.full((1, 3), SILENCE_UNIT))[0, STATES // 2])
        return self.mixtures.means[column, self.mixtures.weights[column].argmax()]

    def analyse(self, batch: Sequence[np.ndarray]) -> list[tuple[torch.Tensor, SpeakerMoments]]:
        return compute_features(batch, self.feature_config, self.mixtures.weights.device)

    def score(self, batch: Sequence[tuple[torch.Tensor, SpeakerMoments]]) -> list[Scores]:
        features = torch.cat([self.normaliser.apply(*item) for item in batch])
        features = torch.where(features.isnan(), self.typical_pause, features)
        parts = self.mixtures.log_probs(features).split([len(own) for own, _ in batch])
        return [Scores(part if part.is_cuda else part.numpy(), self.frame_shift) for part in parts]

    def to(self, device: torch.device | str) -> "GmmModel":
        return replace(self, mixtures=self.mixtures.to(device))

    def save(self, folder: PathLike) -> None:
        arrays = {name: getattr(self.mixtures, name).cpu().numpy() for name in MIXTURE_ARRAYS}
        arrays |= {f"tree_{name}": array for name, array in self.topology.tree._asdict().items()}
        arrays["loop_probs"] = self.topology.loop_probs
        if self.normaliser.typical_variances is not None:
            arrays["typical_variances"] = self.normaliser.typical_variances
        facts = {"features": asdict(self.feature_config), "phones": self.topology.phones}
        save_folder(folder, KIND, VERSION, facts, arrays)

    @classmethod
    def load(cls, folder: PathLike) -> "GmmModel":
        facts, arrays = load_folder(folder, KIND, VERSION)
        tree = Tree(*(arrays[f"tree_{name}"] for name in Tree._fields))
        config = FeatureConfig(**facts["features"])
        return cls(
            config,
            Normaliser(config.statics, arrays.get("typical_variances")),
            Topology(tuple(facts["phones"]), tree, arrays["loop_probs"]),
            Mixtures(*(torch.from_numpy(arrays[name]) for name in MIXTURE_ARRAYS)),
        )
