"""Events from many recordings, as records."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from nnlite import NnliteError
from nnlite.files import PathLike

from ..files.audio import Recording
from ..files.labels import Span
from ..files.recordings import find_audio
from ..parallel import each_file
from .model import Model

if TYPE_CHECKING:
    from concurrent.futures import Executor


def events_of(model: Model, path: Path) -> tuple[float, list[Span]]:
    """A recording's length in seconds, and its events."""
    recording = Recording(path)
    events = list(model.events(recording))
    return recording.seconds, events


def predict(
    model: Model,
    inputs: PathLike | Sequence[PathLike],
    *,
    failures: list[NnliteError] | None = None,
    executor: Executor | None = None,
) -> Iterator[dict[str, Any]]:
    """A record (file, start, end, label; seconds) for each event in files or folders, in order.

    Given a list of `failures`, an unreadable file's error goes there and the others go on.
    `executor` is any `concurrent.futures.Executor`; by default, local threads.
    """
    results = each_file(partial(events_of, model), find_audio(inputs), failures, executor)
    for path, (_, events) in results:
        yield from ({"file": str(path), **event._asdict()} for event in events)
