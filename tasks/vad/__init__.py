"""Endpoint detection: where calls, coughs or other sounds start and end in a recording."""

from typing import TYPE_CHECKING

from ..lazy import lazy_exports

if TYPE_CHECKING:
    from .data import Example as Example
    from .demonstration import demo as demo
    from .evaluation import evaluate as evaluate
    from .model import Model as Model
    from .prediction import predict as predict
    from .reviewing import review as review
    from .synthetic import synthesize as synthesize
    from .training import train as train

__getattr__, __all__ = lazy_exports(
    __name__, reproduce=".papers.vad.experiments", review="reviewing", Example="data"
)
