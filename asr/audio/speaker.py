"""Taking a speaker's and channel's mean off the features, and evening out their variance."""

from dataclasses import dataclass

import numpy as np
import torch

PRIOR_FRAMES = 100  # a speaker's variance starts from as many frames of the typical one
VARIANCE_FLOOR = 0.4  # of the typical one, so that a steady noise is not blown up into speech


@dataclass(frozen=True)
class SpeakerMoments:
    """Sums over speech frames. Add utterances up to get a speaker's."""

    sums: np.ndarray  # float64[2, size]: of the features, and of their squares
    frames: int

    def __add__(self, other: "SpeakerMoments") -> "SpeakerMoments":
        return SpeakerMoments(self.sums + other.sums, self.frames + other.frames)

    @property
    def scatter(self) -> np.ndarray:
        """float64[size]: the sum of squared distances from the mean."""
        return self.sums[1] - self.sums[0] ** 2 / max(self.frames, 1)


@dataclass(frozen=True)
class Normaliser:
    statics: int  # the leading columns, whose mean is taken off; deltas have none to speak of
    typical_variances: np.ndarray | None = None  # float64[size]; None leaves variances alone

    def apply(self, features: torch.Tensor, speaker: SpeakerMoments) -> torch.Tensor:
        """float32[frames, size] → the same, as a typical speaker's with a mean of zero."""
        mean = speaker.sums[0] / max(speaker.frames, 1)
        mean[self.statics :] = 0
        features = features - torch.from_numpy(mean).to(features)
        if self.typical_variances is None:
            return features
        frames_worth = speaker.scatter / self.typical_variances + PRIOR_FRAMES
        ratios = np.maximum(frames_worth / (speaker.frames + PRIOR_FRAMES), VARIANCE_FLOOR)
        return features * torch.from_numpy(ratios**-0.5).to(features)
