"""Timing rivals side by side."""

import time
from collections.abc import Callable, Mapping

import numpy as np

Rivals = Mapping[str, Callable[[], object]]


def race(rivals: Rivals, seconds: float = 1.0) -> dict[str, float]:
    """Each rival's best time for one call, in ms. They take turns, so that drift hits all alike."""
    best = dict.fromkeys(rivals, np.inf)
    rounds = 5
    for _ in range(rounds):
        for name, call in rivals.items():
            deadline, calls = time.perf_counter() + seconds / rounds, 0
            while time.perf_counter() < deadline or calls < 2:
                repeats = int(np.clip(0.2 / best[name], 1, 200))  # the clock itself takes 50 ns
                start = time.perf_counter()
                for _ in range(repeats):
                    call()
                best[name] = min(best[name], (time.perf_counter() - start) * 1e3 / repeats)
                calls += 1
            time.sleep(0.02)  # lets a peer's spinning threads go to sleep
    return best


def agree(what: str, ours: np.ndarray, theirs: np.ndarray, tolerance: float = 1e-4) -> None:
    """Stop unless two results agree, relative to the largest value."""
    theirs = np.asarray(theirs)
    error = np.abs(ours - theirs).max() / np.abs(theirs).max()
    if not error <= tolerance:
        raise SystemExit(
            f"{what}: results differ by {error:.2g}, so their times cannot be compared"
        )
