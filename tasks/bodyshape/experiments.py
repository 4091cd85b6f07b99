"""The paper's experiments: its Tables 2 to 6, on the user's table or on a synthetic one."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from .. import metrics, progress
from ..files.text import one_line
from ..parallel import in_order
from ..report import Report, fields, table
from . import figures, networks
from .data import Data, People
from .evaluation import nearest_centre
from .study import Choices, Study
from .summary import headline, study_report
from .synthetic import CHOICES, synthesize
from .training import fit, split

if TYPE_CHECKING:
    from concurrent.futures import Executor

    from nnlite.arrays import Array

OURS, PAPERS = "LSTM + dense, our recipe", "LSTM + dense"
PRINTED = {PAPERS: 0.946, "LSTM": 0.929, "PNN": 0.911, "BP": 0.857}
BASELINES = {"LSTM": networks.plain_lstm, "BP": networks.back_propagation}


def compare(study: Study, seed: int) -> tuple[Array, dict[str, Array]]:
    """On one split: the test people's true types (people,), and each method's."""
    learn, test = split(study.types, seed)
    ours, papers = (fit(study, learn, paper, seed)[0] for paper in (False, True))
    found = {
        name: model.probabilities(study.x[test]).argmax(axis=1)
        for name, model in ((OURS, ours), (PAPERS, papers))
    }
    x, types, new = papers.scaled(study.x[learn]), study.types[learn], papers.scaled(study.x[test])
    for name, build in BASELINES.items():
        net = build(x.shape[1], len(study.names), seed)
        networks.fit_paper(net, x, types, seed)
        found[name] = net(new[..., None]).argmax(axis=1)
    found["PNN"] = networks.pnn(x, types, new)
    centre = "nearest centre" if study.label else "nearest centre (ceiling)"
    found[centre] = nearest_centre(ours, study.x[test])
    found["commonest type"] = np.full(len(test), np.bincount(types).argmax())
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
        data, own = synthesize(seed=seed), {"columns", "indicators", "relative_to"} & set(choices)
        choices = (CHOICES | {"drop_groups": ()} if own else CHOICES) | choices
    study = Study(People(data, encoding, decimal), Choices(**choices))
    seeds = list(range(seed, seed + (1 if quick else 5)))
    progress.say(f"training four networks on each of {len(seeds)} split(s)")
    runs = list(in_order(partial(compare, study), seeds, executor))
    truth, methods, by_type = np.concatenate([truth for truth, _ in runs]), [], []
    for name in runs[0][1]:
        each = [np.mean(true == found[name]) for true, found in runs]
        spread = {"accuracy": np.mean(each), "sd": np.std(each)}
        methods.append({"method": name, **spread, "paper": PRINTED.get(name)})
        scores = metrics.classification(
            truth, np.concatenate([f[name] for _, f in runs]), study.names
        )
        by_type.append(
            {"method": name} | {f"type {t}": s["recall"] for t, s in scores["per_class"].items()}
        )
    found = study_report(study, seed)
    settings = {
        "seeds": seeds,
        "the paper's recipe": networks.PAPER,
        "our recipe": networks.recipe(False, bool(study.label), len(split(study.types, seed)[0])),
    }
    settings["choices"] = {name: value for name, value in vars(study.choices).items() if value}
    text = [
        f"# Wang and Chen's experiments on {one_line(study.path.name)}",
        headline(study),
        "The paper has 221 of 230 people in 3 types of 24, 174 and 23, by bust, under-bust, bust "
        "breadth / depth, breast depth, and bust minus under-bust. Its data are not public, so its "
        "figures come from other people.",
        "## Accuracy on the test quarter (the paper's Table 6)",
        table(methods),
        "## Accuracy by type (Table 5, where the LSTM + dense is over 0.9 for each)",
        table(by_type),
        "The paper's Tables 4, 3 and 2 follow.",
        found.text,
        f"## Settings\n\n```\n{fields(settings)}\n```",
    ]
    return Report(
        {"methods": methods, "by_type": by_type, **found, "settings": settings, "seed": seed},
        "\n\n".join(text),
        {"accuracy": partial(figures.accuracies, methods), **found.figures},
    )
