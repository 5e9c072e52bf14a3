import shutil


def test_a_skipped_utterance_gives_a_model_and_exit_code_1(trained, asr, tmp_path):
    folder = shutil.copytree(trained.inputs / "train", tmp_path / "train")
    with open(table := folder / "train.csv", "a", encoding="utf-8") as rows:
        rows.write("absent.wav,a,x\n")
    for _ in ("trains", "resumes"):
        done = asr(*trained.arguments, "--train", table, "--out", tmp_path / "model", code=1)
        assert "Skipped in training: 1" in done.stdout
    assert (tmp_path / "model/graph").is_dir()
