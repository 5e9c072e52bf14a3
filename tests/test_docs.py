"""The manual's examples run, its links lead somewhere, and the code that it names is there."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from glob import glob
from importlib.util import find_spec
from pathlib import Path

import pytest
import readers_folder
import typer

from asr.cli.main import app

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/*.md"))]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)

# Every other command is run. These install, or need Docker or a GPU, so they are only parsed.
NOT_RUN = (
    "python3 -m venv ",
    "pip install ",
    "pytest",
    "docker build ",
    "docker run ",
    "asr decode cuts.jsonl.gz --model exp/mine --out exp/all --device cuda",
    "torchrun --nproc-per-node 4 -m asr train configs/hybrid.yaml --device cuda ",
    "scripts/gpu_check ",
)
# What a page takes the reader to have done already.
DECODED = ("sh", "asr decode data/test --model exp/mine --out exp/test")
BEFORE = {name: [DECODED] for name in ("confidence.md", "lattices.md", "report.md")}


def blocks(page):
    """Each one's language and text. A session, whose commands start with $, is "console"."""
    found = re.findall(r"^```(\w*)\n(.*?)^```", page.read_text("utf-8"), re.M | re.S)
    return [("console" if text.startswith("$ ") else kind, text) for kind, text in found]


def commands(kind, text):
    """Each with what the page says that it prints, if it does."""
    text = re.sub(r" *\\\n *", " ", text)
    if kind == "console":
        return re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", text, re.M)
    lines = [re.sub(r"(^| +)#.*", "", line) for line in text.splitlines()] if kind == "sh" else []
    parts = (part for line in lines for part in line.split(" && ") if part)
    return [(part.removeprefix(".venv/bin/"), "") for part in parts]


def run(command, capsys):
    """What it printed. `asr` runs in this process, which spares the imports."""
    if not command.startswith("asr "):
        return run_in_shell(command)
    own, _, piped = command.partition(" | ")
    words = [path for word in shlex.split(own)[1:] for path in sorted(glob(word)) or [word]]
    capsys.readouterr()
    code = app(words, "asr", standalone_mode=False)
    printed = capsys.readouterr()
    assert not code, f"{command}\n{printed.err}"
    if piped and shutil.which(piped.split()[0]):
        return run_in_shell(piped, printed.out)
    return printed.out


def run_in_shell(command, given=""):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    environment = os.environ | {"PATH": path, "HF_HUB_OFFLINE": "1"}
    return subprocess.check_output(command, shell=True, input=given, text=True, env=environment)


@pytest.fixture(scope="module")
def prepared(trained, tmp_path_factory):
    readers_folder.prepare(folder := tmp_path_factory.mktemp("manual"), trained.model)
    return folder


@pytest.fixture
def scratch(tmp_path):
    """Removed at once, as each page has its own copy of the corpora."""
    yield tmp_path
    shutil.rmtree(tmp_path)


@pytest.mark.parametrize("page", [own for own in PAGES if blocks(own)], ids=lambda page: page.name)
def test_a_page_runs_from_top_to_bottom(page, prepared, scratch, monkeypatch, capsys):
    """Blocks build on each other, but a session has a folder to itself."""
    monkeypatch.setattr("asr.models.hub.download", lambda name, _: pytest.fail(f"fetches {name}"))
    names = {}
    for number, (kind, text) in enumerate(BEFORE.get(page.name, []) + blocks(page)):
        folder = scratch / (f"session-{number}" if kind == "console" else "page")
        if not folder.exists():
            shutil.copytree(prepared, folder, symlinks=True)
        monkeypatch.chdir(folder)
        if kind == "python" and ("# needs k2" not in text or find_spec("k2")):
            exec(compile(text, f"<a block of {page.name}>", "exec"), names)
        for command, shown in commands(kind, text):
            if command.startswith(NOT_RUN):
                continue
            printed = run(command, capsys)
            if shown and "examples/clip.opus" in command:  # its stand-in says something else
                assert printed.split() == readers_folder.SAID.split()
            elif shown:
                assert printed.strip() == shown.strip()
    if page.name == "python.md":
        assert f"\ncall {readers_folder.SAID}\n" in capsys.readouterr().out


@each_page
def test_each_command_has_the_options_that_a_page_gives_it(page):
    for kind, text in blocks(page):
        for line, _ in commands(kind, text):
            if found := re.search(r"(?:^asr|-m asr| asr:\w+) (\w[^|>]*)", line):
                command, words = typer.main.get_command(app), shlex.split(found[1])
                while hasattr(command, "commands"):
                    command = command.commands[words.pop(0)]
                assert command.make_context("asr", words).params


@each_page
def test_no_example_hides_in_a_block_that_is_not_run(page):
    for kind, text in blocks(page):
        if kind not in ("sh", "console", "python"):
            assert not re.search(r"^(\$ |asr \w|from asr|import asr)", text, re.M), text


def test_each_command_that_is_not_run_is_still_in_the_manual():
    lines = [line for page in PAGES for block in blocks(page) for line, _ in commands(*block)]
    assert [own for own in NOT_RUN if not any(line.startswith(own) for line in lines)] == []


@each_page
def test_each_link_leads_to_a_page_and_a_heading(page):
    for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / name if name else page
        assert target.exists()
        if anchor:
            titles = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", t.lower()).replace(" ", "-") for t in titles]


@each_page
def test_each_file_that_a_page_names_is_there_with_the_names_that_follow_it(page):
    path = r"(?:asr|configs|docker|examples|recipes|scripts|tests)/[\w./-]+"
    for name, rest in re.findall(rf"`({path})[^`]*`((?:,? `[\w.]+`)*)", page.read_text("utf-8")):
        assert (ROOT / name).exists()
        for own in re.findall(r"\w+", rest) if name.endswith(".py") else ():
            assert re.search(rf"(def|class) {own}\b", (ROOT / name).read_text("utf-8")), (name, own)


def test_the_architecture_names_each_part_of_the_package():
    text = (ROOT / "docs/architecture.md").read_text("utf-8")
    parts = [f"{own.parent.name}/" for own in ROOT.glob("asr/*/__init__.py")]
    parts += [own.name for own in ROOT.glob("asr/[!_]*.py")]
    assert [own for own in parts if f"`{own}`" not in text] == []
