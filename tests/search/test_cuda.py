"""The CUDA target without a GPU. Simulator and compiler each need their own process."""

import os
import re
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest
import soundfile

HERE = Path(__file__).parent
pytestmark = pytest.mark.skipif(not find_spec("numba_cuda"), reason="numba-cuda is not installed")


def run(script, *arguments, **variables):
    environment = {**os.environ, "PYTHONPATH": str(HERE.parent), **variables}
    command = [sys.executable, HERE / script, *map(str, arguments)]
    result = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=600)
    assert result.returncode == 0, result.stderr[-3000:]
    return result.stdout


def simulate(*arguments):
    return run("simulated.py", *arguments, NUMBA_ENABLE_CUDASIM="1").strip()


@pytest.mark.parametrize("lanes", [1, 4, 32])
def test_simulator_gives_the_cpus_lattices_on_random_graphs_and_with_full_buffers(lanes):
    assert simulate(lanes, "random") == "equal"


@pytest.mark.parametrize("lanes", [1, 4, 32])
def test_simulator_gives_the_cpus_lattice_on_real_speech(lanes, real_model, data, tmp_path):
    samples, rate = soundfile.read(
        data / "LibriSpeech/dev-clean-2/1272/135031/1272-135031-0000.flac"
    )
    soundfile.write(tmp_path / "clip.wav", samples[rate // 2 : rate], rate)
    assert simulate(lanes, "speech", real_model, tmp_path / "clip.wav") == "equal"


def test_lanes_have_no_races_no_divergent_barriers_and_read_nothing_undefined():
    assert run("watched.py", NUMBA_ENABLE_CUDASIM="1") == "none\n"


def test_a_missing_barrier_between_lanes_is_noticed():
    assert "race on chain_costs" in run("watched.py", "merge_links", NUMBA_ENABLE_CUDASIM="1")


@pytest.mark.parametrize("capability", ["80", "90"])
def test_ptx_fits_the_widest_block_with_no_spills_and_no_fused_arithmetic(capability, tmp_path):
    ptx = run("compiled.py", *capability)
    assert "bar.sync" in ptx and not re.search(r"\bfma\.", ptx)
    (tmp_path / "kernel.ptx").write_text(ptx)
    assembler = Path(find_spec("torch").origin).parent / "bin/ptxas"
    if not assembler.exists():
        pytest.skip("this torch has no ptxas")
    command = [assembler, "-v", f"-arch=sm_{capability}", "--maxrregcount=128", "kernel.ptx"]
    report = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True).stderr
    assert set(re.findall(r"(\d+) bytes spill", report)) == {"0"}, report
