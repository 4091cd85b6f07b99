"""Reading dialogues from a table, with the user's own vectors, or from a feature pickle."""

from __future__ import annotations

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any
from unicodedata import normalize

import numpy as np

from nnlite import NnliteError
from nnlite.arrays import Array
from nnlite.errors import check_choice
from nnlite.files import PathLike

from ..files.numerals import number
from ..files.tables import Table, as_table
from ..files.text import key, unreadable
from .dialogues import Dialogues, checked_vectors, grouped, numbered

#: Dialogues, a file, or columns by name: a dict of sequences, or a data frame.
Data = Dialogues | PathLike | Any

#: The names under which each column is found; the first that a table has wins.
COLUMNS = {
    "dialogue": (
        "dialogue_id",
        "dialog_id",
        "conversation_id",
        "dialogue",
        "dialog",
        "conversation",
    ),
    "speaker": ("speaker", "speaker_id"),
    "text": ("text", "utterance", "sentence", "transcript", "message"),
    "label": ("label", "emotion"),
    "turn": ("turn", "turn_id", "utterance_id"),
}
SPLITS = ("train", "test", "all")


def is_pickle(data: Data) -> bool:
    """Whether `data` names a feature pickle."""
    return isinstance(data, str | os.PathLike) and Path(data).suffix.lower() in (".pkl", ".pickle")


def read(
    data: Data,
    *,
    features: Any = None,
    columns: Mapping[str, str] | None = None,
    split: str = "all",
    encoding: str | None = None,
    remembered: Mapping[str, str] | None = None,
) -> Dialogues:
    """Read a table, a dict of columns, or an IEMOCAP or MELD pickle; Dialogues pass through.

    features: a .npy file or an array, (utterances, width), in the table's row order.
    columns: the table's names for any of dialogue, speaker, text, label and turn.
    split: the part of a pickle: "train", "test" or "all".
    remembered: further names for the columns, used where the table has them.
    """
    check_choice("emotion", "split", split, SPLITS)
    for role in columns or {}:
        check_choice("emotion", "each key of columns", role, COLUMNS)
    if isinstance(data, Dialogues):
        dialogues = data
    elif is_pickle(data):
        from .pickles import read_pickle

        dialogues = read_pickle(Path(str(data)), split)
    else:
        dialogues = _from_table(as_table(data, encoding), columns or {}, remembered or {})
    if features is None:
        return dialogues
    own = _vectors(features, len(dialogues))
    joined = own if dialogues.vectors is None else np.hstack([dialogues.vectors, own])
    return dialogues.but(vectors=joined)


def _vectors(features: Any, utterances: int) -> Array:
    if not isinstance(features, str | Path):
        return checked_vectors("features", features, utterances)
    try:
        array = np.lib.format.open_memmap(features, "r")
    except OSError as error:
        raise unreadable(features, error) from None
    except (ValueError, SyntaxError, EOFError):
        raise NnliteError(
            f"{features}: this is not a whole .npy file of numbers; write it with numpy.save"
        ) from None
    return checked_vectors(str(features), array, utterances).copy()


def _from_table(table: Table, named: Mapping[str, str], remembered: Mapping[str, str]) -> Dialogues:
    names = dict(named)
    for role, usual in COLUMNS.items():
        taken = set(map(key, names.values()))
        for name in (remembered.get(role, ""), *usual):
            if (
                name
                and role not in names
                and key(name) not in taken
                and table.find(name) is not None
            ):
                names[role] = name
    cells = {role: table.column(name) for role, name in names.items()}
    if not table.rows:
        raise NnliteError(f"{table.path}: the table has a header and no rows; add the utterances")
    for role in ("dialogue", "speaker"):
        if role not in cells and len(cells) < len(table.columns):  # it may be one of the others
            raise NnliteError(
                f"{table.path}: there is no {role} column; name it with --{role}-column. The "
                f"table has {', '.join(table.columns[:30])}"
            )
        if "" in cells.setdefault(role, ["1"] * len(table.rows)):
            raise NnliteError(
                f"{table.path}, line {table.lines[cells[role].index('')]}: the {role} is empty; "
                "fill it in on every row"
            )
    turns = grouped(numbered(normalize("NFKC", name) for name in cells["dialogue"]))
    times = np.array([number(cell) for cell in cells.get("turn", [""] * len(table.rows))], float)
    if not (unnumbered := np.isnan(times)).any():
        turns = [part for rows in turns for part in _in_time_order(rows, times)]
    elif "turn" in named or any((np.diff(times[t[~unnumbered[t]]]) < 0).any() for t in turns):
        raise NnliteError(
            f"{table.path}, line {table.lines[unnumbered.argmax()]}: {names['turn']} is not a "
            "number; number every turn, or put the rows in order and leave out the turn column"
        )
    return Dialogues(
        cells["dialogue"], cells["speaker"], cells.get("text"), cells.get("label"),
        turns=turns, source=str(table.path),
    )  # fmt: skip


def _in_time_order(rows: Array, times: Array) -> list[Array]:
    """The rows of one name, sorted by turn. Files whose numbering restarts may have been joined:
    where a turn number comes again after other dialogues' rows, another dialogue starts."""
    parts: list[list[int]] = [[]]
    seen: set[float] = set()
    for run in np.split(rows, np.flatnonzero(np.diff(rows) > 1) + 1):
        numbers = set(times[run].tolist())
        if seen & numbers:
            parts.append([])
            seen = set()
        parts[-1] += run.tolist()
        seen |= numbers
    return [np.array(part)[np.argsort(times[part], kind="stable")] for part in parts]
