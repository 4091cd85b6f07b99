"""Checking a backward pass against finite differences."""

from __future__ import annotations

import copy
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from .arrays import FLOAT64, Array, floats
from .errors import GradientError, check_int, check_real
from .layer import Layer, check_model

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

STEPS = (1e-5, 1e-6, 1e-7, 1e-8)  # tried in turn: a shorter step gets past a kink, as of ReLU


def gradcheck(
    model: Layer,
    x: ArrayLike,
    lengths: Any = None,
    *,
    tolerance: float = 1e-6,
    samples: int = 100,
    seed: int = 0,
) -> float:
    """Compare `model`'s backward pass with central differences; return the largest error.

    It works on a float64 copy, with dropout on, and a random upstream gradient. Of the input and
    of each parameter it tries up to `samples` values. An error is relative to the largest
    gradient in that array. Past `tolerance` it raises GradientError, naming array and index.
    """
    check_model("gradcheck", model)
    check_real("gradcheck", "tolerance", tolerance)
    check_int("gradcheck", "samples", samples)
    model = in_float64(model)
    x = floats("gradcheck", "x", x, FLOAT64).copy()
    rng = np.random.default_rng(check_int("gradcheck", "seed", seed, 0))

    def forward() -> Any:
        return model.forward(x, lengths, rng=np.random.default_rng(seed))

    y, backward = forward()
    dy = rng.standard_normal(np.shape(y))
    dx = backward(dy.copy())
    if np.shape(dx) != x.shape:
        raise GradientError(f"gradcheck: backward gave shape {np.shape(dx)} for x of {x.shape}")

    def objective(edited: Layer) -> float:
        edited._edit()  # its weights may have been nudged, so it must pack them again
        return float((forward()[0] * dy).sum())

    checks = [("x", x, np.array(dx), model)]
    for prefix, layer in model.walk():
        for name, values in layer._params.items():
            values.flags.writeable = True
            checks.append((prefix + name, values, layer._grads[name], layer))
    # The last layer comes first, since a fault spoils the gradients of all layers before it.
    return max(
        compare(name, partial(objective, layer), values, gradient, tolerance, samples, rng)
        for name, values, gradient, layer in reversed(checks)
    )


def in_float64(model: Layer) -> Layer:
    """A copy of `model` that computes in float64, with cleared gradients."""
    model = copy.deepcopy(model)
    for _, layer in model.walk():
        for name, constant in layer._constants().items():
            setattr(layer, name, constant.astype(FLOAT64))
        layer.dtype = FLOAT64
        layer._weights = layer._weights.astype(FLOAT64)
        layer._gradients = np.zeros_like(layer._weights)
        layer._make_views()
    return model


def compare(
    name: str,
    objective: Callable[[], float],
    values: Array,
    gradient: Array,
    tolerance: float,
    samples: int,
    rng: np.random.Generator,
) -> float:
    """The largest error of `gradient`, found by nudging `values` in place."""
    # Rounding in the objective limits how small a gradient can be resolved.
    scale = max(float(np.abs(gradient).max(initial=0)), 1e-3 * max(1, abs(objective())))
    worst = 0.0
    for flat in np.sort(rng.permutation(values.size)[:samples]):
        index = tuple(map(int, np.unravel_index(flat, values.shape)))
        error, measured = np.inf, np.nan
        for step in STEPS:
            slope = _slope(objective, values, index, step)
            gap = abs(slope - gradient[index]) / scale
            if gap < error:
                error, measured = gap, slope
            if error <= tolerance / 10:
                break
        if error > tolerance and _on_kink(objective, values, index, gradient[index], scale):
            continue
        if not error <= tolerance:
            failure = GradientError(
                f"gradcheck: the gradient of {name} at index {index} is {gradient[index]:.8g} by "
                f"backward and {measured:.8g} by finite differences (error {error:.2g}, "
                f"tolerance {tolerance:g})"
            )
            failure.error = float(error)
            raise failure
        worst = max(worst, float(error))
    objective()  # so that the layer packs its weights as they were
    return worst


def _nudged(objective: Callable[[], float], values: Array, index: Any, step: float) -> float:
    original = values[index]
    values[index] = original + step
    result = objective()
    values[index] = original
    return result


def _slope(objective: Callable[[], float], values: Array, index: Any, step: float) -> float:
    ahead = _nudged(objective, values, index, step)
    behind = _nudged(objective, values, index, -step)
    return (ahead - behind) / (2 * step)


def _on_kink(
    objective: Callable[[], float], values: Array, index: Any, claimed: float, scale: float
) -> bool:
    """Exactly on a kink, such as ReLU at 0, no slope exists and differences can judge nothing."""
    here, step = objective(), 1e-7
    right = (_nudged(objective, values, index, step) - here) / step
    left = (here - _nudged(objective, values, index, -step)) / step
    return bool(np.isfinite(claimed) and abs(right - left) > 1e-4 * scale)
