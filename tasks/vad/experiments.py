"""The paper's experiments: the threshold sweep, three methods by SNR, and the SVM's C."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from nnlite import NnliteError
from nnlite.arrays import Array
from nnlite.files import PathLike

from .. import progress
from ..files.audio import Recording
from ..files.recordings import find_audio
from ..files.sources import Signal
from ..parallel import in_order
from ..report import Report, table
from . import baselines, figures
from .data import Data, Labelled, Piece, features, read_data, reviewed_parts, split
from .model import Scorer
from .recipes import RATE, fit_paper, paper_model
from .segmenter import covered, segment
from .synthetic import fan, synthesize
from .tuning import PAPER_THRESHOLDS, choose, joined, score, threshold_only

if TYPE_CHECKING:
    from concurrent.futures import Executor

SNRS = (None, 10, 5, 0, -5, -10)
PAPER_BEST = {None: "any", 10: 0.6, 5: 0.6, 0: 0.4, -5: 0.4, -10: 0.4}
PENALTIES = (0.0001, 0.001, 0.01, 0.1, 1, 10, 100)
RATES = ("accuracy", "false_rejection", "false_acceptance")
MAX_HOURS = 5


def reproduce(
    data: Data | None = None,
    *,
    noise: PathLike | None = None,
    label: Sequence[str] = (),
    unlabelled: str = "refuse",
    encoding: str | None = None,
    quick: bool = False,
    seed: int = 0,
    executor: Executor | None = None,
) -> Report:
    """Both experiments of Xiong and Cang, retraining at each SNR. `save(folder)` writes them.

    `data` is clean labelled audio, as for `train`, and `noise` a recording of a fan or a folder
    of them; either is synthetic if None. `quick` uses fewer clips and epochs.
    """
    clips = synthesize(40 if quick else 200, snr=40, seed=seed) if data is None else data
    items, _ = read_data(clips, label, unlabelled, encoding)
    if sum(item.source.seconds for item in items) > MAX_HOURS * 3600:
        raise NnliteError(f"reproduce takes at most {MAX_HOURS} hours of audio; give it a part")
    if noise is None:
        hum = fan(np.random.default_rng(seed), 60 * RATE)
    else:
        hum = np.concatenate([Recording(path).read(RATE) for path in find_audio(noise)])
    epochs, runs = 8 if quick else 40, []
    for run in in_order(partial(_run, items, hum, epochs, seed), SNRS, executor):
        progress.say(
            f"SNR {run['SNR, dB']}: LSTM accuracy {run['methods']['LSTM']['accuracy']:.3f}"
        )
        runs.append(run)

    def by_snr(columns: Any) -> list[dict[str, Any]]:
        return [{"SNR, dB": run["SNR, dB"], **columns(run)} for run in runs]

    sweep = by_snr(lambda run: run["thresholds"])
    methods = by_snr(lambda run: {name: s["accuracy"] for name, s in run["methods"].items()})
    svm = [{"C": C, **{f"{r['SNR, dB']}": r["C"][C] for r in runs}} for C in PENALTIES]
    first = by_snr(
        lambda run: run["thresholds"] | {k: run[k] for k in ("our best", "paper's best")}
    )
    second = [
        {"SNR, dB": run["SNR, dB"], "method": name, **rates}
        for run in runs
        for name, rates in run["methods"].items()
    ]
    settings = {
        "data": f"{len(items)} {'synthetic clips' if data is None else 'recordings'}",
        "noise": "a synthetic fan" if noise is None else str(noise),
        "epochs": epochs,
        "seed": seed,
    }
    text = f"""# Xiong and Cang: voice activity detection for oinks

{settings["data"]}, split 8:1:1 {runs[0]["split"]}, under {settings["noise"]}.
Up to {epochs} epochs; seed {seed}.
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
    plots = {
        "methods": partial(figures.accuracies, methods, "Experiment 2: three methods"),
        "thresholds": partial(figures.accuracies, sweep, "Experiment 1: the LSTM's threshold"),
        "svm": partial(figures.accuracies, svm, "The SVM's penalty, at each SNR in dB"),
    }
    return Report({"settings": settings, "runs": runs}, text, plots)


