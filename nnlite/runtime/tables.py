"""A program as the structs of nnl_network.h, and the sizes of the buffers that it needs.

`source` prints these as C, and the compiled kernels fill the same structs from them.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ..arrays import Array
from .lowering import Matrix, Operation, Program, Scaler
from .rewriting import integer_operations
from .rounding import (
    TILE_ROWS,
    IntegerMatrix,
    IntegerScaler,
    integer_matrix,
    integer_scaler,
    padded,
)

DENSE = ("dense", "dense_relu")
RING_COUNTERS = 2  # NNL_RING_FRAMES
POOL_COUNTERS = 2  # NNL_POOL_MAXIMA


class FloatMatrix(NamedTuple):
    """The fields of nnl_float.h's nnl_matrix."""

    rows: int
    columns: int
    weights: Array
    bias: Array


class WindowFields(NamedTuple):
    """The fields of nnl_window."""

    size: int
    dilation: int
    first: int
    stride: int


class OperationFields(NamedTuple):
    """The fields of nnl_operation; `run` is the function nnl_run_KIND."""

    kind: str
    rows: int
    width: int
    stride: int
    memory: int
    matrices: tuple[FloatMatrix | IntegerMatrix, ...]
    scaler: Scaler | IntegerScaler | None
    window: WindowFields | None


class Tables(NamedTuple):
    """The fields of nnl_network, and the length of each array in nnl_buffers."""

    operations: list[OperationFields]
    inputs: int
    outputs: int
    memory: int
    work: int
    narrow: int


def float_tables(program: Program) -> Tables:
    """The tables for nnl_float.h."""
    operations, memory, work = [], 0, max(program.inputs, program.outputs)
    for op in program.operations:
        matrices = tuple(
            FloatMatrix(len(w), w.shape[1], w.astype(np.float32), b.astype(np.float32))
            for w, b in op.matrices
        )
        scaler = None
        if op.scaler:
            scaler = Scaler(op.scaler.mean.astype(np.float32), op.scaler.std.astype(np.float32))
        operations.append(_fields(op, memory, matrices, scaler))
        memory += _memory(op, block_rows=1)
        # The results of a product lie after its input, until they are complete.
        results = op.count * sum(matrix.rows for matrix in matrices)
        work = max(work, _inputs(op) + results, _outputs(op))
    return Tables(operations, program.inputs, program.outputs, max(memory, 1), work, narrow=1)


def integer_tables(program: Program, block_rows: int = TILE_ROWS) -> Tables:
    """The tables for nnl_integer.h, where NNL_BLOCK_ROWS is `block_rows`."""
    operations, memory, work, narrow = [], 0, max(program.inputs, program.outputs), 0
    for op in integer_operations(program):
        scaler = integer_scaler(op.scaler) if op.scaler else None
        operations.append(_fields(op, memory, _integer_matrices(op, block_rows), scaler))
        memory += _memory(op, block_rows)
        work = max(work, _inputs(op), _outputs(op), _integer_work(op, block_rows))
        if op.scaler:
            narrow = max(narrow, _inputs(op))
        if op.matrices:
            narrow = max(narrow, _inputs(op), op.matrices[-1].weights.shape[1])
    spare = block_rows  # for the lanes beyond a vector's end
    return Tables(
        operations, program.inputs, program.outputs, max(memory, 1), work + spare, narrow + spare
    )


def _integer_matrices(op: Operation, block_rows: int) -> tuple[IntegerMatrix, ...]:
    if op.kind != "lstm":
        return tuple(integer_matrix(matrix, block_rows) for matrix in op.matrices)
    from_input, from_state = op.matrices
    both_biases = Matrix(from_input.weights, from_input.bias + from_state.bias)
    return (
        integer_matrix(both_biases, block_rows),
        integer_matrix(from_state, block_rows, with_bias=False),
    )


def _fields(
    op: Operation,
    memory: int,
    matrices: tuple[FloatMatrix | IntegerMatrix, ...],
    scaler: Scaler | IntegerScaler | None,
) -> OperationFields:
    window = None
    if op.window:
        first = op.window.reach - op.window.left
        window = WindowFields(op.window.size, op.window.dilation, first, op.window.stride)
    return OperationFields(op.kind, op.count, op.width, op.stride, memory, matrices, scaler, window)


def _inputs(op: Operation) -> int:
    """How many values the operation reads."""
    if op.kind in DENSE:
        return (op.count - 1) * op.stride + op.width
    return op.count * op.width


def _outputs(op: Operation) -> int:
    """How many values the operation gives."""
    if op.kind in DENSE:
        return op.count * len(op.matrices[0].bias)
    if op.kind in ("lstm", "gru"):
        return op.matrices[1].weights.shape[1]
    if op.kind in ("pool", "time_pool"):
        return 2 * op.width
    if op.kind == "maximum":
        return op.width
    if op.window:
        return op.window.size * _inputs(op)
    return _inputs(op)


def _memory(op: Operation, block_rows: int) -> int:
    """How many values the operation keeps from step to step."""
    if op.kind == "lstm":
        return 2 * padded(_outputs(op), block_rows)
    if op.kind == "gru":
        return padded(_outputs(op), block_rows)
    if op.kind == "time_pool":
        return POOL_COUNTERS + (5 if op.stride else 3) * op.width
    if op.window:
        return RING_COUNTERS + op.window.reach * (1 + _inputs(op))
    return 0


def _integer_work(op: Operation, block_rows: int) -> int:
    """How many values the integer operation has in hand at once, if more than it reads or gives."""
    if op.kind in ("lstm", "gru"):
        return 2 * padded(len(op.matrices[0].bias), block_rows)
    if op.kind == "pool":
        return _inputs(op) + block_rows + op.width
    if op.kind in DENSE:
        rows = len(op.matrices[0].bias)
        return (op.count - 1) * rows + padded(rows, block_rows)
    return 0
