"""What an export will need on each core, estimated from its tables.

The constants are fitted to the counts of `bench/exports.py`, which prints both side by side. Flash
and RAM are meant as upper bounds. Instructions are good to about a fifth in integers, and to a
half in float.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from nnlite import Layer, NnliteError
from nnlite.runtime import Program

from ..model import TaskModel
from ..pipeline.lowering import Piece, Plan
from ..report import fields, table
from .code import Code, code_for

FIELD_BYTES = 4  # of an int or a pointer on a 32-bit core
#: An emulator counts instructions. Loads, branches and long products take more than one cycle.
CYCLES_PER_INSTRUCTION = 1.5
#: The rates at which the cost is stated if the model has none of its own.
STEPS_A_SECOND, RADIO_RATE = 100, 1_000_000


class Work(NamedTuple):
    """What an export does in some time. A `Core` has the instructions for one of each."""

    multiply_adds: float = 0  #: in the network's products
    # The next three are the instructions that a Cortex-M4 takes in integers.
    in_layers: float = 0  #: the rest of the network's
    scalar: float = 0  #: the parts', outside loops that use nnl_vector
    in_lanes: float = 0  #: and inside them
    long_products: float = 0  #: the parts' products of 64 bits, which some cores lack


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
    "m4f": Core(Work(0.9, 1.55, 1, 0.85, 0), 900, 1, 704),
    "m55": Core(Work(0.22, 1.2, 1, 0.22, 0), 900, 1, 896),
    "m3": Core(Work(2, 1.7, 0.97, 0.95, 0), 1500, 1, 704),
    "m0plus": Core(Work(3.2, 3.3, 2.2, 2.6, 52), 1000, 1.15, 896),
    "rv32imc": Core(Work(3.2, 2.2, 1.25, 1.2, 5), 1200, 1.35, 704),
}
IN_FLOAT = {
    "m4f": Core(Work(6.2, 1.2, 0.7, 1.4, 3.7), 400, 0.85, 768),
    "m55": Core(Work(2, 1.4, 0.3, 1.6, 5.3), 400, 0.85, 768),
    "m3": Core(Work(100, 10, 12, 22, 72), 1000, 1, 896),
    "m0plus": Core(Work(210, 20, 25, 40, 130), 2700, 1.15, 960),
    "rv32imc": Core(Work(200, 15, 24, 42, 120), 3400, 1.35, 896),
}


class Cost(NamedTuple):
    """Of a kind of operation, in integers on a Cortex-M4."""

    instructions: float  #: for each value that it reads, and each that a product gives
    code_bytes: int


OPERATIONS = {
    "dense": Cost(7, 600),
    "lstm": Cost(12, 900),
    "gru": Cost(13, 900),
    "relu": Cost(1, 300),
    "sigmoid": Cost(70, 400),
    "softmax": Cost(60, 600),
    "tanh": Cost(30, 400),
    "standardize": Cost(59, 600),
    "history": Cost(5, 600),
    "maximum": Cost(6, 150),
    "pool": Cost(8, 500),
    "time_pool": Cost(45, 900),
}
CONVERSION = 15  # instructions between a caller's float and a value
CALL = 70  # instructions to begin an operation or a product
PRODUCT_BYTES = 1400  # of the code that all products share
CURVE_BYTES = 1100  # of the table that tanh, LSTM and GRU share


def costs(code: Code) -> dict[str, Any]:
    """Flash and RAM in bytes, on a Cortex-M4F and then on each of the `cores`; the multiply-adds
    of a frame; and the latency in seconds from a sound to its score."""
    rate, hop, frame, latency = _timing(code)
    work, constants = work_of(code), constant_bytes(code)
    cores = {}
    for name, core in (IN_INTEGERS if code.int8 else IN_FLOAT).items():
        instructions = rate / hop * float(np.dot(work, core.instructions))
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
        "rate": rate,
        "cores": cores,
    }


def _timing(code: Code) -> tuple[float, int, str, float]:
    """The samples or steps in a second and in a frame, what a frame is, and the latency in s."""
    if not code.plan:
        return STEPS_A_SECOND, 1, "step", 0.0
    hop = code.plan.target.pipeline.front.hop
    delay = hop * sum(piece.delay for piece in code.plan.pieces)
    if not code.rate:
        return RADIO_RATE, hop, f"frame of {hop} samples", math.nan
    return code.rate, hop, f"frame of {1000 * hop / code.rate:.3g} ms", delay / code.rate


def work_of(code: Code) -> Work:
    """For one frame of a detector, or one step of a network."""
    multiply_adds, in_layers = _network_work(code.program)
    if not code.plan:
        conversions = CONVERSION * (code.program.inputs + code.program.outputs)
        return Work(multiply_adds, in_layers, conversions)
    stride = code.plan.target.pipeline.stride
    scalar = in_lanes = long_products = 0.0
    for share, piece in _shares(code.plan):
        scalar += share * (piece.instructions - piece.in_lanes)
        in_lanes += share * piece.in_lanes
        long_products += share * piece.long_products
    return Work(multiply_adds / stride, in_layers / stride, scalar, in_lanes, long_products)


def _shares(plan: Plan) -> Iterator[tuple[float, Piece]]:
    """Each piece, with the rows that it takes for each frame."""
    pipeline, share = plan.target.pipeline, 1.0
    for piece in (*plan.scorer, *plan.front, *plan.inputs):
        yield share, piece
        share /= piece.stride
    for piece in plan.decoder:
        yield pipeline.front.timing.period / pipeline.timing.period, piece


def _network_work(program: Program) -> tuple[float, float]:
    """The multiply-adds of an average step, and its other instructions."""
    multiply_adds = instructions = 0.0
    share = 1.0  # of the steps, at which the operation runs
    for op in program.operations:
        values: float = op.count * op.width
        calls = 1 + op.count * len(op.matrices)
        if op.matrices:
            values = (op.count - 1) * op.stride + op.width
            values += op.count * sum(len(matrix.bias) for matrix in op.matrices)
        if op.window:
            values *= 2 + op.window.size / op.window.stride
        instructions += share * (OPERATIONS[op.kind].instructions * values + CALL * calls)
        multiply_adds += share * op.count * sum(matrix.weights.size for matrix in op.matrices)
        if op.window:
            share /= op.window.stride
    return multiply_adds, instructions


def code_bytes(code: Code) -> int:
    """The size of the code in integers on a Cortex-M4."""
    kinds = {op.kind for op in code.program.operations}
    size = sum(OPERATIONS[kind].code_bytes for kind in kinds)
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
        shown["latency"] = f"{facts['latency_seconds']:.3g} s to a score; an event follows its end"
    rows = [
        {
            "core": NAMES[name],
            "flash, bytes": core["flash_bytes"],
            "RAM, bytes": core["ram_bytes"],
            "MHz": f"{core['mhz']:g}",
        }
        for name, core in facts["cores"].items()
    ]
    unit = "step" if facts["per"] == "step" else "sample"
    return (
        f"{fields(shown)}\n\n{table(rows)}\n\nThese are estimates for gcc -O2. The MHz are for "
        f"{facts['rate']:,.10g} {unit}s a second, at {CYCLES_PER_INSTRUCTION} cycles "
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
