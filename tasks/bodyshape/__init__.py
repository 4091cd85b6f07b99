"""Body-shape types from a table of measurements, after Wang and Chen's LSTM for bust shapes."""

from ..common.lazy import lazy_exports

__getattr__, __all__ = lazy_exports(__name__)
