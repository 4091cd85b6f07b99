"""Each exportable pipeline: the constants that its C needs, and its results in Python."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from nnlite import Sigmoid, dsp
from nnlite.arrays import Array

from ..metrics import runs
from .layers import add_network
from .plan import Plan, literal

if TYPE_CHECKING:
    from ..machine.model import Model as Machine
    from ..spectrum.model import Model as Spectrum
    from ..vad.model import Model as Vad

Events = list[tuple[float, float, str]]


class Pipeline(NamedTuple):
    """`plan(plan, model)` fills a plan in; `run(model, pcm)` gives the scores and events, in
    seconds, that the C must give for 16-bit samples."""

    plan: Callable[[Plan, Any], None]
    run: Callable[[Any, Array], tuple[Array, Events]]


def _add_front(plan: Plan, preset: dsp.Preset, rate: float, cepstral: bool) -> tuple[int, int, int]:
    """Add the audio front end. Returns a frame's columns, the deltas' reach and the scratch."""
    hop, window, filters, dct = preset.tables(rate, cepstral)
    n_fft, orders = 2 * (filters.shape[1] - 1), preset.deltas * cepstral
    if preset.edges not in ("pad", "drop") or preset.top_db is not None or hop > len(window):
        plan.reasons.append("its frames are centred, or leave gaps, or are floored at a later peak")
    bins = [np.flatnonzero(row)[[0, -1]] for row in filters]
    turns = 2 * np.pi * np.arange(n_fft // 2) / n_fft
    names = [
        plan.add("window", window),
        plan.add("roots", np.column_stack([np.cos(turns), -np.sin(turns)])),
        plan.add("spans", np.array([(low, high - low + 1) for low, high in bins]), "uint16"),
        plan.add(
            "filters", np.hstack([f[a : b + 1] for f, (a, b) in zip(filters, bins, strict=True)])
        ),
        plan.add("dct", dct) if cepstral else "NULL",
    ]
    sizes = [len(window), hop, n_fft, len(filters), len(dct), orders, preset.delta_width]
    values = [*map(literal, [*sizes, float(preset.preemphasis), float(preset.log_floor)]), *names]
    plan.structs.append(f"static const nnl_front front = {{\n    {', '.join(values)}\n}};")
    plan.config |= {"RATE": int(rate) if rate % 1 == 0 else rate, "PARTS": 1, "LENGTH": len(window)}
    plan.state_floats += len(window) + 1
    plan.frame = f"frame of {1000 * hop / rate:.3g} ms"
    fft = n_fft * math.log2(n_fft) + 2 * n_fft
    plan.frame_work += 2 * len(window) + fft + plan.tables["filters"].size + dct.size
    plan.latency += (len(window) / 2 + orders * preset.delta_width * hop) / rate
    return len(dct) or len(filters), orders * preset.delta_width, n_fft + len(filters)


def _plan_vad(plan: Plan, model: Vad) -> None:
    facts = model.describe()
    preset, floor, step, delay = (facts[name] for name in ("preset", "floor", "step", "delay"))
    preset = dsp.Preset(**preset)
    columns, reach, scratch = _add_front(plan, preset, model.rate, not floor)
    orders = 0 if floor else preset.deltas
    width = columns * (orders + 1)
    add_network(plan, model.net, (width, 2) if floor else (width,), scratch)
    sizes = {
        "COLUMNS": width,
        "HISTORY": (2 * reach + 1) * columns,
        "FLOOR": 4 * width if floor else 1,
    }
    plan.config |= sizes | {"SCORES": 1}
    plan.state_floats += sum(sizes.values())
    plan.constants |= {
        "ORDERS": orders,
        "STEP": step,
        "DELAY": delay,
        "PAD_LAST_FRAME": preset.edges == "pad",
        "NOISE_FLOOR": bool(floor),
        "ON": float(model.segmenter.on),
        "OFF": float(model.segmenter.off),
    }
    plan.constants |= dict(
        zip(("MIN_EVENT", "MIN_GAP", "PAD"), model.segmenter.in_frames(model.hop), strict=True)
    )
    if floor:
        plan.constants |= {name.upper(): float(rate) for name, rate in floor.items()}
    plan.labels = model.classes
    plan.frame_work += plan.network_work / step
    plan.latency += (delay + step - 1) * model.hop


def _run_vad(model: Vad, pcm: Array) -> tuple[Array, Events]:
    return model.scores(pcm, model.rate)[1], list(model.detect(pcm, model.rate))


def _plan_machine(plan: Plan, model: Machine) -> None:
    from ..machine import features, gate, smoothing, states

    own, classes = model.features, len(model.classes)
    columns, reach, scratch = _add_front(plan, own.preset, model.rate, "mel" not in own.names)
    columns += features.SPECTRUM
    row = np.zeros(columns * 3, np.float32)[: columns if "mel" in own.names else None]
    add_network(plan, model.net, own.inputs(row).shape, scratch)
    seconds = own.window * own.hop
    lag = math.ceil(smoothing.LAG * model.smooth / seconds)
    if classes > 255:
        plan.reasons.append(f"it has {classes} classes, and 255 is the most")
    plan.config |= {"HISTORY": (2 * reach + 1) * columns, "SCORES": classes, "LAG": lag}
    plan.state_floats += plan.config["HISTORY"] + classes * (4 + math.ceil((lag + 1) / 4))
    limits = model.gate or gate.Gate(-1.0, -1.0, 0, False)
    plan.constants |= {
        "COLUMNS": columns,
        "WINDOW": own.window,
        "USE_MAGNITUDE": "magnitude" in own.names,
        "USE_CROSSINGS": "zcr" in own.names,
        "USE_ORDERS": sum(1 << i for i, name in enumerate(features.CEPSTRAL) if name in own.names),
        "THRESHOLD": float(own.threshold),
        "DEAD": features.DEAD,
        "DEPTH": features.DEPTH,
        "GATE_MAGNITUDE": float(limits.magnitude),
        "GATE_CROSSINGS": float(limits.crossings),
        "GATE_LABEL": limits.label,
        "GATE_CONFIRMS": bool(limits.confirm),
        "GATE_MARGIN": gate.MARGIN,
        "SMOOTH": model.smooth,
    }
    plan.labels = [*model.classes, states.UNKNOWN]
    plan.frame_work += plan.network_work
    plan.latency += seconds


def _run_machine(model: Machine, pcm: Array) -> tuple[Array, Events]:
    return np.nan_to_num(model.scores(pcm, model.rate)[1]), list(model.timeline(pcm, model.rate))


def _plan_spectrum(plan: Plan, model: Spectrum) -> None:
    from ..spectrum import features

    if model.paper:
        plan.reasons.append("the --paper detector presumes a known SNR; train without --paper")
    if model.channel:
        plan.reasons.append("it senses one channel (--band), and the C senses the whole band")
    if plan.reasons:
        return
    add_network(plan, model.net, (features.WIDTH,))
    plan.add("centre", model.scaler.centre)
    plan.add("scale", model.scaler.scale)
    rate = model.rate or 1
    plan.config |= {
        "RATE": int(rate) if rate % 1 == 0 else rate,
        "PARTS": 2,
        "SCORES": 1,
        "LAGS": features.LAGS,
    }
    plan.state_floats += 8 * features.LAGS + 12
    plan.constants |= {
        "BLOCK": model.block,
        "BLOCKS": model.samples // model.block,
        "TINY": features.TINY,
        "LIMIT": features.LIMIT,
        "THRESHOLD": float(model.threshold()),
    }
    plan.labels, plan.frame = ["occupied"], f"decision of {model.samples} samples"
    plan.frame_work = (
        4 * (features.LAGS + 1) * model.samples + plan.network_work * plan.constants["BLOCKS"]
    )
    plan.latency = model.samples / model.rate if model.rate else math.nan


def _run_spectrum(model: Spectrum, pcm: Array) -> tuple[Array, Events]:
    scores = model.scores((pcm / np.float32(32768)).view(np.complex64).ravel())[1]
    spans = runs(scores > model.threshold()) * model.samples / (model.rate or 1)
    return Sigmoid()(scores), [(start, end, "occupied") for start, end in spans]


PIPELINES = {
    "vad": Pipeline(_plan_vad, _run_vad),
    "machine": Pipeline(_plan_machine, _run_machine),
    "spectrum": Pipeline(_plan_spectrum, _run_spectrum),
}
