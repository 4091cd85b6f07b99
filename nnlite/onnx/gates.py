"""The order of a recurrent layer's gates: PyTorch's, which nnlite keeps, and ONNX's."""

import numpy as np

from ..arrays import Array

TORCH_GATES = {"LSTM": "ifgo", "GRU": "rzn"}
ONNX_GATES = {"LSTM": "iofg", "GRU": "zrn"}
DIRECTION_SUFFIXES = ("", "_reverse")


def reorder(weights: Array, old: str, new: str) -> Array:
    """Weights (gates * hidden, ...) with their gates in another order."""
    gates = dict(zip(old, np.split(weights, len(old)), strict=True))
    return np.concatenate([gates[letter] for letter in new])
