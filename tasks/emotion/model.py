"""A trained emotion model: from raw dialogues to a label for each utterance."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from nnlite import Layer, NnliteError, Softmax
from nnlite.arrays import Array, check_finite, shaped

from ..model import TaskModel
from . import scorer
from .data import Data, read
from .dialogues import Dialogues
from .features import Featuriser, Rows
from .network import HRGCN

Record = dict[str, Any]


def raw_inputs(x: Rows, axes: Array, own: Array | None) -> Array:
    """The network's inputs before scaling.

    Given each utterance's `own` logits: its log probabilities, its probabilities, and all its
    features along `axes`. Without them, as in the paper: its n-grams along `axes`, and its vector.
    """
    if own is None:
        return np.hstack([x.sparse @ axes, x.dense])
    p = Softmax()(own)
    return np.hstack([np.log(np.maximum(p, 1e-12)), p, x.times(axes)])


class Model(TaskModel):
    """Labels utterances with one of `classes`. `data` is `Dialogues` or a file, and keyword options
    are those of `read`. Columns that were named in training need not be named again."""

    task = "emotion"
    layers = (HRGCN,)
    net: HRGCN

    def __init__(
        self, net: Layer, settings: Mapping[str, Any], arrays: Mapping[str, Array] | None = None
    ) -> None:
        super().__init__(net, settings, arrays)
        self.classes: list[str] = [str(name) for name in self.settings["classes"]]
        self.columns: dict[str, str] = dict(self.settings["columns"])
        self.featuriser = Featuriser(self.arrays)
        if not isinstance(net, HRGCN) or net.classes != len(self.classes):
            raise NnliteError("its network does not fit its classes; retrain it")
        C, terms, width = net.classes, len(self.featuriser.terms), len(self.featuriser.mean)
        summary = (
            (terms + width, net.inputs - 2 * C) if net.corrects else (terms, net.inputs - width)
        )
        shapes = {"scorer": (1 + terms + width, C), "axes": summary, "shares": (C,)}
        shapes |= {"input_mean": (net.inputs,), "input_scale": (net.inputs,)}
        for name, shape in shapes.items():
            check_finite(
                "emotion", name, shaped("emotion", name, self.arrays[name], shape, net.dtype)
            )
        #: Added to the logits without context; and to the network's, unless it is the paper's.
        self.shift = -float(self.settings["balance"]) * np.log(self.arrays["shares"])

    def read(self, data: Data, **options: Any) -> Dialogues:
        """`data` as Dialogues, read as the training data was."""
        return read(data, remembered=self.columns, **options)

    def inputs(self, x: Rows, own: Array) -> Array:
        """The network's inputs (utterances, inputs), from features and logits without context."""
        raw = raw_inputs(x, self.arrays["axes"], own if self.net.corrects else None)
        return (raw - self.arrays["input_mean"]) * self.arrays["input_scale"]

    def alone(self, data: Dialogues) -> tuple[Rows, Array]:
        """Each utterance's features, and its logits (utterances, classes) without context."""
        x = self.featuriser(data)
        return x, scorer.logits(x, self.arrays["scorer"])

    def in_context(self, data: Dialogues, x: Rows, own: Array) -> Array:
        """The final logits (utterances, classes), from what `alone` gives."""
        return self.net.over(self.inputs(x, own), data) + self.shift * self.net.corrects

    def probabilities(self, data: Data, **options: Any) -> Array:
        """(utterances, classes), in the input's row order and the order of `classes`."""
        data = self.read(data, **options)
        return Softmax()(self.in_context(data, *self.alone(data)))

    def predict(self, data: Data, **options: Any) -> list[Record]:
        """A record for each row, in order: dialogue, speaker, text, label and probability.

        A row with neither text nor a vector has no label, and a `reason`.
        """
        data = self.read(data, **options)
        texts, records = data.text or [""] * len(data), []
        for row, p in enumerate(self.probabilities(data)):
            record: Record = {"dialogue": data.dialogue[row], "speaker": data.speaker[row]}
            record |= {"text": texts[row], "label": self.classes[p.argmax()]}
            record["probability"] = round(float(p.max()), 6)
            if not texts[row] and data.vectors is None:
                record |= {"label": None, "probability": None, "reason": "the text is empty"}
            records.append(record)
        return records
