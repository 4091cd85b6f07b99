"""Opening a model of format 1, which held its n-grams as text."""

from functools import reduce

import numpy as np

from nnlite.modelfile import Contents

from . import ngrams

KINDS = {"w": ngrams.WORDS, "c": ngrams.CHARACTERS, "s": ngrams.SHAPES}  # by a term's first letter


def upgrade(contents: Contents) -> Contents:
    """Hash the terms. Such a model reads digits as they are, and always uses the context."""
    arrays = dict(contents.arrays)
    terms = arrays.pop("terms").tobytes().decode().splitlines()
    arrays["hashes"] = np.array([_hashed(KINDS[term[0]], term[1:]) for term in terms], np.int64)
    arrays["regression"] = arrays.pop("scorer")
    settings = contents.settings | {"mask_digits": False, "known_words": 0.0, "context": 1.0}
    return contents._replace(settings=settings, arrays=arrays)


def _hashed(kind: int, ngram: str) -> int:
    items = [ngram] if kind == ngrams.CHARACTERS else ngram.split(" ")
    return reduce(ngrams.followed_by, [ngrams.hashed(kind, item) for item in items])
