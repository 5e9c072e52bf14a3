"""The GMM-HMM acoustic model, and its folder."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from itertools import starmap
from typing import NamedTuple

import numpy as np
import torch

from asr.acoustic.adaptation import Statistics, fit_transform, own_statistics, transformed
from asr.acoustic.mixtures import Mixtures, products
from asr.acoustic.model import Scores, Visits
from asr.acoustic.terms import Terms
from asr.acoustic.topology import Topology
from asr.audio.features import FILTERBANK, SPLICE_REACH, FeatureConfig, compute_features, spliced
from asr.audio.speaker import Normaliser, SpeakerMoments
from asr.files import PathLike
from asr.store import check_array, checking, load_folder, require, save_folder

KIND, VERSION = "GMM acoustic model", 2
MIXTURE_ARRAYS = ("weights", "means", "variances")
PRIOR_FRAMES = 200.0  # a speaker's transform starts from as many that need none
ROUNDS = 3
RATES = range(1000, 400_000)  # that a stored model may claim


class Voice(NamedTuple):
    """What a first pass tells of a speaker."""

    transform: torch.Tensor | None = None  # float32[size, size + 1]
    gender: str | None = None


Speaker = SpeakerMoments | tuple[SpeakerMoments, Voice]


@dataclass(frozen=True)
class GmmModel:
    """An `AcousticModel` over normalised MFCCs, or over a projection of several frames of them."""

    feature_config: FeatureConfig
    normaliser: Normaliser
    topology: Topology
    mixtures: Mixtures
    projection: torch.Tensor | None = None  # float32[size, spliced size]: LDA, then MLLT
    transforms: bool = False  # whether each speaker's features are transformed, by fMLLR
    genders: Mapping[str, Mixtures] = field(default_factory=dict)  # on the same tree
    lag = overhang = 0.0
    usual_weight = 14.0

    @property
    def rate(self) -> int:
        return self.feature_config.rate

    @property
    def frame_shift(self) -> float:
        return self.feature_config.shift / self.rate

    @property
    def adapts(self) -> bool:
        return self.transforms or bool(self.genders)

    @cached_property
    def typical_pause(self) -> torch.Tensor:
        """float32[size]: what digital silence is heard as."""
        column = int(self.topology.silence[self.topology.states // 2])
        return self.mixtures.means[column, self.mixtures.weights[column].argmax()]

    @cached_property
    def prior(self) -> Statistics:
        return own_statistics(self.mixtures, PRIOR_FRAMES)

    def project(self, normalised: torch.Tensor, counts: Sequence[int]) -> torch.Tensor:
        """What the mixtures model, before any transform, for utterances that lie end to end."""
        if self.projection is None:
            return normalised
        statics = normalised[:, : self.feature_config.statics]
        return products(spliced(statics, counts), self.projection.to(normalised))

    @property
    def size(self) -> int:
        return self.feature_config.size if self.projection is None else len(self.projection)

    def fit_voice(self, projected: torch.Tensor, visits: Visits) -> Voice:
        """Pauses say nothing of a voice, so they do not count."""
        spoken = ~np.isin(visits.columns, self.topology.silence)
        device = self.mixtures.weights.device
        frames, columns, weights = (torch.from_numpy(own[spoken]).to(device) for own in visits)
        features, columns, transform = projected.to(device)[frames.long()], columns.long(), None
        if not len(features):
            return Voice()
        if self.transforms:
            transform = fit_transform(self.mixtures, self.prior, features, columns, weights, ROUNDS)

        def likelihood(gender: str) -> float:
            adapted = transformed(features, transform)
            return float(self.genders[gender].best_components(adapted, columns)[0] @ weights)

        return Voice(transform, max(self.genders, key=likelihood, default=None))

    def heard(self, features: torch.Tensor, moments: SpeakerMoments) -> torch.Tensor:
        """Normalised and projected. Frames of digital silence stay NaN."""
        normalised = self.normaliser.apply(features, moments)
        if self.projection is None:
            return normalised
        live = ~features[:, 0].isnan()
        result = features.new_full((len(features), self.size), torch.nan)
        if count := int(live.sum()):
            result[live] = self.project(normalised[live], [count])
        return result

    def analyse(self, batch: Sequence[np.ndarray]) -> list[tuple[torch.Tensor, SpeakerMoments]]:
        return compute_features(batch, self.feature_config, self.mixtures.weights.device)

    def adapt(self, batch: Sequence[tuple[torch.Tensor, Visits]], state: SpeakerMoments) -> Speaker:
        visited = torch.cat([self.heard(own, state)[visits.frames] for own, visits in batch])
        _, columns, weights = map(np.concatenate, zip(*(own for _, own in batch), strict=True))
        live = np.flatnonzero(~visited[:, 0].isnan().cpu().numpy())
        return state, self.fit_voice(visited, Visits(live, columns[live], weights[live]))

    def fitted(self, features: torch.Tensor, speaker: Speaker) -> tuple[torch.Tensor, str | None]:
        """What the mixtures are to see, and the gender whose mixtures those are."""
        moments, voice = speaker if isinstance(speaker, tuple) else (speaker, Voice())
        own = transformed(self.heard(features, moments), voice.transform)
        return torch.where(own.isnan(), self.typical_pause, own), voice.gender

    def terms(self, pieces: Sequence[torch.Tensor], speaker: Speaker, step: int) -> Terms:
        features, (gender, *_) = zip(*(self.fitted(own, speaker) for own in pieces), strict=True)
        return self.genders.get(gender, self.mixtures).terms(torch.cat(features), step)

    def score(self, batch: Sequence[tuple[torch.Tensor, Speaker]]) -> list[Scores]:
        """Pieces that share their mixtures are scored together."""
        by_gender: dict[str | None, dict[int, torch.Tensor]] = {}
        for number, (features, gender) in enumerate(starmap(self.fitted, batch)):
            by_gender.setdefault(gender, {})[number] = features
        parts: dict[int, torch.Tensor] = {}
        for gender, pieces in by_gender.items():
            features = torch.cat(list(pieces.values()))
            log_probs = (self.genders[gender] if gender else self.mixtures).log_probs(features)
            parts |= zip(pieces, log_probs.split([*map(len, pieces.values())]), strict=True)
        ordered = (parts[number] for number in range(len(batch)))
        return [Scores(own if own.is_cuda else own.numpy(), self.frame_shift) for own in ordered]

    def to(self, device: torch.device | str) -> "GmmModel":
        genders = {name: own.to(device) for name, own in self.genders.items()}
        return replace(self, mixtures=self.mixtures.to(device), genders=genders)

    def save(self, folder: PathLike) -> None:
        sets = {"": self.mixtures} | {f"{name}_": own for name, own in self.genders.items()}
        arrays = {
            prefix + name: getattr(own, name).cpu().numpy()
            for prefix, own in sets.items()
            for name in MIXTURE_ARRAYS
        }
        arrays |= self.topology.arrays()
        if self.normaliser.typical_variances is not None:
            arrays["typical_variances"] = self.normaliser.typical_variances
        if self.projection is not None:
            arrays["projection"] = self.projection.numpy()
        facts: dict = {"features": asdict(self.feature_config), "phones": self.topology.phones}
        facts |= {"transforms": self.transforms, "genders": list(self.genders)}
        save_folder(folder, KIND, VERSION, facts, arrays)

    @classmethod
    def load(cls, folder: PathLike) -> "GmmModel":
        facts, arrays = load_folder(folder, KIND, VERSION)

        def mixtures(prefix: str) -> Mixtures:
            weights, means, variances = (arrays[prefix + name] for name in MIXTURE_ARRAYS)
            size = config.size if projection is None else len(projection)
            check_array(prefix + "weights", weights, np.float32, topology.size, None)
            check_array(prefix + "means", means, np.float32, *weights.shape, size)
            check_array(prefix + "variances", variances, np.float32, *means.shape)
            is_sound = means.size and weights.min() >= 0 and variances.min() > 0
            require(is_sound and np.isfinite(means).all(), "a Gaussian is out of range")
            return Mixtures(*map(torch.from_numpy, (weights, means, variances)))

        with checking(folder):
            config, floats = FeatureConfig(**facts["features"]), [np.float32, np.float64]
            require(type(config.rate) is type(config.size) is int, "a feature is no whole number")
            require(
                config.rate in RATES and config.size in (25, 39, FILTERBANK), "unknown features"
            )
            topology = Topology.from_arrays(facts["phones"], arrays)
            if (typical := arrays.get("typical_variances")) is not None:
                check_array("typical_variances", typical, floats, config.size)
            if (projection := arrays.get("projection")) is not None:
                width = (2 * SPLICE_REACH + 1) * config.statics
                check_array("projection", projection, floats, None, width)
            return cls(
                config,
                Normaliser(config.statics, typical),
                topology,
                mixtures(""),
                None if projection is None else torch.from_numpy(projection),
                facts.get("transforms", False),
                {name: mixtures(f"{name}_") for name in facts.get("genders", ())},
            )
