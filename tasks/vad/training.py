"""Training a detector: read, split, fit, choose the segmenter, and report."""

from __future__ import annotations

import time
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from typing import Any

import numpy as np

from nnlite import History, NnliteError, get_num_threads
from nnlite.arrays import Array
from nnlite.errors import check_int
from nnlite.files import PathLike

from .. import progress
from ..files.audio import Recording
from ..files.recordings import find_audio
from ..model import keep_on_interrupt, paper_of
from ..pipeline.labelled import Piece, check_hours
from ..pipeline.parts import FrontEnd
from ..report import Report
from .data import Data, pieces_of, read_data, split
from .model import Model
from .recipe import FRONT, Default, Recipe
from .scoring import Truth, joined, score_tables, scored


def train(
    data: Data,
    *,
    paper: bool = False,
    bidirectional: bool = False,
    noise: PathLike | None = None,
    label: Sequence[str] = (),
    epochs: int | None = None,
    seed: int = 0,
    **reading: Any,
) -> Model:
    """Train a detector. Its `report` tells what was used, and the scores on validation data.

    data: a folder of recordings with label files beside them, a list of such recordings, or a
        list of (samples, rate in Hz, events), an event being (start, end) in seconds.
    paper: the paper's recipe. bidirectional: the most accurate; it cannot stream.
    noise: a recording or a folder of noises without events, to be mixed into the training.
    label: the labels that count; by default all but those such as "silence".
    epochs: of 400 batches, by default 4 to 24 as the data grow; a third as many follow on
        all the data. With `paper`, passes over the training clips; by default up to 40.
    reading: `unlabelled`, what a recording without a label file means: "refuse", "skip" or
        "empty"; `channel`; and the fields of `LabelOptions`.
    """
    started = time.perf_counter()
    check_int("vad", "seed", seed, 0)
    if epochs is not None:
        check_int("vad", "epochs", epochs)
    noises = list(_noises(FRONT, noise)) if noise else []
    make_recipe = paper_of("vad").Recipe if paper else Default
    recipe: Recipe = make_recipe(seed, bidirectional, noises)

    items, counts = read_data(data, label, **reading)
    check_hours(sum(item.source.seconds for item in items))
    if not counts:
        raise NnliteError("the labels hold no event, so there is nothing to learn; label some")
    pieces = pieces_of(items, recipe.front)
    _check_onsets(pieces)
    fitted, held, how = split(pieces, seed)
    _check_both_kinds(fitted, held, counts.total())

    hop = recipe.front.timing.period
    made: dict[str, Any] = {"train": _amount(fitted, hop), "valid": _amount(held, hop)}
    epochs = epochs or recipe.epochs(made["train"]["minutes"])
    made |= {
        "recipe": recipe.name,
        "label": [label] if isinstance(label, str) else list(label),
        "epochs": epochs,
        "seed": seed,
        "threads": get_num_threads(),
        "split": f"by {how[0]}",
        "noises": len(noises),
    }
    summary = _summary(len(items), made)
    progress.say(summary)

    net, pipeline = recipe.build(fitted)
    name = next(iter(counts)) if len(counts) == 1 else ""
    settings = {"classes": [name or "event"], "pipeline": pipeline.settings(), "training": made}
    model = Model(net, settings)
    with keep_on_interrupt(lambda: model, recipe.interrupted):
        history = recipe.fit(model, fitted, held, epochs)
        validation = joined(scored(model, held))
        p, truth = validation.frames[:, 0], Truth(validation, hop)
        model = model.with_parts(decoder=recipe.choose_segmenter(p, truth))
        recipe.finish(model, pieces, epochs)
    scores = truth.score(model.segmenter.find(p, hop)) | {"auc": truth.auc(p)}
    model.report = _report(model, scores, history, summary, time.perf_counter() - started)
    return model


def _noises(front: FrontEnd, folder: PathLike) -> Iterator[Array]:
    for path in find_audio(folder):
        frames = np.concatenate([frames for frames, _ in front.blocks(Recording(path))])
        if frames.any():
            yield frames
        else:
            progress.warn(f"{path}: left out of the noises, as it is silent or under a frame long")


def _check_onsets(pieces: Sequence[Piece]) -> None:
    for piece in pieces:
        targets = piece.targets(1)[:, 0]
        if (np.logical_or.accumulate(targets == 0) & (targets == 1)).any():
            return
    raise NnliteError(
        "no event has background before it, so how events begin cannot be learnt; give "
        "recordings, or reviewed spans, that hold some background around the events"
    )


def _check_both_kinds(train: Sequence[Piece], valid: Sequence[Piece], events: int) -> None:
    for pieces in (train, valid):
        has_events = any(len(piece.events) for piece in pieces)
        has_background = any((piece.targets(1) == 0).any() for piece in pieces)
        if not (has_events and has_background):
            raise NnliteError(
                "training and validation each need events and background between them, and there "
                f"are {events} events; label at least two, and leave the background around them"
            )


def _amount(pieces: Sequence[Piece], hop: float) -> dict[str, Any]:
    minutes = sum(len(piece.frames) for piece in pieces) * hop / 60
    return {"minutes": round(minutes, 2), "events": sum(len(piece.events) for piece in pieces)}


def _summary(recordings: int, made: dict[str, Any]) -> str:
    train, valid = (
        f"{made[part]['minutes']:.1f} min and {progress.counted(made[part]['events'], 'event')}"
        for part in ("train", "valid")
    )
    return (
        f"{progress.counted(recordings, 'recording')}, split {made['split']}: "
        f"{train} to train; {valid} to validate"
    )


def _report(
    model: Model, scores: dict[str, Any], history: History, summary: str, seconds: float
) -> Report:
    segmenter = asdict(model.segmenter)
    text = (
        f"{summary}.\n{model.net.num_params:,} weights in {seconds:.0f} s; kept epoch "
        f"{history.best_epoch} of {len(history.loss)}.\nSegmenter: "
        f"{', '.join(f'{name} {value:g}' for name, value in segmenter.items())}.\n"
        f"On the validation data, before any training on it: frame AUC {scores['auc']:.4f}\n\n"
        f"{score_tables({'validation': scores})}"
    )
    facts = model.settings["training"] | {
        "parameters": model.net.num_params,
        "seconds": seconds,
        "segmenter": segmenter,
        "validation": scores,
    }
    return Report(facts, text, {"curves": history.plot})
