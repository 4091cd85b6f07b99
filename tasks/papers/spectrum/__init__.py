"""SNEG-LSTM: an LSTM on the Anderson-Darling distances of block energies from a signal's law."""

from .experiments import reproduce
from .recipe import assemble, train

__all__ = ["assemble", "reproduce", "train"]
