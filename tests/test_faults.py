"""Full disks, signals, closed pipes, damaged caches, and folders that were written wrong."""

import io
import json
import os
import resource
import shutil
import signal
import subprocess
import sys
import zlib
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest

import asr as package
from asr import lm
from asr.batch.decoding import decode_corpus
from asr.cli.main import main
from asr.cli.outputs import new_files
from asr.compiling import njit
from asr.errors import InputError
from asr.graph.checks import check_speller
from asr.graph.decoding import DecodingGraph
from asr.graph.layout import EPSILON
from asr.models import open_model
from asr.models.cache import cached
from asr.saving import replacing, write_text
from asr.settings import Settings
from asr.store import load_folder, save_folder
from asr.text.lexicon import Lexicon
from asr.text.speller import Speller
from asr.train.stages import Stages


@contextmanager
def files_of_at_most(size):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


@pytest.fixture
def command(monkeypatch):
    """Run the command in this process, and return its exit code or its last words."""

    def run(*arguments, stdout=None):
        handler = signal.getsignal(signal.SIGTERM)
        with monkeypatch.context() as patch, pytest.raises(SystemExit) as stop:
            patch.setattr(sys, "argv", ["asr", *map(str, arguments)])
            patch.setattr(sys, "stdout", stdout or io.StringIO())
            patch.setattr(sys, "stderr", sys.stderr)
            patch.setattr(sys, "excepthook", sys.excepthook)
            main()
        signal.signal(signal.SIGTERM, handler)
        return stop.value.code

    return run


@pytest.fixture
def text(tmp_path):
    (tmp_path / "text").write_text("u1 a ski\nu2 ski kasu\n")
    return tmp_path / "text"


def test_a_full_disk_is_named_and_leaves_the_old_output(trained, command, text, tmp_path):
    model, out = ("--model", trained.model), tmp_path / "out"
    decoded, audio = trained.model / "decode/test", trained.inputs / "test/u000.wav"
    write_text(old := out / "old.arpa", "old")
    for *arguments, target in [
        ("lm", "build", text, "--out", old),
        ("lattice", "convert", decoded, out / "all.zip"),
        ("lattice", "convert", decoded, out / "slf"),
        ("rescore", decoded, "--lm-weight", 9, "--out", out / "rescored"),
        ("report", decoded, "--out", out / "page.html"),
        ("transcribe", audio, *model, "--format", "json", "--out", out),
    ]:
        assert command(*arguments, tmp_path / "warm" / target.name) == 0
        with files_of_at_most(50):
            message = command(*arguments, target)
        assert message.startswith(f"asr: {target}") and message.endswith(": File too large")
        assert "partial" not in message and [*out.iterdir()] == [old] and old.read_text() == "old"


def test_a_disk_that_fills_in_an_arrays_last_block_is_noticed(tmp_path):
    with files_of_at_most(4096), pytest.raises(OSError, match="too large"):
        save_folder(tmp_path / "out", "thing", 1, {}, {"array": np.zeros(1010, np.float32)})
    assert not any(tmp_path.iterdir())


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="there is no /dev/full")
def test_a_full_standard_output_is_named(command, text):
    with open("/dev/full", "w") as full:
        message = command("score", text, text, stdout=full)
    assert message == "asr: standard output: No space left on device"


def test_a_closed_pipe_ends_the_command_quietly(command, text, capsys):
    reader, writer = os.pipe()
    os.close(reader)
    with open(writer, "w") as pipe:
        assert command("score", text, text, stdout=pipe) == 1
    assert not capsys.readouterr().err


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_leaves_no_half_of_a_file(command, text, monkeypatch, capsys, number):
    def write_half(model, path):
        with replacing(path) as temporary:
            temporary.write_text("half")
            signal.raise_signal(number)

    monkeypatch.setattr(lm, "write_arpa", write_half)
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job has none
    assert command("lm", "build", text, "--out", text.with_name("out")) == 128 + number
    signal.signal(signal.SIGINT, handler)
    assert "asr: interrupted" in capsys.readouterr().err and [*text.parent.iterdir()] == [text]


@pytest.mark.parametrize("stop", [None, 1, 2])
def test_a_folder_is_whole_wherever_its_replacement_stops(tmp_path, monkeypatch, stop):
    rename, calls = Path.rename, []

    def rename_then_stop(*paths):
        calls.append(rename(*paths))
        if len(calls) == stop:
            raise KeyboardInterrupt

    monkeypatch.setattr(Path, "rename", rename_then_stop)
    write_text(tmp_path / "folder/old", "")
    with pytest.raises(KeyboardInterrupt):
        with replacing(tmp_path / "folder") as temporary:
            write_text(temporary / "new", "")
        raise KeyboardInterrupt
    assert [own.name for own in tmp_path.rglob("*")] == ["folder", "old" if stop == 1 else "new"]


