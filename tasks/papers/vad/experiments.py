"""The paper's experiments: the threshold sweep, three methods by SNR, and the SVM's C."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from nnlite import NnliteError
from nnlite.arrays import Array
from nnlite.files import PathLike

from ... import plots, progress
from ...files.audio import Recording
from ...files.recordings import find_audio
from ...files.sources import Signal
from ...parallel import in_order
from ...pipeline.labelled import Labelled, Piece, check_hours, covered
from ...report import Report, table
from ...vad import baselines
from ...vad.classes import UNNAMED
from ...vad.data import (
    Data,
    event_times,
    frame_spans,
    label_counts,
    read_data,
    relabelled,
    reviewed_stretches,
    split,
)
from ...vad.model import Model
from ...vad.recipe import Options
from ...vad.scoring import Truth, joined, scored
from ...vad.synthetic import fan, synthesize
from .recipe import EPOCHS, FRONT, RATE, THRESHOLDS, Recipe, threshold_only
from .svm import linear_svm

if TYPE_CHECKING:
    from concurrent.futures import Executor

    from matplotlib.figure import Figure

SNRS = (None, 10, 5, 0, -5, -10)  # dB; None is the recording as it is
PAPER_BEST = {None: "any", 10: 0.6, 5: 0.6, 0: 0.4, -5: 0.4, -10: 0.4}
PENALTIES = (0.0001, 0.001, 0.01, 0.1, 1, 10, 100)
RATES = ("accuracy", "false_rejection", "false_acceptance")
MAX_HOURS = 5
CLASSES = [UNNAMED]
HOP = FRONT.timing.period
#: A frame's columns here: the LSTM's 39 values, of which 13 are static; energy; zero crossings.
LSTM_VALUES, STATIC, ENERGY, CROSSINGS = 39, 13, 39, 40


def reproduce(
    data: Data | None = None,
    *,
    noise: PathLike | None = None,
    quick: bool = False,
    seed: int = 0,
    executor: Executor | None = None,
    **reading: Any,
) -> Report:
    """Both experiments of Xiong and Cang, retraining at each SNR. `save(folder)` writes them.

    `data` is clean labelled audio, read as for `train`, and `noise` a recording of a fan or a
    folder of them; either is synthetic if None. `quick` uses fewer clips and epochs.
    """
    clips, epochs = (40, 8) if quick else (200, EPOCHS)
    items = read_data(synthesize(clips, snr=40, seed=seed) if data is None else data, **reading)
    items = relabelled(items, dict.fromkeys(label_counts(items), UNNAMED))
    check_hours(sum(item.source.seconds for item in items), MAX_HOURS)
    if noise is None:
        hum = fan(np.random.default_rng(seed), 60 * RATE)
    else:
        hum = np.concatenate([Recording(path).read(RATE) for path in find_audio(noise)])
    runs = []
    for run in in_order(partial(_run, items, hum, epochs, seed), SNRS, executor):
        accuracy = run["methods"]["LSTM"]["accuracy"]
        progress.say(f"SNR {run['SNR, dB']}: LSTM accuracy {accuracy:.3f}")
        runs.append(run)
    settings = {
        "data": f"{len(items)} {'synthetic clips' if data is None else 'recordings'}",
        "noise": "a synthetic fan" if noise is None else str(noise),
        "epochs": epochs,
        "seed": seed,
    }
    return _report(settings, runs)


def _noisy(items: list[Labelled], hum: Array, snr: float | None, seed: int) -> list[Labelled]:
    """The recordings with the fan added, `snr` dB below the events' power while they sound."""
    rng = np.random.default_rng(seed)
    sounds = [np.concatenate(list(item.source.blocks(RATE))) for item in items]
    levels = []  # of each recording's events; 0 if it has none
    for item, x in zip(items, sounds, strict=True):
        in_samples = np.ceil(RATE * event_times(item, HOP, CLASSES)).clip(0).astype(int)
        events = covered(in_samples, len(x))
        levels.append(float(x[events].std()) if events.any() else 0.0)
    if not any(levels) or not hum.std():
        raise NnliteError("reproduce needs labelled events, and a noise that is not silent")
    if snr is not None:
        usual = np.median([level for level in levels if level])
        for x, level in zip(sounds, levels, strict=True):
            noise = hum.take(rng.integers(len(hum)) + np.arange(len(x)), mode="wrap") / hum.std()
            x += noise * (level or usual) * 10 ** (-snr / 20)
    return [item._replace(source=Signal(x, RATE)) for x, item in zip(sounds, items, strict=True)]


def _pieces(item: Labelled, number: int) -> list[Piece]:
    """The labelled stretches of a recording, with the values of all three methods."""
    cepstra = np.concatenate([frames for frames, _ in FRONT.blocks(item.source)])
    measures = baselines.measures(item.source, FRONT).take(np.arange(len(cepstra)), 0, mode="clip")
    whole = Piece(np.hstack([cepstra, measures]), frame_spans(item, FRONT.timing, CLASSES), number)
    return [whole.cut(*stretch) for stretch in reviewed_stretches(item, FRONT.timing)]


def _changed(pieces: Sequence[Piece], change: Callable[[Array], Array]) -> list[Piece]:
    return [piece._replace(frames=change(piece.frames)) for piece in pieces]


