import os
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
import real_speech
import synthetic


@pytest.fixture(scope="session", autouse=True)
def cache(tmp_path_factory):
    """Our cache starts empty. The model hub's stays where it is."""
    home = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    os.environ.setdefault("HF_HOME", str(home / "huggingface"))
    os.environ["XDG_CACHE_HOME"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture(scope="session")
def data():
    """The folder of real corpora and third-party files that ASR_TEST_DATA names."""
    if not os.environ.get("ASR_TEST_DATA"):
        pytest.skip("ASR_TEST_DATA is not set")
    return Path(os.environ["ASR_TEST_DATA"])


@pytest.fixture(scope="session")
def asr():
    """Run the command in a process of its own, and check its exit code."""

    def run(*arguments, code=0):
        command = [sys.executable, "-m", "asr", *map(str, arguments)]
        result = subprocess.run(command, capture_output=True, text=True)
        assert result.returncode == code and "Traceback" not in result.stderr, result.stderr
        return result

    return run


@pytest.fixture(scope="session")
def trained(tmp_path_factory, asr):
    """A model of the synthetic language. Tests that change it work on a copy."""
    inputs = tmp_path_factory.mktemp("synthetic")
    arguments, model = synthetic.write_inputs(inputs), inputs / "model"
    printed = asr(*arguments, "--out", model).stdout
    return SimpleNamespace(inputs=inputs, arguments=arguments, model=model, printed=printed)


def train_another(trained, name, *changes):
    from asr.train.recipe import run_recipe

    test = ("corpora.test", str(trained.inputs / "test/test.csv"))
    run_recipe(synthetic.config_of(trained.inputs, test, *changes), trained.inputs.parent / name)
    return trained.inputs.parent / name


@pytest.fixture(scope="session")
def adapted(trained):
    return train_another(trained, "adapted", *synthetic.ADAPTED)


@pytest.fixture(scope="session")
def hybrid(trained):
    return train_another(trained, "hybrid", ("network", synthetic.HYBRID))


@pytest.fixture(scope="session")
def real_model(data, asr, tmp_path_factory):
    return real_speech.train(asr, data, tmp_path_factory.mktemp("real"))
