"""Emotion recognition in conversation, with a hierarchical R-GCN (Lai, Li, Hu and Yan, 2022)."""

from ..common.lazy import lazy_exports

__getattr__, __all__ = lazy_exports(
    __name__, Dialogues="dialogues", read="data", Design="network", HRGCN="network"
)
