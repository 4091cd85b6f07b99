"""The paper's experiments: GRU against LSTM by SNR (Table 3), feature sets by vehicle (Table 4),
and the training curves (Figure 11)."""

from __future__ import annotations

import copy
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from nnlite import NnliteError
from nnlite.arrays import Array
from nnlite.errors import check_int

from ... import plots, progress
from ...files.sources import Source
from ...machine.data import Data, pieces_of, read_data, split
from ...machine.features import CEPSTRAL, input_stages
from ...machine.recipe import EPOCHS, HIDDEN
from ...machine.synthetic import synthesize
from ...machine.training import answers
from ...metrics import ratio
from ...parallel import in_order
from ...pipeline.labelled import Labelled, Piece, check_hours
from ...pipeline.windows import class_of, fixed_batches
from ...report import Report, fields, table
from .recipe import Recipe

if TYPE_CHECKING:
    from concurrent.futures import Executor

    from matplotlib.figure import Figure

SNRS = (None, 20, 10, 5, 0, -5)  # dB; None is the recording as it is
SETS = {
    "MFCC": CEPSTRAL[:1],
    "MFCC + deltas": CEPSTRAL[:2],
    "MFCC + both deltas": CEPSTRAL,
    "all 38": Recipe.FEATURES,
}
PRINTED = {"MFCC": "0.9084 at worst"}  # the one number that the paper's text gives
MOST_MACHINES, MAX_HOURS = 8, 10


class Sets(NamedTuple):
    """The same frames at each of SNRS: together for training and validation, apart for the test."""

    recipe: Recipe
    classes: int
    train: list[Piece]
    valid: list[Piece]
    test: list[list[Piece]]
    machines: list[str]  # of each recording


@dataclass(frozen=True)
class _Noisy:
    """A source with white noise of the standard deviation `spread`.

    Digital silence stays silent, so that the frames with a signal are the same at every SNR.
    """

    source: Source
    spread: float
    seed: tuple[int, ...]
    path: Path
    seconds: float
    rate: float | None

    def blocks(self, rate: float) -> Iterator[Array]:
        rng = np.random.default_rng(self.seed)
        for block in self.source.blocks(rate):
            noise = self.spread * rng.standard_normal(len(block), np.float32)
            yield np.where(block == 0, block, block + noise)


def _sets(recordings: list[Labelled], classes: list[str], seed: int) -> Sets:
    recipe = Recipe(recordings, classes)
    front = recipe.front
    machines = [item.group or "all" for item in recordings]
    if len(set(machines)) > MOST_MACHINES:
        machines = ["all"] * len(machines)
    # One noise level for all the recordings, since a level of its own would give a class away.
    blocks = (block for item in recordings for block in item.source.blocks(front.rate))
    energy, count = np.sum([(b.var() * len(b), len(b)) for b in blocks if len(b)], axis=0)
    sets = Sets(recipe, len(classes), [], [], [], machines)
    for level, snr in enumerate(SNRS):
        spread = 0.0 if snr is None else float(energy / count / 10 ** (snr / 10)) ** 0.5
        noisy = []
        for number, item in enumerate(recordings):
            clean = item.source
            source = _Noisy(clean, spread, (seed, level, number), clean.path, clean.seconds, None)
            noisy.append(item._replace(source=source))
        pieces = pieces_of(noisy, classes, front)
        sets.test.append([])
        for machine in sorted({machines[piece.recording] for piece in pieces}):
            own = [piece for piece in pieces if machines[piece.recording] == machine]
            rest, test, _ = split(own, front, seed)
            train, valid, _ = split(rest, front, seed)
            sets.train.extend(train)
            sets.valid.extend(valid)
            sets.test[-1].extend(test)
    if not (sets.valid and sets.test[0]):
        raise NnliteError(
            "there is too little to split three ways; give 15 s or more of each class"
        )
    return sets


def _run(sets: Sets, epochs: int, seed: int, choice: tuple[str, str]) -> dict[str, Any]:
    """Train one cell on one feature set; its curves, and its test accuracy by SNR and machine."""
    recipe = copy.copy(sets.recipe)
    recipe.cell, feature_set = choice
    recipe.inputs = input_stages(recipe.preset, SETS[feature_set])
    net = recipe.network(sets.train, sets.classes, seed)
    batches_of = partial(fixed_batches, pipeline=recipe.pipeline, size=recipe.window)

    def accuracy(batches: Any) -> float:
        truth, found = answers(net, batches)
        return ratio(np.equal(truth, found).sum(), len(truth))

    valid, curve = batches_of(sets.valid), list[float]()
    history = recipe.fit(
        net, sets.train, epochs, seed, valid, lambda _: curve.append(accuracy(valid))
    )
    pooled = [piece for pieces in sets.test for piece in pieces]
    by_class = [[p for p in pooled if class_of(p) == label] for label in range(sets.classes)]
    by_machine = {
        name: [p for p in pooled if sets.machines[p.recording] == name]
        for name in sorted(set(sets.machines))
    }
    return {
        "loss": history.loss,
        "valid_accuracy": curve,
        "class": [accuracy(batches_of(pieces)) for pieces in by_class],
        "snr": [accuracy(batches_of(pieces)) for pieces in sets.test],
        "machine": {name: accuracy(batches_of(pieces)) for name, pieces in by_machine.items()},
    }


