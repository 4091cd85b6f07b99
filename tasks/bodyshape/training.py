"""Training: find the types, teach the network on three quarters of the people, and report."""

from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any

import numpy as np
from numpy.random import Generator

import nnlite
from nnlite import LSTM, Batch, Dropout, Flatten, History, Linear, ReLU, Sequential
from nnlite.arrays import Array
from nnlite.errors import check_int

from .. import plots, progress
from ..files.text import one_line
from ..model import keep_on_interrupt, paper_of
from ..report import Report
from .clusters import distances
from .data import Data, People
from .evaluation import score
from .measures import needed
from .model import Model
from .study import Choices, Study
from .summary import study_report

HIDDEN, DENSE, DROPOUT = 64, 32, 0.2
BATCH = 64
REAL_PEOPLE = 8  # of a batch, where the rest can be drawn and labelled by their nearest centre
JITTER = 0.03  # standard deviations, added to people whose types are the user's own


def network(indicators: int, types: int, seed: int) -> Sequential:
    """An indicator a time step, and every step's output to a dense layer."""
    return Sequential(
        LSTM(1, HIDDEN, seed=seed),
        Flatten(),
        Linear(indicators * HIDDEN, DENSE, seed=seed),
        ReLU(),
        Dropout(DROPOUT),
        Linear(DENSE, types, seed=seed),
    )


def split(types: Array, seed: int) -> tuple[Array, Array]:
    """The training and the test people's indices: every fourth of each type is kept for testing."""
    rng = np.random.default_rng(check_int("bodyshape", "`seed=`", seed, 0))
    order = rng.permutation(len(types))
    order = order[np.argsort(types[order], kind="stable")]
    return np.delete(order, np.s_[::4]), order[::4]


def untrained(study: Study, shift: Array, scale: Array, training: Mapping[str, Any]) -> Model:
    """A model for the study's types that reads (x - shift) / scale. `training` has its seed."""
    formulas, measured = study.catalogue.formulas, study.measured
    parts = needed(study.indicators, formulas)
    settings = {
        "names": study.names,
        "indicators": study.indicators,
        "formulas": {name: formulas[name] for name in parts if name in formulas},
        "units": {name: measured.units[name] for name in parts if measured.units[name]},
        "limits": {name: measured.limits[name] for name in parts},
        "label_column": study.label_column,
        "training": dict(training),
    }
    centres = study.centres * study.std + study.mean
    arrays = {"centres": centres, "std": study.std, "shift": shift, "scale": scale}
    net = network(len(study.indicators), len(study.names), training["seed"])
    return Model(net, settings, arrays)


def recipe(study: Study, people: int) -> dict[str, Any]:
    """The settings for `nnlite.train`. The user's own types give no labels to new points, so the
    network would learn few people by heart: it then gets fewer steps and decaying weights."""
    settings = {"epochs": 20, "steps": 75, "lr": 0.01, "schedule": "cosine"}
    if study.label_column:
        settings.update(steps=min(max(people // 14, 15), 75), weight_decay=min(300 / people, 1))
    return settings


def drawn_around(z: Array, centres: Array, count: int, rng: Generator) -> tuple[Array, Array]:
    """`count` points near the people z and the centres, and the centre nearest each.

    A point is a person, moved by a part of the difference between two others, so that it keeps the
    measures' correlations. Half of those kept are the ones closest to a border between types.
    """
    pool = 4 * count
    start, a, b = z[rng.integers(len(z), size=(3, pool))]
    start[::10] = centres[rng.integers(len(centres), size=len(start[::10]))]
    reach = rng.exponential(0.4, (pool, 1))
    points = start + reach * (a - b + 0.3 * rng.standard_normal(start.shape))
    squared = distances(points, centres)
    nearest, second = np.partition(squared, 1, axis=1).T[:2]
    at_a_border = np.argsort(second - nearest)[: count // 2]
    anywhere = np.arange(count - len(at_a_border))
    kept = rng.permutation(np.concatenate([at_a_border, anywhere]))
    return points[kept], squared[kept].argmin(axis=1)


def fit(study: Study, people: Array, seed: int) -> tuple[Model, History]:
    """Train on the study's `people` (indices), standardised, and on points around them."""
    settings = recipe(study, len(people))
    made = {"paper": False, "seed": seed, "people": len(people), **settings}
    model = untrained(study, study.mean, study.std, made)
    z, types, steps = study.z[people], study.types[people], settings["steps"]

    def batches(rng: Generator) -> Iterator[Batch]:
        chosen = rng.integers(len(z), size=(steps, BATCH))
        x, y = z[chosen], types[chosen]
        if study.label_column:
            x += JITTER * rng.standard_normal(x.shape)
        else:
            points, labels = drawn_around(z, study.centres, steps * (BATCH - REAL_PEOPLE), rng)
            x[:, REAL_PEOPLE:] = points.reshape(steps, -1, z.shape[1])
            y[:, REAL_PEOPLE:] = labels.reshape(steps, -1)
        return map(Batch, x[..., None].astype(np.float32), y)

    with keep_on_interrupt(lambda: model):
        history = nnlite.train(model.net, batches, seed=seed, progress=progress.bars(), **settings)
    return model, history


def train(
    data: Data,
    *,
    paper: bool = False,
    seed: int = 0,
    encoding: str | None = None,
    decimal: str | None = None,
    **choices: Any,
) -> Model:
    """Find shape types in a table with a row per person, and return a model with its `report`.

    data: a CSV, TSV or xlsx file, or a dict of columns. Any unit of length will do.
    paper: train by the paper's recipe to the letter.
    seed: for the split, the network and the resampling. The types do not depend on it.
    encoding, decimal: the file's encoding and its mark, "point" or "comma", where in doubt.
    columns: the measurements; by default all but ids, codes, text and constants.
    differences, ratios: derived measures, each (name, a, b) for a - b or a / b.
    relative_to: divide every measure but the ratios by this column, to type shape without size.
    groups: how many groups of measures, each giving one indicator; 6, or 24 with `label_column`.
    drop_groups: groups that give no indicator, each by its number or by one of its measures.
    indicators: the measures that decide the types, in place of the groups' typical ones.
    types: how many; by default the fewest of 3 to 5 at which every ANOVA p is under 0.05.
    names: for the types, in their order, which is from small to large.
    label_column: learn the types in this column, and find none.
    """
    study = Study(People(data, encoding, decimal), Choices(**choices))
    learn, test = split(study.types, seed)
    progress.say(f"{len(study.names)} types; training on {len(learn)} of {len(study.rows)} people")
    model, history = (paper_of("bodyshape").fit if paper else fit)(study, learn, seed)
    with keep_on_interrupt(lambda: model):
        scores = score(model, study.x[test], study.types[test], bool(study.label_column))
        found = study_report(study, seed)
    text = [
        f"# Body-shape types in {one_line(study.path.name)}",
        found.text,
        "## The classifier",
        f"It is right for {scores['accuracy']:.1%} of the {len(test)} people kept out of its "
        "training. A type's recall is the share of its people who are typed rightly.",
        scores.text,
    ]
    facts = {"test_people": len(test), "training_seconds": history.seconds, "seed": seed}
    curve = {"training": partial(plots.training_curves, {"LSTM": history})}
    pictures = found.figures | scores.figures | curve
    model.report = Report(scores | found | facts, "\n\n".join(text), pictures)
    return model
