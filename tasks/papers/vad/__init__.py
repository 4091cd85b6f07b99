"""Xiong and Cang, "The voice activity detection for oink in fattening pig houses" (2020)."""

from .recipe import Recipe

__all__ = ["Recipe"]