def _curves(curves: Mapping[str, Mapping[str, Sequence[float]]]) -> Figure:
    """Figure 11: each network's training loss and validation accuracy by epoch."""
    fig, axes = plots.figure(1, 2, (9, 3.6))
    titles = ("training loss", "validation accuracy")
    for ax, title, lines in zip(axes, titles, curves.values(), strict=True):
        for name, values in lines.items():
            ax.plot(range(1, len(values) + 1), values, label=name)
        ax.set(xlabel="epoch", ylabel=title)
        ax.locator_params(axis="x", integer=True)
        ax.legend()
    return fig


def reproduce(
    data: Data | None = None,
    *,
    quick: bool = False,
    seed: int = 0,
    executor: Executor | None = None,
    **reading: Any,
) -> Report:
    """Tables 3 and 4 and the training curves, on `data` as for `train`, or on a synthetic site.

    Table 4 has a column for each machine: a folder above the class folders, or of timed labels.
    """
    check_int("machine", "`seed=`", seed, 0)
    origin = "synthetic" if data is None else "the recordings given"
    if data is None:
        count, seconds = (16, 24) if quick else (40, 45)
        data = synthesize(recordings=count, seconds=seconds, seed=seed)
    recordings, classes = read_data(data, **reading)
    if len(classes) < 2:
        raise NnliteError(f"the data have only the class {classes[0]!r}; add another")
    check_hours(sum(item.source.seconds for item in recordings), MAX_HOURS)
    sets, epochs = _sets(recordings, classes, seed), 4 if quick else EPOCHS
    choices = [("lstm", "all 38"), *(("gru", name) for name in SETS)]
    progress.say(f"training {len(choices)} networks")
    results = in_order(partial(_run, sets, epochs, seed), choices, executor)
    runs = dict(zip(choices, results, strict=True))
    cells = {cell.upper(): runs[cell, "all 38"] for cell in ("gru", "lstm")}

    def by_cell(kind: str, i: int) -> dict[str, float]:
        return {name: run[kind][i] for name, run in cells.items()}

    snr_names = ["as recorded" if snr is None else f"{snr} dB" for snr in SNRS]
    tested = fixed_batches(sets.test[0], sets.recipe.pipeline, sets.recipe.window)
    facts: dict[str, Any] = {
        "settings": {
            "data": origin,
            "recordings": len(recordings),
            "classes": classes,
            "rate": sets.recipe.front.rate,
            "units": HIDDEN,
            "epochs": epochs,
            "test windows at each SNR": sum(len(batch.x) for batch in tested),
            "seed": seed,
        },
        "table3": [{"SNR": name, **by_cell("snr", i)} for i, name in enumerate(snr_names)],
        "by_class": [{"class": name, **by_cell("class", i)} for i, name in enumerate(classes)],
        "table4": [
            {"features": name, **runs["gru", name]["machine"], "paper": PRINTED.get(name)}
            for name in SETS
        ],
        "curves": {
            kind: {name: run[kind] for name, run in cells.items()}
            for kind in ("loss", "valid_accuracy")
        },
    }
    return Report(facts, _text(facts), {"training-curves": partial(_curves, facts["curves"])})


def _text(facts: dict[str, Any]) -> str:
    return f"""# Working condition from sound: Liu, Yao and Yang

{fields(facts["settings"], "- ")}

Figures are the share of 2 s test windows that are right, without gate or smoothing. White noise
is added at the model's rate, at a level set by the mean power of all the recordings. Each network
learns from every SNR; validation data choose its epoch.

## Table 3: GRU and LSTM by SNR

{table(facts["table3"])}

The paper: both withstand noise, and the LSTM wins narrowly. Our copy lacks the table's figures.

The same by class, over all SNRs. A class with several recordings is tested on whole ones that
training never heard, and any other on its last fifth.

{table(facts["by_class"])}

## Table 4: feature sets by machine, with the GRU, over all SNRs

{table(facts["table4"])}

The paper: MFCCs alone fall to 90.84% on one vehicle, and the sets with deltas hardly differ.

## Figure 11: training curves

The paper: both converge quickly, and the GRU's accuracy is the steadier."""
