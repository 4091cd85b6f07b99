"""Training a detector: read, split, fit, choose the segmenter, and report."""

from __future__ import annotations

import time
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from functools import partial
from typing import Any

import numpy as np

from nnlite import History, NnliteError, get_num_threads
from nnlite.arrays import Array
from nnlite.errors import check_int
from nnlite.files import PathLike

from .. import metrics, progress
from ..files.audio import Recording
from ..files.recordings import find_audio
from ..model import keep_on_interrupt
from ..parallel import in_order
from ..report import Report
from . import recipes
from .data import (
    MAX_HOURS,
    Data,
    Piece,
    features,
    has_both,
    has_onset,
    read_data,
    reviewed_parts,
    split,
)
from .evaluation import score_tables
from .model import Model
from .segmenter import segment
from .tuning import choose, joined, score


def train(
    data: Data,
    *,
    paper: bool = False,
    bidirectional: bool = False,
    noise: PathLike | None = None,
    label: Sequence[str] = (),
    unlabelled: str = "refuse",
    encoding: str | None = None,
    epochs: int | None = None,
    seed: int = 0,
) -> Model:
    """Train a detector. Its `report` tells what was used, and the scores on validation data.

    data: a folder of recordings with label files beside them, a list of such recordings, or a
        list of (samples, rate in Hz, events), an event being (start, end) in seconds.
    paper: the paper's recipe. bidirectional: the most accurate; it cannot stream.
    noise: a recording or a folder of noises without events, to be mixed into the training.
    label: the labels that count; by default all but those such as "silence".
    unlabelled: what a recording without a label file means: "refuse", "skip" or "empty".
    epochs: of 400 batches, by default 4 to 24 as the data grow; a third as many follow on
        all the data. With `paper`, passes over the training clips; by default up to 40.
    """
    started = time.perf_counter()
    if paper and (bidirectional or noise):
        raise NnliteError("--paper is the paper's recipe exactly; drop --bidirectional and --noise")
    if epochs is not None:
        check_int("vad", "epochs", epochs)
    items, names = read_data(data, label, unlabelled, encoding)
    if sum(item.source.seconds for item in items) > MAX_HOURS * 3600:
        raise NnliteError(f"training takes at most {MAX_HOURS} hours of audio; give it a part")
    if not names:
        raise NnliteError("the labels hold no event, so there is nothing to learn; label some")
    model = recipes.paper_model(seed) if paper else recipes.default_model(seed, bidirectional)
    noises = list(_noises(model, noise)) if noise else []
    rows = in_order(partial(features, model), [item.source for item in items])
    parts = [reviewed_parts(model, item, own) for item, own in zip(items, rows, strict=True)]
    fitted, held, how = split(parts, seed)
    used = {"train": _amount(model, fitted), "valid": _amount(model, held)}
    if not any(has_onset(piece) for pieces in parts for piece in pieces):
        raise NnliteError(
            "no event has background before it, so how events begin cannot be learnt; give "
            "recordings, or reviewed spans, that hold some background around the events"
        )
    if not (has_both(fitted) and has_both(held)):
        raise NnliteError(
            f"training and validation each need events and background between them, and there "
            f"are {names.total()} events; label at least two, and leave the background around them"
        )
    summary = f"{len(items)} recording{'s' * (len(items) > 1)}, split {how}: " + "; ".join(
        f"{used[part]['minutes']:.1f} min and {used[part]['events']} events {purpose}"
        for part, purpose in (("train", "to train"), ("valid", "to validate"))
    )
    progress.say(summary)
    epochs = epochs or (40 if paper else int(np.clip(used["train"]["minutes"] / 2.7, 4, 24)))
    model = model if paper else recipes.with_floor_for(model, fitted)
    recipe = "paper" if paper else "bidirectional" if bidirectional else "default"
    made = {"recipe": recipe, "label": [label] if isinstance(label, str) else list(label)}
    made_with = {"epochs": epochs, "seed": seed, "threads": get_num_threads(), "split": how}
    model.settings["label"] = (next(iter(names)) if len(names) == 1 else "") or "event"
    model.settings["training"] = {**made, **made_with, "noises": len(noises), **used}
    with keep_on_interrupt(lambda: Model(model.net, model.settings)):
        batches = epochs * recipes.BATCHES
        if paper:
            history = recipes.fit_paper(model, fitted, held, epochs, seed, progress.bars())
        else:
            history = recipes.fit_default(model, fitted, held, noises, batches, seed)
        p = recipes.probabilities(model, held)
        scored = [piece._replace(rows=own) for piece, own in zip(held, p, strict=True)]
        model = model.with_segmenter(**asdict(choose(scored, model.hop, paper)))
        if not paper:
            progress.say("the segmenter is chosen; finishing on all the data")
            recipes.fit_default(model, fitted + held, [], noises, batches // 3, seed)
    model.report = _report(model, joined(scored), history, summary, time.perf_counter() - started)
    return model


def _noises(model: Model, folder: PathLike) -> Iterator[Array]:
    for path in find_audio(folder):
        if (power := features(model, Recording(path))).any():
            yield power
        else:
            progress.warn(f"{path}: left out of the noises, as it is silent or under 25 ms long")


def _amount(model: Model, pieces: Sequence[Piece]) -> dict[str, Any]:
    minutes = sum(len(piece.rows) for piece in pieces) * model.hop / 60
    return {"minutes": round(minutes, 2), "events": sum(len(piece.events) for piece in pieces)}


def _report(model: Model, valid: Piece, history: History, summary: str, seconds: float) -> Report:
    known = valid.targets >= 0
    scores = score(valid, segment(valid.rows, model.segmenter, model.hop), model.hop)
    scores["auc"] = metrics.auc(valid.targets[known], valid.rows[known])
    segmenter = asdict(model.segmenter)
    text = (
        f"{summary}.\n{model.net.num_params:,} weights in {seconds:.0f} s; kept epoch "
        f"{history.best_epoch} of {len(history.loss)}.\nSegmenter: "
        f"{', '.join(f'{name} {value:g}' for name, value in segmenter.items())}.\n"
        f"On the validation data, before any training on it: frame AUC {scores['auc']:.4f}\n\n"
        f"{score_tables({'validation': scores})}"
    )
    facts = {"parameters": model.net.num_params, "seconds": seconds, "segmenter": segmenter}
    return Report(
        model.settings["training"] | facts | {"validation": scores}, text, {"curves": history.plot}
    )
