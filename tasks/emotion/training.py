"""Training: the regression, then the network, and then how far to trust the network."""

import time
from collections.abc import Mapping
from dataclasses import asdict, fields
from functools import partial
from typing import Any

import numpy as np

import nnlite
from nnlite import Batch, History, NnliteError, Softmax
from nnlite.arrays import Array
from nnlite.errors import check_int

from .. import plots, progress
from ..classes import class_numbers, classes_in
from ..metrics import beside_baselines
from ..model import BEST_WEIGHTS, keep_on_interrupt, paper_of
from ..report import Report
from . import features, regression
from .data import Data, named_columns, read
from .dialogues import Dialogues
from .evaluation import MAX_CLASSES, score, scores_of, with_new_classes
from .model import Examples, Model
from .network import HRGCN, Design

GROUPS = 100  # of neighbouring dialogues
FOLDS = 5
VALID_SHARE = 0.15
PATIENCE = 10  # epochs
#: The likeliest class is best for accuracy, but F1 gains when rare classes are named more often.
#: So probabilities are divided by the classes' shares, to the best of these powers.
BALANCES = (0.0, 0.15, 0.3, 0.45)
AXES = 32  # of the features, for the network
PROBABILITY_SCALE = 3.0  # the regression's probabilities are multiplied by this for the network
AXES_SPREAD = 0.1  # small beside the probabilities, as this input is the less trustworthy
SIGNIFICANT = 1.645  # standard errors: a one-sided test at 5%


def _shuffled_groups(data: Dialogues, targets: Array, rng: np.random.Generator) -> list[Array]:
    """The labelled dialogues' places, in groups of neighbours that folds and validation keep whole.

    Neighbours in a file often share speakers, a topic or even lines. Split apart, they would make
    an utterance's own words look more telling, and its context less so, than in new dialogues.
    """
    labelled = [i for i, rows in enumerate(data.turns) if targets[rows].max() >= 0]
    if len(labelled) < 2:
        raise NnliteError(
            f"{data.source}: training needs two or more labelled dialogues, so that one can "
            "check the other; split a long conversation into scenes with a dialogue column"
        )
    groups = np.array_split(labelled, min(GROUPS, len(labelled)))
    return [groups[i] for i in rng.permutation(len(groups))]


