"""Wang and Chen's LSTM for bust shapes: its recipe, its baselines, and its Tables 2 to 6."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

import nnlite
from nnlite import LSTM, Flatten, History, LastStep, Linear, Sequential, Sigmoid
from nnlite.arrays import Array

from .. import metrics, plots, progress
from ..bodyshape import training
from ..bodyshape.clusters import distances
from ..bodyshape.data import Data, People
from ..bodyshape.evaluation import baseline_types
from ..bodyshape.model import Model
from ..bodyshape.study import Choices, Study
from ..bodyshape.summary import study_report
from ..bodyshape.synthetic import CHOICES, synthesize
from ..bodyshape.training import DENSE, HIDDEN
from ..files.text import one_line
from ..model import keep_on_interrupt
from ..parallel import in_order
from ..report import Report, Row, fields, table

if TYPE_CHECKING:
    from concurrent.futures import Executor

    from matplotlib.figure import Figure

RECIPE: dict[str, Any] = {"epochs": 100, "batch_size": 10, "lr": 0.001}
PRINTED = {"LSTM + dense": 0.946, "LSTM": 0.929, "PNN": 0.911, "BP": 0.857}
MAX_PAIRS = 4_000_000  # of people, whose distances the PNN holds at once


def fit_network(net: nnlite.Layer, x: Array, types: Array, seed: int) -> History:
    """The paper's training, on indicators x (people, indicators) scaled to 0..1."""
    return nnlite.fit(net, x[..., None], types, seed=seed, progress=progress.bars(), **RECIPE)


def fit(study: Study, people: Array, seed: int) -> tuple[Model, History]:
    """The paper's model, with min-max scaling, trained on the study's `people` (indices)."""
    x = study.x[people]
    ranges = np.ptp(x, axis=0)
    made = {"paper": True, "seed": seed, "people": len(x), **RECIPE}
    model = training.untrained(study, x.min(axis=0), np.where(ranges, ranges, study.std), made)
    with keep_on_interrupt(lambda: model):
        return model, fit_network(model.net, model.scaled(x), study.types[people], seed)


