"""One label for each clip of sound or of a sensor log: a keyword, an animal, a gesture."""

from typing import TYPE_CHECKING

from ..lazy import lazy_exports

if TYPE_CHECKING:
    from .data import Clip as Clip
    from .demonstration import demo as demo
    from .evaluation import evaluate as evaluate
    from .model import Model as Model
    from .prediction import predict as predict
    from .synthetic import synthesize as synthesize
    from .training import train as train

__getattr__, __all__ = lazy_exports(__name__, Clip="data")
