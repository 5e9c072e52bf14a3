"""Muon (Jordan et al. 2024) for the inner matrices, and Adam for the rest.

Each parameter's update stands alone, so threads can share them, and the state is plain tensors.
"""

from dataclasses import dataclass

import torch

from asr.acoustic.network import Network, has_bfloat16

MOMENTUM, ADAM = 0.95, (0.9, 0.99)
DECAY = 0.1
WARM_UP = 0.03  # of the steps
QUINTIC, TURNS = (3.4445, -4.7750, 2.0315), 5
NARROWEST = 32  # of a matrix for Muon


def rate_at(step: int, steps: int, peak: float) -> float:
    """It rises, then falls in a line to nothing."""
    return peak * min((step + 1) / (WARM_UP * steps), 1 - step / steps)


def orthogonalised(matrix: torch.Tensor) -> torch.Tensor:
    """About U Vᵀ, for the matrix U S Vᵀ, by Newton–Schulz iteration."""
    if len(matrix) > matrix.shape[1]:
        return orthogonalised(matrix.T).T
    kind = torch.bfloat16 if has_bfloat16(matrix.device) else matrix.dtype
    matrix, (linear, cubic, quintic) = (matrix / (matrix.norm() + 1e-7)).to(kind), QUINTIC
    for _ in range(TURNS):
        gram = matrix @ matrix.T
        factor = torch.addmm(gram, gram, gram, beta=cubic, alpha=quintic)
        matrix = torch.addmm(matrix, factor, matrix, beta=linear)
    return matrix


@dataclass(frozen=True)
class Optimiser:
    parameters: dict[str, torch.Tensor]
    state: dict[str, torch.Tensor]  # "mean.NAME", and for Adam "square.NAME"

    @classmethod
    def start(cls, network: Network) -> "Optimiser":
        parameters, state = {name: own.data for name, own in network.named_parameters()}, {}
        for name, own in parameters.items():
            state[f"mean.{name}"] = torch.zeros_like(own)
            if name.startswith("last") or min(len(own), own[0].numel()) < NARROWEST:
                state[f"square.{name}"] = torch.zeros_like(own)
        return cls(parameters, state)

    def update(self, name: str, gradient: torch.Tensor, step: int, rate: float) -> None:
        own, mean = self.parameters[name], self.state[f"mean.{name}"]
        if own.ndim > 1:
            own.mul_(1 - rate * DECAY)
        if (square := self.state.get(f"square.{name}")) is None:
            matrix = gradient.lerp(mean.lerp_(gradient, 1 - MOMENTUM), MOMENTUM).flatten(1)
            # At this scale, its steps are about as large as Adam's.
            scale = 0.2 * max(matrix.shape) ** 0.5
            own.sub_(orthogonalised(matrix).reshape(own.shape), alpha=rate * scale)
        else:
            mean.lerp_(gradient, 1 - ADAM[0])
            square.lerp_(gradient.square(), 1 - ADAM[1])
            seen = [1 - beta ** (step + 1) for beta in ADAM]
            own.addcdiv_(mean, (square / seen[1]).sqrt_().add_(1e-8), value=-rate / seen[0])
