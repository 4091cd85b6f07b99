"""The labels of the utterances in many files."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from nnlite import NnliteError

from ..files.finding import Inputs, as_paths
from ..files.tables import find_tables
from ..parallel import each_file
from ..report import Predictions, cell
from . import figures
from .dialogues import Dialogues
from .model import Model, Record

if TYPE_CHECKING:
    from concurrent.futures import Executor

    from matplotlib.figure import Figure

#: A file's dialogues, and the record of each utterance.
Predicted = tuple[Dialogues, list[Record]]


class Emotions(Predictions):
    """A record for each utterance. `plot()` draws the dialogue named `show`, or the first."""

    def __init__(self, model: Model, files: Sequence[Predicted], show: str | None) -> None:
        super().__init__(record for _, records in files for record in records)
        self.model = model
        self.columns = ["dialogue", "speaker", "label", "probability", "text"]
        if len(files) > 1:
            self.columns.insert(0, "file")
        if any("reason" in record for record in self.records()):
            self.columns.append("reason")
        self.shown = [
            (data, records, rows)
            for data, records in files
            for rows in data.turns
            if show is None or data.dialogue[rows[0]] == str(show)
        ]
        if files and not self.shown:
            raise NnliteError(f"there is no dialogue {show!r} to plot; check `show=`")

    def lines(self) -> Iterator[str]:
        for record in self.records():
            yield "\t".join(cell(record.get(name, "")) for name in self.columns)

    def plot(self) -> Figure:
        return figures.dialogue(self.model, *self.shown[0])


def _label_file(
    model: Model, features: Mapping[Path, Path], options: Mapping[str, Any], path: Path
) -> Predicted:
    data = model.read(path, features=features.get(path), **options)
    records = [{"file": str(path), **record} for record in model.predict(data)]
    return data.replace(vectors=None), records


def predict(
    model: Model,
    inputs: Inputs,
    *,
    features: Inputs | None = None,
    show: str | None = None,
    failures: list[NnliteError] | None = None,
    executor: Executor | None = None,
    **options: Any,
) -> Emotions:
    """`Model.predict`'s records, with `file`, for each row of files or folders of tables, in order.

    features: a .npy file for each table. The other options are those of `read`.
    show: the name of the dialogue that the result's `plot()` draws.
    failures: given a list, an unreadable file's error goes there and the others go on.
    executor: any `concurrent.futures.Executor`; by default, local threads.
    """
    Model.check(model)
    paths = find_tables(inputs)
    vectors = [] if features is None else as_paths(features)
    if vectors and len(vectors) != len(paths):
        raise NnliteError(
            f"there are {len(paths)} inputs and {len(vectors)} files of vectors; "
            "give `features=` one file for each input, in the same order"
        )
    work = partial(_label_file, model, dict(zip(paths, vectors, strict=False)), options)
    return Emotions(model, [found for _, found in each_file(work, paths, failures, executor)], show)
