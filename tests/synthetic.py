"""A synthetic language whose phones are pairs of tones, to train on without any corpus."""

import numpy as np
import soundfile

from asr.train.config import load_config

RATE = 16000
TONES = {"A": (700, 1200), "I": (300, 2400), "U": (350, 800), "K": (1800, 3200), "S": (4500, 6000)}
LEXICON = {
    "a": ["A"],
    "ski": ["S K I"],
    "kasu": ["K A S U"],
    "isa": ["I S A"],
    "uki": ["U K I", "U K A"],
    "sak": ["S A K"],
}
CONFIG = """
stages:
  - {mixtures: 2, iterations: 8, realignments: 6}
  - {states: 30, mixtures: 2, iterations: 4, realignments: 1}
"""
ADAPTED = [
    (
        "stages",
        [
            {"mixtures": 2, "iterations": 8, "realignments": 6},
            {"states": 30, "mixtures": 2, "iterations": 3, "realignments": 1, "lda": 20},
            {"states": 30, "mixtures": 2, "iterations": 4, "realignments": 1, "adapt": True},
        ],
    ),
    ("pronunciation_probabilities", True),
]
HYBRID = {"width": 32, "depth": 2, "epochs": 20, "batch": 8}


def config_of(inputs, *changes):
    """That of `write_inputs`, with its training corpus alone."""
    own = [
        ("lexicon", str(inputs / "lexicon.txt")),
        ("corpora.train", str(inputs / "train/train.csv")),
    ]
    return load_config(inputs / "config.yaml", [*own, *changes])


def speak(words, random, pitch=1.0, lexicon=LEXICON):
    """The samples, and each word's (start, end) in seconds."""
    parts, times = [np.zeros(random.randint(2000, 4000))], []
    for word in words:
        start = sum(map(len, parts))
        for phone in random.choice(lexicon[word]).split():
            seconds = np.arange(random.randint(1100, 2000)) / RATE
            pitches = np.multiply(TONES[phone], pitch * random.uniform(0.97, 1.03))
            parts.append(0.1 * np.sin(2 * np.pi * pitches[:, None] * seconds).sum(0))
        times.append((start / RATE, sum(map(len, parts)) / RATE))
        parts.append(np.zeros(random.randint(1500, 3000)))
    samples = np.concatenate(parts)
    return (samples + 0.003 * random.randn(len(samples))).astype(np.float32), times


def write_corpus(folder, count, seed):
    """A table with `count` utterances by three speakers. Returns its path."""
    random = np.random.RandomState(seed)
    folder.mkdir(parents=True)
    rows = ["audio,text,speaker"]
    for number in range(count):
        words = list(random.choice(list(LEXICON), random.randint(3, 7)))
        soundfile.write(folder / f"u{number:03d}.wav", speak(words, random)[0], RATE)
        rows.append(f"u{number:03d}.wav,{' '.join(words)},s{number % 3}")
    table = folder / f"{folder.name}.csv"
    table.write_text("\n".join(rows) + "\n")
    return table


def write_inputs(folder):
    """Corpora, a lexicon and a config. Returns the arguments of `asr train`, but for --out."""
    entries = (f"{word} {phones}\n" for word, variants in LEXICON.items() for phones in variants)
    (folder / "lexicon.txt").write_text("".join(entries))
    (folder / "config.yaml").write_text(CONFIG)
    arguments = ["train", folder / "config.yaml", "--lexicon", folder / "lexicon.txt"]
    for seed, (name, count) in enumerate([("train", 60), ("dev", 6), ("test", 10)]):
        arguments += [f"--{name}", write_corpus(folder / name, count, seed)]
    return arguments