class Trainer:
    """Fits all that comes before the network once; networks of any design can then share it.

    Without `valid`, a share of the dialogues is kept from the network for validation.
    """

    corrects = True
    design: Mapping[str, Any] = {}  # changes to `Design`'s defaults
    optimiser: Mapping[str, Any] = {"lr": 2e-3, "weight_decay": 2.0}

    def __init__(self, data: Dialogues, valid: Dialogues | None, seed: int) -> None:
        rng = np.random.default_rng(check_int("emotion", "`seed=`", seed, 0))
        self.classes = classes = classes_in(data.label, data.source)
        if not 2 <= len(classes) <= MAX_CLASSES:
            raise NnliteError(
                f"{data.source}: training needs 2 to {MAX_CLASSES} different labels, and found "
                f"{len(classes)}; name the labels' column with `label_column=NAME`"
            )
        self.valid_classes = with_new_classes(classes, valid or data)
        targets = class_numbers(data.label, classes)
        groups = _shuffled_groups(data, targets, rng)
        fold = np.zeros(len(data), np.intp)
        for place, group in enumerate(groups):
            for dialogue in group:
                fold[data.turns[dialogue]] = place % FOLDS

        self.settings, self.arrays = features.learn(data)
        featuriser = features.Featuriser(self.settings, self.arrays)
        x = featuriser(data)
        weights, own_logits, self.variance = regression.cross_fit(x, targets, len(classes), fold)
        counts = np.bincount(targets[targets >= 0])
        shares = (counts / counts.sum()).astype(np.float32)

        def weighted_f1(balance: float) -> float:
            return scores_of(own_logits - balance * np.log(shares), targets, classes)["weighted_f1"]

        everything = Examples(data, x, own_logits)
        axes, mean, scale = self.input_scaling(everything, rng)
        self.settings.update(classes=classes, balance=max(BALANCES, key=weighted_f1), context=1.0)
        self.arrays.update(regression=weights, shares=shares)
        self.arrays.update(axes=axes, input_mean=mean, input_scale=scale)
        if valid is None:
            held = max(1, round(VALID_SHARE * len(groups)))
            self.valid = everything.select(np.concatenate(groups[:held]))
            groups = groups[held:]
        else:
            valid_x = featuriser(valid)
            self.valid = Examples(valid, valid_x, regression.logits(valid_x, weights))
        self.training = everything.select(rng.permutation(np.concatenate(groups)))
        self.utterances = len(data)

    def input_scaling(self, examples: Examples, rng: np.random.Generator) -> tuple[Array, ...]:
        """The axes of the features, and the mean and scale (inputs,) of the network's inputs."""
        axes = examples.features.main_axes(AXES, rng)
        mean, scale = features.standardiser(examples.unscaled_inputs(axes, corrects=True))
        count = len(self.classes)
        mean[:count], scale[:count] = 0, 1  # the logits pass unchanged
        scale[count : 2 * count] = PROBABILITY_SCALE
        scale[2 * count :] *= AXES_SPREAD
        return axes, mean, scale

    def untrained(self, seed: int, columns: Mapping[str, str], **changes: Any) -> Model:
        """A model with a fresh network, with these changes to the design."""
        design = asdict(Design(**{**self.design, **changes}))
        inputs = len(self.arrays["input_mean"])
        net = HRGCN(inputs, len(self.classes), self.corrects, seed, **design)
        training = {"paper": not self.corrects, "seed": seed, "scorer_variance": self.variance}
        training |= {"utterances": self.utterances, **self.optimiser}
        settings = self.settings | {"columns": dict(columns), "training": training}
        return Model(net, settings, self.arrays)

    def fit(self, model: Model, epochs: int, seed: int, bar: bool | None = False) -> History:
        """Train the model's network, and keep the epoch with the least validation loss."""
        size = int(np.clip(self.utterances // 32, 16, 256))  # of a batch: about 32 to an epoch

        def batches(examples: Examples) -> list[Batch]:
            x = model.inputs(examples)
            targets = class_numbers(examples.dialogues.label, self.classes)
            parts = model.net.design.batches(examples.dialogues, size)
            return [Batch(x[rows], targets[rows], graphs) for rows, graphs in parts]

        training = batches(self.training)
        history = nnlite.train(
            model.net,
            lambda rng: (training[i] for i in rng.permutation(len(training))),
            steps=len(training),
            epochs=epochs,
            valid=batches(self.valid),
            patience=PATIENCE,
            seed=seed,
            progress=bar,
            **self.optimiser,
        )
        model.settings["training"]["epoch"] = history.best_epoch
        model.settings["context"] = self.context_weight(model)
        return history

    def context_weight(self, model: Model) -> float:
        """The weight of the network against the regression: 1, or else 1/2, if on the validation
        data that raises the weighted F1 and lowers the loss by more than chance. Otherwise 0."""
        truth = class_numbers(self.valid.dialogues.label, self.valid_classes)
        rows = np.flatnonzero((truth >= 0) & (truth < len(self.classes)))

        def losses(z: Array) -> Array:
            return -np.log(Softmax()(z - model.shift)[rows, truth[rows]] + 1e-12)

        def weighted_f1(z: Array) -> float:
            return scores_of(z, truth, self.valid_classes)["weighted_f1"]

        alone = self.valid.own_logits + model.shift
        in_context = model.logits(self.valid)
        for weight in (1.0, 0.5):
            z = weight * in_context + (1 - weight) * alone
            gains = losses(alone) - losses(z)
            significant = gains.mean() > SIGNIFICANT * gains.std() / np.sqrt(len(gains))
            if significant and weighted_f1(z) > weighted_f1(alone):
                return weight
        return 0.0


def train(
    data: Data,
    *,
    valid: Data | None = None,
    paper: bool = False,
    seed: int = 0,
    epochs: int = 100,
    features: Any = None,
    valid_features: Any = None,
    split: str = "train",
    encoding: str | None = None,
    **options: Any,
) -> Model:
    """Learn a model from labelled dialogues. Its `report` has the validation scores.

    valid: dialogues that choose the epoch and the weight of context; by default 15% of `data`.
    paper: the paper's network and loss, on a 100-wide SVD of the n-grams and on the vectors.
    epochs: the most passes; training stops after 10 without a better validation loss.
    features, valid_features, split, encoding, and text_column and its like: see `read`.
    Further options are the fields of `Design`, such as base="gru" or global_window=(10, 4, 2, 1).
    """
    started = time.perf_counter()
    check_int("emotion", "`epochs=`", epochs)
    design = {f.name: options.pop(f.name) for f in fields(Design) if f.name in options}
    Design(**design)  # refuses a mistake before any work is done
    needs_vectors = valid is not None and features is not None
    if needs_vectors != (valid_features is not None):
        raise NnliteError(
            "`valid_features=` is needed with `valid=` and `features=`, and only then"
        )
    dialogues = read(data, features=features, split=split, encoding=encoding, **options)
    if valid is not None:
        valid = read(valid, features=valid_features, split="test", encoding=encoding, **options)

    progress.say(f"scoring {len(dialogues):,} utterances without context")
    trainer = (paper_of("emotion").PaperTrainer if paper else Trainer)(dialogues, valid, seed)
    model = trainer.untrained(seed, named_columns(options), **design)
    with keep_on_interrupt(lambda: model, BEST_WEIGHTS):
        history = trainer.fit(model, epochs, seed, progress.bars())
        scores = score(model, trainer.valid, trainer.valid_classes)
    model.report = _report(model, dialogues, history, scores, time.perf_counter() - started)
    return model


def _report(
    model: Model, data: Dialogues, history: History, scores: Mapping[str, Any], seconds: float
) -> Report:
    results = {
        "dialogues": len(data.turns),
        "utterances": len(data),
        "unlabelled": data.label.count(""),
        "epochs": len(history.loss),
        "best_epoch": history.best_epoch,
        "context": model.settings["context"],
        "classes": model.classes,
        "seconds": seconds,
        "validation": scores,
    }
    lines = [
        f"Trained on {len(data):,} utterances in {len(data.turns):,} dialogues in {seconds:.1f} s, "
        f"and kept epoch {history.best_epoch} of {len(history.loss)}."
    ]
    if results["unlabelled"]:
        lines.append(f"{results['unlabelled']:,} of them have no label, and serve only as context.")
    if not model.settings["context"]:
        lines.append("Context did not help in validation, so each utterance is labelled by itself.")
    lines.append(f"On the {scores['utterances']:,} validation utterances:\n")
    lines.append(beside_baselines(scores, scores["baselines"]))
    curves = partial(plots.training_curves, {"network": history})
    return Report(results, "\n".join(lines), {"training": curves})