def test_the_next_run_finishes_publishing_a_model(tmp_path, monkeypatch):
    def draft(inputs):
        stages = Stages(tmp_path)
        for name in "ab":
            stages.draft(name, inputs, tmp_path / name, lambda path: write_text(path / "x", inputs))
        return stages

    def rename_then_stop(*paths):
        os.rename(*paths)
        raise KeyboardInterrupt

    draft("old").publish()
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Path, "rename", rename_then_stop)
        draft("new").publish()
    assert not draft("new").pending
    assert [(tmp_path / name / "x").read_text() for name in "ab"] == ["new", "new"]


def test_two_trainings_cannot_share_a_folder(tmp_path):
    stages = Stages(tmp_path)
    code = "import pathlib, sys, asr.train.stages as s; s.Stages(pathlib.Path(sys.argv[1]))"
    other = subprocess.run([sys.executable, "-c", code, stages.folder], capture_output=True)
    assert b"another `asr train`" in other.stderr


def test_a_shard_that_was_cut_short_is_done_again(trained, tmp_path):
    arguments = (Settings(trained.model), trained.inputs / "dev/dev.csv", tmp_path)
    decode_corpus(*arguments)
    outputs = [tmp_path / "text", tmp_path / "lattices/000000.zip"]
    expected = [*map(Path.read_bytes, outputs)]
    for names in (["lattices/000000.zip"], ["shards/000000.json", "shards/000000.cuts.jsonl"]):
        for name in names:
            os.truncate(tmp_path / name, 100)
        decode_corpus(*arguments)
        assert [*map(Path.read_bytes, outputs)] == expected


def test_no_input_is_overwritten_under_another_name(trained, command, text, tmp_path):
    decoded = shutil.copytree(trained.model / "decode/test", tmp_path / "decoded")
    graph = shutil.copytree(trained.model / "graph", tmp_path / "graph")
    os.link(text, hard := tmp_path / "hard")
    (soft := tmp_path / "soft").symlink_to(graph / "manifest.json")
    assert "also an input" in command("lm", "build", text, "--out", hard)
    assert "also an input" in command("lattice", "draw", decoded, "--graph", graph, "--out", soft)
    decode = ("decode", trained.inputs / "dev/dev.csv", "--model", trained.model, "--overwrite")
    listed = ("--important", decoded / "utt2spk")
    assert "would be replaced" in command(*decode, *listed, "--out", decoded)


def test_outputs_are_checked_before_the_work(command, text, tmp_path):
    for name in ("transcribe", "calibrate"):
        message = command(name, text, "--model", tmp_path, "--out", text / "below")
        assert message.startswith(f"asr: {text}: is a file")
    with pytest.raises(InputError, match="for both"):
        new_files(tmp_path, {"a/b": "a_b", "a_b": "a_b"})


def test_a_damaged_cache_entry_is_made_again_or_named():
    def make(folder):
        save_folder(folder, "thing", 1, {}, {"array": np.arange(9)})

    array = cached("mended", 1, make) / "array.npy"
    whole = array.read_bytes()
    for damage in (array.unlink, lambda: os.truncate(array, 140)):
        damage()
        assert cached("mended", 1, make) == array.parent and array.read_bytes() == whole
    array.write_bytes(whole[:-1] + b"!")
    with pytest.raises(InputError, match=f"delete {array.parents[1]} to have it made again"):
        load_folder(array.parent, "thing", 1)


def doubled(number):
    return 2 * number


def test_numbas_cache_may_be_damaged_wrong_or_full(tmp_path, monkeypatch):
    def is_cached(number):
        kernel = njit(cache=True)(doubled)
        assert kernel(number) == 2 * number
        return bool(kernel.stats.cache_hits)

    monkeypatch.setattr("numba.config.CACHE_DIR", str(tmp_path))
    with files_of_at_most(50):
        assert not is_cached(1)
    assert [is_cached(1), is_cached(1), is_cached(0.25)] == [False, True, False]
    shutil.copy(*sorted(tmp_path.rglob("*.nbc")))  # as two processes that race may leave it
    assert not is_cached(0.25)
    for pattern in ("*.nbi", "*.nbc"):
        for path in tmp_path.rglob(pattern):
            os.truncate(path, 0)
        assert [is_cached(1), is_cached(1)] == [False, True]


