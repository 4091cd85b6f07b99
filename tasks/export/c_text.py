"""Python's values as the text of C."""

from __future__ import annotations

import textwrap
from collections.abc import Sequence
from typing import Any

import numpy as np

from nnlite.arrays import Array
from nnlite.dsp.runtime.tables import FLOAT_PAIR, Struct, Symbol
from nnlite.runtime.source import LINE_WIDTH, literal, table


def string(text: str) -> str:
    """Any text as a C string. All but plain characters are octal, so nothing can end it early."""
    characters = []
    for byte in text.encode(errors="replace"):
        is_plain = bytes([byte]).isalnum() or byte in b" _-,.;:'()"
        characters.append(chr(byte) if is_plain else f"\\{byte:03o}")
    return f'"{"".join(characters)}"'


def strings(texts: Sequence[str | None]) -> str:
    """The braces of an array of strings, with NULL for None."""
    items = ["NULL" if text is None else string(text) for text in texts]
    return f"{{{', '.join(items)}}}"


def defines(values: dict[str, Any], prefix: str = "") -> str:
    """A #define for each number or string."""
    lines = []
    for name, value in values.items():
        text = string(value) if isinstance(value, str) else literal(value)
        lines.append(f"#define {prefix}{name} {text}\n")
    return "".join(lines)


def definitions(name: str, struct: Struct) -> list[str]:
    """A constant struct called `name`, after all that it points to."""
    found: list[str] = []
    initializer = _initializer(name, struct, found)
    return [*found, f"static const {struct.c_type} {name} = {initializer};"]


def _initializer(name: str, struct: Struct, found: list[str]) -> str:
    """The braces of a struct. What its fields point to is added to `found`."""
    lines = [
        f"    /* {field} */ {_expression(f'{name}_{field}', value, found)},\n"
        for field, value in struct.fields.items()
    ]
    return f"{{\n{''.join(lines)}}}"


def _expression(name: str, value: Any, found: list[str]) -> str:
    if value is None:
        return "NULL"
    if isinstance(value, Symbol):
        return value.expression
    if isinstance(value, Struct):
        found += definitions(name, value)
        return f"&{name}"
    if isinstance(value, list):
        items = [_initializer(f"{name}{i}", item, found) for i, item in enumerate(value)]
        found.append(f"static const {value[0].c_type} {name}[] = {{{', '.join(items)}}};")
        return name
    if isinstance(value, np.ndarray):
        found.append(_pairs(name, value) if value.dtype == FLOAT_PAIR else table(name, value))
        return name
    return literal(value)


def _pairs(name: str, pairs: Array) -> str:
    items = ", ".join(f"{{{literal(low)},{literal(high)}}}" for low, high in pairs.tolist())
    body = textwrap.indent(textwrap.fill(items, LINE_WIDTH, break_on_hyphens=False), "    ")
    return f"static const nnl_pair {name}[{len(pairs)}] = {{\n{body}\n}};"
