"""Scoring a model on labelled clips."""

from __future__ import annotations

from functools import partial

import numpy as np

from nnlite import NnliteError

from .. import plots
from ..classes import class_numbers
from ..metrics import classification, classification_text, headline, wilson
from ..progress import counted
from ..report import Report, table
from .data import Data, read_clips, readable
from .model import Model
from .prediction import record_of

MISTAKES_SHOWN = 10
NO_SIGNAL = "(no signal)"


def evaluate(
    model: Model,
    data: Data,
    *,
    int8: bool = False,
    channel: int | None = None,
    rate: float | None = None,
    encoding: str | None = None,
) -> Report:
    """Accuracy, each class's scores, the confusion matrix, and every clip that it got wrong.

    The arguments are as for `train`. A clip without a signal counts as wrong.
    `int8` scores the answers of the integer export.
    """
    Model.check(model)
    model = model.quantized(int8)
    failures: list[NnliteError] = []
    reader = model.reader(channel, rate, encoding)
    clips = read_clips(data, lambda _: reader, failures, model.classes)
    numbers = class_numbers([clip.label for clip in clips], model.classes)
    for clip, number in zip(clips, numbers, strict=True):
        if number < 0:
            raise NnliteError(
                f"{clip.source.path}: the model has no class {clip.label!r}; it has "
                f"{', '.join(model.classes)}. Rename that folder, or move it away"
            )
    results = readable(lambda clip: record_of(model, clip.source), clips, failures)
    truth = class_numbers([clip.label for clip, _ in results], model.classes)
    found = [NO_SIGNAL if "reason" in record else record["label"] for _, record in results]
    names = list(dict.fromkeys([*model.classes, *found]))
    scores = classification(truth, [names.index(label) for label in found], names)
    commonest = np.full(len(truth), np.bincount(truth).argmax())
    baselines = {"commonest class": headline(classification(truth, commonest, names))}

    mistakes = [
        {"file": record["file"], "true": names[true], "label": label}
        | {"probability": record["probability"]}
        for (_, record), true, label in zip(results, truth, found, strict=True)
        if label != names[true]
    ]
    mistakes.sort(key=lambda mistake: -(mistake["probability"] or 1))
    low, high = wilson(len(truth) - len(mistakes), len(truth))
    lines = [
        f"Accuracy {scores['accuracy']:.3f} on {counted(len(truth), 'clip')}; with 95% "
        f"confidence, from {low:.3f} to {high:.3f}.",
        classification_text(scores, baselines),
    ]
    if mistakes:
        lines.append(f"The surest of {counted(len(mistakes), 'mistake')}:")
        lines.append(table(mistakes[:MISTAKES_SHOWN]))
    lines += [f"Left out {error}." for error in failures]
    facts = {
        "clips": len(truth),
        "baselines": baselines,
        "mistakes": mistakes,
        "left_out": [str(error) for error in failures],
    }
    figures = {"confusion": partial(plots.confusion_matrix, scores["confusion"], names, "clips")}
    return Report(scores | facts, "\n\n".join(lines), figures)
