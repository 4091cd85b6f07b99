"""Text to sparse TF-IDF rows of word, character and punctuation n-grams, in any script."""

from __future__ import annotations

import unicodedata
from collections import Counter
from collections.abc import Sequence
from functools import cache
from itertools import chain, groupby
from typing import Any

import numpy as np

from nnlite.arrays import Array

MAX_TERMS = 100_000
CHUNK = 2000  # texts at a time, which bounds the scratch memory
#: A term's first letter tells its kind: words, characters or shape. Each kind is scaled to a
#: length of its own, so that the many character n-grams do not drown the others.
KINDS = {"w": 1.0, "c": 0.7, "s": 0.6}
UNSPACED = ("CJK", "HIRAGANA", "KATAKANA", "THAI", "LAO", "KHMER", "MYANMAR")


@cache
def _spaced(character: str) -> str:
    """Marks, emoji and the characters of scripts without spaces are words of their own."""
    if character in "'’":
        return "'"
    mark = unicodedata.category(character)[0] in "PS"
    alone = mark or unicodedata.name(character, "").startswith(UNSPACED)
    return f" {character} " if alone else character


def _shape(word: str) -> str:
    """A mark stays itself; a word is A if it is shouted and otherwise a."""
    if len(word) == 1 and not word.isalnum():
        return word
    return "A" if len(word) > 1 and word.isupper() else "a"


def _runs(kind: str, items: Sequence[str]) -> list[str]:
    """Every run of one to three items; the start and the end count as items."""
    items = ["<s>", *items, "</s>"]
    runs = (" ".join(items[i : i + n]) for n in (2, 3) for i in range(len(items) - n + 1))
    return [kind + run for run in (*items[1:-1], *runs)]


def terms(text: str) -> list[str]:
    """The n-grams of one utterance, with repeats."""
    written = "".join(map(_spaced, unicodedata.normalize("NFKC", text))).split()
    words = [word.casefold() for word in written]
    shapes = []
    for shape, run in groupby(map(_shape, written)):
        shapes += [shape] if shape.isalpha() else list(run)
    length = f"s{len(words).bit_length()}"
    pieces = [
        "c" + word[i : i + n]
        for word in (f" {word} " for word in words)
        for n in (3, 4, 5)
        for i in range(len(word) - n + 1)
    ]
    return [*_runs("w", words), *pieces, *_runs("s", shapes), length, length + "".join(shapes[-1:])]


def vocabulary(texts: Sequence[str]) -> tuple[list[str], Array]:
    """The commonest terms that occur in two or more texts, and their weights (terms,): the inverse
    document frequency, or 1 for a shape, since the common shapes are the telling ones."""
    counts: Counter[str] = Counter()
    for text in texts:
        counts.update(set(terms(text)))
    common = sorted((-count, term) for term, count in counts.items() if count > 1)[:MAX_TERMS]
    idf = [1 if t[0] == "s" else 1 + np.log((1 + len(texts)) / (1 - n)) for n, t in common]
    return [term for _, term in common], np.array(idf, np.float32)


def tf_idf(texts: Sequence[str], known: Sequence[str], idf: Array) -> Any:
    """A sparse matrix (texts, known terms) of (1 + ln count) * idf, normalised by kind."""
    from scipy.sparse import csr_array, vstack

    index = {term: i for i, term in enumerate(known)}
    kinds = np.array([list(KINDS).index(term[0]) for term in known], np.int8)
    lengths = np.array(list(KINDS.values()))

    def rows(some: Sequence[str]) -> Any:
        found = [[i for i in map(index.get, terms(text)) if i is not None] for text in some]
        columns = np.fromiter(chain.from_iterable(found), np.int32)
        starts = np.cumsum([0, *map(len, found)], dtype=np.int32)
        x = csr_array((np.ones(len(columns), np.float32), columns, starts), (len(some), len(known)))
        x.sum_duplicates()
        x.data = (1 + np.log(x.data)) * idf[x.indices]
        kind = kinds[x.indices]
        block = np.repeat(np.arange(len(some)) * len(KINDS), np.diff(x.indptr)) + kind
        x.data *= lengths[kind] / np.sqrt(np.bincount(block, x.data**2))[block]
        return x

    return vstack([rows(texts[i : i + CHUNK]) for i in range(0, len(texts), CHUNK)], "csr")
