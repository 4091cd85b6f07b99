"""Running one function over many inputs, on any `concurrent.futures.Executor`."""

from __future__ import annotations

import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import TYPE_CHECKING, TypeVar

from nnlite import NnliteError, get_num_threads, set_num_threads, threads

if TYPE_CHECKING:
    from concurrent.futures import Executor, Future

Item = TypeVar("Item")
Result = TypeVar("Result")

MOST_PENDING = 1024  # items that a caller's executor is given before the first result is taken
_worker = threading.local()


def in_order(
    function: Callable[[Item], Result], items: Sequence[Item], executor: Executor | None = None
) -> Iterator[Result]:
    """`function` of each item, in the items' order; by default on nnlite's own threads.

    For an executor with other processes, `function` and the items must pickle: use
    `functools.partial` of a module's function. After Ctrl-C, work not yet started is dropped,
    and on nnlite's threads the rest ends at its next `stop_if_abandoned`.
    """
    ahead = MOST_PENDING if executor else min(get_num_threads(), len(items))
    if ahead <= 1:
        yield from map(function, items)
        return
    abandoned = threading.Event()
    if executor:  # a worker takes the caller's thread count, on which the last bits depend
        function = partial(_with_threads, get_num_threads(), function)
    else:
        function = partial(_watching, abandoned, function)
    pending: deque[Future[Result]] = deque()
    try:
        for item in items:
            pending.append((executor or threads.pool()).submit(function, item))
            if len(pending) == ahead:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        abandoned.set()
        for future in pending:
            future.cancel()


def _watching(abandoned: threading.Event, function: Callable[[Item], Result], item: Item) -> Result:
    _worker.abandoned = abandoned
    try:
        return function(item)
    finally:
        del _worker.abandoned


def stop_if_abandoned() -> None:
    """Call between blocks of long work: Ctrl-C reaches only the main thread, which then waits."""
    if hasattr(_worker, "abandoned") and _worker.abandoned.is_set():
        raise NnliteError("nobody waits for this result any more")


def _with_threads(count: int, function: Callable[[Item], Result], item: Item) -> Result:
    set_num_threads(count)
    return function(item)


def _attempt(function: Callable[[Item], Result], item: Item) -> Result | NnliteError:
    try:
        return function(item)
    except NnliteError as error:
        return error


def each_file(
    function: Callable[[Item], Result],
    paths: Sequence[Item],
    failures: list[NnliteError] | None = None,
    executor: Executor | None = None,
) -> Iterator[tuple[Item, Result]]:
    """Each path with its result, in order. Given a list of `failures`, a file's error goes there
    and the others go on; without one, or for a single file, it is raised."""
    results = in_order(partial(_attempt, function), paths, executor)
    for path, result in zip(paths, results, strict=True):
        if not isinstance(result, NnliteError):
            yield path, result
        elif failures is None or len(paths) == 1:
            raise result
        else:
            failures.append(result)
