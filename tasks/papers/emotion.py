"""Lai, Li, Hu and Yan's hierarchical R-GCN: its recipe, Table 4's six models, and the sweeps."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from nnlite import NnliteError
from nnlite.arrays import Array
from nnlite.errors import check_int
from nnlite.training import progress_bar

from .. import plots, progress
from ..emotion.data import Data, is_pickle, read
from ..emotion.dialogues import Dialogues
from ..emotion.evaluation import score, with_new_classes
from ..emotion.features import standardiser
from ..emotion.model import Examples, Model
from ..emotion.network import Design
from ..emotion.synthetic import synthesize
from ..emotion.training import Trainer
from ..parallel import in_order
from ..report import Report, Row, fields, table

if TYPE_CHECKING:
    from concurrent.futures import Executor

    from matplotlib.figure import Figure

DESIGN = Design(hidden=100, local_width=100, global_width=100, head_width=64, dropout=0.3)
OPTIMISER = {"lr": 1e-3, "norm_penalty": 0.02}
AXES = 100  # of the n-grams, in place of the paper's learnt text features
TEST_SHARE = 0.2
#: Table 4, as changes to the design.
MODELS: dict[str, Row] = {
    "LSTM": {"local_width": 0, "global_width": 0},
    "GRU": {"base": "gru", "local_width": 0, "global_width": 0},
    "Local R-GCN": {"base": "none", "global_width": 0},
    "Global R-GCN": {"base": "none", "local_width": 0},
    "HRGCN (GRU)": {"base": "gru"},
    "HRGCN (LSTM)": {},
}
PRINTED = {"HRGCN (LSTM)": 0.8448}  # accuracy; the only figure that the paper's text gives
#: A title, the field of the design, and its values beside the design's own.
SWEEPS: list[tuple[str, str, list[Any]]] = [
    ("local width (Table 5)", "local_width", [25, 200]),
    ("global width (Table 6)", "global_width", [25, 200]),
    ("head width (Table 7)", "head_width", [8, 16, 128]),
    ("local window", "local_window", [(2, 1, 1, 1), (12, 8, 1, 1)]),
    ("global window", "global_window", [(2, 1, 1, 1), (16, 12, 1, 1)]),
    ("global distances", "global_window", [(8, 6, 2, 1), (8, 6, 4, 3)]),
]


class PaperTrainer(Trainer):
    """The paper's recipe. The network reads the features; the regression is only a baseline."""

    corrects = False
    design = asdict(DESIGN)
    optimiser = OPTIMISER

    def __init__(self, data: Dialogues, valid: Dialogues | None, seed: int) -> None:
        if is_pickle(data.source):  # the paper reads its vectors, and not its transcripts
            data = data.replace(text=None)
        super().__init__(data, valid, seed)

    def input_scaling(self, examples: Examples, rng: np.random.Generator) -> tuple[Array, ...]:
        """The n-grams' axes share one scale, since the minor ones are mostly noise."""
        ngrams = examples.features._replace(dense=examples.features.dense[:, :0])
        axes = ngrams.main_axes(AXES, rng)
        mean, scale = standardiser(examples.unscaled_inputs(axes, corrects=False))
        if axes.size:
            scale[: axes.shape[1]] = 1 / max(ngrams.times(axes).var(axis=0).mean() ** 0.5, 1e-3)
        return axes, mean, scale

    def context_weight(self, model: Model) -> float:
        return 1.0


class Experiment:
    """Trains networks of several designs on one split, each with several seeds."""

    def __init__(self, trainer: Trainer, test: Dialogues, seeds: range, epochs: int) -> None:
        self.trainer, self.seeds, self.epochs = trainer, seeds, epochs
        self.classes = with_new_classes(trainer.classes, test)
        self.test = trainer.untrained(0, {}).examples(test)

    def run(self, designs: Sequence[Row], executor: Executor | None) -> list[list[Row]]:
        """For each of these changes to the design, the test scores of each seed."""
        jobs = [(changes, seed) for changes in designs for seed in self.seeds]
        runs = []
        with progress_bar(len(jobs), "networks", "run", progress.bars()) as advance:
            for scores in in_order(self._run_one, jobs, executor):
                runs.append(scores)
                advance()
        return [runs[i : i + len(self.seeds)] for i in range(0, len(runs), len(self.seeds))]

    def _run_one(self, job: tuple[Row, int]) -> Row:
        changes, seed = job
        model = self.trainer.untrained(seed, {}, **changes)
        self.trainer.fit(model, self.epochs, seed)
        return score(model, self.test, self.classes)


