"""Conversations in memory: a row for each utterance."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from nnlite import NnliteError
from nnlite.arrays import FLOAT32, Array, check_finite, floats

from ..files.outputs import csv_line, write_text
from ..files.tables import cell_texts, class_name
from ..files.text import key

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

    from nnlite.files import PathLike

MAX_UTTERANCES, MAX_VECTOR_WIDTH = 300_000, 10_000


def numbered(values: Iterable[Hashable]) -> Array:
    """Equal values get equal numbers, from 0 in order of first appearance."""
    seen: dict[Hashable, int] = {}
    return np.array([seen.setdefault(value, len(seen)) for value in values], np.intp)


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
        self.source = source
        self.dialogue, self.speaker = list(map(str, dialogue)), list(map(str, speaker))
        self.text = None if text is None else cell_texts(text)
        self.label = [""] * len(self) if label is None else list(map(class_name, cell_texts(label)))
        self.vectors = None if vectors is None else checked_vectors(source, vectors, len(self))
        if not 0 < len(self) <= MAX_UTTERANCES:
            raise NnliteError(
                f"{source}: {len(self):,} utterances; give 1 to {MAX_UTTERANCES:,} at a time"
            )
        for name in ("speaker", "text", "label"):
            if (column := getattr(self, name)) is not None and len(column) != len(self):
                raise NnliteError(
                    f"{source}: dialogue has {len(self)} items and {name} has {len(column)}; "
                    "give one of each for every utterance"
                )
        self.turns = grouped(numbered(self.dialogue)) if turns is None else list(turns)

    def __len__(self) -> int:
        return len(self.dialogue)

    def __repr__(self) -> str:
        return f"Dialogues({len(self.turns)} dialogues, {len(self)} utterances)"

    def voices(self, rows: Array) -> Array:
        """The speakers of one dialogue's rows, numbered in the order in which they first speak."""
        return numbered(key(self.speaker[row]) for row in rows)

    def classes(self) -> list[str]:
        """The labels, sorted. Those that differ only in letter case are one, as first spelled."""
        spelling = {label.casefold(): label for label in reversed(self.label) if label}
        return [spelling[name] for name in sorted(spelling)]

    def targets(self, classes: Sequence[str]) -> Array:
        """Each row's place (utterances,) in `classes`; -1 for no label or another one."""
        index = {name.casefold(): i for i, name in enumerate(classes)}
        return np.array([index.get(label.casefold(), -1) for label in self.label], np.intp)

    def require_labels(self, classes: Sequence[str]) -> None:
        """Raise unless some row's label is one of `classes`."""
        if self.targets(classes).max() < 0:
            raise NnliteError(
                f"{self.source}: no row has one of the labels {', '.join(classes)}; name the "
                "labels' column with --label-column"
            )

    def but(self, **columns: Any) -> Dialogues:
        """A copy with other `text`, `label` or `vectors`."""
        parts = {name: getattr(self, name) for name in ("text", "label", "vectors")} | columns
        return Dialogues(self.dialogue, self.speaker, **parts, turns=self.turns, source=self.source)

    def select(self, dialogues: Iterable[int]) -> Dialogues:
        """The dialogues at these places in `turns`, with their rows in time order."""
        turns = [self.turns[i] for i in dialogues]
        rows = np.concatenate([np.zeros(0, np.intp), *turns])

        def pick(column: list[str]) -> list[str]:
            return [column[row] for row in rows]

        return Dialogues(
            pick(self.dialogue),
            pick(self.speaker),
            self.text and pick(self.text),
            pick(self.label),
            None if self.vectors is None else self.vectors[rows],
            turns=np.split(np.arange(len(rows)), np.cumsum([len(t) for t in turns])[:-1]),
            source=self.source,
        )

    def save(self, path: PathLike) -> None:
        """Write the columns dialogue, speaker, text and label as CSV, without the vectors."""
        text = self.text or [""] * len(self)
        rows = list(zip(self.dialogue, self.speaker, text, self.label, strict=True))
        lines = [("dialogue", "speaker", "text", "label")]
        lines += [rows[row] for row in np.concatenate(self.turns)]
        write_text(path, "".join(f"{csv_line(line)}\n" for line in lines))


def grouped(numbers: Array) -> list[Array]:
    """The places of each of 0, 1, 2, ... in `numbers`."""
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
