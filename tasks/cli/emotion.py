"""`nnlite emotion train|predict|evaluate|reproduce`."""

from __future__ import annotations

from argparse import Namespace
from dataclasses import fields
from functools import partial
from pathlib import Path
from typing import Any

from nnlite import NnliteError

from .. import emotion
from ..emotion import figures
from ..emotion.data import COLUMNS, SPLITS
from ..emotion.network import BASES, Design
from ..emotion.prediction import each_labelled
from ..files.tables import find_tables
from ..report import Row, cell
from .legacy import Records, Verb, given
from .options import ENCODING, names, option


def turns(text: str) -> list[int]:
    """The type of a window option."""
    return [int(part) for part in names(text)]


def _reading(args: Namespace) -> dict[str, Any]:
    columns = {role: name for role in COLUMNS if (name := getattr(args, f"{role}_column"))}
    chosen = given(args, "features", "encoding", *["split"] * ("split" in args))
    return {"columns": columns, **chosen}


def _train(args: Namespace) -> Any:
    chosen = given(args, "valid", "valid_features", "epochs", *(f.name for f in fields(Design)))
    return emotion.train(args.data, paper=args.paper, seed=args.seed, **_reading(args), **chosen)


def _predict(args: Namespace) -> Records:
    paths, failures = find_tables(args.inputs), list[NnliteError]()
    files = list(each_labelled(args.model, paths, failures, **_reading(args)))
    rows = [record for _, records in files for record in records]
    talks = (
        ([records[i] for i in turns], [data.label[i] for i in turns])
        for data, records in files
        for turns in data.turns
        if args.show in (None, data.dialogue[turns[0]])
    )
    if (shown := next(talks, None)) is None and files:
        raise NnliteError(f"there is no dialogue {args.show!r} to plot; check --show")
    figure = partial(figures.dialogue, args.model, *shown) if shown else None
    columns = ["file"] * (len(paths) > 1) + ["dialogue", "speaker", "label", "probability"]
    columns += ["text"] + ["reason"] * any("reason" in row for row in rows)

    def line(row: Row) -> str:
        return "\t".join(cell(row.get(name, "")) for name in columns)

    return Records(rows, columns, line, figure=figure, failures=failures)


def _evaluate(args: Namespace) -> Any:
    return emotion.evaluate(args.model, args.data, **_reading(args))


def _reproduce(args: Namespace) -> Any:
    chosen = given(args, "seeds", "quick", "seed")
    return emotion.reproduce(args.data, **chosen, **_reading(args))


def _split(default: str) -> Any:
    return option("--split", choices=SPLITS, help=f"the part of a pickle (default {default})")


VECTORS: dict[str, Any] = {"type": Path, "metavar": "FILE.npy"}
READING = [
    option("--features", **VECTORS, help="your own vectors, a row for each utterance"),
    *(
        option(f"--{role}-column", metavar="NAME", help=f"default: {', '.join(usual)}")
        for role, usual in COLUMNS.items()
    ),
    ENCODING,
]
WINDOW: dict[str, Any] = {"type": turns, "metavar": "P,F,NP,NF"}
NETWORK = [
    option("--base", choices=BASES, help="the recurrent layer (default lstm)"),
    option("--hidden", type=int, metavar="N", help="the base's width"),
    option("--local-width", type=int, metavar="N", help="0 leaves out the local graphs"),
    option("--global-width", type=int, metavar="N", help="0 leaves out the global graph"),
    option("--head-width", type=int, metavar="N", help="of the layer before the output"),
    option("--dropout", type=float, metavar="RATE", help="on the inputs and in the head"),
    option("--global-window", **WINDOW, help="past and future turns, and how many are near"),
    option("--local-window", **WINDOW, help="the same, counted in the speaker's own turns"),
    option("--second-window", **WINDOW, help="for the second speaker, if not as the first"),
]
TABLE = "a table of dialogue, speaker, text and label, or an IEMOCAP or MELD feature pickle"

VERBS = {
    "train": Verb(
        _train,
        TABLE,
        [
            option("--valid", type=Path, metavar="DATA", help="chooses the epoch (default: 15%%)"),
            option("--valid-features", **VECTORS, help="the vectors of --valid"),
            option("--epochs", type=int, metavar="N", help="the most passes (default 100)"),
            *READING,
            _split("train"),
            *NETWORK,
        ],
    ),
    "predict": Verb(
        _predict,
        "tables of dialogue, speaker and text, folders of them, or feature pickles",
        [
            *READING,
            option("--features", **VECTORS, action="append", help="once for each INPUT"),
            _split("all"),
            option("--show", metavar="DIALOGUE", help="the one to plot (default: the first)"),
        ],
    ),
    "evaluate": Verb(_evaluate, TABLE, [*READING, _split("test")]),
    "reproduce": Verb(
        _reproduce,
        f"{TABLE} (default: synthetic dialogues)",
        [*READING, option("--seeds", type=int, metavar="N", help="runs a network (default 3)")],
    ),
}
