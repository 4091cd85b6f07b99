"""`nnlite bodyshape train|predict|evaluate|reproduce`."""

from argparse import Namespace
from pathlib import Path
from typing import Any

from .. import bodyshape, progress
from ..files.folder import check_folder
from ..files.outputs import check_output
from ..model import keep_on_interrupt
from .options import ENCODING, Verb, names, option, output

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
    option("--groups", type=int, metavar="N", help="of measures, one indicator each (default 6)"),
    option("--drop-group", dest="drop_groups", **LIST, help="by its number or one of its measures"),
    option("--indicators", **LIST, help="the measures that decide the types"),
    option("--types", type=int, metavar="K", help="how many; default: 3 to 5, by ANOVA"),
    option("--names", **LIST, help="for the types, from the smallest to the largest"),
    LABELS,
    *READING,
]
REPORT = [
    option("--report", metavar="FOLDER", help="for the report and plots; default: MODEL-report"),
    option("--no-report", action="store_true", help="print the report, and write no folder"),
]
OWN_ROWS = output("FILE", "write your rows with their types: .csv, .tsv or .xlsx; or .json", False)


def _train(args: Namespace, no_report: bool, report: str | None = None, **parameters: Any) -> Any:
    """Train, and write the report with its plots into a folder beside the model."""
    target = Path(args.output)
    is_device = target.exists() and not target.is_file()  # nothing belongs beside /dev/null
    if no_report or (is_device and not report):
        return bodyshape.train(**parameters)
    folder = Path(report or target.with_name(f"{target.stem}-report"))
    check_output(folder, "folder")
    check_folder(folder, filter(None, [args.data, target, args.plot]), PICTURES)
    model = bodyshape.train(**parameters)
    assert model.report is not None
    with keep_on_interrupt(lambda: model):
        model.report.save(folder)
    progress.say(f"report saved as {folder / 'report.md'}")
    return model


VERBS = {
    "train": Verb(DATA, [*CHOICES, *REPORT], run=_train),
    "predict": Verb("tables with a row for each person, or folders of them", [OWN_ROWS, *READING]),
    "evaluate": Verb(DATA, [LABELS, *READING]),
    "reproduce": Verb(f"{DATA}; default: 230 synthetic people", CHOICES),
}
