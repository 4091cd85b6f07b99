"""`nnlite bodyshape`: its options, and its four verbs."""

from __future__ import annotations

from argparse import Namespace
from collections import Counter
from functools import partial
from pathlib import Path
from typing import Any

from nnlite import NnliteError

from .. import bodyshape
from ..common import progress
from ..common.batch import each_file
from ..common.command import ENCODING, Records, Verb, flag, given, names, option, output
from ..common.output import protect
from ..common.report import Row
from ..common.tables import Table, read_table
from . import figures
from .writing import with_types, write_table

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


def train(args: Namespace) -> Any:
    """Train, and write the report with its plots into a folder beside the model."""
    model_path = Path(args.output)
    folder = Path(args.report or model_path.with_name(f"{model_path.stem}-report"))
    if not args.no_report:
        protect(folder, [args.data], folder=True)
        if folder.resolve() == model_path.resolve():
            raise NnliteError(f"{folder}: -o and --report name the same place; name two")
    model = bodyshape.train(args.data, paper=args.paper, seed=args.seed, **given(args, *CHOSEN))
    if not args.no_report:
        model.report.save(folder)
        progress.say(f"report saved as {folder / 'report.md'}")
    return model


def _typed(args: Namespace, path: Path) -> tuple[Table, list[Row]]:
    table = read_table(path, args.encoding)
    return table, args.model.predict(table, decimal=args.decimal)


def predict(args: Namespace) -> Records:
    """Type every row of every input."""
    failures: list[NnliteError] = []
    tables, rows = [], list[Row]()
    for path, (table, records) in each_file(partial(_typed, args), args.inputs, failures):
        tables.append(table)
        rows += [{"file": str(path), **record} for record in records]
        if refused := [record for record in records if record["reason"]]:
            progress.warn(
                f"{path}: {len(refused)} of {len(records)} rows got no type; on line "
                f"{refused[0]['line']}, {refused[0]['reason']}"
            )
    if not tables:
        raise failures[0]
    place = ["file"] * (len(args.inputs) > 1) + ["line"] + ["id"] * any("id" in row for row in rows)
    counts = Counter(row["label"] for row in rows)
    return Records(
        rows,
        [*place, "label", "probability", "reason"],
        figure=partial(figures.counts, {name: counts[name] for name in args.model.names}),
        failures=failures,
        write=lambda path: write_table(path, with_types(tables, rows)),
    )


def evaluate(args: Namespace) -> Any:
    """Score a model on a table."""
    return bodyshape.evaluate(
        args.model, args.data, **given(args, "label_column", "encoding", "decimal")
    )


def reproduce(args: Namespace) -> Any:
    """Run the paper's experiments."""
    return bodyshape.reproduce(args.data, quick=args.quick, seed=args.seed, **given(args, *CHOSEN))


REPORT = [
    option(
        "--report", metavar="FOLDER", help="for the report and its plots; default: MODEL-report"
    ),
    flag("--no-report", "print the report, and write no folder"),
]
OWN_ROWS = output("FILE", "write your rows with their types: .csv, .tsv or .xlsx; or .json", False)
VERBS = {
    "train": Verb(train, DATA, [*CHOICES, *REPORT]),
    "predict": Verb(predict, DATA, [OWN_ROWS, *READING]),
    "evaluate": Verb(evaluate, DATA, [LABELS, *READING]),
    "reproduce": Verb(reproduce, f"{DATA}; default: 230 synthetic people", CHOICES),
}
