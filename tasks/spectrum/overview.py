"""A spectrogram and scores of a capture of any length, in bounded memory."""

from __future__ import annotations

import math

import numpy as np

from nnlite.arrays import Array

from ..pipeline.radio import spectra

BINS, COLUMNS = 128, 1024


class Peaks:
    """Rows in turn, of which each `factor` are merged into their maximum to stay few."""

    def __init__(self, *shape: int) -> None:
        self.rows, self.factor, self._seen = np.full((2 * COLUMNS, *shape), -np.inf), 1, 0

    def push(self, rows: Array) -> None:
        """Add rows (count, *shape)."""
        while self._seen + len(rows) > len(self.rows) * self.factor:
            self.rows[:COLUMNS] = np.maximum(self.rows[::2], self.rows[1::2])
            self.rows[COLUMNS:], self.factor = -np.inf, 2 * self.factor
        place = (self._seen + np.arange(len(rows))) // self.factor
        place, starts = np.unique(place, return_index=True)
        self.rows[place] = np.maximum(self.rows[place], np.maximum.reduceat(rows, starts))
        self._seen += len(rows)

    def result(self) -> Array:
        """The merged rows so far."""
        return self.rows[: math.ceil(self._seen / self.factor)]


class Overview:
    """What a scan keeps for its plot. Taking maxima keeps the shortest bursts in view."""

    def __init__(self) -> None:
        self.power, self.scores = Peaks(BINS), Peaks()
        self._rest = np.zeros(0, np.complex64)

    def add_samples(self, z: Array) -> None:
        """Add the next samples to the spectrogram."""
        z = np.concatenate([self._rest, z])
        self._rest = z[len(z) // BINS * BINS :]
        self.power.push(spectra(z, BINS))
