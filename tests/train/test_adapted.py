"""LDA, MLLT, speaker adaptation, genders, and the lexicon's probabilities."""

import json
import shutil
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
import soundfile
import synthetic
import torch
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

from asr import InputError, Recognizer
from asr.acoustic.mixtures import Mixtures
from asr.recognizer import requests_for
from asr.text.lexicon import Lexicon, Pronunciation
from asr.threads import Workers
from asr.train import projection
from asr.train.pronunciations import with_probabilities
from asr.train.recipe import run_recipe


def test_lda_finds_scikit_learns_directions():
    torch.manual_seed(0)
    columns = torch.randint(8, (4000,))
    features = (torch.randn(8, 6)[columns] + torch.randn(4000, 6)) @ (
        torch.eye(6) + torch.rand(6, 6)
    )
    ours = projection.discriminant(*projection.class_sums(features, columns, 9), 3)
    peer = LinearDiscriminantAnalysis(solver="eigen").fit(features.double(), columns)
    assert ours.abs() == pytest.approx(np.abs(peer.scalings_[:, :3].T), rel=0.02, abs=0.01)


def test_mllt_undoes_a_mixing_of_independent_dimensions():
    torch.manual_seed(0)
    columns, spreads = torch.randint(6, (20000,)), torch.rand(6, 3) * 3 + 0.2
    mixing = torch.eye(3) + 0.4 * torch.randn(3, 3)
    features = (torch.randn(20000, 3) * spreads[columns]) @ mixing.T
    for _ in range(15):
        variances = torch.stack([features[columns == own].var(0) for own in range(6)])[:, None]
        mixtures = Mixtures(torch.ones(6, 1), torch.zeros(6, 1, 3), variances)
        features = features @ projection.deviations(mixtures, features, columns).solve().T
    assert torch.corrcoef(features[columns == 0].T) == pytest.approx(torch.eye(3), abs=0.06)


def test_two_passes_fit_an_unusual_voice_better_than_one(adapted):
    assert json.loads((adapted / "results.json").read_text())["sets"]["test"]["wer"] == 0
    words = ["kasu", "ski", "isa", "a", "sak", "uki"] * 3
    samples, _ = synthetic.speak(words, np.random.RandomState(1), pitch=1.07)
    both = Recognizer.load(adapted)
    one = replace(both, model=replace(both.model, transforms=False))
    results = [own.transcribe(samples, 16000) for own in (both, one)]
    assert results[0].text.split() == words
    assert results[0].lattice.total_cost() < results[1].lattice.total_cost() - 20


def test_each_voice_gets_its_own_genders_model(trained, tmp_path):
    random, rows, pitches = np.random.RandomState(0), ["audio,text,speaker,Gender"], (0.9, 1.1)
    for number in range(40):
        words = list(random.choice(list(synthetic.LEXICON), 5))
        samples, _ = synthetic.speak(words, random, pitches[number % 2])
        soundfile.write(tmp_path / f"{number}.wav", samples, 16000)
        rows.append(f"{number}.wav,{' '.join(words)},s{number % 4},{('Male', 'F')[number % 2]}")
    (tmp_path / "train.csv").write_text("\n".join(rows))
    changes = [("genders", True), ("corpora.train", str(tmp_path / "train.csv"))]
    run_recipe(synthetic.config_of(trained.inputs, *changes), tmp_path / "model")
    recognizer = Recognizer.load(tmp_path / "model")
    for pitch, gender in zip(pitches, "mf", strict=True):
        samples, _ = synthetic.speak(["kasu", "isa", "ski"], random, pitch)
        pieces = recognizer.hear(requests_for(samples, 16000, False, None), Workers(), Workers())
        assert [piece.state[1].gender for piece in pieces if piece.speech] == [gender]
        assert recognizer.transcribe(samples, 16000).text == "kasu isa ski"
    with pytest.raises(InputError, match="`genders` needs speakers who are marked"):
        run_recipe(synthetic.config_of(trained.inputs, changes[0]), tmp_path / "other")


def test_probabilities_follow_the_counts_and_survive_the_file(tmp_path):
    first, second, unseen = ("A", "B"), ("A",), ("C",)
    given = Lexicon(
        {"a": (Pronunciation(first), Pronunciation(second)), "c": (Pronunciation(unseen),)}
    )
    usage = Counter({("a", first, True): 1, ("a", first, False): 6, ("a", second, None): 1})
    usage["other", unseen, False] = 1
    with_probabilities(given, usage).save(tmp_path / "lexicon.txt")
    assert Lexicon.load(tmp_path / "lexicon.txt").pronunciations == {
        "a": (Pronunciation(first, 1, 0.16), Pronunciation(second, 0.25, 0.2)),
        "c": (Pronunciation(unseen, 1, 0.2),),
    }


def test_the_graph_charges_a_words_own_pause_probability(adapted, asr, tmp_path):
    model = shutil.copytree(adapted, tmp_path / "model")
    samples, _ = synthetic.speak(["kasu", "isa", "ski"], np.random.RandomState(0))
    lexicon = (model / "lexicon.txt").read_text()
    assert "isa 1.0 0.99 I S A" in lexicon  # this language pauses after every word
    (model / "lexicon.txt").write_text(lexicon.replace("isa 1.0 0.99", "isa 1.0 0.33"))
    asr("graph", "build", "--model", model)
    before, after = (Recognizer.load(own).transcribe(samples, 16000) for own in (adapted, model))
    gap = after.lattice.total_cost() - before.lattice.total_cost()
    assert gap == pytest.approx(np.log(3), abs=0.05)
