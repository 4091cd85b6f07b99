"""Scoring a model's decisions on labelled captures or on the simulator, beside the baselines."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any

import numpy as np

from nnlite import NnliteError, dsp
from nnlite.arrays import Array
from nnlite.errors import check_int

from .. import metrics
from ..files.iq import CHUNK, Capture, Sources, sources
from ..files.labels import LabelOptions
from ..pipeline.radio import TINY
from ..progress import counted
from ..report import Report, Row, table
from . import figures
from .calibration import step_count
from .data import coverage, labels_in
from .model import Model
from .simulator import Receiver, simulate, true_snr

SNR = -15.0
SILENT = -1e30  #: the score of digital silence; quantiles cannot take -inf
QUIET = 1 / 64  #: an amplitude of noise that 16-bit samples hold well


def energy(z: Array) -> Array:
    """Energy detection: the mean of |y|^2."""
    return dsp.block_energy(z.ravel(), z.shape[1])


def lag_one(z: Array) -> Array:
    """The size of the normalised autocorrelation at a lag of one sample."""
    R = dsp.block_autocovariance(z.ravel(), z.shape[1], 1)
    return np.abs(R[:, 1]) / (R[:, 0].real + TINY)


def clipped_lag_one(z: Array) -> Array:
    """`lag_one` after the default detector's limiter: its robust statistic, without a network."""
    block = z.shape[1] // step_count(z.shape[1])
    return lag_one(dsp.clip_impulses(z.ravel(), block).reshape(z.shape))


#: The classical detectors. Each maps decisions' samples (count, samples) to scores (count,).
BASELINES: dict[str, Callable[[Array], Array]] = {
    "energy": energy,
    "lag-1 autocorrelation": lag_one,
    "clipped lag-1 autocorrelation": clipped_lag_one,
}


