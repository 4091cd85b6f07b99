"""Scoring a detector on labelled recordings, beside its baselines."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from nnlite import NnliteError
from nnlite.arrays import Array

from ..metrics import runs
from ..parallel import in_order
from ..pipeline.labelled import UNSURE, Labelled, Piece, covered
from ..report import Report
from . import baselines, figures
from .data import Data, frame_spans, read_data, reviewed_stretches
from .model import Model, with_segmenter_options
from .scoring import Truth, joined, score_tables, starts_of

if TYPE_CHECKING:
    from concurrent.futures import Executor


def evaluate(
    model: Model,
    data: Data,
    *,
    label: Sequence[str] | None = None,
    int8: bool = False,
    executor: Executor | None = None,
    **options: Any,
) -> Report:
    """Frame and event scores on labelled recordings.

    `auc` is of the frames' probabilities; all else is of the events that `predict` would give.
    A found event is right if it pairs off with a true one that it overlaps, and a false alarm if
    it overlaps none. `label` defaults to what the model was trained with. The options are those
    of `Model.with_segmenter`, and those of reading as for `train`. `int8` scores the
    answers of the integer export.
    """
    model, options = with_segmenter_options(model, options)
    model = model.quantized(int8)
    if label is None:
        label = model.settings.get("training", {}).get("label", ())
    items, _ = read_data(data, label, **options)
    pieces, found = zip(*in_order(partial(_run, model), items, executor), strict=True)
    whole = joined(pieces)
    p, truth = whole.frames[:, 0], Truth(whole, model.hop)
    if not truth.known.any():
        raise NnliteError("the recordings hold no labelled frame; they may be shorter than one")
    scores = {}
    for method in found[0]:
        events = [own[method] + start for own, start in zip(found, starts_of(pieces), strict=True)]
        scores[method] = truth.score(np.concatenate(events))
    result = {
        "auc": truth.auc(p),
        **scores["model"],
        "recordings": len(items),
        "minutes": truth.known.sum() * model.hop / 60,
        "baselines": {name: each for name, each in scores.items() if name != "model"},
    }
    text = f"{len(items)} recordings, {result['minutes']:.1f} min; frame AUC {result['auc']:.4f}"
    roc = partial(figures.roc, truth.in_event[truth.known], p[truth.known])
    return Report(result, f"{text}\n\n{score_tables(scores)}", {"roc": roc})


def _run(model: Model, item: Labelled) -> tuple[Piece, dict[str, Array]]:
    """A recording's probabilities, and each method's events within what was reviewed."""
    p = np.concatenate(list(model.score_blocks(item.source)))
    reviewed = covered(reviewed_stretches(item, model.timing), len(p))
    spans = frame_spans(item, model.timing)
    unreviewed = np.insert(runs(~reviewed), 2, UNSURE, axis=1)
    piece = Piece(p, np.vstack([_touching(spans, reviewed), unreviewed])).cut(0, len(p))
    found = {
        "model": model.segmenter.find(p[:, 0], model.hop),
        "double threshold": baselines.double_threshold(baselines.measures(item.source)),
        "never an event": np.empty((0, 2), np.intp),
    }
    known = piece.targets(1)[:, 0] >= 0
    return piece, {name: _touching(own.clip(max=len(p)), known) for name, own in found.items()}


def _touching(spans: Array, frames: Array) -> Array:
    """The spans that hold one of the chosen frames (frames,)."""
    return spans[np.array([frames[first:end].any() for first, end in spans[:, :2]], bool)]
