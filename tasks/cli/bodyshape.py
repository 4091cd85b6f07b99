"""`nnlite bodyshape train|predict|evaluate|reproduce`."""

from __future__ import annotations

from argparse import Namespace
from collections import Counter
from functools import partial
from pathlib import Path
from typing import Any

from nnlite import NnliteError

from .. import bodyshape, progress
from ..bodyshape import figures
from ..bodyshape.prediction import typed
from ..bodyshape.writing import with_types, write_table
from ..files.folder import check_folder
from ..files.outputs import check_output
from ..files.tables import find_tables
from ..model import keep_on_interrupt
from ..parallel import each_file
from ..report import Row
from .legacy import Records, Verb, given
from .options import ENCODING, names, option, output

PICTURES = ("types.png", "dendrogram.png", "confusion.png", "training.png")  # of the report
DATA = "a CSV, TSV or xlsx table with a row for each person"
READING = [
    ENCODING,
    option("--decimal", choices=["point", "comma"], help="the mark, where 1,234 leaves a doubt"),
]
LABELS = option("--label-column", metavar="COLUMN", help="the column that holds your own types")
LIST: dict[str, Any] = {"type": names, "action": "extend", "metavar": "A,B,C"}
FORMULA: dict[str, Any] = {"nargs": 3, "action": "append", "metavar": ("NAME", "A", "B")}
CHOICES = [
    option("--columns", **LIST, help="the measurements; default: all but ids, codes and text"),
    option("--difference", dest="differences", **FORMULA, help="add the measure A - B"),
    option("--ratio", dest="ratios", **FORMULA, help="add the measure A / B"),
    option("--relative-to", metavar="COLUMN", help="divide by this, to type shape without size"),
    option(
        "--groups", type=int, metavar="N", help="of measures, each giving an indicator (default 6)"
    ),
    option("--drop-group", dest="drop_groups", **LIST, help="by its number or one of its measures"),
    option("--indicators", **LIST, help="the measures that decide the types"),
    option("--types", type=int, metavar="K", help="how many; default: 3 to 5, by ANOVA"),
    option("--names", **LIST, help="for the types, from the smallest to the largest"),
    LABELS,
    *READING,
]
CHOSEN = [how.get("dest", flags[0][2:].replace("-", "_")) for flags, how in CHOICES]


def _train(args: Namespace) -> Any:
    """Train, and write the report with its plots into a folder beside the model."""
    target = Path(args.output)
    folder = Path(args.report or target.with_name(f"{target.stem}-report"))
    device = target.exists() and not target.is_file()  # nothing belongs beside /dev/null
    if wanted := not args.skip and bool(args.report or not device):
        check_output(folder, "folder")
        check_folder(folder, filter(None, [args.data, target, args.plot]), PICTURES)
    model = bodyshape.train(args.data, **given(args, "paper", "seed", *CHOSEN))
    if wanted and model.report:
        with keep_on_interrupt(lambda: model):
            model.report.save(folder)
        progress.say(f"report saved as {folder / 'report.md'}")
    return model


def _predict(args: Namespace) -> Records:
    paths, failures = find_tables(args.inputs), list[NnliteError]()
    tables, rows = [], list[Row]()
    work = partial(typed, args.model, args.encoding, args.decimal)
    for path, (table, records) in each_file(work, paths, failures):
        tables.append(table)
        rows += records
        if refused := [record for record in records if record["reason"]]:
            progress.warn(
                f"{path}: {len(refused)} of {len(records)} rows got no type; on line "
                f"{refused[0]['line']}, {refused[0]['reason']}"
            )
    place = ["file"] * (len(paths) > 1) + ["line"] + ["id"] * any("id" in row for row in rows)
    counts = Counter(row["label"] for row in rows)
    return Records(
        rows,
        [*place, "label", "probability", "reason"],
        figure=partial(figures.counts, {name: counts[name] for name in args.model.names}),
        failures=failures,
        write=lambda path: write_table(path, with_types(tables, rows)) if tables else None,
    )


def _evaluate(args: Namespace) -> Any:
    return bodyshape.evaluate(
        args.model, args.data, **given(args, "label_column", "encoding", "decimal")
    )


def _reproduce(args: Namespace) -> Any:
    return bodyshape.reproduce(args.data, **given(args, "quick", "seed", *CHOSEN))


REPORT = [
    option(
        "--report", metavar="FOLDER", help="for the report and its plots; default: MODEL-report"
    ),
    option("--no-report", dest="skip", action="store_true", help="write no folder"),
]
OWN_ROWS = output("FILE", "write your rows with their types: .csv, .tsv or .xlsx; or .json", False)
VERBS = {
    "train": Verb(_train, DATA, [*CHOICES, *REPORT]),
    "predict": Verb(
        _predict, "tables with a row for each person, or folders of them", [OWN_ROWS, *READING]
    ),
    "evaluate": Verb(_evaluate, DATA, [LABELS, *READING]),
    "reproduce": Verb(_reproduce, f"{DATA}; default: 230 synthetic people", CHOICES),
}
