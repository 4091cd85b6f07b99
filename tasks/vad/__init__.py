"""Endpoint detection: where calls, coughs or other sounds start and end in a recording."""

from typing import TYPE_CHECKING

from ..lazy import lazy_exports

if TYPE_CHECKING:
    from .clips import review as review
    from .data import Example as Example
    from .demonstration import demo as demo
    from .evaluation import evaluate as evaluate
    from .experiments import reproduce as reproduce
    from .model import Model as Model
    from .prediction import predict as predict
    from .synthetic import synthesize as synthesize
    from .training import train as train

__getattr__, __all__ = lazy_exports(
    __name__, reproduce="experiments", predict="prediction", review="clips", Example="data"
)
