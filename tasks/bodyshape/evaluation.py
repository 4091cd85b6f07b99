"""Scoring a model against the user's types, or against its own centres."""

from functools import partial

import numpy as np

from nnlite import NnliteError
from nnlite.arrays import Array

from .. import plots
from ..classes import class_numbers
from ..files.tables import class_name
from ..metrics import classification, classification_text, headline
from ..report import Report
from .data import Data, People
from .model import Model
from .summary import screened_text


def baseline_types(model: Model, x: Array, truth: Array, own_types: bool) -> dict[str, Array]:
    """The types (people,) by the nearest centre, and by always naming the commonest in `truth`."""
    return {
        "nearest centre" if own_types else "nearest centre (ceiling)": model.nearest_centre(x),
        "commonest type": np.full(len(x), np.bincount(truth).argmax()),
    }


def score(model: Model, x: Array, truth: Array, own_types: bool) -> Report:
    """The model's scores on indicators x (people, indicators), beside the baselines'."""
    scores = classification(truth, model.probabilities(x).argmax(axis=1), model.classes)
    baselines = {
        name: headline(classification(truth, types, model.classes))
        for name, types in baseline_types(model, x, truth, own_types).items()
    }
    text = classification_text(scores, baselines)
    if not own_types:
        text += (
            "\n\nA person's true type is by definition that of the nearest centre, so accuracy "
            "says how well the network copies that rule, not how well garments fit."
        )
    figure = partial(plots.confusion_matrix, scores["confusion"], model.classes, "people")
    return Report(scores | {"baselines": baselines}, text, {"confusion": figure})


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
    Model.check(model)
    people = People(data, encoding, decimal)
    measured = model.measure(people)
    x = measured.matrix(model.indicators)
    column = label_column or model.settings.get("label_column")
    if column:
        labels = people.labels(column)
        truth = class_numbers(labels, [class_name(name) for name in model.classes])
        for row in np.flatnonzero(truth < 0):
            if labels[row]:
                raise NnliteError(
                    f"{people.path}, line {people.table.lines[row]}: the model has no type "
                    f"{labels[row]!r}; use one of {', '.join(model.classes)}"
                )
        measured.note(truth < 0, f"{column} is missing")
    else:
        truth = model.nearest_centre(x)
    usable = ~np.isnan(x).any(axis=1) & (truth >= 0)
    if not usable.any():
        first = f"line {people.table.lines[0]}, {measured.reason(0)}"
        raise NnliteError(f"{people.path}: no row can be scored; on {first}")
    scores = score(model, x[usable], truth[usable], own_types=bool(column))
    screened = measured.screened(usable)
    text = [
        f"{usable.sum()} of {len(people)} people scored.",
        scores.text,
        *screened_text(screened),
    ]
    results = scores | {"people": usable.sum(), "screened": screened}
    return Report(results, "\n\n".join(text), scores.figures)
