"""Dividing pronunciations into syllables or morae, with no rules of any one language."""

from collections import Counter
from collections.abc import Sequence
from itertools import pairwise

Phones = tuple[str, ...]
VOWELS = frozenset("aeiouɑɐɒæɔəɘɚɛɜɝɞɤɨɪɯɵøœɶʉʊʌʏ")
USUAL_ONSET = 1 / 2000  # of words begin with it; rarer clusters are foreign


def split_mark(phone: str) -> tuple[str, str]:
    """Trailing digits mark stress or tone: "AH0" → ("AH", "0")."""
    base = phone.rstrip("0123456789") or phone
    return base, phone[len(base) :]


def is_vowel(phone: str) -> bool:
    """By its first letter, which serves ARPAbet, the IPA and romanised Japanese."""
    return phone.lstrip("ˈˌ")[:1].lower() in VOWELS


def divide(words: Sequence[Phones], morae: bool = False) -> list[list[Phones]]:
    """Each vowel takes the longest run of consonants before it that words also begin with.

    The other consonants close the syllable before; as morae, each stands alone.
    """
    vowels = [[i for i, phone in enumerate(word) if is_vowel(phone)] for word in words]
    seen = Counter(word[: at[0]] for word, at in zip(words, vowels, strict=True) if at)
    onsets = {(), *(onset for onset, count in seen.items() if count >= USUAL_ONSET * len(words))}
    divided = []
    for word, at in zip(words, vowels, strict=True):
        cuts = {0, len(word)}
        for before, vowel in pairwise(at):
            start = next(i for i in range(before + 1, vowel + 1) if word[i:vowel] in onsets)
            cuts.update(range(before + 1 if morae else start, start + 1))
        if morae or not at:
            cuts.update(range(at[-1] + 1 if at else 0, len(word)))
        divided.append([word[start:end] for start, end in pairwise(sorted(cuts))])
    return divided
