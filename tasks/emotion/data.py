"""Reading dialogues from a table, with the user's own vectors, or from a feature pickle."""

import os
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any
from unicodedata import normalize

import numpy as np

from nnlite import NnliteError
from nnlite.arrays import Array
from nnlite.errors import check_choice, check_type
from nnlite.files import PathLike

from ..files.numerals import number
from ..files.tables import Table, as_table
from ..files.text import unreadable
from .dialogues import Dialogues, checked_vectors, rows_of_each

#: Dialogues, a file, or columns by name: a dict of sequences, or a data frame.
Data = Dialogues | PathLike | Any

#: The names under which each column is found; the first that a table has wins.
COLUMNS = {
    "dialogue": "dialogue_id dialog_id conversation_id dialogue dialog conversation",
    "speaker": "speaker speaker_id",
    "text": "text utterance sentence transcript message",
    "label": "label emotion",
    "turn": "turn turn_id utterance_id",
}
SPLITS = ("train", "test", "all")


def is_pickle(data: Data) -> bool:
    """Whether `data` names a feature pickle."""
    return isinstance(data, str | os.PathLike) and Path(data).suffix.lower() in (".pkl", ".pickle")


def read(
    data: Data,
    *,
    features: Any = None,
    split: str = "all",
    encoding: str | None = None,
    remembered: Mapping[str, str] | None = None,
    **columns: str | None,
) -> Dialogues:
    """Read a table, a dict of columns, or an IEMOCAP or MELD pickle; Dialogues pass through.

    features: a .npy file or an array, (utterances, width), in the table's row order.
    split: the part of a pickle: "train", "test" or "all".
    remembered: a model's names for the columns, which are used where the table has them.
    dialogue_column, speaker_column, text_column, label_column, turn_column: the table's names.
    """
    check_choice("emotion", "split", split, SPLITS)
    named = named_columns(columns)
    if isinstance(data, Dialogues):
        dialogues = data
    elif is_pickle(data):
        from .pickles import read_pickle

        dialogues = read_pickle(Path(data), split)
    else:
        dialogues = _from_table(as_table(data, encoding), named, remembered or {})
    if features is None:
        return dialogues
    vectors = _vectors(features, len(dialogues))
    if dialogues.vectors is not None:
        vectors = np.hstack([dialogues.vectors, vectors])
    return dialogues.replace(vectors=vectors)


def named_columns(options: Mapping[str, str | None]) -> dict[str, str]:
    """Options such as text_column="line", as {"text": "line"}."""
    for option, name in options.items():
        check_choice("emotion", "a further option", option, [f"{role}_column" for role in COLUMNS])
        check_type("emotion", f"`{option}=`", name, str | None, "a column's name")
    return {option.removesuffix("_column"): name for option, name in options.items() if name}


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
    places = {role: table.index(name) for role, name in named.items()}
    for role, usual in COLUMNS.items():
        for name in filter(None, [remembered.get(role), *usual.split()]):
            if role not in places and table.find(name) not in (None, *places.values()):
                places[role] = table.index(name)
    cells = {role: [row[place] for row in table.rows] for role, place in places.items()}
    if not table.rows:
        raise NnliteError(f"{table.path}: the table has a header and no rows; add the utterances")
    for role in ("dialogue", "speaker"):
        if role not in places and len(places) < len(table.columns):  # it may be one of the others
            raise NnliteError(
                f"{table.path}: there is no {role} column; name it with `{role}_column=NAME`. The "
                f"table has {', '.join(table.columns[:30])}"
            )
        cells.setdefault(role, ["1"] * len(table.rows))
        if "" in cells[role]:
            raise NnliteError(
                f"{table.path}, line {table.lines[cells[role].index('')]}: the {role} is empty; "
                "fill it in on every row"
            )

    turns = rows_of_each(normalize("NFKC", name) for name in cells["dialogue"])
    times = np.array(list(map(cache(number), cells.get("turn", [""] * len(table.rows)))), float)
    numbered = ~np.isnan(times)

    def is_out_of_order(rows: Array) -> bool:
        return bool((np.diff(times[rows[numbered[rows]]]) < 0).any())

    if numbered.all():
        turns = [part for rows in turns for part in _in_time_order(rows, times)]
    elif "turn" in named or any(map(is_out_of_order, turns)):
        raise NnliteError(
            f"{table.path}, line {table.lines[numbered.argmin()]}: the turn is not a number; "
            "number every turn, or put the rows in order and leave out the turn column"
        )
    columns = cells["dialogue"], cells["speaker"], cells.get("text"), cells.get("label")
    return Dialogues(*columns, turns=turns, source=str(table.path))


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
