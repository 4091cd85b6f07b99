"""Emotion recognition in conversation, with a hierarchical R-GCN (Lai, Li, Hu and Yan, 2022)."""

from typing import TYPE_CHECKING

from ..lazy import lazy_exports

if TYPE_CHECKING:
    from ..papers.emotion import reproduce as reproduce
    from .data import read as read
    from .demonstration import demo as demo
    from .dialogues import Dialogues as Dialogues
    from .evaluation import evaluate as evaluate
    from .model import Model as Model
    from .network import HRGCN as HRGCN
    from .prediction import predict as predict
    from .synthetic import synthesize as synthesize
    from .training import train as train

__getattr__, __all__ = lazy_exports(
    __name__, reproduce=".papers.emotion", Dialogues="dialogues", read="data", HRGCN="network"
)
