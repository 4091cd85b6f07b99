"""The labels of the utterances in many files."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from nnlite import NnliteError
from nnlite.files import PathLike

from ..files.tables import find_tables
from ..parallel import each_file
from .dialogues import Dialogues
from .model import Model, Record

if TYPE_CHECKING:
    from concurrent.futures import Executor

Labelled = tuple[Dialogues, list[Record]]


def _label(
    model: Model, features: Mapping[Path, PathLike], options: Mapping[str, Any], path: Path
) -> Labelled:
    data = model.read(path, features=features.get(path), **options)
    return data.but(vectors=None), [{"file": str(path), **each} for each in model.predict(data)]


def each_labelled(
    model: Model,
    paths: Sequence[Path],
    failures: list[NnliteError] | None = None,
    executor: Executor | None = None,
    features: str | Path | Sequence[PathLike] | None = None,
    **options: Any,
) -> Iterator[Labelled]:
    """Each file's dialogues, without their vectors, and its records. See `predict`."""
    vectors = [features] if isinstance(features, str | Path) else features
    if vectors is not None and len(vectors) != len(paths):
        raise NnliteError(
            f"there are {len(paths)} inputs and {len(vectors)} files of vectors; "
            "give --features once for each input, in the same order"
        )
    work = partial(_label, model, dict(zip(paths, vectors or [], strict=False)), options)
    return (result for _, result in each_file(work, paths, failures, executor))


def predict(
    model: Model,
    inputs: PathLike | Iterable[PathLike],
    *,
    failures: list[NnliteError] | None = None,
    executor: Executor | None = None,
    **options: Any,
) -> Iterator[Record]:
    """`Model.predict`'s records, with `file`, for each row of files or folders of tables, in order.

    Given a list of `failures`, an unreadable file's error goes there and the others go on.
    `executor` is any `concurrent.futures.Executor`; by default, local threads.
    The options are those of `read`; `features` has a .npy file for each table.
    """
    for _, records in each_labelled(model, find_tables(inputs), failures, executor, **options):
        yield from records
