"""Liu, Yao and Yang: the working condition of construction vehicles from audio features."""

from .recipe import Recipe

__all__ = ["Recipe"]
