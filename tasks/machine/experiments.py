"""The paper's experiments: GRU against LSTM by SNR (Table 3), feature sets by vehicle (Table 4),
and the training curves (Figure 11)."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from nnlite import NnliteError
from nnlite.arrays import Array
from nnlite.errors import check_int

from .. import progress
from ..metrics import ratio
from ..parallel import in_order
from ..report import Report, fields, table
from . import figures
from .batches import in_turn
from .data import Data, Labelled, Piece, read_data, split
from .features import CEPSTRAL, PAPER, PAPER_RATE, Features
from .synthetic import synthesize
from .training import EPOCHS, HIDDEN, answers, learn, network, prepare

if TYPE_CHECKING:
    from concurrent.futures import Executor

SNRS = (None, 20, 10, 5, 0, -5)  # dB; None is the recording as it is
SETS = {
    "MFCC": CEPSTRAL[:1],
    "MFCC + deltas": CEPSTRAL[:2],
    "MFCC + both deltas": CEPSTRAL,
    "all 38": PAPER,
}
PRINTED = {"MFCC": "0.9084 at worst"}  # the one number that the paper's text gives
MOST_MACHINES, MAX_HOURS = 8, 10


class Sets(NamedTuple):
    """The same frames at each of SNRS: together for training and validation, apart for the test."""

    front: Features
    classes: int
    train: list[Piece]
    valid: list[Piece]
    test: list[list[Piece]]
    machines: list[str]  # of each recording


def _noisy(
    pieces: Sequence[Piece],
    recordings: Sequence[Labelled],
    front: Features,
    spread: float,
    seed: int,
) -> list[Piece]:
    """The pieces, with white noise of that standard deviation added to their recordings."""
    rng, result, rows, current = np.random.default_rng(seed), [], np.empty(0), -1

    def add(block: Array) -> Array:
        return block + spread * rng.standard_normal(len(block), np.float32)

    for piece in sorted(pieces, key=lambda piece: piece.recording):
        if piece.recording != current:
            blocks = recordings[current := piece.recording].source.blocks(front.rate)
            rows = np.concatenate(list(front.rows(map(add, blocks))))
        result.append(piece._replace(rows=rows[piece.frames]))
    return result


def _sets(recordings: list[Labelled], classes: list[str], seed: int) -> Sets:
    front, pieces = prepare(recordings, classes, Features.choose(True, PAPER_RATE))
    machines = [item.machine or "all" for item in recordings]
    machines = machines if len(set(machines)) <= MOST_MACHINES else ["all"] * len(machines)
    train, valid, test = list[Piece](), list[Piece](), list[Piece]()
    for machine in sorted({machines[piece.recording] for piece in pieces}):
        own = [piece for piece in pieces if machines[piece.recording] == machine]
        rest, held, _ = split(own, len(classes), front.hop, seed)
        test += held
        rest, held, _ = split(rest, len(classes), front.hop, seed)
        train, valid = train + rest, valid + held
    if not (valid and test):
        raise NnliteError(
            "there is too little to split three ways; give 15 s or more of each class"
        )
    # One noise level for all the recordings, since a level of its own would give a class away.
    blocks = (block for item in recordings for block in item.source.blocks(front.rate))
    energy, count = np.sum([(b.var() * len(b), len(b)) for b in blocks if len(b)], axis=0)
    spreads = [
        0.0 if snr is None else float(energy / count / 10 ** (snr / 10)) ** 0.5 for snr in SNRS
    ]
    trains, valids, tests = (
        [
            _noisy(part, recordings, front, spread, seed + 10 * i + j)
            for j, spread in enumerate(spreads)
        ]
        for i, part in enumerate((train, valid, test))
    )
    pooled = ([piece for at_snr in part for piece in at_snr] for part in (trains, valids))
    return Sets(front, len(classes), next(pooled), next(pooled), tests, machines)


def _run(sets: Sets, epochs: int, seed: int, recipe: tuple[str, str]) -> dict[str, Any]:
    """Train one cell on one feature set; its curves, and its test accuracy by SNR and machine."""
    cell, front = recipe[0], replace(sets.front, names=SETS[recipe[1]])
    net = network(sets.train, front, sets.classes, cell, seed)
    valid, curve = in_turn(sets.valid, front), list[float]()

    def accuracy(batches: Any) -> float:
        truth, found = answers(net, batches)
        return ratio(np.equal(truth, found).sum(), len(truth))

    history = learn(
        net, sets.train, front, True, epochs, seed, valid, lambda _: curve.append(accuracy(valid))
    )
    pooled = [piece for pieces in sets.test for piece in pieces]
    return {
        "loss": history.loss,
        "valid_accuracy": curve,
        "class": [
            accuracy(in_turn([p for p in pooled if p.label == c], front))
            for c in range(sets.classes)
        ],
        "snr": [accuracy(in_turn(pieces, front)) for pieces in sets.test],
        "machine": {
            name: accuracy(
                in_turn([p for p in pooled if sets.machines[p.recording] == name], front)
            )
            for name in sorted(set(sets.machines))
        },
    }


def reproduce(
    data: Data | None = None,
    *,
    quick: bool = False,
    seed: int = 0,
    executor: Executor | None = None,
    unlabelled: str | None = None,
    encoding: str | None = None,
) -> Report:
    """Tables 3 and 4 and the training curves, on `data` as for `train`, or on a synthetic site.

    Table 4 has a column for each machine: a folder above the class folders, or of timed labels.
    """
    check_int("machine", "seed", seed, 0)
    site = {"recordings": 16, "seconds": 24} if quick else {"recordings": 40, "seconds": 45}
    given = synthesize(**site, seed=seed) if data is None else data  # type: ignore[arg-type]
    recordings, classes = read_data(given, unlabelled, encoding, least=2)
    if (hours := sum(item.source.seconds for item in recordings) / 3600) > MAX_HOURS:
        raise NnliteError(
            f"reproduce takes {MAX_HOURS} hours of audio, not {hours:.0f}; choose some"
        )
    sets, epochs = _sets(recordings, classes, seed), 4 if quick else EPOCHS
    recipes = [("lstm", "all 38"), *(("gru", name) for name in SETS)]
    progress.say(f"training {len(recipes)} networks")
    results = in_order(partial(_run, sets, epochs, seed), recipes, executor)
    runs = dict(zip(recipes, results, strict=True))
    cells = {cell.upper(): runs[cell, "all 38"] for cell in ("gru", "lstm")}
    table3 = [
        {"SNR": "as recorded" if snr is None else f"{snr} dB"}
        | {name: run["snr"][i] for name, run in cells.items()}
        for i, snr in enumerate(SNRS)
    ]
    by_class = [
        {"class": label} | {name: run["class"][i] for name, run in cells.items()}
        for i, label in enumerate(classes)
    ]
    table4 = [
        {"features": name, **runs["gru", name]["machine"], "paper": PRINTED.get(name)}
        for name in SETS
    ]
    curves = {
        kind: {name: run[kind] for name, run in cells.items()}
        for kind in ("loss", "valid_accuracy")
    }
    tested = sum(len(batch.x) for batch in in_turn(sets.test[0], sets.front))
    settings = {
        "data": "synthetic" if data is None else "the recordings given",
        "recordings": len(recordings), "classes": classes, "rate": PAPER_RATE, "units": HIDDEN,
        "epochs": epochs, "test windows at each SNR": tested, "seed": seed,
    }  # fmt: skip
    text = f"""# Working condition from sound: Liu, Yao and Yang

{fields(settings, "- ")}

Figures are the share of 2 s test windows that are right, without gate or smoothing. White noise
is added at {PAPER_RATE} Hz, at a level set by the mean power of all the recordings. Each network
learns from every SNR; validation data choose its epoch.

## Table 3: GRU and LSTM by SNR

{table(table3)}

The paper: both withstand noise, and the LSTM wins narrowly. Our copy lacks the table's figures.

The same by class, over all SNRs. A class with several recordings is tested on whole ones that
training never heard, and any other on its last fifth.

{table(by_class)}

## Table 4: feature sets by machine, with the GRU, over all SNRs

{table(table4)}

The paper: MFCCs alone fall to 90.84% on one vehicle, and the sets with deltas hardly differ.

## Figure 11: training curves

The paper: both converge quickly, and the GRU's accuracy is the steadier."""
    draw = partial(figures.curves, curves["loss"], curves["valid_accuracy"])
    facts = {"settings": settings, "table3": table3, "table4": table4, "curves": curves}
    return Report(facts | {"by_class": by_class}, text, {"training-curves": draw})
