"""Lowering a radio's parts. Only the whole band has C, and no channel of it."""

from __future__ import annotations

import math

import numpy as np

from nnlite.dsp.iq import HEAD
from nnlite.dsp.runtime.tables import Struct

from ..decisions import RUNS, DecisionScorer, Threshold
from ..noise_check import LEVEL_RANGE, MEMORY
from ..radio import CHI2_16, FEATURES, LAGS, LEVEL, MEAN, POWER, LagFeatures, Lags, Scaler
from .decoders import lower_events
from .pieces import ONE, Columns, Piece, Target, lowers, require
from .samples import FULL_SCALE, SampleFormat

SAMPLE_FACTOR = 8  #: NNL_SAMPLE_FACTOR, in integers
#: The amplitudes of noise that 16-bit samples hold well. Any other is brought to USUAL_NOISE.
WEAKEST_NOISE, USUAL_NOISE, STRONGEST_NOISE = 1 / FULL_SCALE, 1 / 64, 1 / 2
MOST_LIMIT, MOST_STEPS = 8, 100  # so that no integer overflows
RECALIBRATE = "calibrate on this receiver's noise, and export again"
STATUSES = (
    "there is no signal, only constant samples; check the receiver",
    f"the noise's level has changed, as with a change of gain; {RECALIBRATE}",
    f"the noise is unlike the calibration's; if no transmitter is always on, {RECALIBRATE}",
)
UNCALIBRATED = (
    "this model knows only simulated white noise, so on a real receiver an empty band may read as "
    "occupied; train with `noise=CAPTURE`"
)


def _stages(target: Target) -> tuple[LagFeatures, Scaler]:
    """The radio's parts come only together, and the C of each needs to know the others."""
    features, scaler = target.pipeline.inputs
    assert isinstance(features, LagFeatures) and isinstance(scaler, Scaler)
    return features, scaler


def _gain(target: Target) -> float:
    """What floats are multiplied by: 1, unless the calibration's noise does not suit 16 bits."""
    features, scaler = _stages(target)
    if not (target.int8 and scaler.scale[LEVEL]):
        return 1.0
    noise, offset = math.exp(scaler.centre[LEVEL] / 2), math.hypot(*(features.offset or (0, 0)))
    if WEAKEST_NOISE <= noise <= STRONGEST_NOISE and offset < 1:
        return 1.0
    return 2.0 ** -math.ceil(math.log2(max(noise / USUAL_NOISE, 2 * offset)))


def _unit(target: Target) -> float:
    """The number by which the C holds a sample of 1."""
    return _gain(target) * SAMPLE_FACTOR * FULL_SCALE if target.int8 else 1.0


@lowers(Lags)
def lower_lags(front: Lags, target: Target, _: Columns) -> list[Piece]:
    require((front.limit or 0) <= MOST_LIMIT, f"its limiter's bound is above {MOST_LIMIT}")
    piece, unit, gain = min(HEAD, front.block), _unit(target), _gain(target)
    settings = Struct(
        "nnl_lags_settings",
        block=front.block,
        piece=piece,
        limit=target.value(front.limit or 0),
        log_unit=target.value(-math.log(front.block * unit**2)),
    )
    columns = Columns.plain(front.columns)
    columns.logs[POWER] = True
    columns.scale[MEAN] = unit / ONE if target.int8 else 1
    samples = SampleFormat(channels=2, is_complex=True)
    if gain != 1:
        samples = samples._replace(offsets=(0.0, 0.0), gains=(gain, gain))
    return [
        Piece(
            "lags",
            settings,
            columns,
            state_bytes=8 * (2 * LAGS + 7) + 4 * (2 * LAGS + 6),
            values=front.columns + 2 * (LAGS + piece),
            code_bytes=4000,
            instructions=2000 + 190 * front.block,
            long_products=4 * (LAGS + 1) * front.block,
            multiply_adds=(4 * (LAGS + 1) + 2) * front.block,
            samples=samples,
        )
    ]


def _features_settings(target: Target) -> Struct:
    features, _ = _stages(target)
    unit, offset = _unit(target), None
    if features.least is not None:
        offset = target.values(np.array(features.offset or (0, 0)) * unit / target.value(1))
    return Struct(
        "nnl_lag_features_settings",
        offset=offset,
        log_least=target.value(math.log(features.least or 1)),
        log_unit=target.value(-2 * math.log(unit)),
    )


@lowers(LagFeatures)
def lower_lag_features(_: LagFeatures, target: Target, columns: Columns) -> list[Piece]:
    settings, features = _features_settings(target), Columns.plain(FEATURES)
    return [
        Piece("lag_features", settings, features, state_bytes=4, values=FEATURES, code_bytes=700)
    ]


def _scaler_settings(target: Target) -> Struct:
    _, scaler = _stages(target)
    centre, scale = target.values(scaler.centre), target.values(scaler.scale)
    return Struct("nnl_spreads_settings", centre=centre, scale=scale)


@lowers(Scaler)
def lower_scaler(_: Scaler, target: Target, columns: Columns) -> list[Piece]:
    return [Piece("spreads", _scaler_settings(target), columns, values=FEATURES, instructions=500)]


def _least_occupied(target: Target) -> float:
    decoder = target.pipeline.decoder
    assert isinstance(decoder, Threshold)
    return target.threshold(np.nextafter(np.float32(decoder.threshold), np.float32(np.inf)))


@lowers(DecisionScorer)
def lower_decision_scorer(scorer: DecisionScorer, target: Target, columns: Columns) -> list[Piece]:
    check = scorer.check
    require(scorer.window <= MOST_STEPS, f"its decisions have more than {MOST_STEPS} steps")
    assert check is not None
    low, high = check.bounds or (-LEVEL_RANGE, LEVEL_RANGE)
    noise_check = Struct(
        "nnl_noise_check",
        scaler=_scaler_settings(target),
        has_bounds=int(check.bounds is not None),
        low=target.value(low),
        high=target.value(high),
        patience=check.patience,
        memory=MEMORY,
        tolerance=target.value(check.tolerance),
        chi2=target.value(CHI2_16),
    )
    settings = Struct(
        "nnl_decision_scorer_settings",
        features=_features_settings(target),
        check=noise_check,
        window=scorer.window,
        threshold=_least_occupied(target),
    )
    return [
        Piece(
            "decision_scorer",
            settings,
            Columns.plain(1),
            state_bytes=8 * 2 * LAGS + 48,
            values=2 * columns.count,
            code_bytes=1800,
            instructions=900,
            delay=scorer.window,
            gives_log_odds=True,
            statuses=STATUSES,
            caution="" if check.bounds else UNCALIBRATED,
        )
    ]


@lowers(Threshold)
def lower_threshold(_: Threshold, target: Target, columns: Columns) -> list[Piece]:
    settings = Struct("nnl_threshold_settings", threshold=_least_occupied(target))
    verdicts = Piece("threshold", settings, columns, code_bytes=50, instructions=20)
    return [verdicts, *lower_events(RUNS, target, columns)]
