"""Utterances to numbers: n-grams and the user's vectors side by side, and their main axes."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from nnlite import NnliteError
from nnlite.arrays import Array

from .dialogues import Dialogues
from .ngrams import Vocabulary, tokenise

#: The typical length of a standardised vector, beside `ngrams.LENGTHS`.
VECTOR_LENGTH = 0.6


class Features(NamedTuple):
    """A matrix (utterances, terms + width), kept as its sparse and its dense columns."""

    sparse: Any
    dense: Array

    def take(self, rows: Array) -> "Features":
        """Some of the rows."""
        return Features(self.sparse[rows], self.dense[rows])

    def times(self, matrix: Array) -> Array:
        """This matrix times `matrix` (columns, k)."""
        terms = self.sparse.shape[1]
        return self.sparse @ matrix[:terms] + self.dense @ matrix[terms:]

    def transposed_times(self, matrix: Array) -> Array:
        """This matrix's transpose times `matrix` (utterances, k)."""
        return np.vstack([self.sparse.T @ matrix, self.dense.T @ matrix])

    def main_axes(self, count: int, rng: np.random.Generator) -> Array:
        """Up to `count` leading right singular vectors (columns, count), by subspace iteration."""
        spare = 10  # further directions, with which the leading ones converge sooner
        basis = rng.standard_normal((len(self.dense), count + spare), np.float32)
        for _ in range(4):
            basis = np.linalg.qr(self.times(self.transposed_times(basis)))[0]
        axes, sizes, _ = np.linalg.svd(self.transposed_times(basis), full_matrices=False)
        return np.ascontiguousarray(axes[:, sizes > 1e-3 * sizes.max(initial=0)][:, :count])


def standardiser(x: Array) -> tuple[Array, Array]:
    """Each column's mean, and the factor that makes its spread 1 (or 0, if it is constant)."""
    mean = x.mean(axis=0, dtype=np.float64)
    spread = x.std(axis=0, dtype=np.float64)
    varies = spread > 1e-5 * np.abs(mean) + 1e-12 * spread.max(initial=0)
    factor = np.divide(1, spread, out=np.zeros_like(spread), where=varies)
    return mean.astype(np.float32), factor.astype(np.float32)


def learn(data: Dialogues) -> tuple[dict[str, Any], dict[str, Array]]:
    """The settings and the arrays of a `Featuriser` for such dialogues."""
    texts = [tokenise(text) for text in data.text or [] if text]
    vocabulary = Vocabulary.learn(texts)
    vectors = np.zeros((1, 0)) if data.vectors is None else data.vectors
    if not (vocabulary.columns or vectors.size):
        raise NnliteError(f"{data.source}: there is no text to learn from; add it, or `features=`")
    mean, scale = standardiser(vectors)
    scale *= VECTOR_LENGTH / max(len(scale), 1) ** 0.5
    counts = [vocabulary.known_words(tokens) for tokens in texts]
    known_share = sum(known for known, _ in counts) / (1 + sum(words for _, words in counts))
    settings = {"mask_digits": True, "known_words": known_share}
    arrays = {"hashes": vocabulary.hashes, "idf": vocabulary.idf}
    return settings, arrays | {"vector_mean": mean, "vector_scale": scale}


class Featuriser:
    """Turns dialogues into `Features`, with the settings and arrays that `learn` gave."""

    def __init__(self, settings: Mapping[str, Any], arrays: Mapping[str, Array]) -> None:
        self.mask_digits = bool(settings["mask_digits"])
        self.known_words = float(settings["known_words"])
        self.vocabulary = Vocabulary(arrays["hashes"].reshape(-1), arrays["idf"].reshape(-1))
        self.mean = arrays["vector_mean"].reshape(-1)
        self.scale = arrays["vector_scale"].reshape(self.mean.shape)

    def __call__(self, data: Dialogues) -> Features:
        vectors = np.zeros((len(data), 0), np.float32) if data.vectors is None else data.vectors
        given, needed = vectors.shape[1], len(self.mean)
        if given != needed:
            remedy = "give the same kind with" if needed else "leave out"
            raise NnliteError(
                f"{data.source}: the model takes {needed} vector values for each utterance, and "
                f"got {given}; {remedy} `features=`"
            )
        if self.vocabulary.columns and data.text is None:
            raise NnliteError(
                f"{data.source}: the model reads text, and there is none; name its column with "
                "`text_column=NAME`"
            )
        texts = [tokenise(text, self.mask_digits) for text in data.text or [""] * len(data)]
        return Features(self.vocabulary.tf_idf(texts), (vectors - self.mean) * self.scale)

    def why_unreadable(self, text: str) -> str | None:
        """Why the model has nothing to go on in an utterance with this text; None if it has."""
        if len(self.mean):  # it has a vector too
            return None
        if not text:
            return "the text is empty"
        if self.vocabulary.is_foreign(tokenise(text, self.mask_digits), self.known_words):
            return "the model knows too few of these words"
        return None
