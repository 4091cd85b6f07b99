"""What a check is."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator

REFERENCE, DIFFERENCES = "reference", "finite differences"


class Check(NamedTuple):
    """`measure(rng, dtype)` runs a function on random input, and gives its relative error."""

    paper: str
    equation: str
    function: str
    against: str
    measure: Callable[[Generator, str], float]

    @property
    def tolerances(self) -> dict[str, float]:
        """The largest error allowed, for each precision that the check runs in."""
        if self.against == DIFFERENCES:
            return {"float64": 1e-6}
        return {"float32": 1e-4, "float64": 1e-10}


def error(*pairs: tuple[Any, Any]) -> float:
    """The largest error among (got, expected) pairs, relative to the largest expected."""
    errors = [0.0]
    for got, expected in pairs:
        if np.shape(got) != np.shape(expected):
            return np.inf
        if np.size(expected):
            errors.append(np.abs(got - expected).max() / max(np.abs(expected).max(), 1e-2))
    return float(np.max(errors))


def normal(rng: Generator, *shape: int) -> Any:
    """Random float64 values that float32 holds exactly, so that both sides get the same input."""
    return rng.standard_normal(shape, np.float32).astype(np.float64)


def sizes(rng: Generator, *largest: int) -> list[int]:
    """Random sizes from 1 up, which fit no vector width in particular."""
    return [int(rng.integers(1, high + 1)) for high in largest]