def _noisy(items: list[Labelled], hum: Array, snr: float | None, seed: int) -> list[Labelled]:
    """The recordings with the fan added, `snr` dB below the events' power while they sound."""
    rng = np.random.default_rng(seed)
    sounds = [np.concatenate(list(item.source.blocks(RATE))) for item in items]
    inside = [
        x[covered((i.events * RATE).astype(int), len(x))]
        for x, i in zip(sounds, items, strict=True)
    ]
    if not any(map(len, inside)) or not hum.std():
        raise NnliteError("reproduce needs labelled events, and a noise that is not silent")
    usual = np.median([x.std() for x in inside if len(x)])
    for x, calls in zip(sounds, inside, strict=True) if snr is not None else ():
        noise = hum.take(rng.integers(len(hum)) + np.arange(len(x)), mode="wrap") / hum.std()
        x += noise * (calls.std() if len(calls) else usual) * 10 ** (-(snr or 0) / 20)
    return [item._replace(source=Signal(x, RATE)) for x, item in zip(sounds, items, strict=True)]


def _run(
    items: list[Labelled], hum: Array, epochs: int, seed: int, snr: int | None
) -> dict[str, Any]:
    model, recordings = paper_model(seed), []
    for item in _noisy(items, hum, snr, seed):  # a row is 39 MFCC values, energy and crossings
        rows = features(model, item.source)
        rows = np.hstack([rows, baselines.measures(item.source, len(rows))])
        recordings.append(reviewed_parts(model, item, rows))
    train, held, how = split(recordings, seed, 0.2)
    if not (train and held):
        raise NnliteError("reproduce has too few events to split three ways; label more")
    if len(held) == 1:
        held = [held[0].cut(0, half := len(held[0].rows) // 2), held[0].cut(half, 2 * half)]
    valid, test = held[::2], held[1::2]

    def mapped(pieces: list[Piece], function: Any) -> list[Piece]:
        return [piece._replace(rows=function(piece.rows)) for piece in pieces]

    def rates(decisions: list[Piece], threshold: float = 0.5) -> dict[str, float]:
        piece = joined(mapped(decisions, np.float32))
        scores = score(piece, segment(piece.rows, threshold_only(threshold), model.hop), model.hop)
        return {name: scores[name] for name in RATES}

    def cepstra(rows: Array) -> Array:
        return rows[:, :39]

    def lstm(rows: Array) -> Array:
        return Scorer(model).push(cepstra(rows), True)

    def static(rows: Array) -> Array:
        return np.column_stack([rows[:, :13], np.log(rows[:, 39] + 1e-10), rows[:, 40]])

    def two_thresholds(rows: Array) -> Array:
        return covered(baselines.double_threshold(rows[:, 39:]), len(rows))

    fit_paper(model, mapped(train, cepstra), mapped(valid, cepstra), epochs, seed, False)
    best, p = choose(mapped(valid, lstm), model.hop, True).on, mapped(test, lstm)
    x, y = (
        np.concatenate(part)
        for part in zip(*((static(p.rows), p.targets) for p in train), strict=True)
    )
    svms = {C: baselines.linear_svm(x[y >= 0], y[y >= 0] > 0, C) for C in PENALTIES}
    return {
        "SNR, dB": "clean" if snr is None else str(snr),
        "split": how,
        "thresholds": {str(t): rates(p, t)["accuracy"] for t in sorted(PAPER_THRESHOLDS)},
        "our best": str(best),
        "paper's best": str(PAPER_BEST[snr]),
        "methods": {
            "LSTM": rates(p, best),
            "SVM": rates(mapped(mapped(test, static), svms[1])),
            "double threshold": rates(mapped(test, two_thresholds)),
        },
        "C": {C: rates(mapped(mapped(valid, static), svm))["accuracy"] for C, svm in svms.items()},
    }
