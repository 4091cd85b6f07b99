"""`nnlite machine`."""

from __future__ import annotations

from argparse import ArgumentTypeError, Namespace

from ..machine.features import NAMES
from ..machine.prediction import SHOWN
from .options import (
    CHANNEL,
    CLOCK_OPTIONS,
    ENCODING,
    GROUP,
    INPUTS,
    INT8,
    LABEL_OPTIONS,
    LOG_RATE,
    MODEL_RATE,
    PCM_OPTIONS,
    Verb,
    duration,
    flag,
    names,
    option,
)


def _state(text: str) -> tuple[str, list[str]]:
    state, _, classes = text.partition("=")
    if not names(classes):
        raise ArgumentTypeError(f"{text!r} names no class; write idle=sleeping,waiting")
    return state, names(classes)


def _gather_states(args: Namespace) -> None:
    """Each --state adds to the one parameter `states`."""
    states: dict[str, list[str]] = {}
    for state, classes in args.states or []:
        states.setdefault(state, []).extend(classes)
    args.states = states or None


DATA = "a folder with a folder for each class, or of recordings or logs with timed labels"
READING = [
    option("--unlabelled", metavar="CLASS", help="the class of time without a label; default none"),
    CHANNEL,
    *LABEL_OPTIONS,
]
STATE = option(
    "--state",
    dest="states",
    type=_state,
    action="append",
    metavar="STATE=A,B",
    help="the classes that count as working, idle or stopped, as in idle=sleeping,waiting",
)
SMOOTH = option(
    "--smooth",
    type=duration,
    metavar="TIME",
    help="ignore a shorter excursion; default: the model's",
)
TRAIN = [
    GROUP,
    MODEL_RATE,
    option("--epochs", type=int, metavar="N", help="default: 40"),
    flag("--no-unknown", "give every sound a class, however unlike the training data it is"),
    flag("--no-gate", "run the network in silence too"),
    option("--cell", choices=("gru", "lstm"), type=str.lower, help="for sound; default: gru"),
    option("--features", metavar="A,B", help=f"for sound, of {', '.join(NAMES)}; default: mel"),
]
PREDICT = [
    option("--show", choices=SHOWN, help="which rows; default: timeline, or with --per totals"),
    option("--long-idle", type=duration, metavar="TIME", help="list longer idling; default 5m"),
    *CLOCK_OPTIONS,
    CHANNEL,
    *PCM_OPTIONS,
    ENCODING,
]

VERBS = {
    "train": Verb(DATA, [STATE, *TRAIN, *READING], prepare=_gather_states),
    "predict": Verb(INPUTS, [STATE, SMOOTH, INT8, *PREDICT], prepare=_gather_states),
    "evaluate": Verb(DATA, [STATE, SMOOTH, INT8, LOG_RATE, *READING], prepare=_gather_states),
    "reproduce": Verb(f"{DATA}; default: a synthetic site", READING),
}
