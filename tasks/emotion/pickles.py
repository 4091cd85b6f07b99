"""The IEMOCAP and MELD feature pickles that DialogueRNN and DialogueGCN distribute.

A pickle can name any function and have it called. Here it can name only plain containers and
the stand-ins below, which rebuild arrays of numbers or text from bytes without NumPy's own
unpickling code.
"""

import pickle
from collections import OrderedDict, defaultdict
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from nnlite import NnliteError
from nnlite.arrays import Array

from ..files.text import unreadable
from .dialogues import Dialogues

MAX_BYTES = 2_000_000_000
IEMOCAP = ("happy", "sad", "neutral", "angry", "excited", "frustrated")
MELD = ("neutral", "surprise", "fear", "sadness", "joy", "disgust", "anger")


def _bytes(data: Any = b"", encoding: str = "latin1") -> bytes:
    """Python 2's bytes arrive as text."""
    return data.encode("latin1") if isinstance(data, str) else bytes(memoryview(data))


class _Dtype:
    def __init__(self, code: str, *flags: Any) -> None:
        self.dtype = np.dtype(str(code))
        if self.dtype.kind not in "biufSU":
            raise NnliteError(f"it holds an array of {self.dtype}, not of numbers or text")

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        self.dtype = self.dtype.newbyteorder(state[1])


def _from_buffer(data: Any, kind: _Dtype, shape: tuple[int, ...], order: Any = "C") -> Array:
    return np.frombuffer(_bytes(data), kind.dtype).reshape(shape, order=order)


class _Array:
    """An array that the pickle first makes, and then fills."""

    def __init__(self, *placeholder: Any) -> None:
        self.array = np.zeros(0)

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        shape, kind, fortran, data = state[-4:]
        self.array = _from_buffer(data, kind, shape, "F" if fortran else "C")

    def __array__(self, dtype: Any = None, copy: Any = None) -> Array:
        return np.array(self.array, dtype, copy=copy)

    def __iter__(self) -> Any:
        return iter(self.array)


ALLOWED = {
    **{f"builtins.{kind.__name__}": kind for kind in (set, frozenset, list, dict, tuple)},
    "collections.OrderedDict": OrderedDict,
    "collections.defaultdict": defaultdict,
    "builtins.bytes": _bytes,
    "_codecs.encode": _bytes,
    "numpy.dtype": _Dtype,
    "numpy.ndarray": _Array,
    "numpy.core.multiarray._reconstruct": _Array,
    "numpy.core.multiarray.scalar": lambda kind, data: _from_buffer(data, kind, ()).item(),
    "numpy.core.numeric._frombuffer": _from_buffer,
}


class _Unpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        home = module.replace("numpy._core", "numpy.core").replace("__builtin__", "builtins")
        found = ALLOWED.get(f"{home}.{name}")
        if found is None:
            raise NnliteError(f"it calls {module}.{name}, which could run code")
        # Behind a function, a stand-in can be called by the pickle but not altered.
        return found if found in (list, set, dict) else lambda *arguments: found(*arguments)


def read_pickle(path: Path, split: str) -> Dialogues:
    """The dialogues of the "train" or "test" part, or of "all" (train, then test)."""
    try:
        if path.stat().st_size > MAX_BYTES:
            raise NnliteError(f"it is larger than {MAX_BYTES // 10**9} GB")
        with path.open("rb") as file:
            columns = _columns(_Unpickler(file, encoding="latin1").load(), split)
    except OSError as error:
        raise unreadable(path, error) from None
    except Exception as error:  # a damaged pickle can raise any kind
        raise NnliteError(
            f"{path}: cannot read it as an IEMOCAP or MELD feature pickle ({error}); "
            "save the data as a table and a .npy file of vectors"
        ) from None
    return Dialogues(*columns, source=str(path))


def _columns(items: Any, split: str) -> tuple[list[str], list[str], list[str], list[str], Array]:
    if not isinstance(items, list | tuple) or len(items) != 9:
        raise NnliteError("it is not a list of nine items")
    meld = isinstance(items[8], Mapping)  # MELD's sentiments; IEMOCAP has its test ids there
    emotions = dict(enumerate(MELD if meld else IEMOCAP))
    _, speakers, labels, *modalities, sentences, train, test = items[:8] if meld else items
    parts = {"train": [train], "test": [test], "all": [train, test]}[split]
    dialogue, speaker, text, label, vectors = [], [], [], [], []
    for part in parts:
        for name in sorted(part) if isinstance(part, set | frozenset) else part:
            vectors.append(np.hstack([np.asarray(each[name], np.float32) for each in modalities]))
            dialogue += [str(name)] * len(vectors[-1])
            speaker += [str(np.argmax(who) if meld else who) for who in speakers[name]]
            text += list(sentences[name])
            label += [emotions[int(number)] for number in labels[name]]
            if not len(dialogue) == len(speaker) == len(text) == len(label):
                raise NnliteError(f"the items of dialogue {name} differ in length")
    return dialogue, speaker, text, label, np.vstack(vectors)
