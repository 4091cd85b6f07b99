"""`nnlite vad`."""

from __future__ import annotations

from argparse import Namespace
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

from nnlite import NnliteError
from nnlite.tasks import vad

from .. import progress
from ..files.audio import SUFFIXES, Recording
from ..files.clips import cut_clips
from ..files.clock import Clock, stamp
from ..files.labels import Span, audacity_line
from ..files.outputs import check_output
from ..files.sources import LiveInput
from ..files.text import one_line
from ..parallel import each_file
from ..report import Row
from ..vad.model import Model
from ..vad.prediction import events_of
from .legacy import Records, Verb, given, sources
from .options import CLOCK_OPTIONS, ENCODING, INPUTS, MODEL, PCM_OPTIONS, flag, names, option

DATA = "a folder of recordings, each with an Audacity, Raven or JSON label file beside it"
COLUMNS = ["file", "start", "end", "label"]
READING = ("label", "unlabelled", "encoding")
DATA_OPTIONS = [
    option("--label", type=names, action="extend", metavar="A,B", help="the labels that count"),
    option(
        "--unlabelled",
        choices=("refuse", "skip", "empty"),
        help="what a recording without a label file means; empty: no events. Default: refuse",
    ),
    ENCODING,
]
SEGMENTER = {
    "on": "the probability at which an event starts",
    "off": "the probability below which it ends",
    "min_event": "seconds; drop shorter events",
    "min_gap": "seconds; bridge shorter gaps",
    "pad": "seconds to add at both ends",
}
SEGMENTER_OPTIONS = [
    option(
        f"--{name.replace('_', '-')}", type=float, metavar="X", help=f"{text}; default: the model's"
    )
    for name, text in SEGMENTER.items()
]


def _adjusted(args: Namespace) -> Model:
    model: Model = args.model
    return model.with_segmenter(**given(args, *SEGMENTER))


def _before_predict(args: Namespace) -> None:
    """--clips and --review write folders, and the latter needs no model."""
    if args.clips:
        check_output(args.clips, "folder")
    if args.review is None:
        if args.model is None:
            raise NnliteError("predict needs a MODEL and then an INPUT; see its --help")
        return
    if not args.output:
        raise NnliteError("--review needs -o FOLDER, for the clips")
    args.output_kind = "folder"
    if args.model and (args.model.is_dir() or args.model.suffix.lower() in SUFFIXES):
        args.model, args.inputs = None, [args.model, *args.inputs]


def _review(args: Namespace) -> Records:
    failures: list[NnliteError] = []
    model = args.model and _adjusted(args)
    folder, args.output = args.output, None
    rows = vad.review(model, args.inputs, args.review, folder, failures=failures)
    progress.say(
        f"correct the labels in Audacity, then run: nnlite vad train {folder} -o MODEL.npz"
    )
    return Records(rows, ["clip", "file", "start", "end", "drafts"], failures=failures)


def _predict(args: Namespace) -> Records:
    if args.review is not None:
        return _review(args)
    model, inputs = _adjusted(args), sources(args)
    if isinstance(inputs, LiveInput):
        if args.clips or args.per or args.plot:
            raise NnliteError("--clips, --per and --plot need files; record to one first")
        model.stream(model.rate)  # refuses a bidirectional model
        began = Clock(["-"], args.start).start_of("-")
        rows = _rows("-", model.events(inputs), began)
        return Records(rows, COLUMNS + ["time"] * bool(began), partial(_line, False), live=True)
    clock = Clock(inputs, args.start, args.per)
    records = Records([], COLUMNS + ["time"] * bool(args.start), partial(_line, len(inputs) > 1))
    records.rows = _file_rows(model, inputs, clock, args, records)
    if args.per:
        records.rows, records.line = _totals(records.rows, clock), None
        records.columns = ["period", "events", "event_seconds", "recorded_seconds"]
    return records


def _rows(name: str, events: Iterable[Span], began: Any) -> Iterator[Row]:
    for event in events:
        yield {"file": name, **event._asdict()} | (
            {"time": stamp(began, event.start)} if began else {}
        )


def _line(named: bool, row: Row) -> str:
    """Audacity's three columns; the file follows if there are several."""
    return (
        audacity_line(row["start"], row["end"], row["label"]) + f"\t{one_line(row['file'])}" * named
    )


def _file_rows(
    model: Model, paths: list[Path], clock: Clock, args: Namespace, records: Records
) -> Iterator[Row]:
    count = 0
    for path, (seconds, events) in each_file(partial(events_of, model), paths, records.failures):
        yield from _rows(str(path), events, args.start and clock.start_of(path))
        clock.add(path, seconds, events)
        count += len(events)
        if args.clips:
            cut_clips(Recording(path), args.clips, [event[:2] for event in events])
        if args.plot and records.figure is None:
            from ..vad.figures import detection

            records.figure = partial(detection, model, Recording(path), events)
    progress.say(f"{count} event{'s' * (count != 1)}")


def _totals(rows: Iterable[Row], clock: Clock) -> Iterator[Row]:
    for _ in rows:  # reading them fills the clock
        pass
    for period in clock.periods():
        yield {
            "period": period.name,
            "events": period.events.total(),
            "event_seconds": round(sum(period.seconds.values(), 0.0), 3),
            "recorded_seconds": round(period.recorded, 3),
        }


VERBS = {
    "train": Verb(
        lambda args: vad.train(
            args.data, **given(args, "paper", "bidirectional", "noise", "epochs", "seed", *READING)
        ),
        DATA,
        [
            flag(
                "--bidirectional", "the most accurate, for files only: it cannot stream or export"
            ),
            option("--noise", type=Path, metavar="FOLDER", help="your own noises, to train under"),
            option("--epochs", type=int, metavar="N", help="default: it grows with the data"),
            *DATA_OPTIONS,
        ],
    ),
    "predict": Verb(
        _predict,
        INPUTS,
        [
            option(*MODEL.flags, **MODEL.settings, nargs="?"),
            option("--clips", metavar="FOLDER", help="cut each event out as a WAV file"),
            option(
                "--review",
                type=int,
                metavar="N",
                help="cut the N clips most worth checking into -o FOLDER, with draft labels; "
                "without MODEL, the double threshold proposes them",
            ),
            *SEGMENTER_OPTIONS,
            *CLOCK_OPTIONS,
            *PCM_OPTIONS,
        ],
        _before_predict,
    ),
    "evaluate": Verb(
        lambda args: vad.evaluate(_adjusted(args), args.data, **given(args, *READING)),
        DATA,
        [*DATA_OPTIONS, *SEGMENTER_OPTIONS],
    ),
    "reproduce": Verb(
        lambda args: vad.reproduce(args.data, **given(args, "noise", "quick", "seed", *READING)),
        f"{DATA}, without fan noise; default: synthetic",
        [
            option("--noise", type=Path, metavar="FOLDER", help="a fan; default: synthetic"),
            *DATA_OPTIONS,
        ],
    ),
}
