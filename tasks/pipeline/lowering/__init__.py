"""Lowering: from a pipeline's parts to the tables that drive their C, in float or in integers.

To give a new part its C, write `dsp/runtime/nnl_NAME.h`, list it in `all_parts.h` there, and mark
a function here with `@lowers(TheClass)`.
"""

# Each of these registers its parts.
from . import audio, clip, decoders, inputs, radio, scorers, sensors  # noqa: F401
from .host import in_integers, integer_pipeline
from .pieces import Piece
from .plan import Buffers, Lowerable, Plan, lower_model, model_obstacles

__all__ = [
    "Buffers",
    "Lowerable",
    "Piece",
    "Plan",
    "in_integers",
    "integer_pipeline",
    "lower_model",
    "model_obstacles",
]
