"""What each release wrote, by scripts/store_release.py, opens and gives what it gave then."""

import json
import runpy
import zipfile
from pathlib import Path

import pytest

from asr import Recognizer
from asr.lattice import load_lattice

HERE = Path(__file__).parent
STORED = [
    pytest.param(path, name.partition("/")[0], id=f"{path.stem}-{name.partition('/')[0]}")
    for path in sorted(HERE.glob("stored/*.zip"))
    for name in zipfile.ZipFile(path).namelist()
    if name.endswith("sound.json")
]


@pytest.mark.parametrize(("archive", "name"), STORED)
def test_a_released_model_graph_and_lattice_open_whole(archive, name, tmp_path):
    zipfile.ZipFile(archive).extractall(tmp_path)
    folder = tmp_path / name
    expected = json.loads((folder / "sound.json").read_text())
    lattice = load_lattice(folder / "sound.lattice")
    assert [word.text for word in lattice.best_words()] == expected["words"] != []
    assert lattice.total_cost() == pytest.approx(expected["cost"])
    sound = runpy.run_path(str(HERE.parent / "scripts/store_release.py"))["sound"]()
    result = Recognizer.load(folder, **expected.get("options", {})).transcribe(sound, 16000)
    # A network runs in bfloat16 on some processors.
    assert result.lattice.total_cost() == pytest.approx(
        expected["cost"], abs=0.3 if name == "hybrid" else 0.02
    )
    assert result.calibrated == (folder / "calibration.json").exists()
