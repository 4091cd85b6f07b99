"""Lowering the parts that label a whole clip."""

from __future__ import annotations

import math

from nnlite import Softmax
from nnlite.dsp.runtime.tables import Struct

from ..audio import SILENT_POWER, Mel
from ..clip import ClipScorer, Likeliest, PeakLog
from ..sensors import SensorBands
from ..timeline import UNKNOWN
from .pieces import Columns, Piece, Target, lowers, require


@lowers(PeakLog)
def lower_peak_log(stage: PeakLog, target: Target, columns: Columns) -> list[Piece]:
    require(columns.logs.all(), "it takes the log of values that are no powers")
    bands = columns.count
    settings = Struct(
        "nnl_peak_log_settings",
        bands=bands,
        depth=target.value(stage.depth),
        follow=target.value(stage.follow),
    )
    after = Columns.plain(bands, 2)
    return [
        Piece("peak_log", settings, after, state_bytes=8, values=3 * bands, instructions=35 * bands)
    ]


@lowers(ClipScorer)
def lower_clip_scorer(scorer: ClipScorer, target: Target, columns: Columns) -> list[Piece]:
    front = type(target.pipeline.front)
    require(front in (Mel, SensorBands), "its clips have neither mel bands nor sensor bands")
    bands = columns.count if front is Mel else 0
    settings = Struct(
        "nnl_clip_scorer_settings", bands=bands, silence=target.value(math.log(SILENT_POWER))
    )
    return [
        Piece(
            "clip_scorer",
            settings,
            Columns.plain(target.classes),
            state_bytes=4,
            values=2 * target.classes,
            code_bytes=500,
            instructions=100 + 8 * bands,
            final_layers=(Softmax(),),
        )
    ]


@lowers(Likeliest)
def lower_likeliest(decoder: Likeliest, target: Target, columns: Columns) -> list[Piece]:
    return [Piece("likeliest", None, columns, labels=(UNKNOWN,))]
