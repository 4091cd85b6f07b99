"""Scoring a model against the user's types, or against its own centres."""

from __future__ import annotations

from functools import partial

import numpy as np

from nnlite import NnliteError
from nnlite.arrays import Array

from .. import metrics, plots
from ..files.tables import class_name
from ..report import Report
from .clusters import nearest
from .data import Data, People, label_key
from .model import Model
from .summary import screened_text


def nearest_centre(model: Model, x: Array) -> Array:
    """The type (people,) whose centre is nearest to each row of x (people, indicators)."""
    return nearest(x / model.arrays["std"], model.arrays["centres"] / model.arrays["std"])


def score(model: Model, x: Array, truth: Array, own_types: bool) -> Report:
    """The model's scores on indicators x, beside the nearest centre and the commonest type."""
    scores, *others = (
        metrics.classification(truth, predicted, model.names)
        for predicted in (
            model.probabilities(x).argmax(axis=1),
            nearest_centre(model, x),
            np.full(len(x), np.bincount(truth).argmax()),
        )
    )
    centre = "nearest centre" if own_types else "nearest centre (ceiling)"
    baselines = dict(zip((centre, "commonest type"), others, strict=True))
    text = metrics.classification_text(scores, baselines)
    if not own_types:
        text += (
            "\n\nA person's true type is by definition that of the nearest centre, so accuracy "
            "says how well the network copies that rule, not how well garments fit."
        )
    return Report(
        scores | {"baselines": {name: metrics.headline(s) for name, s in baselines.items()}},
        text,
        {"confusion": partial(plots.confusion_matrix, scores["confusion"], model.names)},
    )


def evaluate(
    model: Model,
    data: Data,
    *,
    label_column: str | None = None,
    encoding: str | None = None,
    decimal: str | None = None,
) -> Report:
    """Score `model` on a table: `accuracy`, `f1`, `weighted_f1`, `per_class` and `baselines`.

    The true types are in `label_column`, by default the one that the model was trained on. For a
    model that found its own types they are those of the nearest centres.
    """
    people = People(data, encoding, decimal)
    measured, rows, x = model.measure(people)
    truth = nearest_centre(model, x)
    if column := label_column or model.settings.get("label_column"):
        numbers, names = people.labels(column)
        known = {label_key(class_name(name)): i for i, name in enumerate(model.names)}
        for i, name in enumerate(names):
            if label_key(name) not in known:
                raise NnliteError(
                    f"{people.path}, line {people.table.lines[np.argmax(numbers == i)]}: the model "
                    f"has no type {name!r}; use one of {', '.join(model.names)}"
                )
        for row in np.flatnonzero(numbers < 0):
            measured.note(row, column, "is missing")
        truth = np.array([*(known[label_key(name)] for name in names), -1])[numbers[rows]]
        x, truth = x[truth >= 0], truth[truth >= 0]
    screened = [
        people.identify(row) | {"left_out": True, "reason": measured.reason(row)}
        for row in sorted(measured.faults)
    ]
    if not len(x):
        raise NnliteError(
            f"{people.path}: no row can be scored; on line {screened[0]['line']}, "
            f"{screened[0]['reason']}"
        )
    result = score(model, x, truth, bool(column))
    return Report(
        result | {"people": len(x), "screened": screened},
        "\n\n".join(
            [f"{len(x)} of {len(people)} people scored.", result.text, *screened_text(screened)]
        ),
        result.figures,
    )
