"""The manual's examples run, and its links lead somewhere."""

import re
import shlex
import shutil
from pathlib import Path

import pytest
import typer

from asr.cli.main import app

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.M | re.S)


def test_the_python_page_runs_from_top_to_bottom(trained, tmp_path, monkeypatch, capsys):
    folder = shutil.copytree(trained.inputs / "test", tmp_path / "here")
    shutil.copytree(trained.model, folder / "exp/mine")
    shutil.copy(folder / "u000.wav", folder / "call.wav")
    (folder / "names.txt").write_text("kasu\n")
    monkeypatch.chdir(folder)
    exec("\n".join(blocks(ROOT / "docs/python.md", "python")), {})
    said = (folder / "test.csv").read_text().splitlines()[1].split(",")[1]
    assert f"\ncall {said}\n" in capsys.readouterr().out


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_each_command_has_the_options_that_a_page_gives_it(page):
    for line in "".join(blocks(page, "sh")).replace("\\\n", "").splitlines():
        if found := re.search(r"(?:^|bin/|-m )asr ([^|>&]*)", line):
            command, words = typer.main.get_command(app), shlex.split(found[1], comments=True)
            while hasattr(command, "commands"):
                command = command.commands[words.pop(0)]
            assert command.make_context("asr", words).params


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_each_link_leads_to_a_page_and_a_heading(page):
    for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / name if name else page
        assert target.exists()
        if anchor:
            titles = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", t.lower()).replace(" ", "-") for t in titles]
