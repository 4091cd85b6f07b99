"""Lowering the scorers."""

from __future__ import annotations

from nnlite import Sigmoid, Softmax
from nnlite.dsp.runtime.tables import Struct

from ..audio import MAGNITUDE, SILENCE, Measured
from ..frame_scorers import FrameScorer
from ..window_scorer import GATE_MARGIN, WindowScorer
from .pieces import Columns, Piece, Target, lowers, require


@lowers(FrameScorer)
def lower_frame_scorer(scorer: FrameScorer, target: Target, columns: Columns) -> list[Piece]:
    settings = Struct(
        "nnl_frame_scorer_settings",
        columns=columns.count,
        stride=target.pipeline.stride,
        delay=scorer.delay,
    )
    return [
        Piece(
            "frame_scorer",
            settings,
            Columns.plain(target.classes),
            state_bytes=8,
            values=columns.count,
            code_bytes=600,
            delay=scorer.delay,
            final_layers=(Sigmoid(),),
        )
    ]


@lowers(WindowScorer)
def lower_window_scorer(scorer: WindowScorer, target: Target, columns: Columns) -> list[Piece]:
    require(scorer.novelty is None, "its anomaly score has no C version")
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
    settings = Struct(
        "nnl_window_scorer_settings",
        gate=gate,
        window=scorer.window,
        measured=int(measured),
        silence=target.value(SILENCE * scale),
    )
    return [
        Piece(
            "window_scorer",
            settings,
            Columns.plain(target.classes),
            state_bytes=32,
            values=target.classes,
            code_bytes=1000,
            delay=scorer.window,
            final_layers=(Softmax(),),
        )
    ]
