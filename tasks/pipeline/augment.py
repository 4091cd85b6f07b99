"""Augmentation: the changes that another microphone, place or noise would make.

They act on band powers, where sounds add and a filter is a product, so they are cheap.
"""

from __future__ import annotations

from functools import cache
from typing import Any

import numpy as np
from numpy.random import Generator

from nnlite.arrays import Array

RIPPLES = 5  # cosines along the bands, which sum to a smooth curve
KNOT_STEPS = 16  # a drifting equaliser has a new random curve every so many steps


def power_factor(decibels: Any) -> Array:
    """Decibels as factors of power."""
    return np.exp(np.multiply(decibels, np.log(10) / 10, dtype=np.float32))


@cache
def _ripples(bands: int, lowest: int) -> Array:
    """(RIPPLES, bands): cosines of `lowest` half turns and more, each weaker than the last."""
    half_turns = np.arange(lowest, lowest + RIPPLES)[:, None]
    cosines = np.cos(np.pi * half_turns * np.linspace(0, 1, bands))
    return (cosines / np.sqrt(np.arange(1, RIPPLES + 1))[:, None]).astype(np.float32)


def smooth_curves(rng: Generator, shape: tuple[int, ...], bands: int, lowest: int = 1) -> Array:
    """Random equaliser curves (*shape, bands). The largest ripple has a spread of 1, and makes
    `lowest` half turns; so with 0 it is a change of gain."""
    return rng.standard_normal((*shape, RIPPLES), np.float32) @ _ripples(bands, lowest)


def drifting(curves: Array, steps: int) -> Array:
    """Curves (..., knots, bands), one every KNOT_STEPS, joined by lines: (..., steps, bands)."""
    distance = np.arange(steps)[:, None] / KNOT_STEPS - np.arange(curves.shape[-2])
    return np.maximum(0, 1 - np.abs(distance)).astype(np.float32) @ curves.astype(np.float32)
