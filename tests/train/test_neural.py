import json
import shutil
import subprocess
import sys
import time
from itertools import groupby, pairwise, product

import numpy as np
import pytest
import synthetic
import torch
from safetensors.torch import load_file

from asr import InputError, Recognizer
from asr.acoustic.network import Shape
from asr.train.neural import chunks, objective
from asr.train.neural.chunks import Chunk, Chunks
from asr.train.neural.optimiser import orthogonalised
from asr.train.recipe import run_recipe

WORDS = ["kasu", "ski", "isa", "a", "sak"]


def results_of(model):
    return json.loads((model / "results.json").read_text())


def enumerated(outputs, pairs, chunk, tolerance):
    """MMI, from every sequence of columns."""
    frames, size = outputs.shape
    changes = pairs * (1 - np.eye(size))
    unigram = (changes.sum(0) + 1) / (changes.sum() + size)
    steps = (1 - objective.LEAK) * changes / changes.sum(1)[:, None] + objective.LEAK * unigram

    def weight(columns, moves):
        return np.log(unigram[columns[0]] * np.prod(moves)) + outputs[range(frames), columns].sum()

    everything = [
        weight(own, [steps[a, b] + (a == b) for a, b in pairwise(own)])
        for own in product(range(size), repeat=frames)
    ]
    transcript, middles, starts = [], np.arange(frames) + 0.5, np.append(0, chunk.ends[:-1])
    for own in map(np.array, product(range(len(chunk.columns)), repeat=frames)):
        if set(np.diff(own)) <= {0, 1}:
            said = chunk.columns[[key for key, _ in groupby(own)]]
            beyond = np.maximum(starts[own] - middles, middles - chunk.ends[own]) - tolerance
            straying = objective.STRAYING * beyond.clip(0).sum()
            transcript.append(weight(chunk.columns[own], steps[said[:-1], said[1:]]) - straying)
    return torch.stack(everything).logsumexp(0) - torch.stack(transcript).logsumexp(0)


def test_mmi_and_its_gradient_are_those_of_all_sequences():
    random = np.random.RandomState(0)
    pairs, outputs = random.randint(1, 9, (3, 3)), torch.tensor(random.normal(0, 2, (2, 5, 3)))
    said = [([2, 0, 1, 0], [0.8, 1.2, 3.9, 5.1]), ([1, 2], [2.2, 5.0])]
    batch = [Chunk(None, None, *map(np.array, own)) for own in said]
    loss, gradient = objective.Objective(pairs, 0.04, "cpu")(outputs.float(), batch)
    outputs.requires_grad_()
    expected = sum(enumerated(o, pairs, c, 1.25) for o, c in zip(outputs, batch, strict=True))
    expected.backward()
    assert loss.item() == pytest.approx(expected.item(), abs=1e-3)
    assert gradient == pytest.approx(outputs.grad, abs=1e-4)


def test_a_chunks_labels_stay_with_its_sound_at_any_tempo(tmp_path, monkeypatch):
    monkeypatch.setattr(chunks, "mask", lambda *arguments: None)
    monkeypatch.setattr(chunks, "on_another_channel", lambda energies, random: energies)
    columns = np.repeat(np.arange(20), 12)  # shorter than a chunk, so it goes round
    labels = np.zeros(240, [("row", np.int32), ("columns", np.uint16, (1,))])
    labels["row"], labels["columns"][:, 0] = np.arange(240) + 5, columns
    (tmp_path / "inputs").mkdir()
    np.save(tmp_path / "inputs/0.npy", np.tile(np.pad(columns, (5, 0))[:, None], 40).astype("f2"))
    np.save(tmp_path / "0.npy", labels)
    np.savez(tmp_path / "counts.npz", names=["0"], sizes=[240])
    source = Chunks(tmp_path / "inputs", tmp_path, Shape(40, 3, 1, 8, 1, 20), 16000, 0.03)
    drawn = source.batch(range(20)).chunks
    for own in drawn:
        said = own.columns[own.ends.searchsorted(np.arange(128) + 0.5)]
        assert np.mean(own.inputs[1::3, 20].round() == said) > 0.95
    assert min(len(own.columns) for own in drawn) < 31 < 35 < max(len(own.columns) for own in drawn)


def test_muon_evens_out_the_singular_values_and_keeps_the_directions():
    torch.manual_seed(0)
    left, _, right = torch.linalg.svd(matrix := torch.randn(90, 40), full_matrices=False)
    found = left.T @ orthogonalised(matrix).float() @ right.T
    assert found == pytest.approx(torch.eye(40), abs=0.35)


