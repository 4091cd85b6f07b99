"""The paper's Table 1 and Figures 6 to 8, and the comparison on equal samples that it lacks."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from operator import call
from typing import TYPE_CHECKING, Any

import numpy as np

from nnlite import NnliteError, dsp
from nnlite.training import progress_bar

from .. import progress
from ..parallel import in_order
from ..report import Report, fields, table
from . import figures, sneg
from .baselines import shown
from .comparisons import PF, Point, classical_points, equal_samples, network_point
from .model import Model
from .paper import Setting
from .simulator import PRINTED_ABOVE_TRUE_DB, Receiver, simulate, true_snr
from .training import SAMPLES, train

if TYPE_CHECKING:
    from concurrent.futures import Executor

Curves = dict[str, list[Point]]

# Table 1 as printed, from -15 to 5 dB. Its 21.3583 is a transposition of 21.3853.
PRINTED_MEAN = [
    33.7471, 26.8597, 21.3583, 17.0391, 13.5847, 10.8424, 8.6635, 6.9329, 5.5588, 4.4672, 3.5996,
    2.9105, 2.3634, 1.9288, 1.5834, 1.3092, 1.0914, 0.9184, 0.7809, 0.6717, 0.5850,
]  # fmt: skip
PRINTED_SPREAD = [
    2.1092, 1.6787, 1.3366, 1.0649, 0.8490, 0.6777, 0.5415, 0.4333, 0.3474, 0.2792, 0.2250,
    0.1819, 0.1477, 0.1206, 0.0990, 0.0818, 0.0682, 0.0574, 0.0488, 0.0420, 0.0366,
]  # fmt: skip
SNEG, ENERGY, RAW = "SNEG-LSTM", "energy, 256 samples", "raw AD, 28 samples"
TRUE_ENERGY, MATCHED = "energy, SNR read as true", "energy at that Pf"
NETWORKS: dict[str, dict[str, Any]] = {
    SNEG: {},
    "NEG-LSTM": {"against_noise": True},
    "n = 20": {"n": 20},
    "PSK": {"modulation": "qpsk"},
    "QAM": {"modulation": "16qam"},
}
PRINTED_PD = [
    (SNEG, -13, "0.9621"), (SNEG, -15, "0.86"), ("PSK", -15, "over 0.9"), ("QAM", -13, "0.892"),
    (ENERGY, -15, "0.22"), (TRUE_ENERGY, -15, "0.22"), (RAW, -15, "0.15"),
]  # fmt: skip
FULL: dict[str, Any] = {
    "printed_snrs": list(range(-15, 6)), "training_sequences": 4000, "test_sequences": 10_000,
    "table_blocks": 100_000, "true_snrs": list(range(-23, -4, 2)), "decisions": 5000,
}  # fmt: skip
QUICK: dict[str, Any] = {
    "printed_snrs": [-15, -13, -10, -5, 0, 5], "training_sequences": 1000, "test_sequences": 2000,
    "table_blocks": 10_000, "true_snrs": [-21, -17, -15, -11, -7], "decisions": 1000,
}  # fmt: skip
PRINTED_AXIS = "the paper's printed SNR, dB"


def reproduce(
    data: None = None, *, quick: bool = False, seed: int = 0, executor: Executor | None = None
) -> Report:
    """Run the experiments, all on the simulator. `Report.save(folder)` writes tables and plots.

    `quick` takes fewer SNRs and trials. The points of each sweep run on `executor`.
    """
    if data is not None:
        raise NnliteError("reproduce: the paper's experiments are simulated; leave out DATA")
    settings = {"seed": seed} | (QUICK if quick else FULL)
    first = table_one(settings["table_blocks"], seed)
    curves = _paper_curves(settings, executor)
    equal = _equal_curves(settings, executor)
    claims = [
        {"method": name, "SNR": snr, "printed Pd": printed, "our Pd": shown(point, "pd"),
         "our Pf": shown(point, "pf") if "pf" in point else f"{PF} (set)"}
        for name, snr, printed in PRINTED_PD for point in curves[name] if point["snr"] == snr
    ]  # fmt: skip
    own_pf = [p | {"pd": p["pf"], "pd_interval": p["pf_interval"]} for p in curves[SNEG]]
    closed = [
        {"SNR": p["snr"], "simulated": shown(p, "pd"), "closed form": p["closed_form"]}
        for p in curves[ENERGY]
    ]

    def pick(*names: str) -> Curves:
        return {name: curves[name] for name in names}

    six = {
        "(a) baselines": pick(SNEG, ENERGY, TRUE_ENERGY, RAW),
        "(b) the law": pick(SNEG, "NEG-LSTM"),
        "(c) n = 28 or 20": pick(SNEG, "n = 20"),
    }
    seven = {"AM": curves[SNEG]} | pick("PSK", "QAM")
    eight = pick(SNEG, MATCHED) | {"SNEG-LSTM's Pf": own_pf}
    sections = [
        "# SNEG-LSTM spectrum sensing",
        "All data are synthetic. Brackets hold 95% intervals. The paper's printed SNR lies "
        f"{PRINTED_ABOVE_TRUE_DB:.2f} dB above the true one; the last tables use the true one.",
        "## The printed figures beside ours", table(claims),
        "## Table 1: the mean and spread of a block's energy", table(first, 4),
        "## Figure 6: Pd of AM", _table(pick(SNEG, "NEG-LSTM", "n = 20", ENERGY, TRUE_ENERGY, RAW)),
        "Energy detection on 256 samples against its closed form:", table(closed),
        "## Figure 7: Pd by modulation", _table(seven),
        "## Figure 8: energy detection at the network's own Pf", _table(eight),
        "A network's decision takes at least 358,400 samples, and the energy detector's 256.",
        f"## The same {SAMPLES:,} samples of QPSK for every method, at Pf {PF}",
    ]  # fmt: skip
    for title, lines in equal.items():
        pf = ", ".join(f"{name} {np.mean([p['pf'] for p in ps]):.3f}" for name, ps in lines.items())
        sections += [f"Pd by true SNR, with the {title}:", _table(lines), f"Measured Pf: {pf}."]
    sections += ["## Settings", f"```\n{fields(settings)}\n```"]
    plots = {
        "equal_samples": partial(figures.curves, equal, "true SNR, dB"),
        "figure6": partial(figures.curves, six, PRINTED_AXIS),
        "figure7": partial(figures.curves, {"SNEG-LSTM by modulation": seven}, PRINTED_AXIS),
        "figure8": partial(figures.curves, {"At the network's own Pf": eight}, PRINTED_AXIS),
    }
    results = {"printed": claims, "table1": first, "curves": curves, "equal_samples": equal}
    return Report(results | {"settings": settings}, "\n\n".join(sections), plots)


def table_one(blocks: int, seed: int) -> list[Point]:
    """The printed mean and spread of AM's block energy, those of eq. 3, and simulated ones."""
    rows, rng, signal = [], np.random.default_rng(seed), 0.25
    for snr, mean, spread in zip(range(-15, 6), PRINTED_MEAN, PRINTED_SPREAD, strict=True):
        true = true_snr(snr, "printed")
        noise = signal / 10 ** (true / 10)
        mu, sigma = sneg.energy_law(signal, noise)
        runs = (
            simulate(1, 1000 * sneg.BLOCK, true, modulation="am", seed=rng)
            for _ in range(blocks // 1000)
        )
        G = noise * np.concatenate([dsp.block_energy(z[0], sneg.BLOCK) for z in runs], dtype=float)
        rows.append({
            "SNR": snr, "printed mean": mean, "eq. 3 mean": mu, "simulated mean": G.mean(),
            "printed spread": spread, "eq. 3 spread": sigma, "simulated spread": G.std(),
        })  # fmt: skip
    return rows


def _run(title: str, jobs: Sequence[Callable[[], Any]], executor: Executor | None) -> list[Any]:
    results = []
    progress.say(title)
    with progress_bar(len(jobs), title, "point", progress.bars()) as advance:
        for result in in_order(call, jobs, executor):
            results.append(result)
            advance()
    return results


def _paper_curves(settings: Mapping[str, Any], executor: Executor | None) -> Curves:
    snrs, seed, trials = settings["printed_snrs"], settings["seed"], settings["test_sequences"]
    grid = [(name, snr) for name in NETWORKS for snr in snrs]
    jobs = [
        partial(
            network_point, Setting(true_snr(snr, "printed"), **NETWORKS[name]),
            settings["training_sequences"], trials, 1000 * seed + i,
        )
        for i, (name, snr) in enumerate(grid)
    ]  # fmt: skip
    curves: Curves = {name: [] for name in (*NETWORKS, ENERGY, RAW, TRUE_ENERGY, MATCHED)}
    for (name, snr), point in zip(grid, _run("the paper's networks", jobs, executor), strict=True):
        curves[name].append({"snr": snr} | point)
    for i, (snr, network) in enumerate(zip(snrs, curves[SNEG], strict=True)):
        points = partial(classical_points, trials=trials, seed=1000 * seed + i)
        true = true_snr(snr, "printed")
        both = points(true, PF)
        # No false alarm among the test sequences counts as half of one.
        matched = points(true, min(max(network["pf"], 1 / trials), 0.999))["energy"]
        for name, point in (
            (ENERGY, both["energy"]), (RAW, both["raw"]), (MATCHED, matched),
            (TRUE_ENERGY, points(snr, PF)["energy"]),
        ):  # fmt: skip
            curves[name].append({"snr": snr} | point)
    return curves


def _default_model(uncertainty: float, seed: int) -> Model:
    rng, receiver = np.random.default_rng(seed), Receiver(uncertainty)
    noise = (simulate(100, SAMPLES, receiver=receiver, seed=rng).ravel() for _ in range(10))
    return train(noise=noise, pf=PF, seed=seed)


def _equal_curves(settings: Mapping[str, Any], executor: Executor | None) -> dict[str, Curves]:
    seed, titles = settings["seed"], {0: "noise power known", 1: "noise power uncertain by ±1 dB"}
    equal = {}
    for uncertainty, title in titles.items():
        model = _default_model(uncertainty, seed)
        jobs = [
            partial(
                equal_samples, model, snr, uncertainty, settings["decisions"], 1000 * seed + i + 1
            )
            for i, snr in enumerate(settings["true_snrs"])
        ]
        results = _run(f"equal samples, {title}", jobs, executor)
        equal[title] = {
            name: [
                {"snr": snr} | r[name]
                for snr, r in zip(settings["true_snrs"], results, strict=True)
            ]
            for name in results[0]
        }
    return equal


def _table(curves: Curves) -> str:
    return table([
        {"SNR": row[0]["snr"]} | {name: shown(p, "pd") for name, p in zip(curves, row, strict=True)}
        for row in zip(*curves.values(), strict=True)
    ])  # fmt: skip
