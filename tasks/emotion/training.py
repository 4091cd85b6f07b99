"""Training: the features and the score without context, and then the network."""

from __future__ import annotations

import time
from collections.abc import Mapping
from dataclasses import asdict, dataclass, fields, replace
from functools import partial
from typing import Any

import numpy as np

import nnlite
from nnlite import Batch, History, NnliteError
from nnlite.arrays import Array
from nnlite.errors import check_choice, check_int

from .. import plots, progress
from ..model import keep_on_interrupt
from ..report import Report, table
from . import features as featuring
from . import scorer
from .data import Data, is_pickle, read
from .dialogues import Dialogues
from .evaluation import methods, score
from .model import Model, raw_inputs
from .network import HRGCN, Design

MAX_CLASSES = 100
VALID_SHARE = 0.15
PATIENCE = 10  # epochs
#: Beside the correcting network's probabilities, which are multiplied by the first, its summary
#: of the features has the second as its spread: it is the less trustworthy input.
PROBABILITY_SCALE, SUMMARY_SPREAD = 3.0, 0.1


@dataclass(frozen=True)
class Recipe:
    """The network, the width of its summary of the features, and how it is optimised."""

    design: Design
    summary: int
    optimiser: Mapping[str, float]


PAPER = Recipe(Design(), 100, {"lr": 1e-3, "norm_penalty": 0.02})
DEFAULT = Recipe(
    Design(hidden=32, local_width=32, global_width=32, head_width=32, dropout=0.2),
    32,
    {"lr": 2e-3, "weight_decay": 2.0},
)


