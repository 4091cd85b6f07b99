"""Training: first on a split, to report how well it does, and then on all the data."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

import nnlite
from nnlite import Batch, History, NnliteError, Sequential
from nnlite.arrays import Array
from nnlite.errors import check_choice, check_int

from .. import plots, progress
from ..cli.options import names
from ..metrics import classification, ratio
from ..model import keep_on_interrupt
from ..report import Report, table
from .baselines import fit_baselines
from .batches import BATCH, at_random, in_turn, windows_of
from .data import GAP, Data, Labelled, Piece, read_data, read_pieces, split
from .features import DEFAULT_RATE, MAGNITUDE, PAPER_RATE, SPECTRUM, Features
from .gate import crossing_threshold, learn_gate
from .model import Model
from .states import States, assign, missing_states

CELLS = {"gru": nnlite.GRU, "lstm": nnlite.LSTM}
HIDDEN, EPOCHS, SMOOTH = 64, 40, 3.0
STEPS = (40, 200)  # the fewest and the most batches in an epoch


def train(
    data: Data,
    *,
    paper: bool = False,
    seed: int = 0,
    states: States | None = None,
    cell: str = "gru",
    rate: int | None = None,
    features: Sequence[str] | None = None,
    epochs: int = EPOCHS,
    gate: bool = True,
    unlabelled: str | None = None,
    encoding: str | None = None,
) -> Model:
    """Learn a machine's classes. The model's `report` gives its scores on validation data.

    data: a folder with a folder for each class or with timed labels, or `Labelled` recordings.
    paper: 2048 Hz, the 38 features, 2 s windows, and no augmentation.
    states: as {"idle": ["sleeping", "waiting"]}, where the class names do not say.
    rate: in Hz; by default 16,000, or the lowest in the data.
    features: of "magnitude", "zcr", "mfcc", "delta", "delta2" and "mel".
    gate: False runs the network in silence too.
    unlabelled: the class of time without a label, which is otherwise left out.
    """
    check_choice("machine", "cell", cell, CELLS)
    check_int("machine", "--epochs", epochs, 1, 10_000)
    check_int("machine", "seed", seed, 0)
    features = names(features) if isinstance(features, str) else features
    recordings, classes = read_data(data, unlabelled, encoding, least=2)
    assigned = assign(classes, states)
    lowest = min(item.source.rate for item in recordings)
    if rate is None:  # a band that only some recordings have would give their class away
        rate = PAPER_RATE if paper else int(min(DEFAULT_RATE, lowest))
    if rate > 1.05 * lowest:
        raise NnliteError(f"a recording has only {lowest:g} Hz; give --rate {lowest:g} or less")
    front, pieces = prepare(recordings, classes, Features.choose(paper, rate, features))
    means = _window_means(pieces, front.window, len(classes))
    learnt, caught = learn_gate(means, confirm=not paper)
    settings = {
        "classes": classes,
        "states": assigned,
        "features": front.settings(),
        "gate": learnt._asdict() if gate and not caught else None,
        "smooth": SMOOTH,
        "baselines": fit_baselines([values[:, 0] for values in means]),
        "training": {"paper": paper, "seed": seed, "cell": cell, "epochs": epochs},
    }
    first, held, how = split(pieces, len(classes), front.hop, seed)
    valid = in_turn(held, front)
    net = network(first, front, len(classes), cell, seed)
    model = Model(net, settings)
    with keep_on_interrupt(lambda: model):
        history = learn(net, first, front, paper, epochs, seed, valid)
        truth, found = answers(net, valid)
        if valid:  # what was held out may be a class's only recording of some job
            learn(net, pieces, front, paper, epochs, seed + 1)
    scores = classification(truth, found, classes)
    if len(assigned) == len(classes) > len(set(assigned.values())):
        state = np.array(list(assigned.values()))
        scores["state_accuracy"] = ratio(np.sum(state[truth] == state[found]), len(truth))
    seconds = np.bincount([p.label for p in pieces], [len(p.rows) * front.hop for p in pieces])
    facts = {
        "classes": [
            {"class": name, "state": assigned.get(name), "seconds": round(seconds[i]),
             "recordings": len({piece.recording for piece in pieces if piece.label == i}),
             "validation split": how[i], "recall": scores["per_class"][name]["recall"]}
            for i, name in enumerate(classes)
        ],
        "validation": scores,
        "gate": model.gate and {
            "class": classes[learnt.label],
            "share": ratio(learnt.quiet(*np.vstack(means).T).sum(), sum(map(len, means))),
        },
        "gate_would_catch": [classes[i] for i in caught],
    }  # fmt: skip
    curves = {"training": partial(plots.training_curves, {cell.upper(): history})}
    model.report = Report(facts, _text(facts, missing_states(classes, assigned)), curves)
    return model


def prepare(
    recordings: Sequence[Labelled], classes: list[str], front: Features
) -> tuple[Features, list[Piece]]:
    """The front end with its ZCR threshold learnt in a first pass, and the pieces through it."""
    pieces = read_pieces(recordings, classes, front)
    magnitudes = [
        np.concatenate([piece.rows[:, MAGNITUDE] for piece in pieces if piece.label == label])
        for label in range(len(classes))
    ]
    del pieces
    front = replace(front, threshold=crossing_threshold(magnitudes))
    return front, read_pieces(recordings, classes, front)


def _window_means(pieces: Sequence[Piece], size: int, classes: int) -> list[Array]:
    """Each class's (windows, 2): mean magnitude and mean threshold ZCR."""
    means = [list[Array]() for _ in range(classes)]
    for piece in pieces:
        means[piece.label] += [rows[:, :SPECTRUM].mean(axis=0) for rows in windows_of(piece, size)]
    return [np.array(values) for values in means]


