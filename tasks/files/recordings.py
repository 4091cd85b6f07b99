"""Finding recordings."""

from pathlib import Path

from .audio import NEED_CONVERTING, SUFFIXES
from .finding import Inputs, find_files


def find_audio(inputs: Inputs, *, labelled: bool = False) -> list[Path]:
    """The recordings that are named, or that lie at any depth in named folders."""
    return find_files(inputs, SUFFIXES + NEED_CONVERTING, "audio")
