"""A trained pipeline as plain C99, for microcontrollers."""

from .writer import export

__all__ = ["export"]
