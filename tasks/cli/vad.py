"""`nnlite vad`."""

from __future__ import annotations

from argparse import Namespace
from pathlib import Path
from typing import Any

from nnlite import NnliteError

from .. import progress, vad
from ..files.audio import SUFFIXES
from ..report import Predictions
from .options import (
    CHANNEL,
    CLOCK_OPTIONS,
    ENCODING,
    GROUP,
    INPUTS,
    INT8,
    LABEL_OPTIONS,
    MODEL,
    PCM_OPTIONS,
    Verb,
    duration,
    flag,
    names,
    option,
)

DATA = "a folder of recordings or sensor logs, each with a label file beside it"
READING = [
    option("--label", type=names, action="extend", metavar="A,B", help="the labels that count"),
    option(
        "--unlabelled",
        choices=("refuse", "skip", "empty"),
        help="what a recording without a label file means; empty: no events. Default: refuse",
    ),
    option(
        "--drafts",
        choices=("skip", "use"),
        help="what to do with drafts of --review that nobody has corrected. Default: skip",
    ),
    CHANNEL,
    *LABEL_OPTIONS,
]
SEGMENTER = [
    option(name, type=float, metavar="X", help=f"{text}; default: the model's")
    for name, text in {
        "--on": "the probability at which an event starts",
        "--off": "the probability below which it ends",
        "--min-event": "seconds; drop shorter events",
        "--min-gap": "seconds; bridge shorter gaps",
        "--pad": "seconds to add at both ends",
    }.items()
]
TRAIN = [
    flag("--bidirectional", "the most accurate, for files only: it cannot stream or export"),
    flag("--merge", "make all labels one class; default: each label text is a class"),
    option("--rate", type=float, metavar="HZ", help="the model's, and of logs without times"),
    option("--hop", type=duration, metavar="TIME", help="as in 2ms; default: to suit"),
    GROUP,
    option("--noise", type=Path, metavar="FOLDER", help="your own noises, to train under"),
    option("--epochs", type=int, metavar="N", help="default: it grows with the data"),
]
PREDICT = [
    option(*MODEL.flags, **MODEL.settings, nargs="?"),
    option("--clips", metavar="FOLDER", help="cut each event out as a WAV file, by class"),
    option(
        "--review",
        type=int,
        metavar="N",
        help="cut the N clips most worth checking into -o FOLDER, with draft labels; "
        "without MODEL, a cross-section of the sounds",
    ),
]
EVALUATE = [
    option("--tolerance", type=duration, metavar="TIME", help="of an edge; default: five hops"),
    option("--rate", type=float, metavar="HZ", help="of logs without times; default: the model's"),
]
FAN = option("--noise", type=Path, metavar="FOLDER", help="a fan; default: synthetic")


def _before_predict(args: Namespace) -> None:
    """With --review, -o is a folder and the model may be left out."""
    if args.plot and Path("-") in args.inputs:
        raise NnliteError("--plot needs a file; record to one first")
    if args.review is None:
        if args.model is None:
            raise NnliteError("predict needs a MODEL and then an INPUT; see its --help")
        return
    if not args.output:
        raise NnliteError("--review needs -o FOLDER, for the clips")
    args.output_kind = "folder"
    if args.model and (args.model.is_dir() or args.model.suffix.lower() in SUFFIXES):
        args.inputs.insert(0, args.model)
        args.model = None


def _predict(
    args: Namespace, model: Any = None, review: int | None = None, **parameters: Any
) -> Predictions:
    if review is None:
        return vad.predict(model, **parameters)
    folder, args.output = args.output, None  # the list of the clips is printed
    drafts = vad.review(model, count=review, folder=folder, **parameters)
    progress.say(
        f"correct the labels in Audacity, then run: nnlite vad train {folder} -o MODEL.npz"
    )
    return drafts


VERBS = {
    "train": Verb(DATA, [*TRAIN, *READING]),
    "predict": Verb(
        INPUTS,
        [*PREDICT, INT8, *SEGMENTER, *CLOCK_OPTIONS, CHANNEL, *PCM_OPTIONS, ENCODING],
        _predict,
        _before_predict,
    ),
    "evaluate": Verb(DATA, [*EVALUATE, INT8, *READING, *SEGMENTER]),
    "reproduce": Verb(f"{DATA}, without fan noise; default: synthetic", [FAN, *READING]),
}
