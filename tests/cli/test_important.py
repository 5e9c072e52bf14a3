import json

import numpy as np
import soundfile
import synthetic


def test_lists_work_in_transcribe_decode_and_score(trained, asr, tmp_path):
    samples, _ = synthetic.speak(["ski", "kasu", "isa"], np.random.RandomState(1))
    soundfile.write(audio := tmp_path / "x.wav", samples, synthetic.RATE)
    (names := tmp_path / "names").write_text("Kazoo,,kasu\n日本\n")
    options = ("--model", trained.model, "--important", names)
    printed = asr("transcribe", audio, *options)
    assert printed.stdout == "ski Kazoo isa\n" and '"日本" is not used' in printed.stderr
    (table := tmp_path / "t.csv").write_text(
        "id,audio,text,important\n1,x.wav,ski kazoo isa,Ski; ISA\n2,x.wav,ski kazoo kazoo,\n"
    )
    asr("decode", table, *options, "--out", out := tmp_path / "out")
    assert (out / "text").read_text() == "1 Ski Kazoo ISA\n2 ski Kazoo isa\n"
    scored = asr("score", out / "reference", out / "text", "--important", names, "--json")
    figures = json.loads(scored.stdout)["important"]
    assert [round(figures[key]) for key in ("words", "correct_rate", "b_wer", "u_wer")] == [
        3,
        67,
        33,
        0,
    ]
    names.write_text("Kazoo\n")
    assert "another model or setting" in asr("decode", table, *options, "--out", out, code=1).stderr


def test_reweight_raises_the_listed_words_and_names_the_unknown(trained, asr, tmp_path):
    (tmp_path / "names").write_text("Kasu\nnobody\n")
    (tmp_path / "text").write_text("kasu kasu kasu kasu kasu\n")
    old, new = trained.model / "lm.arpa.gz", tmp_path / "new.arpa"
    printed = asr("lm", "reweight", old, new, "--important", tmp_path / "names", "--weight", 5)
    assert '"nobody" is left out' in printed.stderr
    runs = (asr("lm", "perplexity", own, tmp_path / "text", "--json") for own in (old, new))
    before, after = (json.loads(run.stdout)["perplexity"] for run in runs)
    assert after < 0.6 * before


def test_results_name_the_class_that_a_span_fills_and_its_weight_decides(trained, asr, tmp_path):
    samples, _ = synthetic.speak(["ski", "kasu", "isa"], np.random.RandomState(1))
    soundfile.write(audio := tmp_path / "x.wav", samples, synthetic.RATE)
    (classes := tmp_path / "c").write_text("[who]\nKazoo,,kasu\nUki\n[what]\nKasu\nSak\n")
    (tmp_path / "text").write_text("Ski <who> isa\n" * 3 + "ski <what> isa\n")
    asr("lm", "build", tmp_path / "text", "--classes", classes, "-o", arpa := tmp_path / "lm")
    (weights := tmp_path / "weights").write_text("[thing]\n<what>, 20\n")
    model, sources = ("--model", trained.model), ("--lm", arpa, "--classes", classes)

    def second_word(*options):
        printed = asr("transcribe", audio, *model, *options, "--format", "json").stdout
        word = json.loads(printed)["words"][1]
        return word["text"], word["word_class"]

    assert second_word(*sources) == ("Kazoo", "who")
    assert second_word(*sources, "--important", weights, "--state", "thing") == ("Kasu", "what")
    weights.write_text("<what>\n")
    reweighted = ("--important", weights, "--weight", 20, "--out", tmp_path / "graph")
    asr("graph", "build", *model, *sources, *reweighted)
    assert second_word("--graph", tmp_path / "graph") == ("Kasu", "what")
    failed = asr("transcribe", audio, *model, "--classes", classes, code=1)
    assert "has no <who>" in failed.stderr
