"""Scoring a model by the share of the labelled time that its timeline gets right."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterable, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from nnlite import NnliteError
from nnlite.arrays import Array

from .. import plots
from ..files.labels import Span
from ..files.sources import Source
from ..files.text import class_key
from ..metrics import classification, classification_text, headline, ratio, runs
from ..parallel import in_order
from ..pipeline.parts import Decoder
from ..pipeline.timeline import UNKNOWN, Timeline
from ..pipeline.window_scorer import WindowScorer
from ..report import Report
from .baselines import classifiers
from .data import Data, Labelled, read_data
from .model import Model
from .prediction import gate_text
from .states import STATES, States, assign

if TYPE_CHECKING:
    from concurrent.futures import Executor

TICKS = 10  # instants a second at which the timelines are compared
NO_SIGNAL = "no signal"


def timelines(model: Model, source: Source) -> tuple[dict[str, list[Span]], float]:
    """The timelines of the model and its baselines, and the seconds that the gate decided.

    The stretches of digital silence or gaps are under NO_SIGNAL.
    """
    model.check_source(source)
    scorer, count = WindowScorer(model.scorer.window), len(model.classes)
    bare = dataclasses.replace(model.pipeline, inputs=(), scorer=scorer)
    pushes = {"model": model.open_scorer()}
    for name, classifier in classifiers(model.settings["baselines"]).items():
        pushes[name] = scorer.open(bare, classifier, count)
    blocks: dict[str, list[Array]] = {name: [] for name in pushes}
    for frames, last in model.pipeline.front.blocks(source):
        for name, push in pushes.items():
            blocks[name].append(push(frames, last))
    scores = {name: np.concatenate(own) for name, own in blocks.items()}

    def decode(p: Array, decoder: Decoder = model.pipeline.decoder) -> list[Span]:
        spans = decoder.open(model.timing, model.classes)(p, True)
        return [span._replace(end=min(span.end, source.seconds)) for span in spans]

    own = scores.pop("model")
    found = {"model": decode(own), "before smoothing": decode(own, Timeline(0))}
    found |= {name: decode(p) for name, p in scores.items()}
    edges = [*map(model.timing.edge, range(len(own))), source.seconds]
    found[NO_SIGNAL] = [Span(edges[a], edges[b], UNKNOWN) for a, b in runs(np.isnan(own[:, 0]))]
    return found, getattr(pushes["model"], "skipped", 0) * model.timing.period


def _compare(
    model: Model, numbers: dict[str, int], item: Labelled
) -> tuple[dict[str, Array], float]:
    """The "truth" and each of the `timelines` as class numbers at the labelled instants, with -1
    where there is no span; and the seconds that the gate decided."""
    found, skipped = timelines(model, item.source)

    def ticks(spans: Iterable[Span]) -> Array:
        labels = np.full(round(item.source.seconds * TICKS), -1, np.int16)
        for start, end, label in spans:
            labels[round(start * TICKS) : round(end * TICKS)] = numbers[class_key(label)]
        return labels

    truth = ticks(item.spans)
    labels = {name: ticks(spans)[truth >= 0] for name, spans in found.items()}
    return {"truth": truth[truth >= 0], **labels}, skipped


def evaluate(
    model: Model,
    data: Data,
    *,
    states: States | None = None,
    smooth: float | None = None,
    int8: bool = False,
    executor: Executor | None = None,
    **reading: Any,
) -> Report:
    """Score the model's timeline against labelled recordings; the arguments are as for `train`.

    Scores are shares of the time, and counts are seconds. `by_state` has the same scores for
    working, idle and stopped. Data with classes that the model lacks are scored by state alone,
    but for an anomaly detector the right answer to any other class is `unknown`.
    `int8` scores the answers of the integer export.
    """
    Model.check(model)
    model = model.with_smoothing(smooth).quantized(int8)
    recordings, labelled = read_data(data, known=model.classes, model=model, **reading)
    known = {class_key(name) for name in model.classes}
    unseen = [name for name in labelled if class_key(name) not in known]
    is_anomaly_detector = len(model.classes) == 1
    classes = model.classes if is_anomaly_detector else model.classes + unseen
    assigned = assign(classes, states, model.states)
    stateless = [name for name in classes if name not in assigned]
    by_class = classes == model.classes
    if stateless and not by_class:
        raise NnliteError(
            f"the model has no class {unseen[0]!r}, only {', '.join(model.classes)}; rename it, "
            f"or score by state: give `states=` for {', '.join(stateless)}"
        )
    numbers = dict.fromkeys(map(class_key, [*unseen, UNKNOWN]), len(classes))
    numbers |= {class_key(name): i for i, name in enumerate(classes)}

    results = list(in_order(partial(_compare, model, numbers), recordings, executor))
    labels = {name: np.concatenate([own[name] for own, _ in results]) for name in results[0][0]}
    has_signal = labels.pop(NO_SIGNAL) < 0
    if not has_signal.any():
        raise NnliteError("all the labelled time is digital silence or gaps; check the recorder")
    labels = {name: values[has_signal] for name, values in labels.items()}
    views = {"class": _scores(labels, classes)} if by_class else {}
    if not stateless and not (by_class and known <= set(STATES)):
        state = np.array([*(STATES.index(assigned[name]) for name in classes), len(STATES)])
        views["state"] = _scores({name: state[values] for name, values in labels.items()}, STATES)

    main = next(iter(views.values()))
    all_seconds = sum(item.source.seconds for item in recordings)
    facts = {
        "seconds": has_signal.sum() / TICKS,
        "unknown_seconds": np.sum(~has_signal) / TICKS,
        "skipped": min(1.0, ratio(sum(skipped for _, skipped in results), all_seconds)),
        "by_state": views.get("state", None if stateless else main),
    }
    draw = partial(plots.confusion_matrix, main["confusion"], main["classes"], "seconds")
    text = _text(model, views, facts)
    if is_anomaly_detector and unseen:
        text += f"\n\nThe right answer to {', '.join(unseen)} is taken to be unknown."
    return Report(main | facts, text, {"confusion": draw})


def _scores(labels: dict[str, Array], classes: Sequence[str]) -> dict[str, Any]:
    """The number after the classes' stands for unknown, which is listed only if it occurs."""
    with_unknown = [*classes, UNKNOWN]
    truth, found = labels["truth"], labels["model"]
    occurs = max(truth.max(), found.max()) == len(classes)
    scores = classification(truth, found, with_unknown if occurs else classes)
    for row in scores["per_class"].values():
        row["seconds"] = row.pop("count") / TICKS
    baselines = {
        name: headline(classification(truth, answers, with_unknown))
        for name, answers in labels.items()
        if name not in ("truth", "model")
    }
    return scores | {"confusion": scores["confusion"] / TICKS, "baselines": baselines}


def _text(model: Model, views: dict[str, Any], facts: dict[str, Any]) -> str:
    parts = []
    for view, scores in views.items():
        parts.append(f"By {view}, over {facts['seconds']:.1f} s:")
        parts.append(classification_text(scores, scores["baselines"]))
    if model.gate and not model.int8:
        parts.append(gate_text(facts["skipped"]))
    if facts["unknown_seconds"]:
        parts.append(f"{facts['unknown_seconds']:.1f} s of digital silence or gaps were left out.")
    return "\n\n".join(parts)
