"""Scoring a model by the share of the labelled time that its timeline gets right."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from nnlite import NnliteError
from nnlite.arrays import Array

from .. import plots
from ..files.labels import Span
from ..files.text import key
from ..metrics import classification, classification_text, headline, ratio
from ..parallel import in_order
from ..report import Report
from .baselines import by_loudness, by_majority
from .data import Data, Labelled, read_data
from .hours import gate_text
from .model import Model
from .states import STATES, States, assign

if TYPE_CHECKING:
    from concurrent.futures import Executor

TICKS = 10  # instants a second at which the timelines are compared
METHODS = ("model", "before smoothing", "loudness only", "majority")


def timelines(
    model: Model, item: Labelled, smooth: float | None
) -> tuple[dict[str, list[Span]], float]:
    """Each of METHODS' timelines of a recording, and the seconds that the gate decided."""
    windows, fitted = list(model.windows(item.source)), model.settings["baselines"]
    found = (
        model.stretches(windows, smooth),
        model.stretches(windows, 0),
        model.stretches(map(partial(by_loudness, fitted), windows), smooth),
        model.stretches(map(partial(by_majority, fitted), windows), smooth),
    )
    skipped = sum(window.end - window.start for window in windows if window.skipped)
    return dict(zip(METHODS, map(list, found), strict=True)), skipped


def _compare(
    model: Model, classes: list[str], smooth: float | None, item: Labelled
) -> tuple[Array, float]:
    """The truth and each method's class at the labelled instants, (1 + methods, instants), with -1
    for unknown; and the seconds skipped."""
    found, skipped = timelines(model, item, smooth)
    count = round(item.source.seconds * TICKS)

    def ticks(spans: Iterable[Span], names: Sequence[str]) -> Array:
        labels, numbers = np.full(count, -1, np.int16), {key(n): i for i, n in enumerate(names)}
        for start, end, label in spans:
            labels[round(start * TICKS) : round(end * TICKS)] = numbers.get(key(label), -1)
        return labels

    truth = ticks(item.spans, classes)
    answers = [ticks(spans, model.classes) for spans in found.values()]
    return np.array([truth, *answers])[:, truth >= 0], skipped


def evaluate(
    model: Model,
    data: Data,
    *,
    states: States | None = None,
    smooth: float | None = None,
    unlabelled: str | None = None,
    encoding: str | None = None,
    executor: Executor | None = None,
) -> Report:
    """Score the model's timeline against labelled recordings; the arguments are as for `train`.

    Scores are shares of the time, and counts are seconds. `by_state` has the same scores for
    working, idle and stopped. Data with classes that the model lacks are scored by state alone.
    """
    recordings, theirs = read_data(data, unlabelled, encoding, model.classes)
    ours = {key(name) for name in model.classes}
    strange = [name for name in theirs if key(name) not in ours]
    classes = model.classes + strange
    assigned = assign(classes, states, model.states)
    stateless = [name for name in classes if name not in assigned]
    if strange and stateless:
        raise NnliteError(
            f"the model has no class {strange[0]!r}, only {', '.join(model.classes)}; rename it, "
            f"or score by state: give a --state for {', '.join(stateless)}"
        )
    results = list(in_order(partial(_compare, model, classes, smooth), recordings, executor))
    labels = np.hstack([labels for labels, _ in results])
    unknown, labels = np.sum(labels[1] < 0) / TICKS, labels[:, labels[1] >= 0]
    if not labels.size:
        raise NnliteError("all the labelled time is digital silence; check the microphone")
    views = {} if strange else {"class": _scores(labels, classes)}
    if not stateless and (strange or not ours <= set(STATES)):
        state = np.array([STATES.index(assigned[name]) for name in classes])
        views["state"] = _scores(state[labels], STATES)
    main = next(iter(views.values()))
    skipped = ratio(sum(r[1] for r in results), sum(item.source.seconds for item in recordings))
    facts = {"seconds": labels.shape[1] / TICKS, "unknown_seconds": unknown, "skipped": skipped}
    parts = [
        f"By {view}, over {facts['seconds']:.1f} s:\n\n{classification_text(s, s['baselines'])}"
        for view, s in views.items()
    ]
    parts.append(gate_text(model, skipped))
    if unknown:
        parts[-1] += f"\n{unknown:.1f} s of digital silence were left out."
    by_state = views.get("state", None if stateless else main)
    draw = partial(plots.confusion_matrix, main["confusion"], main["classes"])
    return Report(main | facts | {"by_state": by_state}, "\n\n".join(parts), {"confusion": draw})


def _scores(labels: Array, names: Sequence[str]) -> dict[str, Any]:
    scores, *others = (classification(labels[0], found, names) for found in labels[1:])
    for row in scores["per_class"].values():
        row["seconds"] = row.pop("count") / TICKS
    baselines: Mapping[str, Any] = dict(zip(METHODS[1:], map(headline, others), strict=True))
    return scores | {"confusion": scores["confusion"] / TICKS, "baselines": baselines}
