"""Utterances to numbers: n-grams and the user's vectors side by side, and a dense summary."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from nnlite import NnliteError
from nnlite.arrays import Array

from . import ngrams
from .dialogues import Dialogues

#: The typical length of a standardised vector, beside the n-grams' lengths in `ngrams.KINDS`.
VECTOR_LENGTH = 0.6


class Rows(NamedTuple):
    """A matrix (utterances, terms + width) kept as its sparse and its dense columns."""

    sparse: Any
    dense: Array

    @property
    def width(self) -> int:
        """The number of columns."""
        return int(self.sparse.shape[1] + self.dense.shape[1])

    def take(self, rows: Array) -> Rows:
        """Some of the rows."""
        return Rows(self.sparse[rows], self.dense[rows])

    def times(self, matrix: Array) -> Array:
        """This matrix times `matrix` (columns, k)."""
        terms = self.sparse.shape[1]
        return self.sparse @ matrix[:terms] + self.dense @ matrix[terms:]

    def transposed_times(self, matrix: Array) -> Array:
        """This matrix's transpose times `matrix` (utterances, k)."""
        return np.vstack([self.sparse.T @ matrix, self.dense.T @ matrix])


def learn(data: Dialogues) -> dict[str, Array]:
    """The arrays that `Featuriser` needs: the vocabulary, and the vectors' mean and scale."""
    known, idf = ngrams.vocabulary([text for text in data.text or [] if text])
    vectors = np.zeros((1, 0)) if data.vectors is None else data.vectors
    if not (known or vectors.size):
        raise NnliteError(f"{data.source}: there is no text to learn from; add it, or --features")
    mean, scale = standardiser(vectors)
    return {
        "terms": np.frombuffer("\n".join(known).encode(errors="replace"), np.uint8),
        "idf": idf,
        "vector_mean": mean,
        "vector_scale": scale * (VECTOR_LENGTH / max(len(scale), 1) ** 0.5),
    }


def standardiser(x: Array) -> tuple[Array, Array]:
    """Each column's mean, and the factor that makes its spread 1 (or 0, if it is constant)."""
    mean, spread = x.mean(axis=0, dtype=np.float64), x.std(axis=0, dtype=np.float64)
    varies = spread > 1e-5 * np.abs(mean) + 1e-12 * spread.max(initial=0)
    return mean.astype(np.float32), (varies / np.where(varies, spread, 1)).astype(np.float32)


class Featuriser:
    """Turns dialogues into `Rows`, with the arrays that `learn` gave."""

    def __init__(self, arrays: Mapping[str, Array]) -> None:
        self.terms = arrays["terms"].tobytes().decode().splitlines()
        self.idf = arrays["idf"].reshape(len(self.terms))
        self.mean = arrays["vector_mean"].reshape(-1)
        self.scale = arrays["vector_scale"].reshape(self.mean.shape)

    def __call__(self, data: Dialogues) -> Rows:
        vectors = np.zeros((len(data), 0), np.float32) if data.vectors is None else data.vectors
        if (given := vectors.shape[1]) != (needed := len(self.mean)):
            remedy = "give the same kind with --features" if needed else "leave out --features"
            raise NnliteError(
                f"{data.source}: the model takes {needed or 'no'} vector values for each "
                f"utterance, and got {given or 'none'}; {remedy}"
            )
        if self.terms and data.text is None:
            raise NnliteError(
                f"{data.source}: the model reads text, and there is none; name its column with "
                "--text-column"
            )
        sparse = ngrams.tf_idf(data.text or [""] * len(data), self.terms, self.idf)
        return Rows(sparse, (vectors - self.mean) * self.scale)


def main_axes(x: Rows, count: int, rng: np.random.Generator) -> Array:
    """Up to `count` leading right singular vectors (columns, count), by subspace iteration."""
    basis = rng.standard_normal((len(x.dense), count + 10), np.float32)
    for _ in range(4):
        basis = np.linalg.qr(x.times(x.transposed_times(basis)))[0]
    axes, sizes, _ = np.linalg.svd(x.transposed_times(basis), full_matrices=False)
    return np.ascontiguousarray(axes[:, sizes > 1e-3 * sizes.max(initial=0)][:, :count])
