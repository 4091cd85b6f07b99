"""Splitting a batch over threads. The kernels release the GIL, so the parts run side by side."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, TypeVar

from .errors import check_int

if TYPE_CHECKING:
    from concurrent.futures import ThreadPoolExecutor

Part = TypeVar("Part")
Result = TypeVar("Result")

# Multiply-adds, about 0.1 ms of them: handing less to a thread costs more than it saves.
WORTH_A_THREAD = 8_000_000
MOST_THREADS = 256
DEFAULT_MOST_THREADS = 4


def _cores() -> int:
    """How many cores this process may use."""
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


_threads = min(_cores(), DEFAULT_MOST_THREADS)
_pool: ThreadPoolExecutor | None = None


def set_num_threads(count: int) -> None:
    """Use up to `count` threads. The default is the number of cores, and at most 4.

    Outputs do not depend on it. Gradients do in their last bits, and so trained weights do.
    """
    global _threads
    _threads = check_int("set_num_threads", "count", count, 1, MOST_THREADS)


def get_num_threads() -> int:
    """The most threads that one call uses."""
    return _threads


def parts_for(items: int, work: int) -> int:
    """Into how many parts to split `items`, which take `work` multiply-adds in all."""
    if work < 2 * WORTH_A_THREAD:
        return 1
    return min(_threads, items, work // WORTH_A_THREAD)


def pool() -> ThreadPoolExecutor:
    """The shared workers, started on first use."""
    global _pool
    if _pool is None:
        from concurrent.futures import ThreadPoolExecutor

        _pool = ThreadPoolExecutor(MOST_THREADS, "nnlite")  # each starts only when needed
    return _pool


def each(function: Callable[[Part], Result], parts: Sequence[Part]) -> list[Result]:
    """`function` of every part, side by side; the calling thread takes the first."""
    if len(parts) == 1:
        return [function(parts[0])]
    futures = [pool().submit(function, part) for part in parts[1:]]
    return [function(parts[0])] + [future.result() for future in futures]


def _forget_pool() -> None:
    global _pool
    _pool = None


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget_pool)  # a child inherits no threads
