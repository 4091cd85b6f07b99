"""Lowering the stages between a front end and the network."""

from __future__ import annotations

import math

import numpy as np

from nnlite.dsp.runtime.tables import Struct

from ..inputs import Average, NoiseFloor, RelativeLog, Select
from .pieces import Columns, Piece, Target, lowers, require


@lowers(Average)
def lower_average(stage: Average, target: Target, columns: Columns) -> list[Piece]:
    if stage.frames == 1:
        return []
    of_logs = bool(columns.logs.all())
    require(of_logs or not columns.logs.any(), "it averages powers together with other values")
    settings = Struct(
        "nnl_average_settings",
        columns=columns.count,
        frames=stage.frames,
        of_logs=int(of_logs),
        divisor=target.value(-math.log(stage.frames) if of_logs else 1 / stage.frames),
    )
    count = columns.count
    return [
        Piece(
            "average",
            settings,
            columns,
            state_bytes=4,
            values=count,
            code_bytes=500,
            instructions=16 * count,
            stride=stage.frames,
            delay=stage.frames - 1,
        )
    ]


@lowers(NoiseFloor)
def lower_noise_floor(stage: NoiseFloor, target: Target, columns: Columns) -> list[Piece]:
    require(columns.logs.all(), "its noise floor follows values that are no powers")
    rates, bands = stage.rates, columns.count
    settings = Struct(
        "nnl_noise_floor_settings",
        bands=bands,
        settle=math.floor(rates.settle),
        span=math.ceil(rates.span),
        log_tiny=target.value(math.log(rates.tiny)),
        smooth=target.value(rates.smooth),
        rise=target.value(rates.rise),
        fall=target.value(rates.fall),
    )
    return [
        Piece(
            "noise_floor",
            settings,
            Columns.plain(bands, 2),
            state_bytes=8,
            values=6 * bands,
            code_bytes=1100,
            instructions=85 * bands,
        )
    ]


@lowers(RelativeLog)
def lower_relative_log(stage: RelativeLog, target: Target, columns: Columns) -> list[Piece]:
    require(columns[stage.first :].logs.all(), "it takes the log of values that are no powers")
    bands = columns.count - stage.first
    settings = Struct(
        "nnl_relative_log_settings",
        first=stage.first,
        bands=bands,
        log_floor=target.value(math.log(stage.floor)),
        depth=target.value(stage.depth),
    )
    after = columns[: stage.first] + Columns.plain(bands + 1)
    return [Piece("relative_log", settings, after, values=after.count, instructions=24 * bands)]


@lowers(Select)
def lower_select(stage: Select, target: Target, columns: Columns) -> list[Piece]:
    chosen = np.arange(columns.count, dtype=np.uint16)[list(stage.columns)]
    count = len(chosen)
    settings = Struct("nnl_select_settings", columns=chosen, count=count)
    return [
        Piece(
            "select", settings, columns[chosen], values=count, code_bytes=80, instructions=6 * count
        )
    ]
