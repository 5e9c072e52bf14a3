#!/usr/bin/env python3
"""Make docs/report.png: the review page for noisy synthetic speech and the default model.

Needs the `recipes` and `test` extras, and Chromium on the PATH.
"""

import shutil
import subprocess
import sys
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import onnxruntime
import soundfile
from PIL import Image
from playwright.sync_api import sync_playwright

ROOT = Path(__file__).resolve().parents[1]
sys.path.insert(0, str(ROOT))

from recipes.voices import RATE, speak  # noqa: E402

# Each with its signal-to-noise ratio in dB.
SENTENCES = {
    "The spare valves from Zorblatt Industries reach the Quillimoor depot on Friday.": 15,
    "Ask whether the freight for Vexhaven was weighed before the ferry sailed.": 0,
    "Please call back when the new schedule is ready.": 20,
}
IMPORTANT = "Zorblatt Industries"
WIDTH, HEIGHT = 900, 700


def write_calls(folder: Path) -> None:
    onnxruntime.set_seed(0)  # the voices draw random numbers
    random = np.random.RandomState(0)
    folder.mkdir()
    for number, (text, ratio) in enumerate(SENTENCES.items()):
        speech = speak(text, number)
        noise = random.randn(len(speech)) * speech.std() / 10 ** (ratio / 20)
        soundfile.write(folder / f"call-{number + 1}.wav", (speech + noise) / 2, RATE)


def write_page(folder: Path) -> Path:
    write_calls(folder / "calls")
    (folder / "names.txt").write_text(IMPORTANT)
    for command in (
        "decode calls --important names.txt --out exp/calls",
        "report exp/calls --out review.html",
    ):
        subprocess.run([sys.executable, "-m", "asr", *command.split()], cwd=folder, check=True)
    return folder / "review.html"


def photograph(path: Path) -> Image.Image:
    """With the panel open on the last word that is marked as a mismatch."""
    with sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": WIDTH, "height": HEIGHT}, device_scale_factor=2)
        page.goto(path.as_uri())
        page.locator("button.word:has(.mismatch)").last.click()
        page.wait_for_timeout(1500)  # until it has been played
        return Image.open(BytesIO(page.screenshot())).convert("RGB")


if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        picture = photograph(write_page(Path(folder)))
    picture.quantize(256, dither=Image.Dither.NONE).save(ROOT / "docs/report.png", optimize=True)
