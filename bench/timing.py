"""Timing rivals side by side."""

import time
from collections.abc import Callable, Mapping
from functools import partial

import numpy as np
import torch

import nnlite
from nnlite.tasks.report import table

Rivals = Mapping[str, Callable[[], object]]


def set_threads(count: int) -> None:
    """The same number of threads for nnlite and for the peers."""
    nnlite.set_num_threads(count)
    torch.set_num_threads(count)
    torch.set_flush_denormal(True)  # as nnlite does; fading gradients would slow PyTorch otherwise
    print(f"{count} thread(s), {nnlite.kernels.current()}\n")


def on_one_thread(call) -> None:
    count = nnlite.get_num_threads()
    nnlite.set_num_threads(1)
    call()
    nnlite.set_num_threads(count)


def awkward(x: np.ndarray) -> np.ndarray:
    """The same values, strided and read-only."""
    view = np.repeat(x, 2, axis=-1)[..., ::2]
    view.flags.writeable = False
    return view


def report(
    cases, seconds: float = 1.0, rounds: int = 5, worst_first: bool = False
) -> dict[str, float]:
    """Race each (name, function that gives the rivals, goal), print a table, return the ratios."""
    rows = []
    for name, rivals, goal in cases:
        calls = dict(rivals())
        if nnlite.get_num_threads() > 1:
            calls["alone"] = partial(on_one_thread, calls["nnlite"])
        times = race(calls, seconds, rounds)
        ours, alone = times.pop("nnlite"), times.pop("alone", None)
        peer = min(times, key=times.__getitem__)
        row = {
            "Work": name,
            "nnlite, ms": f"{ours:.3g}",
            "Fastest peer, ms": f"{peer} {times[peer]:.3g}",
        }
        if alone is not None:
            row["Against one thread"] = alone / ours
        row["Ratio"] = times[peer] / ours
        if goal is not None:
            row["Goal"] = f"{goal:g}"
        rows.append(row)
    print(table(sorted(rows, key=lambda row: row["Ratio"]) if worst_first else rows, 2))
    ratios = {row["Work"]: row["Ratio"] for row in rows}
    print(f"\nGeometric mean: {np.exp(np.mean(np.log(list(ratios.values())))):.2f}")
    return ratios


def race(rivals: Rivals, seconds: float = 1.0, rounds: int = 5) -> dict[str, float]:
    """Each rival's best time for one call, in ms. They take turns, so that drift hits all alike."""
    best = dict.fromkeys(rivals, np.inf)
    for _ in range(rounds):
        for name, call in rivals.items():
            deadline, calls = time.perf_counter() + seconds / rounds, 0
            while time.perf_counter() < deadline or not calls:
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
