"""The GMM-HMM acoustic model, and its folder."""

from dataclasses import asdict, dataclass, replace

import numpy as np
import torch

from asr.acoustic.mixtures import Mixtures
from asr.acoustic.model import Scores
from asr.acoustic.topology import Topology
from asr.acoustic.tree import Tree
from asr.audio.features import FRAME_SHIFT, FeatureConfig, compute_features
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

    @property
    def rate(self) -> int:
        return self.feature_config.rate

    @property
    def frame_shift(self) -> float:
        return int(self.rate * FRAME_SHIFT) / self.rate

    def speaker_state(self, samples: np.ndarray) -> SpeakerMoments:
        return compute_features(samples, self.feature_config)[1]

    def features(self, samples: np.ndarray, speaker: SpeakerMoments | None = None) -> torch.Tensor:
        features, own = compute_features(samples, self.feature_config)
        return self.normaliser.apply(features, speaker or own)

    def score(self, features: torch.Tensor) -> Scores:
        return Scores(self.mixtures.log_probs(features).cpu().numpy(), self.frame_shift)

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
