"""The options of `nnlite spectrum`."""

from argparse import Namespace
from pathlib import Path
from typing import Any

from nnlite import NnliteError

from .. import spectrum
from ..files.iq_layout import FORMATS, hertz
from .options import INT8, LABEL_OPTIONS, Verb, option, output, parsed_by


def _band(text: str) -> tuple[float, float]:
    low, colon, high = text.partition(":")
    if not colon:
        raise NnliteError(f"write LOW:HIGH in Hz, as in -50k:50k; got {text!r}")
    return hertz(low), hertz(high)


def _predict(args: Namespace, **parameters: Any) -> Any:
    return spectrum.predict(plot=bool(args.plot), **parameters)


CAPTURES = "IQ captures: .cu8, .cs8, .cs16, .cf32, SigMF, .wav or .npy"
LABELLED = f"labelled {CAPTURES}; without it, the simulator"
DATA = option("data", nargs="?", type=Path, metavar="DATA", help=LABELLED)
BAND = "sense one channel, as in 868.2M:868.4M or, from the centre, -50k:50k"
SENSING = [
    option("--pf", type=float, metavar="P", help="false alarms a decision (train: 0.001)"),
    option("--band", type=parsed_by(_band), metavar="LOW:HIGH", help=BAND),
    option("--format", type=str.lower, choices=FORMATS, help="if the file's name does not say"),
    option("--rate", type=parsed_by(hertz), metavar="HZ", help="as in 2.4M, if it does not say"),
]
SIGNAL = [
    option("--snr", type=float, metavar="DB", help="of the simulated signal"),
    option("--snr-scale", choices=("true", "printed"), help="printed: the paper's, 6.27 dB higher"),
    option("--modulation", type=str.lower, help="am, fsk, bpsk, qpsk, 8psk, 16qam or 64qam"),
]
NOISE = "your receiver with nothing on the air; may be repeated"
TRAIN = [
    option("--noise", type=Path, action="append", metavar="CAPTURE", help=NOISE),
    option("--samples", type=int, metavar="N", help="a decision, 64 to 1048576 (default 14336)"),
    option("--epochs", type=int, metavar="N", help="default 12, or 6 with --paper"),
]
EVALUATE = [
    option("--uncertainty", type=float, metavar="DB", help="of the simulated noise power"),
    option("--decisions", type=int, metavar="N", help="to simulate, of each class"),
    option("--seed", type=int, metavar="N", help="for the simulator (default 0)"),
]
OUTPUT = output("FILE", "write here: .json, .csv, text, or annotations as .sigmf-meta", False)

VERBS = {
    "train": Verb(LABELLED, [DATA, *TRAIN, *SENSING, *SIGNAL, *LABEL_OPTIONS]),
    "predict": Verb(
        f"{CAPTURES}; folders; or - for standard input", [OUTPUT, *SENSING, INT8], _predict
    ),
    "evaluate": Verb(LABELLED, [DATA, *SENSING, *SIGNAL, *EVALUATE, INT8, *LABEL_OPTIONS]),
    "reproduce": Verb("not used: the experiments are simulated"),
}
