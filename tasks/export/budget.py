"""What an export will need on each core, estimated from its tables.

The constants are fitted to the counts of `bench/exports.py`, which prints both side by side.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from nnlite import Layer, NnliteError
from nnlite.runtime import Program
from nnlite.runtime.source import FIELD_BYTES

from ..model import TaskModel
from ..pipeline.lowering import Piece, Plan
from ..report import fields, table
from .code import Code, code_for

#: An emulator counts instructions. Loads, branches and long products take more than one cycle.
CYCLES_PER_INSTRUCTION = 1.5
#: The rates at which the cost is stated if the model has none of its own.
STEPS_A_SECOND, RADIO_RATE = 100, 1_000_000


class Work(NamedTuple):
    """What an export does in some time. A `Core` has the instructions for one of each."""

    multiply_adds: float = 0  #: in the network's products
    values: float = 0  #: that the network works on otherwise, weighted by VALUE_COSTS
    scalar: float = 0  #: the parts' instructions on a Cortex-M4 in integers,
    in_lanes: float = 0  #: and apart from those, the ones in loops that use nnl_vector


class Core(NamedTuple):
    """A core's instructions for each kind of work, and its bytes: of the library's routines, for
    each byte of code that a Cortex-M4 has in integers, and of the stack."""

    instructions: Work
    library_bytes: int
    code_factor: float
    stack_bytes: int


NAMES = {
    "m4f": "Cortex-M4F",
    "m55": "Cortex-M55",
    "m3": "Cortex-M3",
    "m0plus": "Cortex-M0+",
    "rv32imc": "RV32IMC",
}
IN_INTEGERS = {
    "m4f": Core(Work(1.05, 12, 1, 1), 1500, 1, 640),
    "m55": Core(Work(0.4, 5, 1, 0.43), 1500, 1.1, 720),
    "m3": Core(Work(2.7, 12, 1, 1.2), 1500, 1, 640),
    "m0plus": Core(Work(3.5, 16, 1.6, 3.2), 2000, 1.15, 800),
    "rv32imc": Core(Work(3.8, 12, 1.1, 1.4), 1500, 1.1, 640),
}
IN_FLOAT = IN_INTEGERS

#: For each kind of operation: the cost of a value, beside that of a product's result; and the
#: bytes of its code.
VALUE_COSTS = {
    "lstm": 1.5,
    "gru": 1.5,
    "relu": 0.3,
    "sigmoid": 6,
    "softmax": 8,
    "tanh": 2,
    "time_pool": 10,
}
OPERATION_BYTES = {
    "dense": 300,
    "lstm": 900,
    "gru": 900,
    "relu": 60,
    "sigmoid": 400,
    "softmax": 600,
    "tanh": 400,
    "standardize": 400,
    "history": 600,
    "maximum": 150,
    "pool": 400,
    "time_pool": 1500,
}
PRODUCT_BYTES = 1400  # of the code that all products share
CURVE_BYTES = 1100  # of the table that tanh, LSTM and GRU share


def costs(code: Code) -> dict[str, Any]:
    """Flash and RAM in bytes, on a Cortex-M4F and then on each of the `cores`; the multiply-adds
    of a frame; and the latency in seconds from a sound to its score."""
    frames_a_second, frame, latency = _timing(code)
    work, constants = work_of(code), constant_bytes(code)
    cores = {}
    for name, core in (IN_INTEGERS if code.int8 else IN_FLOAT).items():
        instructions = frames_a_second * float(np.dot(work, core.instructions))
        code_size = core.library_bytes + core.code_factor * code_bytes(code)
        cores[name] = {
            "flash_bytes": constants + round(code_size),
            "ram_bytes": code.state_bytes + core.stack_bytes,
            "instructions_per_second": round(instructions),
            "mhz": float(f"{CYCLES_PER_INSTRUCTION * instructions / 1e6:.2g}"),
        }
    in_parts = sum(piece.multiply_adds for piece in code.plan.pieces) if code.plan else 0
    return {
        "weights": "int8" if code.int8 else "float32",
        "flash_bytes": cores["m4f"]["flash_bytes"],
        "ram_bytes": cores["m4f"]["ram_bytes"],
        "multiply_adds": round(work.multiply_adds + in_parts),
        "per": frame,
        "latency_seconds": round(latency, 6),
        "frames_per_second": frames_a_second,
        "cores": cores,
    }


def _timing(code: Code) -> tuple[float, str, float]:
    """The frames in a second, what a frame is, and the latency in seconds."""
    if not code.plan:
        return STEPS_A_SECOND, "step", 0.0
    hop = code.plan.target.pipeline.front.hop
    delay = hop * sum(piece.delay for piece in code.plan.pieces)
    if not code.rate:
        return RADIO_RATE / hop, f"frame of {hop} samples", math.nan
    return code.rate / hop, f"frame of {1000 * hop / code.rate:.3g} ms", delay / code.rate


def work_of(code: Code) -> Work:
    """For one frame of a detector, or one step of a network."""
    multiply_adds, values = _network_work(code.program)
    if not code.plan:
        return Work(multiply_adds, values)
    stride = code.plan.target.pipeline.stride
    scalar = in_lanes = 0.0
    for share, piece in _shares(code.plan):
        scalar += share * (piece.instructions - piece.in_lanes)
        in_lanes += share * piece.in_lanes
    return Work(multiply_adds / stride, values / stride, scalar, in_lanes)


def _shares(plan: Plan) -> Iterator[tuple[float, Piece]]:
    """Each piece, with the rows that it takes for each frame."""
    pipeline, share = plan.target.pipeline, 1.0
    for piece in (*plan.scorer, *plan.front, *plan.inputs):
        yield share, piece
        share /= piece.stride
    for piece in plan.decoder:
        yield pipeline.front.timing.period / pipeline.timing.period, piece


def _network_work(program: Program) -> tuple[float, float]:
    multiply_adds = values = 0.0
    share = 1.0  # of the steps, at which the operation runs
    for op in program.operations:
        count = op.count * op.width
        if op.matrices:
            count += op.count * sum(len(matrix.bias) for matrix in op.matrices)
        if op.window:
            share /= op.window.stride
            count *= op.window.size
        values += share * count * VALUE_COSTS.get(op.kind, 1)
        multiply_adds += share * op.count * sum(matrix.weights.size for matrix in op.matrices)
    return multiply_adds, values


def code_bytes(code: Code) -> int:
    """The size of the code in integers on a Cortex-M4."""
    kinds = {op.kind for op in code.program.operations}
    size = sum(OPERATION_BYTES[kind] for kind in kinds)
    if kinds & {"dense", "lstm", "gru"}:
        size += PRODUCT_BYTES
    if kinds & {"tanh", "lstm", "gru"}:
        size += CURVE_BYTES
    if code.plan:
        size += sum(piece.code_bytes for piece in code.plan.pieces)
    return size


def constant_bytes(code: Code) -> int:
    """The size of all the tables and texts on a 32-bit core."""
    items = list(_fields_in(code.network.operations))
    size = 0
    if code.plan and code.pipeline:
        items += code.pipeline.contents()
        texts = [*code.plan.labels, *code.plan.statuses]
        size += sum(len(text.encode(errors="replace")) + 2 * FIELD_BYTES for text in texts)
        size += 2 * FIELD_BYTES * len(code.plan.samples.gains)
    arrays = [item for item in items if isinstance(item, np.ndarray)]
    return size + FIELD_BYTES * len(items) + sum(array.nbytes for array in arrays)


def _fields_in(value: Any) -> Iterator[Any]:
    if isinstance(value, list | tuple):
        for item in value:
            yield from _fields_in(item)
    else:
        yield value


def costs_text(facts: dict[str, Any]) -> str:
    """The costs as text for people."""
    shown = {key: facts[key] for key in ("name", "parameters", "weights")}
    shown["multiply-adds"] = f"{facts['multiply_adds']} for each {facts['per']}"
    if facts["latency_seconds"] > 0:
        shown["latency"] = f"{facts['latency_seconds']:.3g} s"
    rows = [
        {
            "core": NAMES[name],
            "flash, bytes": core["flash_bytes"],
            "RAM, bytes": core["ram_bytes"],
            "MHz": f"{core['mhz']:g}",
        }
        for name, core in facts["cores"].items()
    ]
    unit = facts["per"].split()[0]
    return (
        f"{fields(shown)}\n\n{table(rows)}\n\nThese are estimates for gcc -O2. The MHz are for "
        f"{facts['frames_per_second']:.4g} {unit}s a second, at {CYCLES_PER_INSTRUCTION} cycles "
        "an instruction."
    )


def device_facts(model: TaskModel | Layer) -> dict[str, Any]:
    """For `nnlite info`: the costs of both kinds of export, or why there is none."""
    found: dict[str, Any] = {}
    for kind, int8 in (("float32", False), ("int8", True)):
        try:
            cost = costs(code_for(model, int8))
        except NnliteError as error:
            if not int8:
                return {"export": f"not possible: {error}"}
            found[kind] = f"not possible: {error}"
        else:
            del cost["weights"]
            cost["mhz"] = {name: core["mhz"] for name, core in cost.pop("cores").items()}
            found[kind] = cost
    return {"export": found}
