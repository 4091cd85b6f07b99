"""Opening a model of format 1, which held its n-grams as text."""

import numpy as np

from nnlite.modelfile import Contents

from . import ngrams

KINDS = {"w": ngrams.WORDS, "c": ngrams.CHARACTERS, "s": ngrams.SHAPES}  # by a term's first letter


def upgrade(contents: Contents) -> Contents:
    """Hash the terms. Such a model reads digits as they are, and always uses the context."""
    arrays = dict(contents.arrays)
    terms = arrays.pop("terms").tobytes().decode().splitlines()
    arrays["hashes"] = np.array([ngrams.hashed(KINDS[t[0]], t[1:]) for t in terms], np.int64)
    arrays["regression"] = arrays.pop("scorer")
    settings = contents.settings | {"mask_digits": False, "known_words": 0.0, "context": 1.0}
    return contents._replace(settings=settings, arrays=arrays)
