"""`nnlite clips train|predict|evaluate`."""

from .options import CHANNEL, ENCODING, GROUP, INT8, LOG_RATE, MODEL_RATE, PCM_OPTIONS, Verb, option

DATA = "a folder that holds a folder of clips for each class: sound, or sensor logs"
INPUTS = "clips, folders of them, or - for one clip of raw PCM on standard input"
EPOCHS = option("--epochs", type=int, metavar="N", help="of 50 batches; default 40, or 20 for logs")

VERBS = {
    "train": Verb(DATA, [GROUP, MODEL_RATE, EPOCHS, CHANNEL, ENCODING]),
    "predict": Verb(INPUTS, [INT8, *PCM_OPTIONS, CHANNEL, ENCODING]),
    "evaluate": Verb(DATA, [INT8, LOG_RATE, CHANNEL, ENCODING]),
}
