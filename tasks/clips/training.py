"""Training: first without some clips, to report how well it does, and then on all of them."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from nnlite import History, NnliteError
from nnlite.errors import check_int

from .. import plots
from ..classes import classes_in
from ..files.signals import Reader
from ..metrics import classification
from ..model import keep_on_interrupt
from ..pipeline.labelled import Piece
from ..pipeline.sensors import logs_among
from ..pipeline.splits import Split, groups_of, split
from ..pipeline.windows import class_of
from ..progress import counted
from ..report import Report, table
from .data import Clip, Data, clip_pieces, read_clips
from .model import Model
from .recipe import Recipe, SensorRecipe, SoundRecipe

MAX_CLASSES = 1000
VALID_SHARE, MOST_VALID = 0.2, 0.5  # of each class: as a rule, and at most
FIRST_RUN = 0.35  # the share of the epochs that go without the validation clips


def train(
    data: Data,
    *,
    seed: int = 0,
    group: str | None = None,
    rate: float | None = None,
    epochs: int | None = None,
    channel: int | None = None,
    encoding: str | None = None,
) -> Model:
    """Learn to label clips of sound, or of sensor logs.

    data: a folder with a folder for each class, or a list of `Clip`.
    group: a regular expression for the part of a file's name or path that names its speaker,
        animal or recording. Validation then holds out whole ones.
    rate: in Hz. For sound, by default 16,000 or the lowest in the data. For logs, by default the
        lowest, and needed if they have no time column.
    epochs: of 50 batches each; by default 40 for sound and 20 for logs.
    channel: of sound; use only this one, counted from 1. encoding: of logs.

    The model's `report` gives its scores on validation clips, and names each clip left out.
    """
    check_int("clips", "`seed=`", seed, 0)
    if epochs is not None:
        check_int("clips", "`epochs=`", epochs, 1, 100_000)
    failures: list[NnliteError] = []
    reader_for = partial(Reader.for_data, channel=channel, rate=rate, encoding=encoding)
    clips = read_clips(data, reader_for, failures)
    classes = _classes(clips)
    groups = groups_of([clip.source.path for clip in clips], group) if group else None
    recipe = _recipe(clips, rate)
    pieces = clip_pieces(clips, classes, recipe.front, failures)
    parts = split(
        pieces,
        [class_of(piece) for piece in pieces],
        share=VALID_SHARE,
        most=MOST_VALID,
        gap=0,
        seed=seed,
        groups=groups or [str(number) for number in range(len(clips))],  # no clip is cut in two
    )
    epochs = epochs or recipe.epochs
    settings = {
        "classes": classes,
        "pipeline": recipe.pipeline.settings(),
        "training": {"seed": seed, "epochs": epochs, "clips": len(pieces)},
    }
    model = Model(recipe.network(parts.train, len(classes), seed), settings)

    histories: dict[str, History] = {}
    with keep_on_interrupt(lambda: model):
        if parts.valid:
            first = max(1, round(FIRST_RUN * epochs))
            histories["without the validation clips"] = recipe.fit(
                model.net, parts.train, len(classes), first, seed
            )
            epochs = max(1, epochs - first)
        found = [model.open_scorer()(piece.frames, True).argmax() for piece in parts.valid]
        histories["on all the clips"] = recipe.fit(
            model.net, pieces, len(classes), epochs, seed + 1
        )

    scores = classification([class_of(piece) for piece in parts.valid], found, classes)
    facts = {
        "clips": len(pieces),
        "left_out": [str(error) for error in failures],
        "parameters": model.net.num_params,
        "rate": model.rate,
        "classes": _class_rows(pieces, scores),
        "validation": scores,
    }
    if groups:
        facts["held_out"] = sorted({groups[piece.recording] for piece in parts.valid})
    figures = {
        "confusion": partial(plots.confusion_matrix, scores["confusion"], classes, "clips"),
        "training": partial(plots.training_curves, histories),
    }
    model.report = Report(facts, _text(facts, parts), figures)
    return model


def _classes(clips: Sequence[Clip]) -> list[str]:
    classes = classes_in([clip.label for clip in clips], "clips")
    if not all(clip.label for clip in clips):
        raise NnliteError("clips: a clip's label is empty; give each its class")
    if not 2 <= len(classes) <= MAX_CLASSES:
        raise NnliteError(
            f"the data have {counted(len(classes), 'class')}, and need from 2 to {MAX_CLASSES}; "
            "give a folder that holds a folder of clips for each class"
        )
    return classes


def _recipe(clips: Sequence[Clip], rate: float | None) -> Recipe:
    sources = [clip.source for clip in clips]
    logs = logs_among(sources)
    return SensorRecipe(logs, rate) if logs else SoundRecipe(sources, rate)


def _class_rows(pieces: Sequence[Piece], scores: dict[str, Any]) -> list[dict[str, Any]]:
    counts = np.bincount([class_of(piece) for piece in pieces])
    return [
        {"class": name, "clips": count, "held out": own["count"], "recall": own["recall"]}
        for (name, own), count in zip(scores["per_class"].items(), counts, strict=True)
    ]


def _text(facts: dict[str, Any], parts: Split) -> str:
    lines = [table(facts["classes"]), ""]
    lines.append(
        f"{facts['parameters']:,} weights learnt from {counted(facts['clips'], 'clip')} at "
        f"{facts['rate']:g} Hz."
    )
    lines += [f"Left out {reason}." for reason in facts["left_out"]]
    if not parts.valid:
        lines.append("There are too few clips or groups to hold any out, so nothing is validated.")
        return "\n".join(lines)
    held_out = counted(len(parts.valid), "clip")
    if "held_out" in facts:
        held_out = f"the {held_out} of {', '.join(facts['held_out'])}"
    lines.append(
        f"Validation accuracy {facts['validation']['accuracy']:.3f}, on {held_out}. The saved "
        "model has since learnt from those too."
    )
    if "held_out" not in facts:
        lines.append(
            "They may share a speaker or a recording with the other clips, so the score says "
            "nothing of a new one. To test that, hold out whole ones with `group=PATTERN`."
        )
    return "\n".join(lines)
