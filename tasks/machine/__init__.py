"""Working condition from sound: when a machine works, idles or stands, and for how long."""

from typing import TYPE_CHECKING

from ..lazy import lazy_exports

if TYPE_CHECKING:
    from .data import Labelled as Labelled
    from .demonstration import demo as demo
    from .evaluation import evaluate as evaluate
    from .experiments import reproduce as reproduce
    from .hours import predict as predict
    from .model import Model as Model
    from .synthetic import synthesize as synthesize
    from .training import train as train

__getattr__, __all__ = lazy_exports(
    __name__, reproduce="experiments", predict="hours", Labelled="data"
)
