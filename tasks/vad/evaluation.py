"""Scoring a detector on labelled recordings, beside its baselines."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from nnlite import NnliteError
from nnlite.arrays import Array

from .. import metrics
from ..parallel import in_order
from ..report import Report, table
from . import baselines, figures
from .data import Data, Labelled, Piece, annotate, read_data
from .model import Model
from .segmenter import segment
from .tuning import joined, score, starts_of

if TYPE_CHECKING:
    from concurrent.futures import Executor


def evaluate(
    model: Model,
    data: Data,
    *,
    label: Sequence[str] | None = None,
    unlabelled: str = "refuse",
    encoding: str | None = None,
    executor: Executor | None = None,
) -> Report:
    """Frame and event scores on labelled recordings; the arguments are as for `train`.

    `auc` is of the frames' probabilities; all else is of the events that `predict` would give.
    A found event is right if it overlaps a true one that no other has claimed, and a false alarm
    if it overlaps none. `label` defaults to what the model was trained with.
    """
    if label is None:
        label = model.settings.get("training", {}).get("label", ())
    items, _ = read_data(data, label, unlabelled, encoding)
    results = list(in_order(partial(_run, model), items, executor))
    pieces = [piece for piece, _ in results]
    whole, starts = joined(pieces), starts_of(pieces)
    if not (known := whole.targets >= 0).any():
        raise NnliteError("the recordings hold no labelled frame; they may be shorter than 25 ms")
    scores = {}
    for i, name in enumerate(("model", "double threshold", "never an event")):
        found = np.concatenate([r[1][i] + start for r, start in zip(results, starts, strict=True)])
        scores[name] = score(whole, found, model.hop)
    truth, p = whole.targets[known] > 0, whole.rows[known]
    result = {"auc": metrics.auc(truth, p), **scores["model"]}
    result |= {"recordings": len(items), "minutes": len(p) * model.hop / 60}
    result["baselines"] = {name: each for name, each in scores.items() if name != "model"}
    text = f"{len(items)} recordings, {result['minutes']:.1f} min; frame AUC {result['auc']:.4f}"
    return Report(
        result, f"{text}\n\n{score_tables(scores)}", {"roc": partial(figures.roc, truth, p)}
    )


def _run(model: Model, item: Labelled) -> tuple[Piece, list[Array]]:
    """A recording's probabilities, and each method's events within what was reviewed."""
    p = np.concatenate(list(model.score_blocks(item.source)))
    piece = annotate(model, item, p)
    found = [
        segment(p, model.segmenter, model.hop),
        baselines.double_threshold(baselines.measures(item.source)).clip(max=len(p)),
        np.empty((0, 2), np.intp),
    ]
    known = np.append(piece.targets >= 0, False)

    def reviewed(events: Array) -> Array:
        return events[np.array([known[start:end].any() for start, end in events], bool)]

    return piece._replace(events=reviewed(piece.events)), [reviewed(events) for events in found]


def score_tables(scores: dict[str, dict[str, Any]]) -> str:
    """Several methods' scores: a table for frames and one for events."""
    names = ("accuracy", "false_rejection", "false_acceptance", "precision", "recall", "f1")
    frames = [{"frames": method} | {n: s[n] for n in names} for method, s in scores.items()]
    events = [{"events": method} | s["events"] for method, s in scores.items()]
    return f"{table(frames)}\n\n{table(events)}"
