import json
import shutil

import numpy as np
import pytest
import torch

from asr.acoustic import mixtures
from asr.acoustic.gmm import GmmModel
from asr.errors import InputError

DEVICES = ["cpu", *["cuda"] * torch.cuda.is_available()]


@pytest.mark.parametrize("device", DEVICES)
def test_a_column_scores_as_its_best_weighted_gaussian(device, monkeypatch):
    monkeypatch.setattr(mixtures, "CPU_BLOCK", 2000)
    torch.manual_seed(0)
    weights = torch.rand(7, 3).index_fill(1, torch.tensor([1]), 0)
    means, variances, frames = torch.randn(7, 3, 4), torch.rand(7, 3, 4) + 0.2, torch.randn(300, 4)
    densities = torch.distributions.Normal(means, variances.sqrt()).log_prob(frames[:, None, None])
    expected = (densities.sum(-1) + weights.log()).amax(-1)
    model = mixtures.Mixtures(weights, means, variances).to(device)
    assert model.log_probs(frames).cpu() == pytest.approx(expected, abs=1e-3)
    chosen = torch.tensor([5, 2])
    assert model.log_probs(frames, chosen).cpu() == pytest.approx(expected[:, chosen], abs=1e-3)


def test_a_saved_model_gives_the_same_scores_and_graph_digest(trained, tmp_path):
    model = GmmModel.load(trained.model / "acoustic")
    model.save(tmp_path / "copy")
    copy = GmmModel.load(tmp_path / "copy")
    samples = np.random.RandomState(0).uniform(-0.1, 0.1, 4000).astype(np.float32)
    scores = [each.score(each.analyse([samples]))[0].log_probs for each in (model, copy)]
    assert np.array_equal(*scores) and copy.topology.digest == model.topology.digest


def test_a_damaged_array_is_named(trained, tmp_path):
    means = shutil.copytree(trained.model / "acoustic", tmp_path / "copy") / "means.npy"
    means.write_bytes(means.read_bytes()[:-4] + b"oops")
    with pytest.raises(InputError, match=r"means\.npy: damaged"):
        GmmModel.load(means.parent)


def test_a_later_format_is_refused(trained, tmp_path):
    manifest = shutil.copytree(trained.model / "acoustic", tmp_path / "copy") / "manifest.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"version": 99}))
    with pytest.raises(InputError, match=r"format 99.*upgrade"):
        GmmModel.load(manifest.parent)


def test_saving_never_replaces_other_files(trained, tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    with pytest.raises(InputError, match="holds other things"):
        GmmModel.load(trained.model / "acoustic").save(tmp_path)
    assert (tmp_path / "notes.txt").read_text() == "mine"
