"""A trained emotion model: from raw dialogues to a label for each utterance."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from nnlite import Layer, NnliteError, Softmax
from nnlite.arrays import Array, check_finite, shaped
from nnlite.errors import check_real

from ..model import TaskModel
from . import regression
from .data import Data, read
from .dialogues import Dialogues
from .features import Features, Featuriser
from .network import HRGCN

Record = dict[str, Any]
BATCH = 512  # utterances


class Examples(NamedTuple):
    """Dialogues with their features, and each utterance's logits without context."""

    dialogues: Dialogues
    features: Features
    own_logits: Array

    def select(self, places: Array) -> "Examples":
        """The dialogues at these places."""
        rows = np.concatenate([self.dialogues.turns[i] for i in places])
        dialogues = self.dialogues.select(places)
        return Examples(dialogues, self.features.take(rows), self.own_logits[rows])

    def unscaled_inputs(self, axes: Array, corrects: bool) -> Array:
        """What a network reads. One that `corrects`: the log probabilities, the probabilities,
        and all features along `axes`. Any other: the n-grams along `axes`, and the vectors."""
        if not corrects:
            return np.hstack([self.features.sparse @ axes, self.features.dense])
        p = Softmax()(self.own_logits)
        return np.hstack([np.log(np.maximum(p, 1e-12)), p, self.features.times(axes)])


class Model(TaskModel):
    """Labels utterances with one of `classes`. `data` is `Dialogues` or a file, and keyword options
    are those of `read`. Columns that were named in training need not be named again.

    `settings["context"]` is the weight, from 0 to 1, of the network's logits against the
    regression's. Probabilities are divided by the classes' shares to the power `balance`.
    """

    task = "emotion"
    layers = (HRGCN,)
    net: HRGCN

    def __init__(
        self, net: Layer, settings: Mapping[str, Any], arrays: Mapping[str, Array] | None = None
    ) -> None:
        super().__init__(net, settings, arrays)
        self.classes = [str(name) for name in settings["classes"]]
        self.columns: dict[str, str] = dict(settings["columns"])
        self.featuriser = Featuriser(settings, self.arrays)
        check_real("emotion", "context", settings["context"], 0, 1)
        if not isinstance(net, HRGCN) or net.classes != len(self.classes):
            raise NnliteError("its network does not fit its classes; retrain it")
        terms, width = len(self.featuriser.vocabulary.idf), len(self.featuriser.mean)
        shapes = {
            "regression": (1 + terms + width, net.classes),
            "shares": (net.classes,),
            "axes": (terms, net.inputs - width),
            "input_mean": (net.inputs,),
            "input_scale": (net.inputs,),
        }
        if net.corrects:
            shapes["axes"] = (terms + width, net.inputs - 2 * net.classes)
        for name, shape in shapes.items():
            array = shaped("emotion", name, self.arrays[name], shape, net.dtype)
            check_finite("emotion", name, array)
        #: What the balance adds to the regression's logits (classes,).
        self.shift = -float(settings["balance"]) * np.log(self.arrays["shares"])

    def read(self, data: Data, **options: Any) -> Dialogues:
        """`data` as Dialogues, read as the training data was."""
        return read(data, remembered=self.columns, **options)

    def examples(self, dialogues: Dialogues) -> Examples:
        """The dialogues with all that comes before the network."""
        x = self.featuriser(dialogues)
        return Examples(dialogues, x, regression.logits(x, self.arrays["regression"]))

    def inputs(self, examples: Examples) -> Array:
        """The network's inputs (utterances, inputs)."""
        x = examples.unscaled_inputs(self.arrays["axes"], self.net.corrects)
        return (x - self.arrays["input_mean"]) * self.arrays["input_scale"]

    def logits(self, examples: Examples) -> Array:
        """The final logits (utterances, classes)."""
        context = self.settings["context"]
        z = (1 - context) * examples.own_logits
        if context:
            x = self.inputs(examples)
            for rows, graphs in self.net.design.batches(examples.dialogues, BATCH):
                z[rows] += context * self.net(x[rows], graphs)
        return z + self.shift if self.net.corrects else z

    def probabilities(self, data: Data, **options: Any) -> Array:
        """(utterances, classes), in the input's row order and the order of `classes`."""
        return Softmax()(self.logits(self.examples(self.read(data, **options))))

    def predict(self, data: Data, **options: Any) -> list[Record]:
        """A record for each row, in order: dialogue, speaker, text, label and probability.

        A row without a vector, whose text is empty or foreign to the model, has no label but a
        `reason`.
        """
        data = self.read(data, **options)
        p = self.probabilities(data)
        best, chances = p.argmax(axis=1).tolist(), p.max(axis=1).tolist()
        records = []
        for row, text in enumerate(data.text or [""] * len(data)):
            record: Record = {"dialogue": data.dialogue[row], "speaker": data.speaker[row]}
            reason = self.featuriser.why_unreadable(text)
            if reason:
                record.update(text=text, label=None, probability=None, reason=reason)
            else:
                label = self.classes[best[row]]
                record.update(text=text, label=label, probability=round(chances[row], 6))
            records.append(record)
        return records
