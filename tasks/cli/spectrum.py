"""The `nnlite spectrum` verbs."""

from __future__ import annotations

from argparse import ArgumentTypeError, Namespace
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from nnlite import NnliteError

from .. import spectrum
from ..files.outputs import check_output
from ..files.text import one_line
from ..report import Row
from ..spectrum import sigmf
from ..spectrum.channel import hertz
from ..spectrum.data import FORMATS, Capture, sources
from ..spectrum.prediction import Scan, predict
from .legacy import Records, Verb, given
from .options import option


def _hertz(text: str) -> float:
    try:
        return hertz(text)
    except NnliteError as error:
        raise ArgumentTypeError(error) from None


def _band(text: str) -> tuple[float, float]:
    low, colon, high = text.partition(":")
    if not colon:
        raise ArgumentTypeError(f"write LOW:HIGH in Hz, as in -50k:50k; got {text!r}")
    return _hertz(low), _hertz(high)


CAPTURES = "IQ captures: .cu8, .cs8, .cs16, .cf32, SigMF or .npy"
LABELLED = f"labelled {CAPTURES}; without it, the simulator"
DATA = option("data", nargs="?", type=Path, metavar="DATA", help=LABELLED)
SENSING = [
    option(
        "--pf", type=float, metavar="P", help="false alarms a decision (train's default: 0.001)"
    ),
    option(
        "--band",
        type=_band,
        metavar="LOW:HIGH",
        help="sense one channel, as in 868.2M:868.4M or, from the centre, -50k:50k",
    ),
    option(
        "--format", type=str.lower, choices=FORMATS, help="of raw samples, if the name does not say"
    ),
    option("--rate", type=_hertz, metavar="HZ", help="samples a second, if the file does not say"),
]
SIGNAL = [
    option("--snr", type=float, metavar="DB", help="of the simulated signal"),
    option("--snr-scale", choices=("true", "printed"), help="printed: the paper's, 6.27 dB higher"),
    option("--modulation", type=str.lower, help="am, bpsk, qpsk, 8psk, 16qam or 64qam"),
]
SHARED = ("pf", "band", "format", "rate", "snr", "snr_scale", "modulation", "seed")


def _train(args: Namespace) -> Any:
    return spectrum.train(args.data, **given(args, *SHARED, "noise", "paper", "samples", "epochs"))


def _evaluate(args: Namespace) -> Any:
    options = given(args, *SHARED, "uncertainty", "decisions")
    return spectrum.evaluate(args.model, args.data, **options)


def _reproduce(args: Namespace) -> Any:
    return spectrum.reproduce(args.data, quick=args.quick, seed=args.seed)


def _predict(args: Namespace) -> Records:
    live = Path("-") in args.inputs
    if live and len(args.inputs) > 1:
        raise NnliteError("-: standard input cannot be read together with files; give it alone")
    annotating = Path(args.output or "").suffix.lower() == ".sigmf-meta"
    if annotating and (args.json or args.csv or len(sources(args.inputs)) > 1):
        raise NnliteError(
            f"{args.output}: SigMF describes one capture; give one, without --json or --csv"
        )
    scans: list[Scan] = []
    failures: list[NnliteError] = []
    options: dict[str, Any] = given(args, "pf", "band") | {"plot": bool(args.plot)}

    def rows() -> Iterator[Row]:
        if live:
            scans.append(scan := Scan(args.model, Capture("-", args.format, args.rate), **options))
            scan.seconds(0)  # an unknown rate is refused before the work
            yield from map(scan.record, scan.spans())
            return
        scans.extend(
            predict(
                args.model,
                args.inputs,
                failures=failures,
                **given(args, "format", "rate"),
                **options,
            )
        )
        if args.output:  # a SigMF description may name a data file that is no argument
            check_output(args.output, "records", [scan.capture.layout.file for scan in scans])
        for scan in scans:
            yield from map(scan.record, scan.found)

    pending = rows()

    def annotate(path: Path) -> None:
        list(pending)
        (scan,) = scans
        origin, channel, rate = scan.capture.centre or 0, scan.model.channel, 1 / scan.seconds(1)
        edges = channel and [round(origin + edge * rate, 3) for edge in channel]
        sigmf.write(path, scan.capture.layout, scan.found, edges)
        print(summary())

    def summary() -> str:
        return "\n".join(one_line(repr(scan)) for scan in scans)

    def line(row: Row) -> str:
        name = f"{one_line(row['file'])}\t" * (len(scans) + len(failures) > 1)
        return f"{name}{row['start']:.6f}\t{row['end']:.6f}\t{row['label']}"

    def figure() -> Any:
        from ..spectrum import figures

        return figures.scans(scans)

    columns = ("file", "start", "end", "label")
    return Records(
        pending,
        columns,
        line,
        None if args.output else summary,
        figure,
        live,
        failures,
        annotate if annotating else None,
    )


VERBS = {
    "train": Verb(
        _train,
        LABELLED,
        [
            DATA,
            option(
                "--noise",
                type=Path,
                action="append",
                metavar="CAPTURE",
                help="your receiver with nothing on the air; may be repeated",
            ),
            option("--samples", type=int, metavar="N", help="samples a decision (default 14336)"),
            option("--epochs", type=int, metavar="N", help="default 12, or 6 with --paper"),
            *SENSING,
            *SIGNAL,
        ],
    ),
    "predict": Verb(
        _predict,
        f"{CAPTURES}; folders; or - for standard input",
        [
            option(
                "-o",
                "--output",
                metavar="FILE",
                help="write here: .json, .csv, text, or annotations as .sigmf-meta",
            ),
            *SENSING,
        ],
    ),
    "evaluate": Verb(
        _evaluate,
        LABELLED,
        [
            DATA,
            *SENSING,
            *SIGNAL,
            option("--uncertainty", type=float, metavar="DB", help="of the simulated noise power"),
            option("--decisions", type=int, metavar="N", help="to simulate, of each class"),
        ],
    ),
    "reproduce": Verb(_reproduce, "not used: the experiments are simulated"),
}
