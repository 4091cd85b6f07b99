"""Rewrites a program to suit integers. In exact arithmetic its answers would stay the same."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ..arrays import Array
from ..errors import NnliteError
from .lowering import Matrix, Operation, Program, Scaler

# If a channel is multiplied by a positive gain before one of these, so it is after it.
PASS_GAINS = ("relu", "history", "maximum", "pool", "time_pool")
LEAST_GAIN = 2.0**-60  # for a channel that nothing reads
WORTH_A_SCALER = 1 / 8  # a gain on the input below this repays an operation of its own
LARGEST_STATE_TERM = 490  # a GRU holds each term of a gate within 512, and tanh is flat beyond 16


def integer_operations(program: Program) -> list[Operation]:
    """The operations that nnl_integer.h runs for the program."""
    for op in program.operations:
        if op.kind == "gru":
            _check_state_weights(op.matrices[1])
    return _with_normalizing(_with_fused_relu(_equalized(program)))


def _equalized(program: Program) -> list[Operation]:
    """Makes the columns of each matrix equally large, and moves the difference to the layer before.

    The weights of a row share 8 bits. If one input is 1000 times the size of the others, as a
    pressure is beside an acceleration, its weights are small and would all round to zero. This is
    the cross-layer equalization of Nagel and others (2019), with all the gain moved to the rows,
    as each row has a scale of its own.
    """
    operations = list(program.operations)
    for reader in reversed(range(len(operations))):
        if not operations[reader].matrices and not operations[reader].scaler:
            continue
        writer = reader - 1
        while writer >= 0 and operations[writer].kind in PASS_GAINS:
            writer -= 1
        if writer >= 0 and operations[writer].kind in ("dense", "standardize"):
            gains = _gains(operations[reader], _channels(operations[writer]))
            operations[writer] = _amplified(operations[writer], gains)
            operations[reader] = _compensated(operations[reader], gains)
        elif writer < 0 and operations[reader].matrices:
            channels = program.input_shape[-1]
            gains = _gains(operations[reader], channels)
            if gains.min() < WORTH_A_SCALER:
                operations[reader] = _compensated(operations[reader], gains)
                scaler = Scaler(np.zeros(channels), 1 / gains)
                rows = program.inputs // channels
                return [Operation("standardize", rows, channels, scaler=scaler), *operations]
    return operations


def _channels(op: Operation) -> int:
    """How many channels a "dense" or a "standardize" gives. They are its output's last axis."""
    return op.width if op.scaler else len(op.matrices[0].bias)


def _gains(op: Operation, channels: int) -> Array:
    """(channels,): the largest weight on each input channel, as a share of its row's largest.

    A small row counts as if it were the median row, as it may only happen to lack a large weight.
    """
    if op.scaler:
        sizes = 1 / np.abs(op.scaler.std[None].astype(np.float64))
    else:
        sizes = np.abs(op.matrices[0].weights).astype(np.float64)
    largest = sizes.max(axis=1, keepdims=True)
    largest = largest.clip(min=np.median(largest))
    shares = sizes / np.where(largest > 0, largest, 1)
    return shares.reshape(-1, channels).max(axis=0).clip(min=LEAST_GAIN)


def _amplified(op: Operation, gains: Array) -> Operation:
    """The operation with each channel of its output multiplied by a gain."""
    if op.scaler:
        return replace(op, scaler=Scaler(op.scaler.mean, op.scaler.std / gains))
    weights, bias = op.matrices[0]
    return replace(op, matrices=(Matrix(weights * gains[:, None], bias * gains),))


def _compensated(op: Operation, gains: Array) -> Operation:
    """The operation for an input whose channels have been multiplied by the gains."""
    columns = np.resize(gains, op.width)
    if op.scaler:
        return replace(op, scaler=Scaler(op.scaler.mean * columns, op.scaler.std * columns))
    (weights, bias), *others = op.matrices
    return replace(op, matrices=(Matrix(weights / columns, bias), *others))


def _with_fused_relu(operations: list[Operation]) -> list[Operation]:
    result: list[Operation] = []
    for op in operations:
        if op.kind == "relu" and result and result[-1].kind == "dense":
            result[-1] = replace(result[-1], kind="dense_relu")
        else:
            result.append(op)
    return result


def _with_normalizing(operations: list[Operation]) -> list[Operation]:
    """Adds "normalize" before each pool, unless a product has already filled the 32 bits."""
    result: list[Operation] = []
    for op in operations:
        after_product = result and result[-1].kind in ("dense", "dense_relu")
        if op.kind == "pool" and not after_product:
            result.append(Operation("normalize", op.count, op.width))
        result.append(op)
    return result


def _check_state_weights(matrix: Matrix) -> None:
    largest = (np.abs(matrix.weights).sum(axis=1) + np.abs(matrix.bias)).max()
    if largest > LARGEST_STATE_TERM:
        raise NnliteError(
            f"a GRU's weights from its state add up to {largest:.0f} in one row, and integers "
            f"allow {LARGEST_STATE_TERM}; train it with weight decay, or keep it in floats"
        )
