"""Lowering the front end for sensors."""

from __future__ import annotations

import math

import numpy as np

from nnlite.dsp.runtime.tables import Struct
from nnlite.dsp.sensors import FLOOR, sensor_band_filters
from nnlite.dsp.tables import hann

from ..sensors import SensorBands
from .audio import band_logs
from .fft import BEFORE, SMALLEST_FFT, lower_framing
from .pieces import ONE, Columns, Piece, Target, lowers
from .samples import FULL_SCALE, SampleFormat

#: The samples' full scale, in standard deviations of the training data. A 16-bit sample's rounding
#: then stays below the features' FLOOR.
RANGE = 32


@lowers(SensorBands)
def lower_sensor_bands(front: SensorBands, target: Target, _: Columns) -> list[Piece]:
    length, channels = front.length, len(front.channels)
    # A frame too short for the FFT is padded with zeros, which puts more bins between its own.
    n_fft, own = max(length, SMALLEST_FFT), sensor_band_filters(length)
    filters = np.zeros((len(own), n_fft // 2 + 1))
    filters[:, :: n_fft // length] = own * RANGE**2
    spectrum = band_logs(target, hann(length), length, filters, 0.0, False)
    framing, state_bytes = lower_framing(target, length, front.hop, channels)
    unit, one = (RANGE / FULL_SCALE, ONE) if target.int8 else (RANGE, 1)
    settings = Struct(
        "nnl_sensor_bands_settings",
        framing=framing,
        spectrum=spectrum.settings,
        columns=front.columns,
        unit=target.value(unit),
        log_unit=target.value(math.log(unit**2 / one)),
        floor=target.value(FLOOR / unit**2),
        log_floor=target.value(math.log(FLOOR)),
    )
    gains = tuple(1 / (RANGE * scale) for scale in front.scales)
    products = length * channels * (channels + 1) // 2
    return [
        Piece(
            "sensor_bands",
            settings,
            Columns.plain(front.columns),
            state_bytes=state_bytes,
            values=front.columns + 2 * channels + len(filters) + BEFORE + length,
            scratch=spectrum.scratch,
            code_bytes=spectrum.code_bytes + 2400,
            instructions=channels * (spectrum.instructions + 30 * length + 1000) + 10 * products,
            long_products=products,
            in_lanes=channels * spectrum.in_lanes,
            multiply_adds=channels * spectrum.multiply_adds + products,
            delay=length / 2 / front.hop,
            samples=SampleFormat(channels, offsets=front.offsets, gains=gains, has_gaps=True),
        )
    ]
