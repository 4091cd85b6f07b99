"""The compiled DSP kernels."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from nnlite.kernels import variant

if TYPE_CHECKING:
    from .dsp import Dsp


def compiled(dtype: np.dtype[Any]) -> Dsp:
    """The DSP kernels in this precision, for the instruction set in use."""
    module: Dsp = variant(__name__, dtype)
    return module