def evaluate(
    model: Model,
    data: Sources | None = None,
    *,
    pf: float | None = None,
    band: tuple[float, float] | None = None,
    format: str | None = None,
    rate: float | None = None,
    snr: float | None = None,
    snr_scale: str = "true",
    modulation: str | None = None,
    uncertainty: float = 0.0,
    decisions: int | None = None,
    seed: int = 0,
    int8: bool = False,
    **reading: Any,
) -> Report:
    """Pd and Pf with their 95% intervals, accuracy, F1 and AUC, over decisions.

    data: labelled captures. A decision that touches a label counts as occupied. `pf`, `band`,
        `format`, `rate` and `int8` are as for `predict`; `reading` is as for `LabelOptions`.
    Without data, `decisions` of each class are simulated in white noise of the model's level,
    uncertain by ±`uncertainty` dB: QPSK at -15 dB, or what the model was trained for.
    The baselines get the same samples, and the threshold that gives them the model's measured Pf.
    """
    Model.check(model)
    model, options = model.with_pf(pf).quantized(int8), LabelOptions(**reading)
    if data is not None:
        if snr is not None or modulation or uncertainty or decisions:
            raise NnliteError("evaluate: the simulator's options do not apply to labelled captures")
        captures = (Capture(source, format, rate) for source in sources(data))
        parts = [_labelled(model, capture, band, options) for capture in captures]
        scores = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
        truth, occupied = scores.pop("truth"), scores.pop("occupied")
        return _report(truth, occupied, scores, counted(len(parts), "labelled capture"))

    if band or model.channel:
        raise NnliteError("evaluate: a channel is scored on labelled captures; give some")
    snr = model.settings.get("snr", SNR) if snr is None else true_snr(snr, snr_scale)
    modulation = modulation or model.settings["training"].get("modulation", "qpsk")
    if decisions is None:
        decisions = max(100, min(2000, 3 * 10**7 // model.samples))
    truth = np.repeat([False, True], check_int("evaluate", "decisions", decisions, 1, 10**7))
    # Not the stream that train draws its noise from with the same seed.
    rng = np.random.default_rng([check_int("evaluate", "seed", seed, 0), 1])
    draw = partial(simulate, modulation=modulation, receiver=Receiver(uncertainty), seed=rng)
    scores = _scores(model, _simulated(model, draw, decisions, snr))
    about = f"synthetic {modulation} at a true {snr:.4g} dB, noise ±{uncertainty:g} dB"
    return _report(truth, scores["model"] > model.threshold(), scores, about)


def _simulated(model: Model, draw: Callable[..., Array], count: int, snr: float) -> Iterator[Array]:
    group, amplitude = max(1, CHUNK // model.samples), np.exp(model.noise_level / 2)
    if model.int8 and not model.calibrated:  # it takes any level, but only within full scale
        amplitude = QUIET
    for level in (None, snr):
        for start in range(0, count, group):
            z = draw(min(group, count - start), model.samples, level)
            yield z.ravel() * np.float32(amplitude)


def _scores(model: Model, blocks: Iterable[Array]) -> dict[str, Array]:
    push, frames = model.pipeline.front.open(), []
    baselines: dict[str, list[Array]] = {name: [] for name in BASELINES}
    for z in blocks:
        rows = z[: len(z) // model.samples * model.samples].reshape(-1, model.samples)
        frames.append(push(rows.ravel(), False))
        for name, method in BASELINES.items():
            baselines[name].append(method(rows))
    scores = {name: np.concatenate(values) for name, values in baselines.items()}
    own = model.open_scorer()(np.concatenate(frames), True)[:, 0]
    return {"model": np.where(np.isfinite(own), own, SILENT)} | scores


def _labelled(
    model: Model,
    capture: Capture,
    band: tuple[float, float] | None,
    options: LabelOptions,
) -> dict[str, Array]:
    model = model.for_capture(capture, band)
    labels = labels_in(capture, model.channel, options)
    scores = _scores(model, capture.blocks(model.samples))
    truth = coverage(labels, len(scores["model"]), model.samples) > 0
    return scores | {"truth": truth, "occupied": scores["model"] > model.threshold()}


def share(name: str, flagged: Array) -> dict[str, Any]:
    """The share of True as `name`, and its 95% interval as `name`_interval."""
    hits, count = int(np.count_nonzero(flagged)), len(flagged)
    return {name: metrics.ratio(hits, count), f"{name}_interval": metrics.wilson(hits, count)}


def shown(row: Row, name: str) -> str:
    """A `share` as a table's cell."""
    if np.isnan(row[name]):
        return "-"
    low, high = row[f"{name}_interval"]
    digits = 4 if 0 < row[name] < 0.01 else 3
    return f"{row[name]:.{digits}f} ({low:.{digits}f}-{high:.{digits}f})"


def _report(truth: Array, occupied: Array, scores: dict[str, Array], about: str) -> Report:
    alarms, verdicts = np.count_nonzero(occupied[~truth]), {"model": occupied}
    if 0 < truth.sum() < len(truth):
        for name in BASELINES:
            noise = np.r_[-np.inf, np.sort(scores[name][~truth])]
            verdicts[name] = scores[name] > noise[-alarms - 1]  # with as many false alarms
    methods, rows = {}, []
    for name, flagged in verdicts.items():
        row = share("pd", flagged[truth]) | share("pf", flagged[~truth])
        methods[name] = row | {"auc": metrics.auc(truth, scores[name])}
        cells = {"Pd (95%)": shown(row, "pd"), "Pf (95%)": shown(row, "pf")}
        rows.append({"method": name, **cells, "AUC": methods[name]["auc"]})
    found = metrics.precision_recall((truth & occupied).sum(), occupied.sum(), truth.sum())
    result = {
        "accuracy": np.mean(truth == occupied),
        "f1": found["f1"],
        **methods.pop("model"),
        "decisions": len(truth),
        "occupied": truth.sum(),
        "data": about,
        "baselines": methods,
    }
    text = (
        f"{about}: {len(truth)} decisions, {truth.sum()} of them occupied; "
        f"accuracy {result['accuracy']:.3f}\n\n{table(rows)}"
    )
    return Report(result, text, {"roc": partial(figures.roc, truth, scores)})