def test_kernels_load_with_a_read_only_home_and_install(tmp_path):
    """A file in the place of each folder stops even root."""
    root = Path(package.__file__).parent
    copy = shutil.copytree(root, tmp_path / "asr", ignore=shutil.ignore_patterns("__pycache__"))
    for folder in (copy, copy / "scoring"):
        (folder / "__pycache__").touch()
    (temporary := tmp_path / "tmp").mkdir()
    environment = {"HOME": str(copy / "__pycache__"), "TMPDIR": str(temporary)}
    command = [sys.executable, "-c", "import asr.scoring.networks"]
    subprocess.run(command, cwd=tmp_path, env=environment, check=True)
    assert not any(temporary.iterdir())


@contextmanager
def rewritten(folder, facts=(), **arrays):
    """With checksums that match. None stands for a key that is left out."""
    paths = [folder / "manifest.json", *(folder / f"{name}.npy" for name in arrays)]
    before = {path: path.read_bytes() for path in paths}
    manifest = json.loads(before[paths[0]])
    for (name, array), path in zip(arrays.items(), paths[1:], strict=True):
        np.save(path, array)
        manifest["arrays"][name] = zlib.crc32(array.tobytes())
    changed = (manifest | dict(facts)).items()
    paths[0].write_text(json.dumps({key: own for key, own in changed if own is not None}))
    yield
    for path, content in before.items():
        path.write_bytes(content)


def wrong_arrays(array):
    yield np.stack([array, array], -1)
    yield from (array[:-1], array.astype(object), np.zeros(array.shape, "U1"))
    if array.dtype.kind in "iu":
        yield np.full_like(array, np.iinfo(array.dtype).max)


@pytest.mark.parametrize(
    ("fixture", "part"), [("adapted", "graph"), ("adapted", "acoustic"), ("hybrid", "acoustic")]
)
def test_a_folder_that_was_written_wrong_is_refused(request, tmp_path, fixture, part):
    folder = shutil.copytree(request.getfixturevalue(fixture) / part, tmp_path / part)

    def load():
        return DecodingGraph.load(folder) if part == "graph" else open_model(tmp_path).load("cpu")

    manifest = json.loads((folder / "manifest.json").read_text())
    for key in manifest.keys() - {"transforms", "genders", "unit_models", "sources"}:
        for value in (None, "text", -1.5, [[1]], {"../text": 1}):
            with rewritten(folder, {key: value}), pytest.raises(InputError, match=str(folder)):
                load()
    for name in manifest["arrays"]:
        if "vocabulary" not in name and ".blocks." not in name:
            for array in wrong_arrays(np.load(folder / f"{name}.npy")):
                with rewritten(folder, **{name: array}), pytest.raises(InputError, match="damaged"):
                    load()
    load()


def test_indices_that_would_lead_a_kernel_astray_are_refused(adapted, tmp_path):
    for part in ("graph", "acoustic"):
        shutil.copytree(adapted / part, tmp_path / part)
    for field, row, value in [
        ("target", 0, 1 << 20),  # the count of a state's arcs
        ("target", 1, 1 << 30),
        ("target", 1, 1),  # an arc's row, not a state's
        ("column", 0, 999),
        ("column", 1, EPSILON),
        ("extra", 1, 9999),
        ("cost", 1, np.nan),
    ]:
        rows = np.load(adapted / "graph/rows.npy")
        rows[field][row] = value
        with rewritten(tmp_path / "graph", rows=rows), pytest.raises(InputError, match="rows has"):
            DecodingGraph.load(tmp_path / "graph")
    loop = np.zeros_like(np.load(adapted / "graph/lm_backoff_states.npy"))
    with rewritten(tmp_path / "graph", lm_backoff_states=loop), pytest.raises(InputError):
        DecodingGraph.load(tmp_path / "graph")
    loop = np.zeros_like(np.load(adapted / "acoustic/tree_children.npy"))
    with rewritten(tmp_path / "acoustic", tree_children=loop), pytest.raises(InputError):
        open_model(tmp_path).load("cpu")


def test_a_speller_that_was_written_wrong_is_refused(trained):
    speller = Speller.learn(Lexicon.load(trained.inputs / "lexicon.txt"), [])
    check_speller(speller)
    for name, array in speller.arrays().items():
        for wrong in wrong_arrays(array) if name != "tables" else ():
            with pytest.raises((ValueError, TypeError)):
                check_speller(Speller.from_arrays(speller.arrays() | {name: wrong}))


def test_a_pretrained_models_mistyped_settings_are_refused(tmp_path):
    for name in ("config.json", "vocab.json", "preprocessor_config.json", "model.safetensors"):
        (tmp_path / name).write_text('{"architectures": ["Wav2Vec2ForCTC"]}')
    with pytest.raises(InputError, match="'sampling_rate' is missing"):
        open_model(tmp_path)
