"""Chooses, among the compiled variants of the kernels, the best that this processor runs.

None is built with fast-math, `-march=native` or OpenMP. They take pointers, not Cython's
memoryviews, which keeps calls quick and modules small.
"""

from __future__ import annotations

import os
from importlib import import_module
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

import numpy as np

from ..errors import check_choice
from ._cpu import has_vnni, instruction_sets

if TYPE_CHECKING:
    from .engine import Engine
    from .integer import Integer

AVAILABLE = [isa for isa in instruction_sets() if find_spec(f"{__name__}._{isa}_float32")]
_isa = ""
_modules: dict[tuple[str, np.dtype[Any]], Any] = {}


def use(isa: str) -> None:
    """Select an instruction set from AVAILABLE, for layers and streams made from now on."""
    global _isa
    check_choice("nnlite", "the instruction set (NNLITE_ISA)", isa, AVAILABLE)
    _isa = isa
    _modules.clear()


def current() -> str:
    """The instruction set in use."""
    return _isa


def variant(package: str, dtype: np.dtype[Any]) -> Any:
    """A package's compiled module for the current instruction set and this precision."""
    try:
        return _modules[package, dtype]
    except KeyError:
        return _modules.setdefault((package, dtype), import_module(f"{package}._{_isa}_{dtype}"))


def engine(dtype: np.dtype[Any]) -> Engine:
    """The engine's kernels in this precision."""
    module: Engine = variant(__name__, dtype)
    return module


def integer() -> Integer:
    """The compiled integer runtime. Every variant of it gives the same bits."""
    isa = "avx2" if _isa == "avx512" and not has_vnni() else _isa
    module: Any = import_module(f"{__name__}._{isa}_int8")
    return module


use(os.environ.get("NNLITE_ISA") or AVAILABLE[-1])