def _mean_and_sd(runs: Sequence[Row]) -> dict[str, float]:
    row = {}
    for name in ("accuracy", "weighted_f1"):
        values = [run[name] for run in runs]
        row[name] = float(np.mean(values))
        row[f"{name}_sd"] = float(np.std(values, ddof=1)) if len(runs) > 1 else math.nan
    return row


def _splits(data: Dialogues, seed: int) -> dict[str, tuple[Dialogues, Dialogues]]:
    """The training and test dialogues: at random, and a pickle's own parts."""
    count = len(data.turns)
    if count < 5:
        raise NnliteError(f"{data.source}: the experiments need five or more dialogues; add some")
    order = np.random.default_rng(seed).permutation(count)
    test, training = np.split(order, [round(TEST_SHARE * count)])
    splits = {"random split": (data.select(training), data.select(test))}
    if is_pickle(data.source):
        size = len(read(data.source, split="train").turns)
        splits["standard split"] = data.select(range(size)), data.select(range(size, count))
    return splits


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
    usual_seeds, epochs, size = (2, 8, 200) if quick else (3, 100, 600)
    seeds = check_int("emotion", "`seeds=`", usual_seeds if seeds is None else seeds, 1, 100)
    repeats = range(check_int("emotion", "`seed=`", seed, 0), seed + seeds)
    dialogues = read(synthesize(size, seed=seed) if data is None else data, **options)

    tables = {}
    for split, (training, test) in _splits(dialogues, seed).items():
        progress.say(f"Table 4 on the {split}")
        papers = Experiment(PaperTrainer(training, None, seed), test, repeats, epochs)
        runs = dict(zip(MODELS, papers.run(list(MODELS.values()), executor), strict=True))
        ours = Experiment(Trainer(training, None, seed), test, repeats, epochs)
        runs["nnlite's default"] = ours.run([{}], executor)[0]
        for name, scores in runs["nnlite's default"][0]["baselines"].items():
            runs[name] = [scores]
        tables[split] = [
            {"model": name, **_mean_and_sd(each), "paper_accuracy": PRINTED.get(name)}
            for name, each in runs.items()
        ]

    progress.say(f"the sweeps on the {split}")
    sweeps = {}
    for title, field, values in SWEEPS:
        found = {getattr(DESIGN, field): runs["HRGCN (LSTM)"]}
        for value in values[:1] if quick else values:
            found[value] = papers.run([{field: value}], executor)[0]
        sweeps[title] = [{"value": str(v), **_mean_and_sd(found[v])} for v in sorted(found)]

    settings = {"data": dialogues.source, "seed": seed, "seeds": seeds, "quick": quick}
    settings |= {"most_epochs": epochs, **PaperTrainer.design, **PaperTrainer.optimiser}
    sections = [
        "# Hierarchical R-GCN (Lai, Li, Hu and Yan, 2022)",
        f"Test scores on {dialogues.source}: the mean and standard deviation over {seeds} seeds "
        "of the network, on one split. The paper's figure is for IEMOCAP with a random split, "
        "which puts the same speakers in training and test; on the standard split comparable "
        "models publish 0.63 to 0.67.",
        *(f"## Table 4, {name}\n\n{table(rows)}" for name, rows in tables.items()),
        f"The sweeps change HRGCN (LSTM) on the {split}. A window is (past, future, near past, "
        "near future).",
        *(f"## Sweep: {title}\n\n{table(rows)}" for title, rows in sweeps.items()),
        f"## Settings\n\n```\n{fields(settings)}\n```",
    ]
    pictures = {
        "table4": partial(_plot, tables, "model"),
        "sweeps": partial(_plot, sweeps, "value"),
    }
    results = {"table4": tables, "sweeps": sweeps, "settings": settings}
    return Report(results, "\n\n".join(sections), pictures)


def _plot(tables: Mapping[str, Sequence[Row]], name: str) -> Figure:
    """A panel of weighted F1 for each table, whose rows are labelled by their field `name`."""
    across = min(len(tables), 3)
    down = len(tables) // across
    fig, axes = plots.figure(down, across, (2 + 4 * across, 1 + 2.6 * down), sharex=True)
    for ax, (title, rows) in zip(axes, tables.items(), strict=True):
        spreads = np.nan_to_num([row["weighted_f1_sd"] for row in rows])
        means, labels = [row["weighted_f1"] for row in rows], [row[name] for row in rows]
        ax.errorbar(means, labels, xerr=spreads, fmt="o", capsize=3)
        ax.set(title=title, xlabel="weighted F1", ylim=(len(rows) - 0.5, -0.5))
        ax.grid(axis="x", color="0.9")
    return fig
