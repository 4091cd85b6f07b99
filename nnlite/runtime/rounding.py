"""Weights and statistics as the integers of nnl_product.h and nnl_integer.h."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from ..arrays import Array
from .lowering import Matrix, Scaler

LARGEST_WEIGHT = 127
SCALE_BITS = 10  # of the largest row's scale
INPUT_BITS = 15  # of a product's input, unless its rows are so long that a sum could overflow
PRODUCT_BITS = 29  # of a row's sum times its scale
BIAS_BITS = 30
MEAN_BITS = 29
FACTOR_BITS = 15
LEAST_EXPONENT = -1000  # for a table of zeros
TILE_ROWS, TILE_COLUMNS = 8, 2


class IntegerMatrix(NamedTuple):
    """The fields of nnl_matrix. `weights` is (tiles, 16): the arguments of each NNL_TILE."""

    rows: int
    columns: int
    input_bits: int
    sum_shift: int
    exponent: int
    bias_exponent: int
    weights: Array
    scales: Array
    bias: Array | None


class IntegerScaler(NamedTuple):
    """The fields of nnl_scaler, each (features,)."""

    mean: Array
    mean_exponents: Array
    factors: Array
    factor_exponents: Array


def padded(count: int, multiple: int) -> int:
    """`count` rounded up to a multiple."""
    return math.ceil(count / multiple) * multiple


def integer_matrix(matrix: Matrix, block_rows: int, with_bias: bool = True) -> IntegerMatrix:
    """The matrix in 8 bits with a scale for each row, for blocks of `block_rows` rows."""
    rows, columns = matrix.weights.shape
    weights = matrix.weights.astype(np.float64)
    steps = np.abs(weights).max(axis=1) / LARGEST_WEIGHT
    scale_exponent = _exponent(steps.max(), SCALE_BITS)
    # Rounding a scale up costs a little range and no accuracy: the weights are rounded to suit it.
    scales = np.ceil(np.ldexp(steps, -scale_exponent)).clip(min=1).astype(np.int64)
    whole = _round_rows(np.ldexp(weights, -scale_exponent) / scales[:, None])

    # A row's sum is largest when every input is at its limit and has the sign of its weight.
    totals = np.abs(whole).sum(axis=1)
    input_bits = min(INPUT_BITS, 31 - int(totals.max()).bit_length())
    largest_product = int((totals * scales).max()) << input_bits
    room_for_rounding = 1.01
    sum_shift = max(0, int(largest_product * room_for_rounding).bit_length() - PRODUCT_BITS)

    bias_exponent = _exponent(np.abs(matrix.bias).max(), BIAS_BITS)
    bias = np.round(np.ldexp(matrix.bias.astype(np.float64), -bias_exponent))
    extra_rows = (0, padded(rows, block_rows) - rows)
    return IntegerMatrix(
        rows,
        columns,
        input_bits,
        sum_shift,
        scale_exponent + sum_shift,
        bias_exponent,
        _tiles(whole.astype(np.int8), block_rows),
        np.pad(scales, extra_rows).astype(np.int16),
        np.pad(bias, extra_rows).astype(np.int32) if with_bias else None,
    )


def _exponent(largest: float, bits: int) -> int:
    """The least exponent at which a value up to `largest` is a whole number within 2^bits."""
    if largest == 0:
        return LEAST_EXPONENT
    return max(LEAST_EXPONENT, math.frexp(largest)[1] - bits)


def _round_rows(exact: Array) -> Array:
    """Rounds to whole numbers so that each row also keeps its sum.

    Inputs often share a large mean, as logarithms and the outputs of a ReLU do, and that mean is
    multiplied by the sum of a row's rounding errors. So the few weights nearest to halfway are
    rounded the other way, until the errors cancel.
    """
    whole = np.round(exact)
    excess = np.round((whole - exact).sum(axis=1, keepdims=True))
    direction = np.sign(excess)
    rank = (direction * (exact - whole)).argsort(axis=1, kind="stable").argsort(axis=1)
    whole -= np.where(rank < np.abs(excess), direction, 0)
    return whole.clip(-LARGEST_WEIGHT, LARGEST_WEIGHT).astype(np.int64)


def _tiles(weights: Array, block_rows: int) -> Array:
    """(rows, columns) to (tiles, 16), in the order that nnl_dot reads them: for each block of
    rows, for each pair of columns, the block's tiles."""
    rows, columns = weights.shape
    extra = [(0, padded(rows, block_rows) - rows), (0, padded(columns, TILE_COLUMNS) - columns)]
    weights = np.pad(weights, extra)
    pairs = weights.shape[1] // TILE_COLUMNS
    split = weights.reshape(-1, block_rows // TILE_ROWS, TILE_ROWS, pairs, TILE_COLUMNS)
    ordered = np.ascontiguousarray(split.transpose(0, 3, 1, 4, 2))
    return ordered.reshape(-1, TILE_ROWS * TILE_COLUMNS)


def integer_scaler(scaler: Scaler) -> IntegerScaler:
    """Each mean, and each 1 / std, as a whole number with an exponent of its own."""
    mean, mean_exponents = np.frexp(scaler.mean.astype(np.float64))
    factors, factor_exponents = np.frexp(1 / scaler.std.astype(np.float64))
    limit = np.iinfo(np.int16).max
    return IntegerScaler(
        np.round(np.ldexp(mean, MEAN_BITS)).astype(np.int32),
        np.where(mean == 0, LEAST_EXPONENT, mean_exponents - MEAN_BITS).astype(np.int16),
        np.round(np.ldexp(factors, FACTOR_BITS)).clip(-limit, limit).astype(np.int16),
        factor_exponents.astype(np.int16),
    )