class Groundwork:
    """All that comes before the network, so that several networks can share it.

    Without `valid`, a share of the dialogues is held out from the network to choose its epoch.
    """

    def __init__(self, data: Dialogues, valid: Dialogues | None, paper: bool, seed: int) -> None:
        self.paper, self.recipe, self.data = paper, PAPER if paper else DEFAULT, data
        self.classes = _classes(data)
        self.targets, C = data.targets(self.classes), len(self.classes)
        rng = np.random.default_rng(check_int("emotion", "seed", seed, 0))
        order = rng.permutation([i for i, t in enumerate(data.turns) if self.targets[t].max() >= 0])
        if len(order) < 2:
            raise NnliteError(
                f"{data.source}: training needs two or more labelled dialogues, so that one can "
                "check the other; split a long conversation into scenes with a dialogue column"
            )
        fold = np.zeros(len(data), np.intp)
        for place, i in enumerate(order):
            fold[data.turns[i]] = place % scorer.FOLDS

        self.arrays = featuring.learn(data)
        featuriser = featuring.Featuriser(self.arrays)
        x = featuriser(data)
        weights, own, self.variance = scorer.cross_fit(x, self.targets, C, fold)
        counts = np.bincount(self.targets[self.targets >= 0])
        shares = (counts / counts.sum()).astype(np.float32)
        self.balance = scorer.best_balance(own, self.targets, shares)

        summarised = x._replace(dense=x.dense[:, :0]) if paper else x
        axes = featuring.main_axes(summarised, self.recipe.summary, rng)
        mean, scale = featuring.standardiser(raw := raw_inputs(x, axes, None if paper else own))
        if paper and axes.size:  # one factor for all axes: the minor ones are mostly noise
            summary = raw[:, : axes.shape[1]]
            scale[: axes.shape[1]] = 1 / max(summary.var(axis=0).mean() ** 0.5, 1e-3)
        if not paper:
            mean[:C], scale[:C], scale[C : 2 * C] = 0, 1, PROBABILITY_SCALE
            scale[2 * C :] *= SUMMARY_SPREAD
        self.arrays |= {"scorer": weights, "shares": shares, "axes": axes}
        self.arrays |= {"input_mean": mean, "input_scale": scale}
        self.inputs = (raw - mean) * scale

        if valid is None:
            held, self.order = np.split(order, [max(1, round(VALID_SHARE * len(order)))])
            rows = np.concatenate([data.turns[i] for i in held])
            self.valid, self.valid_rows, self.valid_own = data.select(held), x.take(rows), own[rows]
        else:
            self.valid, self.valid_rows, self.order = valid, featuriser(valid), order
            self.valid_own = scorer.logits(self.valid_rows, weights)

    def untrained(self, design: Design, seed: int, columns: Mapping[str, str]) -> Model:
        """A model with a fresh network."""
        net = HRGCN(self.inputs.shape[1], len(self.classes), not self.paper, seed, **asdict(design))
        made = {"paper": self.paper, "seed": seed, "scorer_variance": self.variance}
        made |= {"utterances": len(self.data), **self.recipe.optimiser}
        settings = {"classes": self.classes, "columns": dict(columns), "balance": self.balance}
        return Model(net, settings | {"training": made}, self.arrays)

    def fit(self, model: Model, epochs: int, seed: int, bar: bool | None = False) -> History:
        """Train the model's network, and keep the epoch with the least validation loss."""
        design, size = model.net.design, int(np.clip(len(self.data) // 32, 16, 256))

        def batches(data: Dialogues, order: Any, x: Array) -> list[Batch]:
            targets = data.targets(self.classes)
            return [Batch(x[r], targets[r], talk) for r, talk in design.batches(data, order, size)]

        training = batches(self.data, self.order, self.inputs)
        inputs = model.inputs(self.valid_rows, self.valid_own)
        optimiser: dict[str, Any] = dict(self.recipe.optimiser)
        return nnlite.train(
            model.net,
            lambda rng: (training[i] for i in rng.permutation(len(training))),
            steps=len(training), epochs=epochs, patience=PATIENCE, seed=seed, progress=bar,
            valid=batches(self.valid, range(len(self.valid.turns)), inputs), **optimiser,
        )  # fmt: skip


def _classes(data: Dialogues) -> list[str]:
    classes = data.classes()
    if not 2 <= len(classes) <= MAX_CLASSES:
        raise NnliteError(
            f"{data.source}: training needs 2 to {MAX_CLASSES} different labels, and found "
            f"{len(classes)}; name the labels' column with --label-column"
        )
    return classes


def as_in_paper(data: Data, dialogues: Dialogues) -> Dialogues:
    """The paper reads a pickle's vectors, and not its transcripts."""
    return dialogues.but(text=None) if is_pickle(data) else dialogues


def train(
    data: Data,
    *,
    valid: Data | None = None,
    paper: bool = False,
    seed: int = 0,
    epochs: int = 100,
    features: Any = None,
    valid_features: Any = None,
    columns: Mapping[str, str] | None = None,
    split: str = "train",
    encoding: str | None = None,
    **design: Any,
) -> Model:
    """Learn a model from labelled dialogues. Its `report` has the validation scores.

    valid: dialogues that choose the epoch, and nothing else; by default 15% of `data`.
    paper: the paper's network and loss, on a 100-wide SVD of the n-grams and on the vectors.
    epochs: the most passes; training stops after 10 without a better validation loss.
    features, valid_features, columns, split, encoding: see `read`.
    design: fields of `Design`, such as base="gru" or global_window=(10, 4, 2, 1).
    """
    started = time.perf_counter()
    check_int("emotion", "epochs", epochs)
    for name in design:
        check_choice("emotion", "an option of the network", name, [f.name for f in fields(Design)])
    shape = replace((PAPER if paper else DEFAULT).design, **design)
    reader = partial(read, columns=columns, encoding=encoding)
    dialogues = reader(data, features=features, split=split)
    if (valid is not None and features is not None) != (valid_features is not None):
        raise NnliteError("--valid-features is needed with --valid and --features, and only then")
    checks = None if valid is None else reader(valid, features=valid_features, split="test")
    if checks is not None:
        checks.require_labels(_classes(dialogues))
    progress.say(f"scoring {len(dialogues):,} utterances without context")
    ground = Groundwork(as_in_paper(data, dialogues) if paper else dialogues, checks, paper, seed)
    model = ground.untrained(shape, seed, columns or {})
    with keep_on_interrupt(lambda: model):
        history = ground.fit(model, epochs, seed, progress.bars())
        model.settings["training"]["epoch"] = history.best_epoch
        scores = score(model, ground.valid, ground.valid_rows, ground.valid_own)
    results = {"dialogues": len(dialogues.turns), "utterances": len(dialogues)}
    results |= {"epochs": len(history.loss), "best_epoch": history.best_epoch}
    seconds = time.perf_counter() - started
    text = (
        f"Trained on {len(dialogues):,} utterances in {len(dialogues.turns):,} dialogues in "
        f"{seconds:.1f} s, and kept epoch {history.best_epoch} of {len(history.loss)}.\n"
        f"On the {len(ground.valid):,} utterances that chose the epoch:\n\n{table(methods(scores))}"
    )
    model.report = Report(
        results | {"classes": model.classes, "seconds": seconds, "validation": scores},
        text,
        {"training": partial(plots.training_curves, {"network": history})},
    )
    return model
