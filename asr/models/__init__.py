"""Finding a model by its folder or name, with its graphs and defaults."""

from asr.files import PathLike
from asr.models.hub import DEFAULT_MODEL, locate
from asr.models.pretrained import PretrainedModel
from asr.models.trained import TrainedModel

__all__ = ["DEFAULT_MODEL", "Model", "PretrainedModel", "TrainedModel", "open_model"]

Model = PretrainedModel | TrainedModel


def open_model(name: PathLike) -> Model:
    """The folder that `asr train` wrote, a pretrained CTC model's, or that model's hub name."""
    folder = locate(name)
    return (
        PretrainedModel.open(folder)
        if (folder / "config.json").exists()
        else TrainedModel.open(folder)
    )
