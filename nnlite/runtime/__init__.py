"""Networks in C, for a microcontroller and for `nnlite.quantize`.

`lowering` turns a network into a list of operations, `tables` gives their constants in floats or
in integers, and `source` writes those as C. The headers beside them run the operations.
"""

from .lowering import Program, input_shape, lower, obstacles
from .source import NetworkSource, network_source

__all__ = ["NetworkSource", "Program", "input_shape", "lower", "network_source", "obstacles"]
