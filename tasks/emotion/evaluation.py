"""Scoring a model beside two baselines: the commonest label, and its own score without context."""

from __future__ import annotations

from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np

from nnlite import NnliteError
from nnlite.arrays import Array

from .. import plots, progress
from ..files.text import one_line
from ..metrics import classification, classification_text, headline
from ..report import Report
from .data import Data
from .dialogues import Dialogues
from .features import Rows
from .model import Model

MAX_UNKNOWN_LABELS = 100


def score(model: Model, data: Dialogues, x: Rows, own: Array) -> dict[str, Any]:
    """A `classification` of the labelled rows with `baselines`, from what `Model.alone` gives.
    A label that the model does not know counts as missed."""
    known = {name.casefold() for name in model.classes}
    unknown = [name for name in data.classes() if name.casefold() not in known]
    if len(unknown) > MAX_UNKNOWN_LABELS:
        raise NnliteError(
            f"{data.source}: {len(unknown)} labels are new to the model; name the labels' column "
            "with --label-column"
        )
    if unknown:
        shown = one_line(", ".join(unknown[:10]))
        progress.warn(f"{data.source}: the model has not learnt {shown}; these count as errors")
    truth = data.targets(names := model.classes + unknown)
    labelled = truth >= 0

    def of(z: Array) -> dict[str, Any]:
        return classification(truth[labelled], z[labelled].argmax(axis=1), names)

    shares = np.broadcast_to(model.arrays["shares"], own.shape)
    baselines = {"no_context": headline(of(own + model.shift)), "majority": headline(of(shares))}
    scores = of(model.in_context(data, x, own))
    return scores | {"baselines": baselines, "utterances": int(labelled.sum())}


def methods(scores: Mapping[str, Any]) -> list[dict[str, Any]]:
    """A table row for the model and for each baseline."""
    rivals = {"model": scores, **scores["baselines"]}
    return [{"method": name, **headline(each)} for name, each in rivals.items()]


def evaluate(model: Model, data: Data, *, split: str = "test", **options: Any) -> Report:
    """accuracy, f1, weighted_f1, per_class and confusion, as fractions in 0..1, and `baselines`.

    Rows without a label serve as context. `split` and the options are those of `read`.
    """
    dialogues = model.read(data, split=split, **options)
    dialogues.require_labels(model.classes)
    scores = score(model, dialogues, *model.alone(dialogues))
    text = (
        f"{scores['utterances']:,} labelled utterances in {len(dialogues.turns):,} dialogues\n\n"
        + classification_text(scores, scores["baselines"])
    )
    figure = partial(plots.confusion_matrix, scores["confusion"], scores["classes"])
    return Report(scores, text, {"confusion": figure})
