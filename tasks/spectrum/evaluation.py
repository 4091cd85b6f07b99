"""Scoring a model's decisions on labelled captures or on the simulator, beside the baselines."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from nnlite import NnliteError
from nnlite.arrays import Array
from nnlite.errors import check_int

from .. import metrics
from ..report import Report, table
from . import baselines, figures
from .data import Capture, Source, coverage, sources
from .model import CHUNK, Model
from .prediction import Scan
from .simulator import Receiver, simulate, true_snr


def evaluate(
    model: Model,
    data: Source | Iterable[Source] | None = None,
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
) -> Report:
    """Pd and Pf with their 95% intervals, accuracy, F1 and AUC, over decisions.

    data: labelled captures. A decision that touches a label counts as occupied.
        `pf`, `band`, `format` and `rate` are as for `predict`.
    Without data, `decisions` of each class are simulated in white noise of the model's level,
    uncertain by ±`uncertainty` dB: QPSK at -15 dB, or what a paper model was trained for.
    The baselines get the same samples, and the threshold that gives them the model's measured Pf.
    """
    if data is None:
        if band or model.channel:
            raise NnliteError("evaluate: a channel is scored on labelled captures; give DATA")
        snr = (model.snr if model.paper else -15) if snr is None else true_snr(snr, snr_scale)
        modulation = modulation or model.settings["training"].get("modulation", "qpsk")
        count = max(100, min(2000, 3 * 10**7 // model.samples)) if decisions is None else decisions
        truth = np.repeat([False, True], check_int("evaluate", "decisions", count, 1, 10**7))
        how = {"modulation": modulation, "receiver": Receiver(uncertainty)}
        scores = _scores(model, _simulated(model, count, snr, seed, how))
        about = f"synthetic {modulation} at a true {snr:.4g} dB, noise ±{uncertainty:g} dB"
        occupied = scores["model"] > model.threshold(pf)
    elif snr is not None or modulation or uncertainty or decisions:
        raise NnliteError("evaluate: the simulator's options do not apply to DATA; leave them out")
    else:
        parts = [_labelled(Scan(model, Capture(s, format, rate), pf, band)) for s in sources(data)]
        scores = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
        truth, occupied = scores.pop("truth"), scores.pop("occupied")
        about = f"{len(parts)} labelled capture{'s' * (len(parts) != 1)}"
    return _report(truth, occupied, scores, about)


def _simulated(model: Model, count: int, snr: float, seed: int, how: Any) -> Iterator[Array]:
    # Not the stream that train draws its noise from with the same seed.
    rng, group = np.random.default_rng([seed, 1]), max(1, CHUNK // model.samples)
    for level in (None, snr):
        for start in range(0, count, group):
            z = simulate(min(group, count - start), model.samples, level, seed=rng, **how)
            yield z.ravel() * np.float32(np.exp(model.noise_level / 2))


def _scores(model: Model, blocks: Iterable[Array]) -> dict[str, Array]:
    parts: dict[str, list[Array]] = {name: [] for name in ("model", *baselines.BLIND)}
    for z in blocks:
        rows = z[: len(z) // model.samples * model.samples].reshape(-1, model.samples)
        parts["model"].append(model.scores(z)[1])
        for name, method in baselines.BLIND.items():
            parts[name].append(method(rows))
    return {name: np.concatenate(values) for name, values in parts.items()}


def _labelled(scan: Scan) -> dict[str, Array]:
    spans, size = scan.capture.labels(), scan.model.samples
    scores = _scores(scan.model, scan.capture.blocks(size))
    truth = coverage(spans, len(scores["model"]), size) > 0
    return scores | {"truth": truth, "occupied": scores["model"] > scan.threshold}


def _report(truth: Array, occupied: Array, scores: dict[str, Array], about: str) -> Report:
    alarms, methods = int(np.count_nonzero(occupied[~truth])), {}
    scores["model"] = np.maximum(scores["model"], -1e30)  # silence, which quantiles cannot take
    for name, values in scores.items():
        noise = np.r_[-np.inf, np.sort(values[~truth])]
        flagged = occupied if name == "model" else values > noise[-alarms - 1]
        if name == "model" or 0 < truth.sum() < len(truth):
            methods[name] = baselines.rate("pd", flagged[truth]) | baselines.rate(
                "pf", flagged[~truth]
            )
            methods[name]["auc"] = metrics.auc(truth, values)
    rows = [
        {
            "method": name,
            "Pd (95%)": baselines.shown(m, "pd"),
            "Pf (95%)": baselines.shown(m, "pf"),
            "AUC": m["auc"],
        }
        for name, m in methods.items()
    ]
    found = metrics.precision_recall((truth & occupied).sum(), occupied.sum(), truth.sum())
    result = {"accuracy": np.mean(truth == occupied), "f1": found["f1"], **methods.pop("model")}
    result |= {
        "decisions": len(truth),
        "occupied": truth.sum(),
        "data": about,
        "baselines": methods,
    }
    text = (
        f"{about}: {len(truth)} decisions, {truth.sum()} of them occupied; "
        f"accuracy {result['accuracy']:.3f}\n\n{table(rows)}"
    )
    return Report(result, text, {"roc": lambda: figures.roc(truth, scores)})
