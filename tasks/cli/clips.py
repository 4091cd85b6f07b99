"""`nnlite clips train|predict|evaluate`."""

from .options import CHANNEL, ENCODING, GROUP, INT8, PCM_OPTIONS, Verb, option

DATA = "a folder that holds a folder of clips for each class: sound, or sensor logs"
INPUTS = "clips, folders of them, or - for one clip of raw PCM on standard input"
LOG_RATE = option("--rate", type=float, metavar="HZ", help="of sensor logs without a time column")
TRAIN = [
    GROUP,
    option(
        "--rate",
        type=float,
        metavar="HZ",
        help="default: 16000, or the lowest in the data; needed for logs without a time column",
    ),
    option("--epochs", type=int, metavar="N", help="of 50 batches; default 40, or 20 for logs"),
]

VERBS = {
    "train": Verb(DATA, [*TRAIN, CHANNEL, ENCODING]),
    "predict": Verb(INPUTS, [INT8, *PCM_OPTIONS, CHANNEL, ENCODING]),
    "evaluate": Verb(DATA, [INT8, LOG_RATE, CHANNEL, ENCODING]),
}
