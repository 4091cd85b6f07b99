"""Band levels relative to a running noise floor, which is what survives a change of noise."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from nnlite.arrays import Array, floats
from nnlite.errors import NnliteError, check_real, check_type

from .kernels import compiled

if TYPE_CHECKING:
    from numpy.typing import ArrayLike


class FloorRates(NamedTuple):
    """The constants of `NoiseFloor`. Each rate is the share of the gap closed in one step."""

    tiny: float = 1e-7  #: added to the power before the log
    smooth: float = 0.3  #: of the smoothed level s towards the level L
    rise: float = 0.01  #: of the floor f towards s, upwards
    fall: float = 0.06  #: and downwards
    settle: float = 5  #: for this many first steps the floor is the mean of s
    span: float = 60  #: after each span of steps, f jumps up to the lowest s of the last two


class NoiseFloor:
    """Tracks each band's noise floor f along one signal, or along each of a batch of them.

    The floor falls quickly and rises slowly, catches up with a noise that has switched on, and
    stands still in digital silence.
    """

    def __init__(self, rates: FloorRates = FloorRates()) -> None:  # noqa: B008
        check_type("NoiseFloor", "rates", rates, FloorRates, "a FloorRates")
        for name, value in rates._asdict().items():
            check_real("NoiseFloor", f"rates.{name}", value)
        self.rates = rates
        self._state: Array | None = None

    def push(self, power: ArrayLike) -> Array:
        """Band powers (steps, bands) or (batch, steps, bands) to (..., steps, bands, 2).

        With L = ln(power + tiny), the two channels are (L + 9) / 4 and asinh(2 (L - f)).
        Any chunking gives the same bits.
        """
        dtype = None if self._state is None else self._state.dtype
        x = floats("NoiseFloor", "power", power, dtype)
        if x.ndim not in (2, 3) or not 0 <= x.min(initial=0) <= x.max(initial=0) < np.inf:
            raise NnliteError("NoiseFloor: power must be (steps, bands), finite and not negative")
        batch = x if x.ndim == 3 else x[None]
        shape = (len(batch), 4 * batch.shape[2] + 2)  # a FloorState of kernels/floor.pxi for each
        if self._state is None:
            self._state = np.zeros(shape, x.dtype)
        if self._state.shape != shape:
            raise NnliteError(
                f"NoiseFloor: power changed shape, to {x.shape}; use a new NoiseFloor"
            )
        levels = compiled(x.dtype).above_floor(batch, self._state, self.rates._asdict())
        return levels.reshape(*x.shape, 2)
