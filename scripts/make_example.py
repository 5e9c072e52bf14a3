#!/usr/bin/env python3
"""Make examples/clip.opus, which is synthetic speech. Needs the `recipes` extra."""

import sys
from pathlib import Path

import soundfile
import soxr

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from recipes.voices import RATE, speak

TEXT = "Please send the new report to Zorblatt Industries before Friday."

if __name__ == "__main__":
    path = Path(__file__).parents[1] / "examples" / "clip.opus"
    samples = soxr.resample(speak(TEXT, 0), RATE, 16000)
    soundfile.write(path, 0.8 * samples, 16000, "OPUS", format="OGG")
