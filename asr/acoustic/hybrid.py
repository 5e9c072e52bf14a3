"""A network's scores for triphone states as an acoustic model, and its folder."""

import copy
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import torch

from asr.acoustic.fronts import Front
from asr.acoustic.gmm import RATES
from asr.acoustic.model import Scores, Visits
from asr.acoustic.network import Network, Shape, has_bfloat16
from asr.acoustic.topology import Topology
from asr.errors import InputError
from asr.files import PathLike
from asr.store import check_array, checking, load_folder, require, save_folder

KIND, VERSION = "hybrid acoustic model", 1


@dataclass(frozen=True)
class HybridModel:
    """An `AcousticModel` with one state for each triphone, as its frames are long."""

    front: Front
    network: Network
    topology: Topology
    device: str = "cpu"
    lag = overhang = 0.0
    usual_weight, adapts = 1.2, False

    @property
    def rate(self) -> int:
        return self.front.rate

    @property
    def frame_shift(self) -> float:
        return self.front.frame_shift

    @cached_property
    def running(self) -> Network:
        """The network where it runs. On a CPU that has bfloat16, that is several times as fast."""
        is_short = self.device == "cpu" and has_bfloat16(self.device)
        kind = torch.bfloat16 if is_short else torch.float32
        return copy.deepcopy(self.network).to(self.device, kind).requires_grad_(False)

    def analyse(self, batch: Sequence[np.ndarray]) -> Sequence[tuple[Any, Any]]:
        return self.front.analyse(batch)

    def adapt(self, batch: Sequence[tuple[Any, Visits]], state: Any) -> Any:
        return state

    def score(self, batch: Sequence[tuple[Any, Any]]) -> list[Scores]:
        """One piece a call: padding would change the frames at its end."""
        scores = []
        for features, state in batch:
            inputs = self.front.inputs(features, state).to(self.running.last.weight)
            inputs = torch.cat([inputs, inputs[-1:].expand(-len(inputs) % self.front.stride, -1)])
            own = self.running(inputs[None])[0].float().log_softmax(1)
            scores.append(Scores(own if own.is_cuda else own.numpy(), self.frame_shift))
        return scores

    def save(self, folder: PathLike) -> None:
        weights = self.network.state_dict().items()
        arrays = {f"network.{name}": own.cpu().numpy() for name, own in weights}
        facts: dict = {"front": self.front.facts(), "shape": self.network.shape._asdict()}
        facts |= {"phones": self.topology.phones}
        save_folder(folder, KIND, VERSION, facts, arrays | self.topology.arrays())

    @classmethod
    def load(
        cls, folder: PathLike, make_front: Callable[[dict[str, Any]], Front], device: str = "cpu"
    ) -> "HybridModel":
        """`make_front` is given the front's facts."""
        facts, arrays = load_folder(folder, KIND, VERSION)
        with checking(folder):
            front, shape = make_front(facts["front"]), Shape(**facts["shape"])
            if front.facts().get("fingerprint") != facts["front"].get("fingerprint"):
                raise InputError(
                    f"{folder}: {facts['front']['encoder']} is not the encoder that it was "
                    "trained on"
                )
            require(type(front.rate) is int and front.rate in RATES, "the rate is out of range")
            topology = Topology.from_arrays(facts["phones"], arrays)
            # Before the network is made, as a wrong shape could ask for all the memory.
            columns, width = arrays["network.last.weight"].shape
            fitting = Shape(front.size, front.stride, front.repeat, width, shape.depth, columns)
            fits = shape == fitting and shape.depth < len(arrays) and columns == topology.size
            require(fits, "shape does not fit the arrays")
            network = Network(shape)
            for name, own in network.state_dict().items():
                stored = arrays[f"network.{name}"]
                check_array(name, stored, [np.float16, np.float32, np.float64], *own.shape)
                own.copy_(torch.from_numpy(stored))
        return cls(front, network, topology, device)
