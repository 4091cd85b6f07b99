"""A program's tables as C source."""

from __future__ import annotations

import re
import textwrap
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ..arrays import Array
from .lowering import Program
from .tables import OperationFields, float_tables, integer_tables

C_TYPES = {
    "float32": "float",
    "int8": "int8_t",
    "uint8": "uint8_t",
    "int16": "int16_t",
    "uint16": "uint16_t",
    "int32": "int32_t",
}
LINE_WIDTH = 96
ONLY_IN_THE_WHEEL = "nnl_avx512.h"


class NetworkSource(NamedTuple):
    """A network in C."""

    text: str  #: includes the runtime, and defines `static const nnl_network network`
    headers: dict[str, str]  #: the runtime's files by name, to put beside the text
    memory: int  #: the lengths of the arrays in nnl_buffers
    work: int
    narrow: int


def literal(value: Any) -> str:
    """A number as C. A float has enough digits to be the same float32."""
    if isinstance(value, int | np.integer):
        return str(int(value))
    return np.format_float_scientific(np.float32(value), trim="0") + "f"


def table(name: str, values: Array) -> str:
    """A constant C array."""
    numbers = ", ".join(map(literal, values.ravel()))
    body = textwrap.fill(numbers, LINE_WIDTH, break_on_hyphens=False)
    head = f"static const {C_TYPES[values.dtype.name]} {name}[{values.size}]"
    return f"{head} = {{\n{textwrap.indent(body, '    ')}\n}};"


def headers(name: str) -> dict[str, str]:
    """The text of one of the runtime's headers and of all that it includes, by name."""
    text = (Path(__file__).parent / name).read_text(encoding="utf-8")
    found = {name: text}
    for included in re.findall(r'^#include "(.+)"', text, re.MULTILINE):
        if included != ONLY_IN_THE_WHEEL:
            found |= headers(included)
    return found


def network_source(program: Program, int8: bool) -> NetworkSource:
    """The program for nnl_integer.h if `int8`, and otherwise for nnl_float.h."""
    tables = integer_tables(program) if int8 else float_tables(program)
    runtime = "nnl_integer.h" if int8 else "nnl_float.h"
    writer = _Writer()
    rows = [writer.operation(f"network_{i}", op) for i, op in enumerate(tables.operations)]
    operations = writer.structs("nnl_operation", "network_operations", rows) if rows else "NULL"
    network = f"{{{operations}, {len(rows)}, {tables.inputs}, {tables.outputs}}}"
    parts = [
        f'#include "{runtime}"',
        *writer.definitions,
        f"static const nnl_network network = {network};",
    ]
    text = "\n\n".join(parts) + "\n"
    sizes = (tables.memory, tables.work, tables.narrow)
    return NetworkSource(text, headers(runtime), *sizes)


class _Writer:
    """Collects definitions, each before its first use. A method returns what refers to one."""

    def __init__(self) -> None:
        self.definitions: list[str] = []

    def operation(self, name: str, op: OperationFields) -> list[str]:
        scalers = [op.scaler] if op.scaler else []
        windows = [op.window] if op.window else []
        return [
            f"nnl_run_{op.kind}",
            *map(literal, (op.rows, op.width, op.stride, op.memory)),
            self.records("nnl_matrix", f"{name}_matrix", op.matrices),
            self.records("nnl_scaler", f"{name}_scaler", scalers),
            self.records("nnl_window", f"{name}_window", windows),
        ]

    def records(self, c_type: str, name: str, records: Any) -> str:
        """An array of structs from named tuples of numbers and arrays."""
        if not records:
            return "NULL"
        rows = [
            [self.field(f"{name}{i}_{field}", value) for field, value in record._asdict().items()]
            for i, record in enumerate(records)
        ]
        return self.structs(c_type, name, rows)

    def structs(self, c_type: str, name: str, rows: list[list[str]]) -> str:
        lines = "".join(f"    {{{', '.join(row)}}},\n" for row in rows)
        self.definitions.append(f"static const {c_type} {name}[] = {{\n{lines}}};")
        return name

    def field(self, name: str, value: Array | int | None) -> str:
        if value is None:
            return "NULL"
        if not isinstance(value, np.ndarray):
            return literal(value)
        define = _weight_tiles if value.dtype == np.int8 else table
        self.definitions.append(define(name, value))
        return name


def _weight_tiles(name: str, tiles: Array) -> str:
    head = f"static const nnl_weight {name}[{tiles.size} + NNL_SPARE_WEIGHTS] NNL_ALIGNED"
    lines = "".join(f"    NNL_TILE({', '.join(map(str, tile))}),\n" for tile in tiles.tolist())
    return f"{head} = {{\n{lines}}};"
