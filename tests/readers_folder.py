"""A folder with the files that the manual's examples name, in the synthetic language.

A triphone model of that language stands in for the default model: a folder of the default's name
comes before the hub. Audio is WAV under any name, since the content decides the format.
"""

import shutil
from pathlib import Path

import numpy as np
import soundfile
import synthetic

from asr import lm
from asr.models import DEFAULT_MODEL

ROOT = Path(__file__).parents[1]
WORDS = ["a", "isa", "sak", "ski"]  # CMUdict has these too, so `asr train` needs no lexicon
SAID = "ski isa a sak"
RECORDINGS = ["call.wav", "call.mp3", "meeting.mp4", "query.wav", "examples/clip.opus"]
RECORDINGS += ["calls/0001.wav", "calls/0002.flac"]
TEXTS = {
    "call.txt": f"{SAID}\n",
    "said.txt": f"0001 {SAID}\n",
    "ref.txt": "ann-1 the cat sat\nann-2 on it\nbob-1 a red hat\n",
    "hyp.txt": "ann-1 The bat sat up\nann-2 on it\n",
    "names.txt": "kasu\nski\n",
    "words.txt": "kasu\nski\n",
    "sentences.txt": "ski <author> a sak\na <topic>\n",
    "classes.txt": "[author]\nIsa, 3\nUki\n[topic]\nkasu ski\n",
    "lang/words.txt": "<eps> 0\nski 1\nsak 2\n",
    "lat.txt": "utt1\n0 1 1 1.5,20,1_1_1\n0 1 2 2.5,25,1_1_1\n1 0,0,\n\n",
}


def write_audio(path, samples):
    path.parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(path, samples, synthetic.RATE, format="WAV")


def write_corpus(folder, count, random, talked_over=False):
    """A Kaldi folder, and beside it a table of the same name. Returns the sentences."""
    said = {f"utt{n}": random.choice(WORDS, random.randint(3, 7)) for n in range(count)}
    for number, (name, words) in enumerate(said.items()):
        samples = synthetic.speak(words, random)[0]
        write_audio(folder / f"{name}.wav", samples + talked_over * (number % 2) * samples[::-1])
    said = {name: " ".join(words) for name, words in said.items()}
    (folder / "wav.scp").write_text("".join(f"{name} {name}.wav\n" for name in said))
    (folder / "text").write_text("".join(f"{name} {text}\n" for name, text in said.items()))
    rows = (f"{folder.name}/{name}.wav,{text}\n" for name, text in said.items())
    folder.with_suffix(".csv").write_text("audio,text\n" + "".join(rows))
    return list(said.values())


def prepare(folder, model):
    random = np.random.RandomState(0)
    for name in (DEFAULT_MODEL, "exp/mine"):
        shutil.copytree(model, folder / name, ignore=shutil.ignore_patterns("work", "decode"))
    for name in ("configs", "scripts"):
        (folder / name).symlink_to(ROOT / name)
    for name in RECORDINGS:
        write_audio(folder / name, synthetic.speak(SAID.split(), random)[0])

    sizes = {"calls": 16, "test": 3, "recordings": 3, "data/dev": 3, "data/test": 3}
    for name, count in sizes.items():
        write_corpus(folder / name, count, random)
    write_corpus(folder / "held-out", 50, random, talked_over=True)  # errors, to calibrate on
    shutil.move(folder / "recordings/text", folder / "reference.txt")
    (folder / "recordings/wav.scp").unlink()

    sentences = write_corpus(folder / "data/train", 16, random)
    text = "".join(f"{own}\n" for own in [*sentences, "the kasu", "uki saki"])
    prose = dict.fromkeys(["books.txt", "calls.txt", "held-out.txt"], text)
    for name, own in (TEXTS | prose).items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(own)
    for name, order in {"in.arpa": 2, "4gram.arpa.gz": 4}.items():
        lm.write_arpa(lm.estimate(lm.read_sentences([folder / "books.txt"]), order), folder / name)
