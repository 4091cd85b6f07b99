"""The paper's Table 1 and Figures 6 to 8, and the comparison on equal samples that it lacks."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from operator import call
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from nnlite import NnliteError, dsp
from nnlite.errors import check_int
from nnlite.training import progress_bar

from ... import plots, progress
from ...parallel import in_order
from ...pipeline.energies import energy_law
from ...report import Report, fields, table
from ...spectrum.evaluation import shown
from ...spectrum.simulator import PRINTED_ABOVE_TRUE_DB, simulate, true_snr
from ...spectrum.training import SAMPLES
from .comparisons import Curves, Point, classical_points, equal_samples, network_point
from .recipe import BLOCK, PF, Setting

if TYPE_CHECKING:
    from concurrent.futures import Executor

    from matplotlib.figure import Figure

# Table 1 as printed, from -15 to 5 dB. Its 21.3583 is a transposition of 21.3853.
PRINTED_MEAN = """33.7471 26.8597 21.3583 17.0391 13.5847 10.8424 8.6635 6.9329 5.5588 4.4672 3.5996
    2.9105 2.3634 1.9288 1.5834 1.3092 1.0914 0.9184 0.7809 0.6717 0.5850"""
PRINTED_SPREAD = """2.1092 1.6787 1.3366 1.0649 0.8490 0.6777 0.5415 0.4333 0.3474 0.2792 0.2250
    0.1819 0.1477 0.1206 0.0990 0.0818 0.0682 0.0574 0.0488 0.0420 0.0366"""
SIGNAL_POWER = 0.25  # as Table 1 implies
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
    (SNEG, -13, "0.9621"),
    (SNEG, -15, "0.86"),
    ("PSK", -15, "over 0.9"),
    ("QAM", -13, "0.892"),
    (ENERGY, -15, "0.22"),
    (TRUE_ENERGY, -15, "0.22"),
    (RAW, -15, "0.15"),
]
UNCERTAINTIES = {"noise power known": 0, "noise power uncertain by ±1 dB": 1}
PRINTED_AXIS = "the paper's printed SNR, dB"


class Effort(NamedTuple):
    """How many points and trials the experiments take."""

    printed_snrs: Sequence[int] = tuple(range(-15, 6))
    training_sequences: int = 4000
    test_sequences: int = 10_000
    table_blocks: int = 100_000
    true_snrs: Sequence[int] = tuple(range(-23, -4, 2))
    decisions: int = 5000


QUICK = Effort((-15, -13, -10, -5, 0, 5), 1000, 2000, 10_000, (-21, -17, -15, -11, -7), 1000)


def reproduce(
    data: None = None, *, quick: bool = False, seed: int = 0, executor: Executor | None = None
) -> Report:
    """Table 1 and Figures 6 to 8, on the simulator. `Report.save(folder)` writes tables and plots.

    It takes about 8 minutes of one core; `quick` takes fewer SNRs and trials.
    The points of each sweep run on `executor`.
    """
    if data is not None:
        raise NnliteError("reproduce: the paper's experiments are simulated; give no data")
    effort = QUICK if quick else Effort()
    settings = {"seed": check_int("reproduce", "seed", seed, 0)} | effort._asdict()
    first = table_one(effort.table_blocks, seed)
    curves = _paper_curves(effort, seed, executor)
    jobs = [
        partial(equal_samples, effort.true_snrs, uncertainty, effort.decisions, seed)
        for uncertainty in UNCERTAINTIES.values()
    ]
    equal = dict(zip(UNCERTAINTIES, _run("equal samples", jobs, executor), strict=True))

    def pick(*names: str) -> Curves:
        return {name: curves[name] for name in names}

    claims = [_claim(curves, *claim) for claim in PRINTED_PD]
    closed = [
        {"SNR": p["snr"], "simulated": shown(p, "pd"), "closed form": p["closed_form"]}
        for p in curves[ENERGY]
    ]
    six = {
        "(a) baselines": pick(SNEG, ENERGY, TRUE_ENERGY, RAW),
        "(b) the law": pick(SNEG, "NEG-LSTM"),
        "(c) n = 28 or 20": pick(SNEG, "n = 20"),
    }
    seven = {"AM": curves[SNEG]} | pick("PSK", "QAM")
    own_pf = [p | {"pd": p["pf"], "pd_interval": p["pf_interval"]} for p in curves[SNEG]]
    eight = pick(SNEG, MATCHED) | {"SNEG-LSTM's Pf": own_pf}
    sections = [
        "# SNEG-LSTM spectrum sensing",
        "All data are synthetic. Brackets hold 95% intervals. The paper's printed SNR lies "
        f"{PRINTED_ABOVE_TRUE_DB:.2f} dB above the true one; the last tables use the true one.",
        f"## The printed figures beside ours\n\n{table(claims)}",
        f"## Table 1: the mean and spread of a block's energy\n\n{table(first, 4)}",
        "## Figure 6: Pd of AM",
        _table(pick(SNEG, "NEG-LSTM", "n = 20", ENERGY, TRUE_ENERGY, RAW)),
        f"Energy detection on 256 samples against its closed form:\n\n{table(closed)}",
        f"## Figure 7: Pd by modulation\n\n{_table(seven)}",
        f"## Figure 8: energy detection at the network's own Pf\n\n{_table(eight)}",
        "A network's decision takes at least 358,400 samples, and the energy detector's 256. Where "
        "the network raised no false alarm, the energy detector is allowed half of one.",
        f"## The same {SAMPLES:,} samples of QPSK for every method, at Pf {PF}",
    ]
    for title, lines in equal.items():
        pf = ", ".join(f"{name} {np.mean([p['pf'] for p in ps]):.3f}" for name, ps in lines.items())
        sections += [f"Pd by true SNR, with the {title}:", _table(lines), f"Measured Pf: {pf}."]
    sections.append(f"## Settings\n\n```\n{fields(settings)}\n```")
    figures = {
        "equal_samples": partial(_plot, equal, "true SNR, dB"),
        "figure6": partial(_plot, six, PRINTED_AXIS),
        "figure7": partial(_plot, {"SNEG-LSTM by modulation": seven}, PRINTED_AXIS),
        "figure8": partial(_plot, {"At the network's own Pf": eight}, PRINTED_AXIS),
    }
    results = {"printed": claims, "table1": first, "curves": curves, "equal_samples": equal}
    return Report(results | {"settings": settings}, "\n\n".join(sections), figures)


def _claim(curves: Curves, name: str, snr: int, printed: str) -> Point:
    point = next(point for point in curves[name] if point["snr"] == snr)
    pf = shown(point, "pf") if "pf" in point else f"{PF} (set)"
    ours = {"our Pd": shown(point, "pd"), "our Pf": pf}
    return {"method": name, "SNR": snr, "printed Pd": printed} | ours


def table_one(blocks: int, seed: int) -> list[Point]:
    """The printed mean and spread of AM's block energy, those of eq. 3, and simulated ones."""
    rows, rng = [], np.random.default_rng(seed)
    printed = zip(range(-15, 6), PRINTED_MEAN.split(), PRINTED_SPREAD.split(), strict=True)
    for snr, mean, spread in printed:
        true = true_snr(snr, "printed")
        noise = SIGNAL_POWER / 10 ** (true / 10)
        mu, sigma = energy_law(SIGNAL_POWER, noise, BLOCK)
        draw = partial(simulate, 1, 1000 * BLOCK, true, modulation="am", seed=rng)
        energies = [dsp.block_energy(draw()[0], BLOCK) for _ in range(blocks // 1000)]
        G = noise * np.concatenate(energies, dtype=float)
        row = {
            "SNR": snr,
            "printed mean": float(mean),
            "eq. 3 mean": mu,
            "simulated mean": G.mean(),
        }
        row |= {"printed spread": float(spread), "eq. 3 spread": sigma, "simulated spread": G.std()}
        rows.append(row)
    return rows


def _run(title: str, jobs: Sequence[Callable[[], Any]], executor: Executor | None) -> list[Any]:
    results = []
    progress.say(title)
    with progress_bar(len(jobs), title, "point", progress.bars()) as advance:
        for result in in_order(call, jobs, executor):
            results.append(result)
            advance()
    return results


def _paper_curves(effort: Effort, seed: int, executor: Executor | None) -> Curves:
    grid = [(name, snr) for name in NETWORKS for snr in effort.printed_snrs]
    jobs, trials = [], effort.test_sequences
    for i, (name, snr) in enumerate(grid, 1000 * seed):
        setting = Setting(true_snr(snr, "printed"), **NETWORKS[name])
        jobs.append(partial(network_point, setting, effort.training_sequences, trials, i))
    curves: Curves = {name: [] for name in (*NETWORKS, ENERGY, RAW, TRUE_ENERGY, MATCHED)}
    for (name, snr), point in zip(grid, _run("the paper's networks", jobs, executor), strict=True):
        curves[name].append({"snr": snr} | point)
    for i, network in enumerate(curves[SNEG], 1000 * seed):
        points = partial(classical_points, trials=trials, seed=i)
        snr, true = network["snr"], true_snr(network["snr"], "printed")
        # Half of the trials are noise, so 1 / trials is half a false alarm.
        own_pf = min(max(network["pf"], 1 / trials), 0.999)
        both = points(true, PF)
        curves[ENERGY].append({"snr": snr} | both["energy"])
        curves[RAW].append({"snr": snr} | both["raw"])
        curves[MATCHED].append({"snr": snr} | points(true, own_pf)["energy"])
        curves[TRUE_ENERGY].append({"snr": snr} | points(snr, PF)["energy"])
    return curves


def _table(curves: Curves) -> str:
    rows = []
    for points in zip(*curves.values(), strict=True):
        cells = {name: shown(point, "pd") for name, point in zip(curves, points, strict=True)}
        rows.append({"SNR": points[0]["snr"]} | cells)
    return table(rows)


def _plot(panels: dict[str, Curves], axis: str) -> Figure:
    """Panels of curves by SNR. A point has snr, pd and its 95% interval, pd_interval."""
    fig, axes = plots.figure(1, len(panels), size=(1.5 + 4.8 * len(panels), 4.5))
    for ax, (title, lines) in zip(axes, panels.items(), strict=True):
        for (name, points), marker in zip(lines.items(), "osv^DPX<>", strict=False):
            snr = [point["snr"] for point in points]
            (line,) = ax.plot(snr, [p["pd"] for p in points], marker=marker, ms=4, label=name)
            low, high = zip(*(point["pd_interval"] for point in points), strict=True)
            ax.fill_between(snr, low, high, color=line.get_color(), alpha=0.2, lw=0)
        ax.set(title=title, xlabel=axis)  # each on its own scale, as some curves stay near 1
        ax.locator_params("x", integer=True)
        ax.grid(alpha=0.3)
        ax.legend(fontsize=8)
    axes[0].set_ylabel("probability, with its 95% interval")
    return fig
