"""What every compiled variant of dsp.pxi offers."""

from collections.abc import Hashable
from typing import Protocol

from nnlite.arrays import Array
from nnlite.kernels.engine import Vector

class FFT:
    def __init__(self, N: int): ...
    def apply(self, frames: Array, power: bool) -> Array: ...

class Filters:
    def __init__(self, matrix: Array): ...
    def apply(self, rows: Array) -> Array: ...

class Analyzer:
    outputs: int
    def __init__(
        self,
        coefficient: float,
        window: Array,
        hop: int,
        fft: FFT,
        filters: Filters,
        floor: float,
        dct: Filters | None,
    ): ...
    def apply(self, samples: Array, start: int, result: Array) -> None: ...

class Dsp(Vector, Hashable, Protocol):
    FFT: type[FFT]
    Filters: type[Filters]
    Analyzer: type[Analyzer]
    def preemphasis(self, x: Array, coefficient: float) -> Array: ...
    def logarithm(self, x: Array, floor: float) -> Array: ...
    def measure_frames(self, name: str, frames: Array, threshold: float) -> Array: ...
    def fill_deltas(self, features: Array, columns: int, D: int) -> None: ...
    def distances(
        self, name: str, rows: Array, mean: Array, std: Array, in_order: bool
    ) -> Array: ...
    def mean_and_variance(self, blocks: Array) -> Array: ...
    def clip_impulses(self, blocks: Array, head: int, limit: float) -> Array: ...
    def autocovariance(self, blocks: Array, lags: int) -> Array: ...
    def above_floor(
        self,
        power: Array,
        state: Array,
        tiny: float,
        smooth: float,
        rise: float,
        fall: float,
        settle: float,
        span: float,
    ) -> Array: ...
    def sensor_features(
        self, samples: Array, hop: int, window: Array, fft: FFT, bands: Filters, floor: float
    ) -> Array: ...
