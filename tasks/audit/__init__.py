"""`nnlite audit`: every formula's compiled kernel against its equations and finite differences."""

from __future__ import annotations

from typing import Any

import numpy as np

from nnlite import kernels

from . import engine, signals
from .check import Check

CHECKS: list[Check] = [*engine.checks(), *signals.checks()]
DRAWS = 3  # of random input, for each check


def audit(seed: int | None = None) -> list[dict[str, Any]]:
    """A record for each check, instruction set and precision; fresh inputs unless given a seed.

    Its keys: paper, equation, function, against, isa, dtype, error, tolerance and passed.
    """
    rng = np.random.default_rng(seed)
    chosen = kernels.current()
    records = []
    try:
        for check in CHECKS:
            for isa in kernels.AVAILABLE:
                kernels.use(isa)
                records += [_record(check, dtype, rng) for dtype in check.tolerances]
    finally:
        kernels.use(chosen)
    return records


def _record(check: Check, dtype: str, rng: np.random.Generator) -> dict[str, Any]:
    error = float(np.max([check.measure(rng, dtype) for _ in range(DRAWS)]))
    return {
        "paper": check.paper,
        "equation": check.equation,
        "function": check.function,
        "against": check.against,
        "isa": kernels.current(),
        "dtype": dtype,
        "error": error,
        "tolerance": check.tolerances[dtype],
        "passed": error <= check.tolerances[dtype],
    }
