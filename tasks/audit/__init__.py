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
    rng, chosen, records = np.random.default_rng(seed), kernels.current(), []
    try:
        for check in CHECKS:
            for isa in kernels.AVAILABLE:
                kernels.use(isa)
                for dtype, tolerance in check.tolerances.items():
                    error = float(np.max([check.measure(rng, dtype) for _ in range(DRAWS)]))
                    record = check._asdict() | {"isa": isa, "dtype": dtype, "error": error}
                    del record["measure"]
                    records.append(record | {"tolerance": tolerance, "passed": error <= tolerance})
    finally:
        kernels.use(chosen)
    return records
