"""Lowering the scorers."""

from __future__ import annotations

import numpy as np

from nnlite import Sigmoid, Softmax
from nnlite.dsp.runtime.tables import Struct

from ..audio import MAGNITUDE, SILENCE, Measured
from ..frame_scorers import FrameScorer
from ..novelty import Novelty
from ..window_scorer import GATE_MARGIN, WindowScorer
from .pieces import Columns, Piece, Target, lower_inputs, lowers, require


@lowers(FrameScorer)
def lower_frame_scorer(scorer: FrameScorer, target: Target, columns: Columns) -> list[Piece]:
    outputs = scorer.logits(target.classes)
    settings = Struct(
        "nnl_frame_scorer_settings",
        columns=columns.count,
        stride=target.pipeline.stride,
        delay=scorer.delay,
        outputs=outputs,
    )
    return [
        Piece(
            "frame_scorer",
            settings,
            Columns.plain(target.classes),
            state_bytes=8,
            values=max(columns.count, target.classes),
            code_bytes=600,
            delay=scorer.delay,
            final_layers=(Softmax(outputs) if scorer.exclusive else Sigmoid(),),
        )
    ]


@lowers(WindowScorer)
def lower_window_scorer(scorer: WindowScorer, target: Target, columns: Columns) -> list[Piece]:
    measured = isinstance(target.pipeline.front, Measured)
    scale, gate = columns.scale[MAGNITUDE], None
    if scorer.gate:
        require(measured, "its gate has no magnitude to judge")
        gate = Struct(
            "nnl_gate",
            magnitude=target.value(scorer.gate.magnitude * scale),
            crossings=target.value(scorer.gate.crossings),
            label=scorer.gate.label,
            confirm=int(scorer.gate.confirm),
            margin=target.value(GATE_MARGIN),
        )
    _, inputs = lower_inputs(target, columns)
    settings = Struct(
        "nnl_window_scorer_settings",
        gate=gate,
        novelty=_novelty(scorer.novelty, target, inputs) if scorer.novelty else None,
        window=scorer.window,
        inputs=inputs.count,
        measured=int(measured),
        silence=target.value(SILENCE * scale),
    )
    return [
        Piece(
            "window_scorer",
            settings,
            Columns.plain(target.classes),
            state_bytes=32 + (8 * inputs.count if scorer.novelty else 0),
            values=target.classes,
            scratch=inputs.count,
            code_bytes=1500,
            delay=scorer.window,
            final_layers=(Softmax(),),
        )
    ]


def _novelty(novelty: Novelty, target: Target, inputs: Columns) -> Struct:
    scale = inputs.scale.ravel()[: len(novelty.scales)]
    return Struct(
        "nnl_novelty",
        centres=target.values(np.multiply(novelty.centres, scale).ravel()),
        scales=target.values(np.divide(novelty.scales, scale)),
        classes=len(novelty.centres),
        features=len(novelty.scales),
    )
