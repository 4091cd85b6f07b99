"""The paper's experiments: Table 4's six models, and the sweeps of widths and windows."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from nnlite import NnliteError
from nnlite.errors import check_int
from nnlite.training import progress_bar

from .. import progress
from ..parallel import in_order
from ..report import Report, fields, table
from . import figures
from .data import Data, is_pickle, read
from .dialogues import Dialogues
from .evaluation import score
from .synthetic import synthesize
from .training import PAPER, Groundwork, as_in_paper

if TYPE_CHECKING:
    from concurrent.futures import Executor

Changes = Mapping[str, Any]

#: Table 4, as changes to the full design.
MODELS: dict[str, Changes] = {
    "LSTM": {"local_width": 0, "global_width": 0},
    "GRU": {"base": "gru", "local_width": 0, "global_width": 0},
    "Local R-GCN": {"base": "none", "global_width": 0},
    "Global R-GCN": {"base": "none", "local_width": 0},
    "HRGCN (GRU)": {"base": "gru"},
    "HRGCN (LSTM)": {},
}
PRINTED = {"HRGCN (LSTM)": 0.8448}  # accuracy; the only figure that the paper's text gives
#: A title, the field of Design, and its values beside the design's own.
SWEEPS: list[tuple[str, str, list[Any]]] = [
    ("local width (Table 5)", "local_width", [25, 200]),
    ("global width (Table 6)", "global_width", [25, 200]),
    ("head width (Table 7)", "head_width", [8, 16, 128]),
    ("local window", "local_window", [(2, 1, 1, 1), (12, 8, 1, 1)]),
    ("global window", "global_window", [(2, 1, 1, 1), (16, 12, 1, 1)]),
    ("global distances", "global_window", [(8, 6, 2, 1), (8, 6, 4, 3)]),
]
TEST_SHARE = 0.2


class Trial:
    """One split of the data, with the features that all its networks share."""

    def __init__(self, training: Dialogues, test: Dialogues, paper: bool, seed: int) -> None:
        self.ground, self.test = Groundwork(training, None, paper, seed), test
        test.require_labels(self.ground.classes)
        self.seen = self.ground.untrained(self.ground.recipe.design, 0, {}).alone(test)

    def run(self, epochs: int, job: tuple[Changes, int]) -> dict[str, Any]:
        """The test scores of the network with these changes and this seed."""
        changes, seed = job
        model = self.ground.untrained(replace(self.ground.recipe.design, **changes), seed, {})
        self.ground.fit(model, epochs, seed)
        return score(model, self.test, *self.seen)

    def compare(
        self, designs: Sequence[Changes], seeds: range, epochs: int, executor: Executor | None
    ) -> tuple[list[dict[str, float]], dict[str, Any]]:
        """Each design's mean and standard deviation over the seeds; and the baselines."""
        jobs, runs = [(changes, seed) for changes in designs for seed in seeds], []
        with progress_bar(len(jobs), "networks", "run", progress.bars()) as advance:
            for result in in_order(partial(self.run, epochs), jobs, executor):
                runs.append(result)
                advance()
        groups = [runs[i : i + len(seeds)] for i in range(0, len(runs), len(seeds))]
        return [_spread(group) for group in groups], runs[0]["baselines"]


def _spread(runs: Sequence[Mapping[str, Any]]) -> dict[str, float]:
    row = {}
    for name in ("accuracy", "weighted_f1"):
        values = [run[name] for run in runs]
        row[name] = float(np.mean(values))
        row[f"{name}_sd"] = float(np.std(values, ddof=1)) if len(runs) > 1 else float("nan")
    return row


def _random_split(data: Dialogues, seed: int) -> tuple[Dialogues, Dialogues]:
    if len(data.turns) < 5:
        raise NnliteError(f"{data.source}: the experiments need five or more dialogues; add some")
    order = np.random.default_rng(seed).permutation(len(data.turns))
    test, training = np.split(order, [round(TEST_SHARE * len(order))])
    return data.select(training), data.select(test)


def reproduce(
    data: Data | None = None,
    *,
    quick: bool = False,
    seed: int = 0,
    executor: Executor | None = None,
    seeds: int | None = None,
    **options: Any,
) -> Report:
    """Table 4 and the sweeps with the paper's recipe, beside the default model and the baselines.

    The dialogues are split 80:20 at random, as in the paper; a pickle's standard split is run too.
    Without `data` they are synthetic. Each network is trained with `seeds` seeds (3; 2 if `quick`,
    which also stops at 8 epochs and sweeps one value each). The options are those of `read`.
    """
    check_int("emotion", "seed", seed, 0)
    count = check_int("emotion", "seeds", (2 if quick else 3) if seeds is None else seeds, 1, 100)
    repeats, epochs = range(seed, seed + count), 8 if quick else 100
    data = synthesize(200 if quick else 600, seed=seed) if data is None else data
    everything = read(data, **options)
    splits = {"random split": _random_split(everything, seed)}
    if is_pickle(data):
        size = len(read(data, split="train").turns)
        parts = range(size), range(size, len(everything.turns))
        splits["standard split"] = everything.select(parts[0]), everything.select(parts[1])

    tables: dict[str, list[dict[str, Any]]] = {}
    for name, (training, test) in splits.items():
        progress.say(f"Table 4 on the {name}")
        trial = Trial(as_in_paper(data, training), test, True, seed)
        rows, _ = trial.compare(list(MODELS.values()), repeats, epochs, executor)
        full = rows[-1]
        ours, baselines = Trial(training, test, False, seed).compare(
            [{}], repeats, epochs, executor
        )
        rows += [*ours, *(_spread([scores]) for scores in baselines.values())]
        tables[name] = [
            {"model": model, **row, "paper_accuracy": PRINTED.get(model)}
            for model, row in zip([*MODELS, "nnlite's default", *baselines], rows, strict=True)
        ]

    progress.say(f"the sweeps on the {name}")
    sweeps = {}
    for title, field, values in SWEEPS:
        values = values[: 1 if quick else None]
        rows, _ = trial.compare([{field: value} for value in values], repeats, epochs, executor)
        found = dict(zip([getattr(PAPER.design, field), *values], [full, *rows], strict=True))
        sweeps[title] = [{"value": str(value), **found[value]} for value in sorted(found)]

    settings = {"data": everything.source, "seed": seed, "seeds": count, "quick": quick}
    settings |= {"most_epochs": epochs, **asdict(PAPER.design), **PAPER.optimiser}
    sections = [
        "# Hierarchical R-GCN (Lai, Li, Hu and Yan, 2022)",
        f"Test scores on {everything.source}: the mean and standard deviation over {count} seeds "
        "of the network, on one split. The paper's figure is for IEMOCAP with a random split, "
        "which puts the same speakers in training and test; on the standard split comparable "
        "models publish 0.63 to 0.67.",
        *(f"## Table 4, {split}\n\n{table(rows)}" for split, rows in tables.items()),
        f"The sweeps change HRGCN (LSTM) on the {name}. A window is (past, future, near past, "
        "near future).",
        *(f"## Sweep: {title}\n\n{table(rows)}" for title, rows in sweeps.items()),
        f"## Settings\n\n```\n{fields(settings)}\n```",
    ]
    pictures = {
        "table4": partial(figures.comparison, tables, "model"),
        "sweeps": partial(figures.comparison, sweeps, "value"),
    }
    results = {"table4": tables, "sweeps": sweeps, "settings": settings}
    return Report(results, "\n\n".join(sections), pictures)
