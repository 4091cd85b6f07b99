"""How a front end's samples become the chip's 16-bit integers."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from nnlite.arrays import Array
from nnlite.dsp.runtime import _parts

FULL_SCALE = 1 << 15  #: of a 16-bit sample
GAP = -FULL_SCALE  #: NNL_GAP


class SampleFormat(NamedTuple):
    """A sample has a value for each of the `channels`. The C works on (value - offset) * gain,
    whose full scale is 1. Without `offsets` and `gains`, that is the value itself."""

    channels: int = 1
    is_complex: bool = False  #: the two channels are I and Q
    offsets: tuple[float, ...] = ()
    gains: tuple[float, ...] = ()
    #: A value that is not finite marks a gap: GAP in 16 bits, and NaN in float. Otherwise it is 0.
    has_gaps: bool = False

    def to_pcm(self, samples: Array) -> Array:
        """Python's samples as int16 (count, channels), as the export's float call makes them."""
        if self.is_complex:
            samples = np.column_stack([samples.real, samples.imag])
        values = np.reshape(samples, (-1, self.channels)).astype(np.float32, copy=False)
        if self.gains:
            offsets, gains = np.array([self.offsets, self.gains], np.float32)
            with np.errstate(over="ignore"):
                values = (values - offsets) * gains
        pcm = np.empty(values.shape, np.int16)
        _parts.to_pcm(values.ravel(), pcm.ravel(), self.has_gaps)
        return pcm

    def from_pcm(self, pcm: Array) -> Array:
        """The samples that 16-bit integers (count, channels) stand for."""
        values = pcm / np.float32(FULL_SCALE)
        if self.has_gaps:
            values[pcm == GAP] = np.nan
        if self.gains:
            values = values / np.array(self.gains, np.float32) + np.array(self.offsets, np.float32)
        if self.is_complex:
            return values.view(np.complex64).ravel()
        return values if self.has_gaps else values.ravel()