def pnn(x: Array, types: Array, new: Array) -> Array:
    """The probabilistic neural network's types for `new`, given x scaled to 0..1.

    Each training person votes with a Gaussian, whose width is chosen by leaving one person out.
    """
    members = np.eye(types.max() + 1)[types]

    def votes(squared: Array, width: float) -> Array:
        shifted = squared - squared.min(axis=1, keepdims=True)
        return (np.exp(-shifted / (2 * width**2)) @ members).argmax(axis=1)

    some = np.arange(0, len(x), 1 + len(x) ** 2 // MAX_PAIRS)
    to_others = distances(x[some], x)
    to_others[np.arange(len(some)), some] = np.inf
    width = max(np.geomspace(0.3, 0.01, 8), key=lambda w: sum(votes(to_others, w) == types[some]))
    parts = np.array_split(new, 1 + len(new) * len(x) // MAX_PAIRS)
    return np.concatenate([votes(distances(part, x), width) for part in parts])


def compare(study: Study, seed: int) -> tuple[Array, dict[str, Array]]:
    """On one split: the test people's true types (people,), and each method's."""
    learn, test = training.split(study.types, seed)
    ours, _ = training.fit(study, learn, seed)
    papers, _ = fit(study, learn, seed)
    found = {
        "LSTM + dense, our recipe": ours.probabilities(study.x[test]).argmax(axis=1),
        "LSTM + dense": papers.probabilities(study.x[test]).argmax(axis=1),
    }
    x, types, new = papers.scaled(study.x[learn]), study.types[learn], papers.scaled(study.x[test])
    n, k = len(study.indicators), len(study.names)
    baselines = {
        "LSTM": [LSTM(1, HIDDEN, seed=seed), LastStep(), Linear(HIDDEN, k, seed=seed)],
        "BP": [Flatten(), Linear(n, DENSE, seed=seed), Sigmoid(), Linear(DENSE, k, seed=seed)],
    }
    for name, layers in baselines.items():
        net = Sequential(*layers)
        fit_network(net, x, types, seed)
        found[name] = net(new[..., None]).argmax(axis=1)
    found["PNN"] = pnn(x, types, new)
    found |= baseline_types(ours, study.x[test], types, bool(study.label_column))
    return study.types[test], found


def reproduce(
    data: Data | None = None,
    *,
    quick: bool = False,
    seed: int = 0,
    executor: Executor | None = None,
    encoding: str | None = None,
    decimal: str | None = None,
    **choices: Any,
) -> Report:
    """The paper's tables on `data`, or on 230 synthetic people, beside its printed figures.

    Accuracies are means over five splits, or one if `quick`; the splits run on `executor`.
    `choices` are `train`'s arguments from `columns` to `label_column`.
    """
    if data is None:
        data = synthesize(seed=seed)
        if choices.keys() & {"columns", "indicators", "relative_to"}:
            choices.setdefault("drop_groups", ())  # the heights may be no group any more
        choices = CHOICES | choices
    study = Study(People(data, encoding, decimal), Choices(**choices))
    seeds = list(range(seed, seed + (1 if quick else 5)))
    progress.say(f"training four networks on {progress.counted(len(seeds), 'split')}")
    truths, runs = zip(*in_order(partial(compare, study), seeds, executor), strict=True)
    methods, by_type = [], []
    for name in runs[0]:
        predicted = np.array([run[name] for run in runs])
        accuracies = np.mean(predicted == truths, axis=1)
        spread = {"accuracy": accuracies.mean(), "sd": accuracies.std()}
        methods.append({"method": name, **spread, "paper": PRINTED.get(name)})
        scores = metrics.classification(truths, predicted, study.names)["per_class"]
        by_type.append({"method": name} | {f"type {t}": scores[t]["recall"] for t in scores})
    found = study_report(study, seed)
    settings = {
        "seeds": seeds,
        "the paper's recipe": RECIPE,
        "our recipe": training.recipe(study, len(study.rows) - len(truths[0])),
        "choices": choices | {"groups": len(study.groups.members)},
    }
    text = [
        f"# Wang and Chen's experiments on {one_line(study.path.name)}",
        "The paper has 221 of 230 people in 3 types of 24, 174 and 23, by bust, under-bust, bust "
        "breadth / depth, breast depth, and bust minus under-bust. Its data are not public, so its "
        "figures come from other people.",
        f"## Accuracy on the test quarter (the paper's Table 6)\n\n{table(methods)}",
        f"## Accuracy by type (Table 5: over 0.9 for each, by LSTM + dense)\n\n{table(by_type)}",
        f"The paper's Tables 4, 3 and 2 follow. {found.text}",
        f"## Settings\n\n```\n{fields(settings)}\n```",
    ]
    results = {"methods": methods, "by_type": by_type, **found, "settings": settings, "seed": seed}
    return Report(
        results, "\n\n".join(text), {"accuracy": partial(_plot, methods), **found.figures}
    )


def _plot(methods: Sequence[Row]) -> Figure:
    """Each method's test accuracy with its spread over the seeds, beside the paper's figure."""
    fig, (ax,) = plots.figure(size=(8, 3.8))
    names = [row["method"] for row in methods]
    ours, spreads = [row["accuracy"] for row in methods], [row["sd"] for row in methods]
    ax.errorbar(ours, names, xerr=spreads, fmt="o", capsize=3, label="here: mean and SD over seeds")
    ax.plot(list(PRINTED.values()), list(PRINTED), "D", label="the paper, on its own data")
    ax.invert_yaxis()
    ax.grid(alpha=0.3)
    ax.set(xlabel="test accuracy")
    fig.legend(loc="outside upper right", ncols=2)
    return fig
