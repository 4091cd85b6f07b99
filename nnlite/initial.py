"""Initial weights: random, repeatable, and different for each layer of a model."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from .arrays import Array
from .errors import NnliteError, check_int

Shapes = Mapping[str, tuple[int, ...]]

MAX_WEIGHTS = 250_000_000


class RandomWeights(NamedTuple):
    """How to draw a layer's weights: each array uniformly between -bound and +bound.

    A seed of None gives zeros. `repeat` tells apart layers that have the same seed and sizes.
    """

    shapes: Shapes
    bounds: Mapping[str, float]
    seed: int | None
    repeat: int = 0

    def entropy(self) -> tuple[int, ...]:
        """What seeds the generator. The sizes join in, so that unlike layers are independent."""
        sizes = [math.prod(shape) for shape in self.shapes.values()]
        if self.repeat == 0:
            return (self.seed or 0, *sizes)
        return (self.seed or 0, *sizes, 0, self.repeat)  # no size is 0, so this is no other's

    def draw(self) -> dict[str, Array]:
        """The arrays by name."""
        if self.seed is None:
            return {name: np.zeros(shape) for name, shape in self.shapes.items()}
        rng = np.random.default_rng(self.entropy())
        return {
            name: rng.uniform(-1, 1, shape) * self.bounds[name]
            for name, shape in self.shapes.items()
        }


def bounded(
    owner: str, shapes: Shapes, bounds: Mapping[str, float], seed: int | None
) -> RandomWeights:
    """Check a layer's size and seed, and describe its initial weights."""
    total = sum(math.prod(map(int, shape)) for shape in shapes.values())
    if total > MAX_WEIGHTS:
        raise NnliteError(f"{owner}: {total:,} weights; a layer holds at most {MAX_WEIGHTS:,}")
    if seed is not None:
        seed = check_int(owner, "seed", seed, 0)
    return RandomWeights(shapes, bounds, seed)


def uniform(owner: str, shapes: Shapes, fan_in: int, seed: int | None) -> RandomWeights:
    """PyTorch's initial weights: uniform within 1 / sqrt(fan_in)."""
    return bounded(owner, shapes, dict.fromkeys(shapes, 1 / math.sqrt(fan_in)), seed)
