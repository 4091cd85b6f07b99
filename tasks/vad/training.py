"""Training a detector: read, choose the front end, split, fit, choose the segmenter, and report."""

from __future__ import annotations

import time
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

import numpy as np

from nnlite import History, NnliteError, get_num_threads
from nnlite.errors import check_int, check_real
from nnlite.files import PathLike

from .. import progress
from ..files.sensors import SensorSource
from ..metrics import class_table
from ..model import keep_on_interrupt, paper_of
from ..pipeline.audio import Mel
from ..pipeline.labelled import MAX_HOURS, Labelled, Piece, check_hours
from ..pipeline.parts import FrontEnd
from ..pipeline.splits import groups_of
from ..report import Report
from . import scoring
from .classes import checked_classes, listed, training_classes
from .data import Data, label_counts, labelled_seconds, pieces_of, read_data, relabelled, split
from .front_end import USUAL_HOP, bands_of, check_audible
from .model import Model
from .recipe import Default, Options, Recipe
from .scoring import Truth, joined, scored

USELESS = 0.7  # a frame AUC below this gets a warning
#: What a score does not test, by how the data were split.
UNTESTED = {
    "by time": "The same recordings were trained on, so other recordings may score lower.",
    "by recording": "It is no test of other animals, sites or days; `group=` holds those out.",
    "by group": "",
}


def train(
    data: Data,
    *,
    paper: bool = False,
    bidirectional: bool = False,
    noise: PathLike | None = None,
    label: Sequence[str] = (),
    merge: bool = False,
    rate: float | None = None,
    hop: float | None = None,
    group: str | None = None,
    epochs: int | None = None,
    seed: int = 0,
    **reading: Any,
) -> Model:
    """Train a detector. Its `report` tells what was used, and the scores on validation data.

    data: a folder of recordings or sensor logs with label files beside them, a list of such files,
        or a list of (samples, rate in Hz, events), an event being (start, end[, label]) in seconds.
    paper: the paper's recipe. bidirectional: the most accurate; it cannot stream.
    noise: a recording or a folder of noises without events, to be mixed into the training.
    label: the labels that count; by default all but those such as "silence". Each is a class,
        unless `merge` makes them one.
    rate, hop: the model's sample rate in Hz, and the seconds from one frame to the next. By
        default they suit the events. The rate is also that of a sensor log without times.
    group: a regular expression for the part of a file's name that tells its animal or site.
        Whole groups are then held out for validation.
    epochs: of 400 batches, by default 4 to 24 as the data grow; a third as many follow on
        all the data. With `paper`, passes over the training clips; by default up to 40.
    reading: `unlabelled`, what a recording without a label file means: "refuse", "skip" or
        "empty"; `drafts`, "skip" or "use" for those of `review` that nobody has corrected;
        `channel`; and the fields of `LabelOptions`.
    """
    started = time.perf_counter()
    check_int("vad", "seed", seed, 0)
    if epochs is not None:
        check_int("vad", "epochs", epochs)
    for name, value in (("`rate=`", rate), ("`hop=`", hop)):
        if value is not None:
            check_real("vad", name, value, ends="()")
    make_recipe = paper_of("vad").Recipe if paper else Default
    recipe: Recipe = make_recipe(Options(seed, bidirectional, noise, rate, hop))

    items = read_data(data, label, rate=rate, **reading)
    if not label_counts(items):
        raise NnliteError("the labels hold no event, so there is nothing to learn; label some")
    if recipe.merges and not merge and len(label_counts(items)) > 1:
        progress.warn(f"the paper's detector has one class for {listed(label_counts(items))}")
    merge = merge or recipe.merges
    items = relabelled(items, training_classes(label_counts(items), merge))
    counts = label_counts(items)
    classes = checked_classes(counts)
    groups = None if group is None else groups_of([item.source.path for item in items], group)

    front, pitch = _front_end(recipe, items, classes)
    hop = front.timing.period
    check_hours(sum(map(labelled_seconds, items)), MAX_HOURS * hop / USUAL_HOP)
    pieces = pieces_of(items, front, classes)
    _check_onsets(pieces, classes)
    fitted, held, how = split(pieces, seed, groups=groups)
    _check_split(fitted, held, classes, groups)

    epochs = epochs or recipe.epochs(fitted)
    made: dict[str, Any] = {
        "train": _amount(fitted, hop),
        "valid": _amount(held, hop),
        "recipe": recipe.name,
        "label": [label] if isinstance(label, str) else list(label),
        "merge": merge,
        "counts": {name: counts[name] for name in classes},
        "pitch": pitch,
        "epochs": epochs,
        "seed": seed,
        "threads": get_num_threads(),
        "split": f"by {how[0]}",
        "noises": 0,
    }
    if groups:
        made["held_out"] = sorted({groups[piece.recording] for piece in held})
    summary = f"Classes: {listed(counts)}\n{_front_text(front)}\n{_split_text(len(items), made)}"
    progress.say(_split_text(len(items), made))

    net, pipeline = recipe.build(front, len(classes), fitted)
    model = Model(net, {"classes": classes, "pipeline": pipeline.settings(), "training": made})
    with keep_on_interrupt(lambda: model, recipe.interrupted):
        history = recipe.fit(model, fitted, held, epochs)
        validation = joined(scored(model, held))
        model = model.with_parts(decoder=recipe.choose_segmenter(model, held))
        recipe.finish(model, pieces, epochs)
    model.report = _report(model, validation, history, summary, time.perf_counter() - started)
    return model