def test_a_hybrid_learns_the_language_and_takes_lists(hybrid):
    results = results_of(hybrid)
    losses = results["training"]["losses"]
    assert results["sets"]["test"]["wer"] < 5 and losses[-1] < losses[0] / 4
    samples, times = synthetic.speak(WORDS, np.random.RandomState(5))
    samples = np.insert(samples, round(times[0][1] * 16000) + 500, np.zeros(8000))
    result = Recognizer.load(hybrid).transcribe(samples, 16000, important=["Kasu"])
    assert result.text == "Kasu ski isa a sak" and result.lattice.frame_shift == 0.03
    assert result.words[-1].start == pytest.approx(times[-1][0] + 0.5, abs=0.1)


def command_of(trained, out, *launcher):
    corpus = ("--train", trained.inputs / "train/train.csv")
    options = ("--set", f"network={json.dumps(synthetic.HYBRID)}", "--out", out)
    return [
        sys.executable,
        *launcher,
        "-m",
        "asr",
        *map(str, (*trained.arguments[:4], *corpus, *options)),
    ]


def without_network(hybrid, out):
    """The GMM is not trained again."""
    shutil.copytree(hybrid, out, ignore=shutil.ignore_patterns("network-*", "acoustic"))
    return out


def test_two_processes_follow_the_loss_curve_of_one(trained, hybrid, tmp_path):
    launcher = ("-m", "torch.distributed.run", "--standalone", "--nproc_per_node=2")
    command = command_of(trained, without_network(hybrid, tmp_path / "two"), *launcher)
    done = subprocess.run(command, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0 and done.stdout.count("Trained on") == 1, done.stderr
    one, two = (results_of(own)["training"]["losses"] for own in (hybrid, tmp_path / "two"))
    assert two == pytest.approx(one, rel=0.03)


def test_a_killed_run_resumes_and_ends_with_the_same_network(trained, hybrid, tmp_path):
    command = command_of(trained, out := without_network(hybrid, tmp_path / "killed"))
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
        while process.poll() is None and not [*out.glob("work/network-*/state.safetensors")]:
            time.sleep(0.005)
        process.kill()
    state = load_file(*out.glob("work/network-*/state.safetensors"))
    assert 0 < state["done"] < len(state["losses"])
    log = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    assert "epoch 1/" not in log and "epoch 20/20" in log
    assert len({(own / "acoustic/manifest.json").read_text() for own in (out, hybrid)}) == 1


def test_a_network_goes_on_from_another_models(trained, hybrid, tmp_path):
    def config(start):
        network = {"start": str(start), "epochs": 2, "batch": 8, "learning_rate": 1e-3}
        return synthetic.config_of(trained.inputs, ("network", network))

    run_recipe(config(hybrid), out := without_network(hybrid, tmp_path / "next"))
    first, second = (results_of(own)["training"]["losses"] for own in (hybrid, out))
    assert second[0] < first[0] / 3
    for start, cause in ((trained.model, "this is a GMM"), (out, "would overwrite it")):
        with pytest.raises(InputError, match=cause):
            run_recipe(config(start), out)


def test_a_head_learns_on_a_frozen_encoder_and_refuses_another(trained, hybrid, tmp_path):
    transformers = pytest.importorskip("transformers")

    def save_encoder(seed):
        torch.manual_seed(seed)
        sizes = {"hidden_size": 64, "num_hidden_layers": 3, "num_attention_heads": 2}
        sizes |= {"intermediate_size": 64, "num_conv_pos_embeddings": 4}
        front = {"conv_dim": (64, 64, 64), "conv_kernel": (32, 16, 10), "conv_stride": (8, 16, 10)}
        config = transformers.Wav2Vec2Config(**sizes, **front)
        encoder = transformers.Wav2Vec2Model(config)
        for layer in encoder.feature_extractor.conv_layers[1:]:  # to the means of random filters
            layer.conv.weight.data[:] = torch.eye(64)[..., None] / layer.conv.kernel_size[0]
        encoder.save_pretrained(tmp_path / "encoder")
        transformers.Wav2Vec2FeatureExtractor().save_pretrained(tmp_path / "encoder")

    save_encoder(0)
    network = synthetic.HYBRID | {"encoder": str(tmp_path / "encoder"), "epochs": 40}
    out = without_network(hybrid, tmp_path / "head")
    test = ("corpora.test", str(trained.inputs / "test/test.csv"))
    run_recipe(synthetic.config_of(trained.inputs, ("network", network), test), out)
    assert results_of(out)["sets"]["test"]["wer"] < 15
    samples, _ = synthetic.speak(WORDS, np.random.RandomState(5))
    models = (Recognizer.load(out, precision=own).model for own in ("int8", "float32"))
    quick, exact = (own.score(own.analyse([samples]))[0] for own in models)
    assert quick.frame_shift == 0.04 and len(quick.log_probs) == len(samples) // 1280 * 2
    assert np.abs(quick.log_probs - exact.log_probs).mean() < 0.1
    save_encoder(1)
    with pytest.raises(InputError, match="not the encoder that it was trained on"):
        Recognizer.load(out)
