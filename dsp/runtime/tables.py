"""The runtime's constant tables, described once: an export prints them, and the wheel packs them.

Every field of the runtime's structs is an int32_t, an nnl_value or a pointer.
"""

from __future__ import annotations

import ctypes
import re
from collections.abc import Iterable, Iterator, Mapping
from importlib.resources import files
from typing import Any, NamedTuple

import numpy as np

#: The dtype of a table of nnl_pair in float. In integers, a pair is one int32.
FLOAT_PAIR = np.dtype([("low", np.float32), ("high", np.float32)])


def headers(names: Iterable[str]) -> dict[str, str]:
    """The text of these headers and of all that they include from this folder, by name."""
    found = {}
    waiting = list(names)
    while waiting:
        path = files(__package__) / waiting.pop()
        if path.name not in found and path.is_file():
            found[path.name] = path.read_text(encoding="utf-8")
            waiting += re.findall(r'^#include "(.+)"', found[path.name], re.MULTILINE)
    return found


class Symbol(NamedTuple):
    """A pointer to something that the C defines, such as `&nnl_mel`."""

    expression: str


class Struct:
    """A constant of the C type `c_type`, with its fields in the order in which C declares them.

    A field is a number, or it points to an array, a Struct, a list of Structs, a Symbol or None.
    """

    def __init__(self, c_type: str, /, **fields: Any) -> None:
        self.c_type = c_type
        self.fields = fields

    def contents(self) -> Iterator[Any]:
        """The value of every field, here and in the Structs that this one points to."""
        for value in self.fields.values():
            for item in value if isinstance(value, list) else [value]:
                yield item
                if isinstance(item, Struct):
                    yield from item.contents()


class Packed:
    """A Struct of integers in this computer's memory, at `address` for as long as this lives.

    `symbols` gives the address of each Symbol's expression.
    """

    def __init__(self, struct: Struct, symbols: Mapping[str, int]) -> None:
        self._symbols = symbols
        self._kept: list[Any] = []
        self.address = self._address_of([struct])

    def _address_of(self, target: Any) -> int:
        if target is None:
            return 0
        if isinstance(target, Symbol):
            return self._symbols[target.expression]
        if isinstance(target, np.ndarray):
            self._kept.append(np.ascontiguousarray(target))
            return int(self._kept[-1].ctypes.data)
        structs = target if isinstance(target, list) else [target]
        rows = [tuple(map(self._field, struct.fields.values())) for struct in structs]
        members = [(f"field{i}", type(value)) for i, value in enumerate(rows[0])]
        layout = type("Layout", (ctypes.Structure,), {"_fields_": members})
        self._kept.append((layout * len(rows))(*rows))  # type: ignore[operator]
        return ctypes.addressof(self._kept[-1])

    def _field(self, value: Any) -> ctypes.c_int32 | ctypes.c_void_p:
        if isinstance(value, int | np.integer):
            return ctypes.c_int32(int(value))
        return ctypes.c_void_p(self._address_of(value))
