import json
from types import SimpleNamespace

import numpy as np
import pytest
import soundfile

RATE = 16000


@pytest.fixture
def tones(tmp_path):
    """A result and its recording. Second n holds 300 + 100n Hz from n.25 to n.75, and silence
    around that. A second channel is 2000 Hz higher."""
    time = np.arange(12 * RATE) / RATE
    pitches = 300 + 100 * np.floor(time)[:, None] + [0, 2000]
    samples = 0.3 * np.sin(2 * np.pi * pitches * time[:, None])
    samples[abs(time % 1 - 0.5) > 0.25] = 0
    mono, stereo = tmp_path / "mono.wav", tmp_path / "stereo.wav"
    soundfile.write(mono, samples[:, 0], RATE)
    soundfile.write(stereo, samples, RATE)

    def word(text, second, confidence, **more):
        span = {"start": second + 0.25, "end": second + 0.75}
        return {"text": text, **span, "confidence": confidence, **more}

    others = [{"text": "cat", "probability": 0.3}, {"text": "", "probability": 0.1}]
    result = {
        "id": "talk",
        "text": "the New York bat Zorb sat",
        "audio": str(mono),
        "confidence": 0.2,
        "calibrated": True,
        "segments": [
            {"start": 1.25, "end": 2.75, "confidence": 0.9, "reliable": True},
            {"start": 6.25, "end": 8.75, "confidence": 0.3},
        ],
        "unheard": [[10.25, 10.75]],
        "words": [
            word("the", 1, 0.95),
            word("New York", 2, 0.85, important=True),
            word("bat", 6, 0.55, status="mismatch", alternatives=others),
            word("Zorb", 7, 0.45, status="oov", units="Z+AO+R+B(OOV)"),
            word("sat", 8, 0.75, was="sad"),
        ],
    }

    def write(*results, path=tmp_path / "results.jsonl"):
        path.write_text("".join(f"{json.dumps(own)}\n" for own in results or [result]))
        return path

    return SimpleNamespace(result=result, write=write, word=word, mono=mono, stereo=stereo)
