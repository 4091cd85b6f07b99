"""`nnlite emotion train|predict|evaluate|reproduce`."""

from pathlib import Path
from typing import Any

from ..emotion.data import COLUMNS, SPLITS
from ..emotion.network import BASES
from .options import ENCODING, Option, Verb, names, option


def turns(text: str) -> list[int]:
    """The type of a window option."""
    return [int(part) for part in names(text)]


def _split(default: str) -> Option:
    return option("--split", choices=SPLITS, help=f"the part of a pickle (default {default})")


VECTORS: dict[str, Any] = {"type": Path, "metavar": "FILE.npy"}
READING = [
    option("--features", **VECTORS, help="your own vectors, a row for each utterance"),
    *(
        option(f"--{role}-column", metavar="NAME", help=f"default: {', '.join(usual.split())}")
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
        TABLE,
        [
            option("--valid", type=Path, metavar="DATA", help="for validation (default: 15%%)"),
            option("--valid-features", **VECTORS, help="the vectors of --valid"),
            option("--epochs", type=int, metavar="N", help="the most passes (default 100)"),
            *READING,
            _split("train"),
            *NETWORK,
        ],
    ),
    "predict": Verb(
        "tables of dialogue, speaker and text, folders of them, or feature pickles",
        [
            *READING,
            option("--features", **VECTORS, action="append", help="once for each INPUT"),
            _split("all"),
            option("--show", metavar="DIALOGUE", help="the one to plot (default: the first)"),
        ],
    ),
    "evaluate": Verb(TABLE, [*READING, _split("test")]),
    "reproduce": Verb(
        f"{TABLE} (default: synthetic dialogues)",
        [*READING, option("--seeds", type=int, metavar="N", help="runs a network (default 3)")],
    ),
}
