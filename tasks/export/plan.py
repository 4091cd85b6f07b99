"""What an export consists of before it is written: constants, tables, sizes and refusals."""

from __future__ import annotations

import textwrap
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from nnlite.arrays import Array

C_TYPES = {
    "float32": "float",
    "int8": "int8_t",
    "int16": "int16_t",
    "uint16": "uint16_t",
    "int32": "int32_t",
}


def literal(value: Any) -> str:
    """A number as C: a float has enough digits to be the same float32."""
    if isinstance(value, int | np.integer):
        return str(int(value))
    return np.format_float_scientific(np.float32(value), trim="0") + "f"


def string(text: str) -> str:
    """Any text as a C string: all but letters and digits are octal, so nothing can end it early."""
    data = text.encode(errors="replace")
    return (
        '"'
        + "".join(chr(b) if bytes([b]).isalnum() or b in b" _-" else f"\\{b:03o}" for b in data)
        + '"'
    )


def table(name: str, values: Array) -> str:
    """A constant C array."""
    body = textwrap.fill(", ".join(map(literal, values.ravel())), 96, break_on_hyphens=False)
    head = f"static const {C_TYPES[values.dtype.name]} {name}[{values.size}]"
    return f"{head} = {{\n{textwrap.indent(body, '    ')}\n}};"


def defines(values: dict[str, Any], prefix: str = "") -> str:
    """A #define for each value."""
    return "\n".join(
        f"#define {prefix}{name} ({text})" if (text := literal(value))[0] == "-"
        else f"#define {prefix}{name} {text}"
        for name, value in values.items()
    )  # fmt: skip


@dataclass
class Plan:
    """Filled in by `layers.add_network` and by a task's planner."""

    kind: str  #: the task, or "network"
    int8: bool
    config: dict[str, Any] = field(default_factory=dict)  #: public: the header's MODEL_ macros
    constants: dict[str, Any] = field(default_factory=dict)  #: private macros
    tables: dict[str, Array] = field(default_factory=dict)
    structs: list[str] = field(default_factory=list)  #: C that describes the tables
    labels: list[str] = field(default_factory=list)
    reasons: list[str] = field(default_factory=list)  #: why it cannot be exported
    state_floats: int = 0  #: the state's arrays, beyond the network's own
    network_work: int = 0  #: multiply-adds a step
    frame_work: float = 0  #: multiply-adds a frame, the network's share included
    frame: str = "step"  #: what a frame is, in words
    latency: float = 0  #: seconds from a sound to its score

    def add(self, name: str, values: Array, dtype: str = "float32") -> str:
        """Keep a table, and return its name."""
        self.tables[name] = np.asarray(values).astype(dtype)
        return name
