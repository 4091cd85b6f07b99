"""Training: find the types, teach the network on three quarters of the people, and report."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from nnlite import History
from nnlite.arrays import Array
from nnlite.errors import check_int

from .. import progress
from ..model import keep_on_interrupt
from . import networks
from .data import Data, People
from .evaluation import score
from .measures import needed
from .model import Model
from .study import Choices, Study
from .summary import training_report


def split(types: Array, seed: int) -> tuple[Array, Array]:
    """The training and the test people's indices: every fourth of each type is kept for testing."""
    order = np.random.default_rng(check_int("bodyshape", "seed", seed, 0)).permutation(len(types))
    order = order[np.argsort(types[order], kind="stable")]
    return np.delete(order, np.s_[::4]), order[::4]


def untrained(study: Study, people: Array, paper: bool, seed: int) -> Model:
    """A model for the study's types, whose scaling suits its training `people` (indices)."""
    x = study.x[people]
    shift, scale = (x.min(axis=0), np.ptp(x, axis=0)) if paper else (study.mean, study.std)
    formulas = study.catalogue.formulas
    parts = needed(study.indicators, formulas)
    recipe = networks.recipe(paper, bool(study.label), len(x))
    settings = {
        "names": study.names,
        "indicators": study.indicators,
        "formulas": {name: formulas[name] for name in parts if name in formulas},
        "limits": {name: study.measured.limits[name] for name in parts},
        "label_column": study.label,
        "training": {"paper": paper, "seed": seed, "people": len(x), **recipe},
    }
    arrays = {"centres": study.centres * study.std + study.mean, "std": study.std}
    arrays |= {"shift": shift, "scale": np.where(scale > 0, scale, study.std)}
    return Model(networks.lstm_dense(x.shape[1], len(study.names), seed), settings, arrays)


def fit(study: Study, people: Array, paper: bool, seed: int) -> tuple[Model, History]:
    """The LSTM with its dense layer, trained on the study's `people` (indices)."""
    model = untrained(study, people, paper, seed)
    x, types = model.scaled(study.x[people]), study.types[people]
    with keep_on_interrupt(lambda: model):
        if paper:
            return model, networks.fit_paper(model.net, x, types, seed)
        centres = None if study.label else study.centres
        return model, networks.fit_default(model.net, x, types, centres, seed)


def train(
    data: Data,
    *,
    paper: bool = False,
    seed: int = 0,
    columns: Sequence[str] | None = None,
    differences: Sequence[Sequence[str]] = (),
    ratios: Sequence[Sequence[str]] = (),
    relative_to: str | None = None,
    groups: int | None = None,
    drop_groups: Sequence[str | int] = (),
    indicators: Sequence[str] | None = None,
    types: int | None = None,
    names: Sequence[str] | None = None,
    label_column: str | None = None,
    encoding: str | None = None,
    decimal: str | None = None,
) -> Model:
    """Find shape types in a table with a row per person, and return a model with its `report`.

    data: a CSV, TSV or xlsx file, or a dict of columns. Any unit of length will do.
    paper: train by the paper's recipe to the letter.
    seed: for the split, the network and the resampling. The types do not depend on it.
    columns: the measurements; by default all but ids, codes, text and constants.
    differences, ratios: derived measures, each (name, a, b) for a - b or a / b.
    relative_to: divide every measure but the ratios by this column, to type shape without size.
    groups: how many groups of measures, each giving one indicator; 6, or 24 with `label_column`.
    drop_groups: groups that give no indicator, each by its number or by one of its measures.
    indicators: the measures that decide the types, in place of the groups' typical ones.
    types: how many; by default the fewest of 3 to 5 at which every ANOVA p is under 0.05.
    names: for the types, in their order, which is from small to large.
    label_column: learn the types in this column, and find none.
    encoding, decimal: the file's encoding and its mark, "point" or "comma", where in doubt.
    """
    choices = Choices(
        columns, differences, ratios, relative_to, groups, drop_groups, indicators, types, names,
        label_column,
    )  # fmt: skip
    study = Study(People(data, encoding, decimal), choices)
    learn, test = split(study.types, seed)
    progress.say(f"{len(study.names)} types; training on {len(learn)} of {len(study.rows)} people")
    model, history = fit(study, learn, paper, seed)
    with keep_on_interrupt(lambda: model):
        scores = score(model, study.x[test], study.types[test], bool(study.label))
        model.report = training_report(study, scores, history, seed)
    return model