def _front_end(
    recipe: Recipe, items: Sequence[Labelled], classes: Sequence[str]
) -> tuple[FrontEnd, dict[str, int]]:
    """The front end, and for sound each class's strongest frequency in Hz."""
    bands = {} if isinstance(items[0].source, SensorSource) else bands_of(items, classes)
    front = recipe.front(items, len(classes), bands)
    check_audible(front, bands)
    return front, {name: round(band.peak) for name, band in bands.items()}


def _check_onsets(pieces: Sequence[Piece], classes: Sequence[str]) -> None:
    for piece in pieces:
        targets = piece.targets(len(classes))
        if (np.logical_or.accumulate(targets == 0) & (targets == 1)).any():
            return
    raise NnliteError(
        "no event has background before it, so how events begin cannot be learnt; give "
        "recordings, or reviewed spans, that hold some background around the events"
    )


def _check_split(
    train: Sequence[Piece], valid: Sequence[Piece], classes: Sequence[str], groups: list[str] | None
) -> None:
    for pieces in (train, valid):
        has_events = any(len(piece.events) for piece in pieces)
        has_others = any((piece.targets(len(classes)) == 0).any() for piece in pieces)
        if has_events and has_others:
            continue
        if groups:
            raise NnliteError(
                "no group with events can be held out, as one has nearly all of them; label "
                "events in a second group, or leave out `group=`"
            )
        events = sum(len(piece.events) for piece in [*train, *valid])
        raise NnliteError(
            "training and validation each need events and background between them, and there "
            f"are {events} events; label at least two, and leave the background around them"
        )


def _amount(pieces: Sequence[Piece], hop: float) -> dict[str, Any]:
    minutes = sum(len(piece.frames) for piece in pieces) * hop / 60
    return {"minutes": round(minutes, 2), "events": sum(len(piece.events) for piece in pieces)}


def _front_facts(front: FrontEnd) -> dict[str, Any]:
    """In Hz and seconds."""
    band = [front.preset.low if isinstance(front, Mel) else 0, front.rate / 2]
    frame, hop = front.length / front.rate, front.hop / front.rate
    return {"rate": front.rate, "band": band, "frame": frame, "hop": hop}


def _front_text(front: FrontEnd) -> str:
    rate, (low, high), frame, hop = _front_facts(front).values()
    return (
        f"Rate {rate:g} Hz; band {low:g} to {high:g} Hz; frame {1000 * frame:.4g} ms; "
        f"hop {1000 * hop:.4g} ms"
    )


def _split_text(recordings: int, made: dict[str, Any]) -> str:
    train, valid = (
        f"{made[part]['minutes']:.1f} min and {progress.counted(made[part]['events'], 'event')}"
        for part in ("train", "valid")
    )
    held_out = f" ({', '.join(made['held_out'])})" if "held_out" in made else ""
    return (
        f"{progress.counted(recordings, 'recording')}, split {made['split']}: "
        f"{train} to train; {valid} to validate{held_out}"
    )


def _report(
    model: Model, validation: Piece, history: History, summary: str, seconds: float
) -> Report:
    made, segmenter = model.settings["training"], asdict(model.segmenter)
    truth, found = Truth(validation, model.hop), model.segmenter.find(validation.frames, model.hop)
    scores = truth.score(found) | scoring.class_scores(truth.events, found, model.classes)
    scores["auc"] = truth.auc(model.segmenter.any_event(validation.frames))
    scores["reliable"] = len(truth.events) >= scoring.FEW_EVENTS
    scores["recall_range"] = scoring.recall_range(scores["events"])

    if scores["auc"] < USELESS:
        progress.warn(
            f"the model has learnt next to nothing (frame AUC {scores['auc']:.2f}); check that the "
            "labels belong to these recordings, and label more events"
        )
    parts = [scoring.too_few(scores["events"])]
    if scores["reliable"]:
        parts = [f"Frame AUC {scores['auc']:.4f}", scoring.score_tables({"validation": scores})]
        if len(model.classes) > 1:
            parts.append(class_table(scores))
    text = (
        f"{summary}.\n{model.net.num_params:,} weights in {seconds:.0f} s; kept epoch "
        f"{history.best_epoch} of {len(history.loss)}.\nSegmenter: "
        f"{', '.join(f'{name} {value:g}' for name, value in segmenter.items())}.\n\n"
        "The validation data chose the segmenter, and were scored before any training on them.\n"
        f"{progress.respell(UNTESTED[made['split']])}"
    )
    facts = made | _front_facts(model.pipeline.front)
    facts |= {"classes": model.classes, "parameters": model.net.num_params, "seconds": seconds}
    facts |= {"segmenter": segmenter, "validation": scores}
    return Report(facts, "\n\n".join([text.rstrip(), *parts]), {"curves": history.plot})
