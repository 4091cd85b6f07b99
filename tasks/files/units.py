"""Units of length, mass and time, as they are written in cells and headers."""

import re
from unicodedata import normalize

#: Each unit's quantity, its size in metres, kilograms or seconds, and its other spellings.
UNITS = {
    "mm": ("length", 0.001, "millimeter millimetre 毫米"),
    "cm": ("length", 0.01, "cms centimeter centimetre zentimeter 厘米 公分"),
    "m": ("length", 1.0, "meter metre 米"),
    "in": ("length", 0.0254, "ins inch inches \" '' ” ′′ zoll 英寸"),
    "ft": ("length", 0.3048, "foot feet"),
    "g": ("mass", 0.001, "gram 克"),
    "kg": ("mass", 1.0, "kgs kilo kilogram 千克 公斤"),
    "lb": ("mass", 0.45359237, "lbs pound 磅"),
    "oz": ("mass", 0.028349523125, "ounce"),
    "stone": ("mass", 6.35029318, ""),
    "ns": ("time", 1e-9, "nanosecond"),
    "us": ("time", 1e-6, "μs usec microsecond"),
    "ms": ("time", 0.001, "msec millis millisecond"),
    "s": ("time", 1.0, "sec secs second"),
    "min": ("time", 60.0, "mins minute"),
    "h": ("time", 3600.0, "hr hrs hour"),
}
SPELLINGS = {word: unit for unit, (_, _, words) in UNITS.items() for word in (unit, *words.split())}
BRACKETED = re.compile(r"(.+?)\s*[(\[](?:in )?\s*([^\s()\[\]]{1,12})\s*[)\]]")
BETWEEN_WORDS = re.compile(r"[ _]in[ _]|[\s_.,/-]+|(?<=[a-z])(?=[A-Z])")


def unit_name(text: str) -> str:
    """The symbol of a known unit, however it is spelt; any other text in lower case."""
    word = normalize("NFKC", text).strip("()[]. ").lower()
    if len(word) > 4 and word.removesuffix("s") in SPELLINGS:
        word = word.removesuffix("s")
    return SPELLINGS.get(word, word)


def split_header(header: str) -> tuple[str, str]:
    """A column's name and its unit, or "": "bust (cm)" and "bust_cm" are ("bust", "cm").

    One word in brackets counts as a unit even if it is not a known one.
    """
    text = normalize("NFKC", header)[:200]
    bracketed = BRACKETED.fullmatch(text)
    if bracketed:
        return bracketed[1], unit_name(bracketed[2])
    gaps = list(BETWEEN_WORDS.finditer(text))
    if gaps and gaps[-1].start():
        unit = unit_name(text[gaps[-1].end() :])
        if unit in UNITS and unit != "min":  # waist_min is rather a minimum
            return text[: gaps[-1].start()], unit
    return header, ""


def factor(unit: str, target: str) -> float | None:
    """What turns a number in `unit` into one in `target`; None if nothing is known to."""
    if unit == target:
        return 1.0
    if unit not in UNITS or target not in UNITS or UNITS[unit][0] != UNITS[target][0]:
        return None
    return UNITS[unit][1] / UNITS[target][1]