def network(
    pieces: Sequence[Piece], front: Features, classes: int, cell: str, seed: int
) -> Sequential:
    """An untrained network, with its input standardised by the pieces."""
    every = sum(len(piece.rows) for piece in pieces) // 100_000 + 1
    x = front.inputs(np.concatenate([piece.rows[::every] for piece in pieces]))
    return Sequential(
        nnlite.Standardize(x.shape[1]).fit(x),
        CELLS[cell](x.shape[1], HIDDEN, seed=seed),
        nnlite.LastStep(),
        nnlite.Linear(HIDDEN, classes, seed=seed),
    )


def learn(
    net: Sequential,
    pieces: Sequence[Piece],
    front: Features,
    paper: bool,
    epochs: int,
    seed: int,
    valid: Sequence[Batch] = (),
    on_epoch: Callable[[History], None] | None = None,
) -> History:
    """Train `net` in place on random windows of the pieces."""
    windows = sum(len(piece.rows) for piece in pieces) // front.window
    steps = int(np.clip(windows // BATCH, *STEPS))
    return nnlite.train(
        net, partial(at_random, pieces, front, steps, not paper), steps=steps, epochs=epochs,
        valid=valid or None, lr=0.005, schedule="linear", weight_decay=0.1, clip=1.0, seed=seed,
        progress=progress.bars(), on_epoch=on_epoch,
    )  # fmt: skip


def answers(net: Sequential, batches: Sequence[Batch]) -> tuple[list[int], list[int]]:
    """The true class of each window, and the network's."""
    truth = [label for batch in batches for label in batch.targets]
    return truth, [label for x, _, lengths in batches for label in net(x, lengths).argmax(axis=1)]


def _text(facts: dict[str, Any], remark: str) -> str:
    lines = [table(facts["classes"]), ""]
    splits = {row["validation split"] for row in facts["classes"]}
    if splits != {"none"}:
        scores = facts["validation"]
        by_state = (
            f" ({scores['state_accuracy']:.3f} by state)" if "state_accuracy" in scores else ""
        )
        lines += [
            f"Validation accuracy {scores['accuracy']:.3f}{by_state}, on windows before smoothing.",
            "The saved model has since learnt from the validation data too.",
        ]
    if "time" in splits:
        lines.append(
            f"A class with no recording to spare is split by time, with a gap of {GAP:g} s. Its "
            "score flatters: evaluate on a recording from another day."
        )
    if "none" in splits:
        lines.append(f"A class with under {3 * GAP:g} s is not validated; record more of it.")
    if gate := facts["gate"]:
        lines.append(
            f"The gate takes silence as {gate['class']}: {gate['share']:.0%} of this data."
        )
    elif caught := facts["gate_would_catch"]:
        lines.append(f"The gate is off, since it would also catch {', '.join(caught)}.")
    return "\n".join([*lines, remark]).rstrip()
