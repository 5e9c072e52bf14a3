"""Numbers written in digits, as an English speaker says them."""

import re
from collections.abc import Callable
from functools import lru_cache, partial

LONGEST_NUMBER = 15  # digits; a longer run is a code, and is read digit by digit
YEARS = range(1100, 2100)
CURRENCIES = {  # one unit, several, one hundredth, several
    "$": ("dollar", "dollars", "cent", "cents"),
    "£": ("pound", "pounds", "penny", "pence"),
    "€": ("euro", "euros", "cent", "cents"),
}
SCALES = {"k": "thousand", "m": "million", "bn": "billion"}  # after an amount of money

_DIGIT = re.compile(r"\d").search
_INTEGER = r"(?:\d{1,3}(?:,\d{3})+(?!\d)|\d+)"
_NUMBER = rf"(?:{_INTEGER}(?:\.\d+)*|(?<![\w.])\.\d+)"
_SIGN = f"[{''.join(CURRENCIES)}]"
_SCALE = rf"\s+(?:thousand|million|billion|trillion)\b|(?:{'|'.join(SCALES)})\b"


def spell_numbers(text: str) -> str:
    """Replace each number in lower-case `text` with words, which may hold hyphens and commas."""
    for pattern, say in _RULES:
        if not _DIGIT(text):
            break
        text = pattern.sub(partial(_spoken, say), text)
    return text


def _spoken(say: Callable[..., str], match: re.Match[str]) -> str:
    return f" {say(*match.groups())} "


@lru_cache(maxsize=10_000)
def _words(number: int, form: str = "cardinal") -> str:
    from num2words import num2words

    return num2words(number, to=form)


def _digits(digits: str) -> str:
    return " ".join(_words(int(digit)) for digit in digits)


def _integer(written: str, form: str = "cardinal") -> str:
    digits = written.replace(",", "")
    if len(digits) > LONGEST_NUMBER or (form == "cardinal" and digits.startswith("0")):
        return _digits(digits)
    return _words(int(digits), form)


def _quantity(written: str) -> str:
    whole, *decimals = written.split(".")
    return " point ".join([_integer(whole) if whole else "", *map(_digits, decimals)])


def _year_or_quantity(written: str) -> str:
    if len(written) == 4 and written.isdecimal() and int(written) in YEARS:
        return _words(int(written), "year")
    return _quantity(written)


def _money(sign: str, amount: str, scale: str | None = None) -> str:
    unit, units, hundredth, hundredths = CURRENCIES[sign]
    whole, _, cents = amount.partition(".")
    if scale:
        return f"{_quantity(amount)} {SCALES.get(scale, scale)} {units}"
    if len(cents) != 2:
        return f"{_quantity(amount)} {unit if amount == '1' else units}"
    small = f"{_words(int(cents))} {hundredth if int(cents) == 1 else hundredths}"
    if int(cents) and not whole.strip("0"):
        return small
    return f"{_money(sign, whole or '0')} {small if int(cents) else ''}"


def _time(hour: str, minute: str, half_of_day: str | None) -> str:
    if int(minute):
        rest = f"{'oh ' if int(minute) < 10 else ''}{_words(int(minute))}"
    else:
        rest = "" if half_of_day else "o'clock" if 0 < int(hour) <= 12 else "hundred"
    return f"{_words(int(hour))} {rest} {half_of_day or ''}"


def _fraction(above: str, below: str) -> str:
    one = int(above) == 1
    part = {2: "half" if one else "halve", 4: "quarter"}.get(int(below))
    return f"{_integer(above)} {part or _integer(below, 'ordinal')}{'' if one else 's'}"


def _plural(written: str) -> str:
    return re.sub("(?<=x)$", "e", re.sub("y$", "ie", _year_or_quantity(written))) + "s"


# In order: each rule's groups go to its function, and what it takes is hidden from the later ones.
_PATTERNS: list[tuple[str, Callable[..., str]]] = [
    # The rules below would take quadratic time over such a run.
    (r"(?<![\d.,])([\d.,]{200,})", lambda run: _digits(re.sub("[.,]", "", run))),
    (rf"(?<![^\s(])[-−](?={_SIGN}?\.?\d)", lambda: "minus"),
    (rf"({_SIGN}) ?({_NUMBER})({_SCALE})?", _money),
    (rf"({_NUMBER}) ?({_SIGN})", lambda amount, sign: _money(sign, amount)),
    (rf"({_NUMBER}) ?%", lambda amount: f"{_quantity(amount)} percent"),
    (r"(?<=\d) ?([ap])\.?m\b", lambda half: f"{half} m"),
    (r"(?<![\d:])([01]?\d|2[0-4]):([0-5]\d)(?!:?\d)( [ap] m )?", _time),
    (r"(?<=\d) +(?=\d\N{FRACTION SLASH}\d)", lambda: "and"),
    (r"(\d{1,3})\N{FRACTION SLASH}(\d{1,3})", _fraction),
    (rf"({_INTEGER})(?:st|nd|rd|th)\b", lambda written: _integer(written, "ordinal")),
    (r"(\d+)'?s\b", _plural),
    (rf"({_NUMBER})", _year_or_quantity),
]
_RULES = [(re.compile(pattern), say) for pattern, say in _PATTERNS]
