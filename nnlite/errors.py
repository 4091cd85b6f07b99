"""The errors that nnlite raises, and the checks of arguments that raise them."""

import math
import os
import reprlib
from collections.abc import Collection, Hashable
from numbers import Integral, Real
from typing import Any

import numpy as np

# The plain types come first, because a test against an abstract one is slow.
WHOLE_NUMBERS = (int, Integral)
REAL_NUMBERS = (float, int, Real)


class NnliteError(ValueError):
    """Something that the caller can mend. The message says what, where and how."""


class GradientError(NnliteError):
    """A backward pass disagrees with finite differences, by the relative `error`."""

    error = math.inf


def wrong_argument(owner: str, name: str, expected: str, value: Any) -> NnliteError:
    """The error for an argument: whose it is, its name, what it must be, and what it was."""
    return NnliteError(f"{owner}: {name} must be {expected}; got {reprlib.repr(value)}")


def check_int(owner: str, name: str, value: Any, low: int = 1, high: float = math.inf) -> int:
    """Return `value` as an int in low..high, or raise an error that names its owner."""
    whole = isinstance(value, WHOLE_NUMBERS) and not isinstance(value, bool)
    if not whole or not low <= int(value) <= high:
        allowed = f"at least {low}" if high == math.inf else f"from {low} to {high}"
        raise wrong_argument(owner, name, f"a whole number, {allowed}", value)
    return int(value)


def check_real(
    owner: str, name: str, value: Any, low: float = 0, high: float = math.inf, ends: str = "[]"
) -> float:
    """Return `value` as a finite float between low and high; `ends` is [], [), (] or ()."""
    opening, closing = ends[0], ends[1]
    if high == math.inf:
        closing = ")"
    number = float(value) if isinstance(value, REAL_NUMBERS) else math.nan
    above = number >= low if opening == "[" else number > low
    below = number <= high if closing == "]" else number < high
    if not (above and below and math.isfinite(number)):
        raise wrong_argument(owner, name, f"a number in {opening}{low:g}, {high:g}{closing}", value)
    return number


def check_bool(owner: str, name: str, value: Any) -> bool:
    """Return `value` as a bool. Text is refused, since even "no" would count as true."""
    if not isinstance(value, Integral | np.bool_) or value not in (0, 1):
        raise wrong_argument(owner, name, "True or False", value)
    return bool(value)


def check_choice(owner: str, name: str, value: Any, choices: Collection[Any]) -> None:
    """Raise unless `value` is one of `choices`."""
    if not isinstance(value, Hashable) or value not in list(choices):
        raise wrong_argument(owner, name, f"one of {', '.join(map(repr, choices))}", value)


def check_type(owner: str, name: str, value: Any, kind: Any, expected: str) -> None:
    """Raise unless `value` is an instance of `kind`, which `expected` puts into words."""
    if not isinstance(value, kind):
        raise wrong_argument(owner, name, expected, value)


def check_path(owner: str, value: Any) -> None:
    """Raise unless `value` can name a file."""
    check_type(owner, "path", value, str | os.PathLike, "a file's name, as text or a Path")
