"""The paper's recipe: 38 features at 2048 Hz, in windows of 2 s, behind a gate that is trusted."""

from __future__ import annotations

import math

from numpy.random import Generator

from nnlite import dsp
from nnlite.arrays import Array

from ...machine.features import CEPSTRAL
from ...machine.recipe import SoundRecipe


class Recipe(SoundRecipe):
    """It has no augmentation and no anomaly score."""

    RATE = 2048
    FEATURES = ("magnitude", "zcr", *CEPSTRAL)

    window, smooth = 99, 3.0
    confirms_gate = False

    @staticmethod
    def preset_at(rate: int) -> dsp.Preset:
        """Frames of 40 ms, every 20 ms."""
        n_fft = 2 ** math.ceil(math.log2(round(0.04 * rate)))
        return dsp.Preset(0.04, 0.02, edges="drop", n_fft=n_fft, n_filters=20, energy="none")

    def choose_bands(self, classes: int) -> None:
        """Every sound gets a class, and must have the model's whole rate."""

    def augment(self, frames: Array, lengths: Array, rng: Generator) -> None:
        """The windows stay as they are."""
