"""Scoring a detector on labelled recordings, beside its baselines."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from nnlite import NnliteError
from nnlite.arrays import Array
from nnlite.errors import check_real

from .. import plots
from ..files.sensors import SensorSource
from ..metrics import class_table, confusion_table, runs
from ..parallel import in_order
from ..pipeline.labelled import UNSURE, Labelled, Piece, covered
from ..report import Report, table
from . import baselines, figures, scoring
from .classes import evaluation_classes
from .data import (
    Data,
    event_times,
    frame_spans,
    label_counts,
    read_data,
    relabelled,
    reviewed_stretches,
    warn_of_lost_events,
)
from .model import Model, with_segmenter_options
from .scoring import Truth, joined, joined_events

if TYPE_CHECKING:
    from concurrent.futures import Executor

TOLERANCE = 5  # hops, by default


class Run(NamedTuple):
    """A recording's probabilities; and within what was reviewed, its true events, in fractions
    of frames, and each method's."""

    piece: Piece
    true: Array
    found: dict[str, Array]


def evaluate(
    model: Model,
    data: Data,
    *,
    label: Sequence[str] | None = None,
    tolerance: float | None = None,
    int8: bool = False,
    executor: Executor | None = None,
    **options: Any,
) -> Report:
    """Scores on labelled recordings: for frames, for events, for their edges and for each class.

    `auc` is of the frames' probabilities; all else is of the events that `predict` would give.
    A found event is right if it pairs off with a true one that it overlaps, and a false alarm if
    it overlaps none. For `within_tolerance`, both its edges must also be within `tolerance`
    seconds; by default five hops. `label` defaults to what the model was trained with. The options
    are those of `Model.with_segmenter`, and those of reading as for `train`. `int8` scores the
    answers of the integer export.
    """
    model, options = with_segmenter_options(model, options)
    model = model.quantized(int8)
    if tolerance is None:
        tolerance = round(TOLERANCE * model.hop, 6)
    check_real("vad", "`tolerance=`, in seconds,", tolerance)
    items, classes = _read(model, data, label, options)
    results = in_order(partial(_run, model, classes), items, executor)
    pieces, true, found = zip(*results, strict=True)
    whole = joined(pieces)
    p, truth = model.segmenter.any_event(whole.frames), Truth(whole, model.hop)
    if not truth.known.any():
        raise NnliteError("the recordings hold no labelled frame; they may be shorter than one")
    events = {name: joined_events([own[name] for own in found], pieces) for name in found[0]}
    scores = {name: truth.score(own) for name, own in events.items()}
    result = {
        "auc": truth.auc(p),
        **scores["model"],
        **scoring.class_scores(truth.events, events["model"], classes),
        **scoring.edge_scores(joined_events(true, pieces), events["model"], model.hop, tolerance),
        "label_error_rate": scoring.label_error_rate(true, [own["model"] for own in found]),
        "recordings": len(items),
        "minutes": truth.known.sum() * model.hop / 60,
        "baselines": {name: each for name, each in scores.items() if name != "model"},
    }
    roc = partial(figures.roc, truth.in_event[truth.known], p[truth.known])
    confusion = partial(
        plots.confusion_matrix, result["confusion"], [*classes, scoring.NOTHING], "events"
    )
    drawings = {"roc": roc} if len(classes) == 1 else {"confusion": confusion, "roc": roc}
    return Report(result, _text(result, scores), drawings)


def _read(
    model: Model, data: Data, label: Sequence[str] | None, reading: dict[str, Any]
) -> tuple[list[Labelled], list[str]]:
    """The recordings, and the classes: the model's, and then any others that the labels have."""
    made = model.settings.get("training", {})
    items = read_data(
        data, made.get("label", ()) if label is None else label, model=model, **reading
    )
    names = evaluation_classes(label_counts(items), model.classes, made.get("merge", True))
    others = sorted(set(names.values()) - set(model.classes))
    return relabelled(items, names), [*model.classes, *others]


def _run(model: Model, classes: list[str], item: Labelled) -> Run:
    scores, timing = np.concatenate(list(model.score_blocks(item.source))), model.timing
    reviewed = covered(reviewed_stretches(item, timing), len(scores))
    unreviewed = np.insert(runs(~reviewed), 2, UNSURE, axis=1)
    spans = frame_spans(item, timing, classes)
    piece = Piece(scores, np.vstack([spans, unreviewed])).cut(0, len(scores))
    warn_of_lost_events(item, len(piece.events))
    true = event_times(item, model.hop, classes)
    true[:, :2] = (true[:, :2] - timing.origin) / timing.period
    true = true[spans[: len(true), 0] < len(scores)]

    found = {"model": model.segmenter.find(scores, model.hop)}
    if not isinstance(item.source, SensorSource):
        rows = baselines.measures(item.source, model.pipeline.front)[: len(scores)]
        found["double threshold"] = baselines.double_threshold(rows)
    found["never an event"] = np.empty((0, 3), np.intp)
    known = Truth(piece, model.hop).known
    return Run(piece, true, {name: _touching(own, known) for name, own in found.items()})


def _touching(events: Array, frames: Array) -> Array:
    """The events that hold one of the chosen frames (frames,)."""
    return events[np.array([frames[first:end].any() for first, end in events[:, :2]], bool)]


def _text(result: dict[str, Any], methods: dict[str, dict[str, Any]]) -> str:
    edges = [
        {"error, ms": edge}
        | {name: 1000 * value for name, value in result[f"{edge}_error"].items()}
        for edge in ("onset", "offset")
    ]
    close = result["within_tolerance"]
    parts = [
        f"{result['recordings']} recordings, {result['minutes']:.1f} min; "
        f"frame AUC {result['auc']:.4f}",
        scoring.score_tables(methods),
        table(edges, digits=1),
        f"F1 with both edges within {1000 * close['tolerance']:g} ms: {close['f1']:.3f}",
    ]
    if len(result["classes"]) > 1:
        names = [*result["classes"], scoring.NOTHING]
        parts += [class_table(result), confusion_table(result["confusion"], names, "found")]
        parts.append(f"Label error rate: {result['label_error_rate']:.2%}")
    if 0 < result["events"]["true"] < scoring.FEW_EVENTS:
        parts.append(scoring.too_few(result["events"]))
    return "\n\n".join(parts)
