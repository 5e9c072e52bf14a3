"""A rough key to how English letters sound, so that "Kaliko" and "calico" come out alike."""

import re
from collections.abc import Iterable
from functools import lru_cache

RULES = [
    (re.compile(pattern), sound)
    for pattern, sound in (
        (r"'|\b[kgp](?=n)|\bw(?=r)|(?<=[aeiou])gh|(?<=m)b\b|(?<=\w\w[^aeiou\s])e\b", ""),
        (r"\bmac", "mc"),
        (r"ph", "f"),
        (r"t?[sc]h|[sct]i(?=[ao])", "S"),
        (r"th", "T"),
        (r"c(?=[eiy])|z", "s"),
        (r"d?g(?=[eiy])", "j"),
        (r"qu", "kw"),
        (r"[cq]", "k"),
        (r"x", "ks"),
        (r"(?<=\w)h|(?<=[aeiou])w(?![aeiou])| ", ""),
        (r"[aeiouy]+", "a"),
        (r"(.)\1+", r"\1"),
    )
]


@lru_cache(maxsize=1 << 16)
def sound_key(text: str) -> str:
    """Of normalised words. All vowels are one, and letters of other scripts stay as they are."""
    return sound_keys([text])[0]


def sound_keys(texts: Iterable[str]) -> list[str]:
    joined = "\n".join(texts)
    for pattern, sound in RULES:
        joined = pattern.sub(sound, joined)
    return joined.split("\n")
