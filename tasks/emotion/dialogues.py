"""Conversations in memory: a row for each utterance."""

from collections.abc import Hashable, Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from nnlite import NnliteError
from nnlite.arrays import FLOAT32, Array, check_finite, floats
from nnlite.errors import check_type
from nnlite.files import PathLike

from ..files.cells import cell_texts
from ..files.outputs import csv_line, write_lines
from ..files.tables import class_name
from ..files.text import key

MAX_UTTERANCES = 300_000
MAX_VECTOR_WIDTH = 10_000


class Dialogues:
    """Utterances, each with its dialogue's name, its speaker, and text or a vector or both.

    Every argument has an item for each utterance; `vectors` is (utterances, width). A label that
    is None, NA or empty marks an utterance that is only context. `turns` lists each dialogue's
    row numbers in time order; by default, rows of one name are one dialogue, in row order.
    """

    def __init__(
        self,
        dialogue: Iterable[Any],
        speaker: Iterable[Any],
        text: Iterable[str] | None = None,
        label: Iterable[Any] | None = None,
        vectors: ArrayLike | None = None,
        *,
        turns: Sequence[Array] | None = None,
        source: str = "the dialogues",
    ) -> None:
        columns = {"dialogue": dialogue, "speaker": speaker, "text": text, "label": label}
        for name, column in columns.items():
            check_type("Dialogues", name, column, Iterable | None, "a list")
        self.source = source
        self.dialogue = list(map(str, dialogue))
        self.speaker = list(map(str, speaker))
        self.text = None if text is None else cell_texts(text)
        self.label = [""] * len(self) if label is None else list(map(class_name, cell_texts(label)))
        self.vectors = None if vectors is None else checked_vectors(source, vectors, len(self))
        if not 0 < len(self) <= MAX_UTTERANCES:
            raise NnliteError(
                f"{source}: {len(self):,} utterances; give 1 to {MAX_UTTERANCES:,} at a time"
            )
        for name, column in (("speaker", self.speaker), ("text", self.text), ("label", self.label)):
            if column is not None and len(column) != len(self):
                raise NnliteError(
                    f"{source}: dialogue has {len(self)} items and {name} has {len(column)}; "
                    "give one of each for every utterance"
                )
        self.turns = rows_of_each(self.dialogue) if turns is None else list(turns)

    def __len__(self) -> int:
        return len(self.dialogue)

    def __repr__(self) -> str:
        return f"Dialogues({len(self.turns)} dialogues, {len(self)} utterances)"

    def speaker_numbers(self, rows: Array) -> Array:
        """The speakers of one dialogue's rows, numbered in the order in which they first speak."""
        return _numbered(key(self.speaker[row]) for row in rows)

    def replace(self, **columns: Any) -> "Dialogues":
        """A copy with other `text`, `label` or `vectors`."""
        parts = {"text": self.text, "label": self.label, "vectors": self.vectors} | columns
        return Dialogues(self.dialogue, self.speaker, **parts, turns=self.turns, source=self.source)

    def select(self, dialogues: Iterable[int]) -> "Dialogues":
        """The dialogues at these places in `turns`, with their rows in time order."""
        turns = [self.turns[i] for i in dialogues]
        rows = np.concatenate(turns)
        return Dialogues(
            [self.dialogue[row] for row in rows],
            [self.speaker[row] for row in rows],
            None if self.text is None else [self.text[row] for row in rows],
            [self.label[row] for row in rows],
            None if self.vectors is None else self.vectors[rows],
            turns=np.split(np.arange(len(rows)), np.cumsum([len(each) for each in turns])[:-1]),
            source=self.source,
        )

    def save(self, path: PathLike) -> None:
        """Write the columns dialogue, speaker, text and label as CSV, without the vectors."""
        text = self.text or [""] * len(self)
        rows = [("dialogue", "speaker", "text", "label")]
        for row in np.concatenate(self.turns):
            rows.append((self.dialogue[row], self.speaker[row], text[row], self.label[row]))
        write_lines(path, map(csv_line, rows))


def _numbered(values: Iterable[Hashable]) -> Array:
    """Equal values get equal numbers, from 0 in order of first appearance."""
    seen: dict[Hashable, int] = {}
    return np.array([seen.setdefault(value, len(seen)) for value in values], np.intp)


def rows_of_each(names: Iterable[str]) -> list[Array]:
    """For each different name, in order of first appearance, the rows that have it."""
    numbers = _numbered(names)
    return np.split(np.argsort(numbers, kind="stable"), np.cumsum(np.bincount(numbers))[:-1])


def checked_vectors(owner: str, vectors: ArrayLike, utterances: int) -> Array:
    """`vectors` as finite float32 (utterances, width)."""
    with np.errstate(over="ignore"):
        array = floats(owner, "the array of vectors", vectors, FLOAT32)
    if array.ndim != 2 or len(array) != utterances or not 0 < array.shape[1] <= MAX_VECTOR_WIDTH:
        raise NnliteError(
            f"{owner}: the vectors have shape {array.shape}; give one row for each of the "
            f"{utterances} utterances, with 1 to {MAX_VECTOR_WIDTH:,} columns"
        )
    check_finite(owner, "the array of vectors", array)
    return array
