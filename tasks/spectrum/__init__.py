"""Spectrum sensing: when a radio band, or one channel of it, is occupied."""

from typing import TYPE_CHECKING

from ..lazy import lazy_exports

if TYPE_CHECKING:
    from ..files.iq import Capture as Capture
    from .demonstration import demo as demo
    from .evaluation import evaluate as evaluate
    from .model import Model as Model
    from .prediction import predict as predict
    from .scan import Scan as Scan
    from .simulator import Receiver as Receiver
    from .simulator import simulate as simulate
    from .synthetic import synthesize as synthesize
    from .training import train as train

__getattr__, __all__ = lazy_exports(
    __name__,
    Capture=".files.iq",
    Scan="scan",
    Receiver="simulator",
    simulate="simulator",
    reproduce=".papers.spectrum",
)
