"""The errors that nnlite raises, and the checks of arguments that raise them."""

import math
from collections.abc import Collection, Hashable
from numbers import Integral, Real
from typing import Any


class NnliteError(ValueError):
    """Something that the caller can mend. The message says what, where and how."""


class GradientError(NnliteError):
    """A backward pass disagrees with finite differences, by the relative `error`."""

    error = math.inf


def check_int(owner: str, name: str, value: Any, low: int = 1, high: float = math.inf) -> int:
    """Return `value` as an int in low..high, or raise an error that names its owner."""
    if isinstance(value, bool) or not isinstance(value, Integral) or not low <= int(value) <= high:
        allowed = f"at least {low}" if high == math.inf else f"from {low} to {high}"
        raise NnliteError(f"{owner}: {name} must be a whole number, {allowed}; got {value!r}")
    return int(value)


def check_real(
    owner: str, name: str, value: Any, low: float = 0, high: float = math.inf, ends: str = "[]"
) -> float:
    """Return `value` as a finite float between low and high; `ends` is [], [), (] or ()."""
    number = float(value) if isinstance(value, Real) else math.nan
    above = number >= low if ends[0] == "[" else number > low
    below = number <= high if ends[1] == "]" else number < high
    if not (above and below and math.isfinite(number)):
        allowed = f"{ends[0]}{low:g}, {high:g}{ends[1] if high < math.inf else ')'}"
        raise NnliteError(f"{owner}: {name} must be a number in {allowed}; got {value!r}")
    return number


def check_choice(owner: str, name: str, value: Any, choices: Collection[Any]) -> None:
    """Raise unless `value` is one of `choices`."""
    if not isinstance(value, Hashable) or value not in list(choices):
        allowed = ", ".join(map(repr, choices))
        raise NnliteError(f"{owner}: {name} must be one of {allowed}; got {value!r}")
