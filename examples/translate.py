"""Speech to German text: what is still in doubt after repair is held back, and names stay whole.

usage: python examples/translate.py AUDIO [NAMES]
"""

import sys
from collections.abc import Callable

from asr import InputError, Recognizer
from asr.output.transcripts import Segment

MODEL = "google-t5/t5-small"
STAND_INS = ("Kowalski", "Yamaha", "Toledo", "Okafor", "Brandt", "Nakamura")  # it copies these


def load_translator() -> Callable[[str], str]:
    from transformers import AutoModelForSeq2SeqLM, AutoTokenizer

    tokenizer = AutoTokenizer.from_pretrained(MODEL)
    model = AutoModelForSeq2SeqLM.from_pretrained(MODEL, use_safetensors=True)

    def translate(text: str) -> str:
        tokens = tokenizer(f"translate English to German: {text}", return_tensors="pt")
        best = model.generate(**tokens, max_new_tokens=256, num_beams=4)[0]
        return str(tokenizer.decode(best, skip_special_tokens=True))

    return translate


def hand_on(segment: Segment, translate: Callable[[str], str]) -> str:
    """Listed and unknown words go round the translator, which sees other names in their place."""
    if not segment.reliable:
        doubts = ", ".join(word.text for word in segment.words if word.status != "ok")
        return f"[held back: {segment.text}]" + (f" check: {doubts}" if doubts else "")
    names = dict.fromkeys(w.text for w in segment.words if w.important or w.status == "oov")
    free = (own for own in STAND_INS if own.lower() not in segment.text.lower())
    stand_ins = dict(zip(names, free, strict=False))
    english = " ".join(stand_ins.get(word.text, word.text) for word in segment.words)
    german = translate(f"{english[0].upper()}{english[1:]}.")
    if len(stand_ins) < len(names) or any(own not in german for own in stand_ins.values()):
        return f"[held back, as a name would be lost: {segment.text}]"
    for name, stand_in in stand_ins.items():
        german = german.replace(stand_in, name)
    return german


def main(audio: str, names: str | None = None) -> None:
    result = Recognizer.load().transcribe(audio, important=names or ())
    translate = load_translator()
    for segment in result.segments:
        print(f"{segment.start:.1f}\t{hand_on(segment, translate)}")
    for start, end in result.unheard:
        print(f"{start:.1f}\t[held back: speech until {end:.1f} s gave no words]")


if __name__ == "__main__":
    try:
        main(*sys.argv[1:]) if len(sys.argv) in (2, 3) else sys.exit(__doc__)
    except InputError as error:
        sys.exit(f"translate: {error}")