def _rates(scores: Sequence[Piece], threshold: float = 0.5) -> dict[str, float]:
    """The paper's three rates, of pieces that hold a probability or a decision for each frame."""
    piece = joined(_changed(scores, lambda p: p.reshape(-1, 1).astype(np.float32)))
    found = threshold_only(threshold).find(piece.frames, HOP)
    result = Truth(piece, HOP).score(found)
    return {name: result[name] for name in RATES}


def _lstm_values(frames: Array) -> Array:
    return frames[:, :LSTM_VALUES]


def _svm_values(frames: Array) -> Array:
    log_energy = np.log(frames[:, ENERGY] + 1e-10)
    return np.column_stack([frames[:, :STATIC], log_energy, frames[:, CROSSINGS]])


def _double_threshold(frames: Array) -> Array:
    return covered(baselines.double_threshold(frames[:, ENERGY:]), len(frames))


def _run(
    items: list[Labelled], hum: Array, epochs: int, seed: int, snr: int | None
) -> dict[str, Any]:
    """Train and test all three methods at one SNR."""
    noisy = enumerate(_noisy(items, hum, snr, seed))
    pieces = [piece for i, item in noisy for piece in _pieces(item, i) if len(piece.frames)]
    train, held, how = split(pieces, seed, share=0.2)
    if not any(len(piece.events) for piece in held):
        raise NnliteError("reproduce has too few events to split three ways; label more")
    if len(held) == 1:
        half = len(held[0].frames) // 2
        held = [held[0].cut(0, half), held[0].cut(half, 2 * half)]
    valid, test = held[::2], held[1::2]

    recipe = Recipe(Options(seed))
    recipe.bar = False
    lstm_train, lstm_valid, lstm_test = (_changed(p, _lstm_values) for p in (train, valid, test))
    net, pipeline = recipe.build(FRONT, 1, lstm_train)
    model = Model(net, {"classes": CLASSES, "pipeline": pipeline.settings()})
    recipe.fit(model, lstm_train, lstm_valid, epochs)
    best = recipe.choose_segmenter(model, lstm_valid).on
    p = scored(model, lstm_test)

    x = np.concatenate([_svm_values(piece.frames) for piece in train])
    y = np.concatenate([piece.targets(1)[:, 0] for piece in train])
    svms = {C: linear_svm(x[y >= 0], y[y >= 0] > 0, C) for C in PENALTIES}
    svm_valid, svm_test = _changed(valid, _svm_values), _changed(test, _svm_values)
    return {
        "SNR, dB": "clean" if snr is None else str(snr),
        "split": f"by {how[0]}",
        "thresholds": {str(t): _rates(p, t)["accuracy"] for t in sorted(THRESHOLDS)},
        "our best": str(best),
        "paper's best": str(PAPER_BEST[snr]),
        "methods": {
            "LSTM": _rates(p, best),
            "SVM": _rates(_changed(svm_test, svms[1])),
            "double threshold": _rates(_changed(test, _double_threshold)),
        },
        "C": {C: _rates(_changed(svm_valid, svm))["accuracy"] for C, svm in svms.items()},
    }


def _report(settings: dict[str, Any], runs: list[dict[str, Any]]) -> Report:
    sweep, first, methods, second = [], [], [], []
    for run in runs:
        snr = {"SNR, dB": run["SNR, dB"]}
        sweep.append(snr | run["thresholds"])
        first.append(sweep[-1] | {name: run[name] for name in ("our best", "paper's best")})
        methods.append(snr | {name: rates["accuracy"] for name, rates in run["methods"].items()})
        second += [snr | {"method": name} | rates for name, rates in run["methods"].items()]
    svm = [{"C": C} | {run["SNR, dB"]: run["C"][C] for run in runs} for C in PENALTIES]
    text = f"""# Xiong and Cang: voice activity detection for oinks

{settings["data"]}, split 8:1:1 {runs[0]["split"]}, under {settings["noise"]}.
Up to {settings["epochs"]} epochs; seed {settings["seed"]}.
As in the paper, training and test share their fan, which flatters every method that learns.

## Experiment 1: the LSTM's test accuracy by threshold

Ours is the best on validation data.

{table(first)}

## Experiment 2: three methods

All three rates are shares of all frames. The paper finds the LSTM the best at every SNR, the SVM
falling almost linearly, and the double threshold failing below 0 dB; we have no copy of its tables.

{table(second)}

## The SVM's validation accuracy by C and SNR in dB

The paper takes C = 1, as Experiment 2 does.

{table([row | {"C": f"{row['C']:g}"} for row in svm])}"""
    figures = {
        "methods": partial(accuracies, methods, "Experiment 2: three methods"),
        "thresholds": partial(accuracies, sweep, "Experiment 1: the LSTM's threshold"),
        "svm": partial(accuracies, svm, "The SVM's penalty, at each SNR in dB"),
    }
    return Report({"settings": settings, "runs": runs}, text, figures)


def accuracies(rows: Sequence[Mapping[str, Any]], title: str) -> Figure:
    """A table as lines: its first column along x, and a line of accuracies for each other."""
    fig, (ax,) = plots.figure(size=(7, 4.5))
    across, *lines = rows[0]
    for line in lines:
        ax.plot([str(row[across]) for row in rows], [row[line] for row in rows], "o-", label=line)
    ax.set(xlabel=across, ylabel="accuracy", title=title)
    ax.grid(alpha=0.3)
    ax.legend()
    return fig
