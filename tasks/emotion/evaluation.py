"""Scoring a model beside two baselines: the commonest label, and its own score without context."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from nnlite import NnliteError
from nnlite.arrays import Array

from .. import plots, progress
from ..classes import class_numbers, classes_in
from ..metrics import classification, classification_text, headline
from ..report import Report
from .data import Data
from .dialogues import Dialogues
from .model import Examples, Model

MAX_CLASSES = 100


def with_new_classes(classes: Sequence[str], data: Dialogues) -> list[str]:
    """A model's classes, and then those that only `data` has."""
    numbers = class_numbers(data.label, classes)
    new = classes_in([data.label[row] for row in np.flatnonzero(numbers < 0)], data.source)
    if numbers.max() < 0 or len(new) > MAX_CLASSES:
        raise NnliteError(
            f"{data.source}: its labels are not the model's, {', '.join(classes)}; name the "
            "labels' column with `label_column=NAME`"
        )
    if new:
        shown = ", ".join(map(repr, new[:10]))
        progress.warn(f"{data.source}: the model has not learnt {shown}; these count as errors")
    return [*classes, *new]


def scores_of(logits: Array, truth: Array, names: Sequence[str]) -> dict[str, Any]:
    """The `classification` of the utterances that have a label."""
    return classification(truth[truth >= 0], logits[truth >= 0].argmax(axis=1), names)


def score(model: Model, examples: Examples, names: Sequence[str]) -> dict[str, Any]:
    """A `classification` with `baselines`. `names` come from `with_new_classes`."""
    truth = class_numbers(examples.dialogues.label, names)
    baselines = {
        "no_context": examples.own_logits + model.shift,
        "majority": np.tile(model.arrays["shares"], (len(truth), 1)),
    }
    return scores_of(model.logits(examples), truth, names) | {
        "baselines": {name: headline(scores_of(z, truth, names)) for name, z in baselines.items()},
        "utterances": np.count_nonzero(truth >= 0),
    }


def evaluate(model: Model, data: Data, *, split: str = "test", **options: Any) -> Report:
    """accuracy, f1, weighted_f1, per_class and confusion, as fractions in 0..1, and `baselines`.

    Rows without a label serve as context. Those to which `predict` would give no label are scored
    by their likeliest class, and counted as `unreadable`. `split` and the options are `read`'s.
    """
    Model.check(model)
    dialogues = model.read(data, split=split, **options)
    scores = score(model, model.examples(dialogues), with_new_classes(model.classes, dialogues))
    unreadable = len(list(filter(model.featuriser.why_unreadable, dialogues.text or [])))
    text = f"{scores['utterances']:,} labelled utterances in {len(dialogues.turns):,} dialogues."
    if unreadable:
        text += f" `predict` would give {unreadable:,} no label; here their likeliest class counts."
    text += "\n\n" + classification_text(scores, scores["baselines"])
    figure = partial(plots.confusion_matrix, scores["confusion"], scores["classes"], "utterances")
    return Report(scores | {"unreadable": unreadable}, text, {"confusion": figure})
