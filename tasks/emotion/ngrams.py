"""Text to sparse TF-IDF rows of word, character and punctuation n-grams, in any script.

An n-gram is kept only as a hash, and every run of digits is read as 0, so that a model file holds
neither the words nor the numbers of its training text.
"""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from functools import cache, lru_cache
from hashlib import blake2b
from itertools import chain, groupby
from typing import Any

import numpy as np

from nnlite.arrays import Array

MAX_TERMS = 100_000
CHUNK = 2000  # texts at a time, which bounds the scratch memory
CACHED = 2**15  # the hashes of this many recent words and n-grams are remembered
#: The kinds of n-gram: of words, of a word's characters, and of shapes such as "a , A !".
WORDS, CHARACTERS, SHAPES = KINDS = range(3)
#: A row's part of each kind is scaled to this length, or the many characters would drown the rest.
LENGTHS = np.array([1.0, 0.7, 0.6])
UNSPACED = ("CJK", "HIRAGANA", "KATAKANA", "THAI", "LAO", "KHMER", "MYANMAR")
DIGITS = re.compile(r"\d+")


@cache
def _spaced(character: str) -> str:
    """Marks, emoji and the characters of scripts without spaces are words of their own."""
    if character in "'’":
        return "'"
    is_mark = unicodedata.category(character)[0] in "PS"
    if is_mark or unicodedata.name(character, "").startswith(UNSPACED):
        return f" {character} "
    return character


def tokenise(text: str, mask_digits: bool = True) -> list[str]:
    """The words and marks of a text."""
    text = unicodedata.normalize("NFKC", text)
    if mask_digits:
        text = DIGITS.sub("0", text)
    return "".join(map(_spaced, text)).split()


@lru_cache(CACHED)
def hashed(kind: int, ngram: str) -> int:
    """The number that stands for an n-gram. Its remainder on division by 3 is the kind."""
    digest = blake2b(ngram.encode(errors="surrogatepass"), digest_size=7).digest()
    return int.from_bytes(digest) * len(KINDS) + kind


def _runs(kind: int, items: Sequence[str]) -> list[int]:
    """Every run of one to three items; the start and the end count as items."""
    padded = ["<s>", *items, "</s>"]
    runs = [" ".join(padded[i : i + n]) for n in (2, 3) for i in range(len(padded) - n + 1)]
    return [hashed(kind, run) for run in (*items, *runs)]


@lru_cache(CACHED)
def _character_terms(word: str) -> list[int]:
    """Every run of three to five characters; the spaces around the word count."""
    word = f" {word} "
    runs = [word[i : i + n] for n in (3, 4, 5) for i in range(len(word) - n + 1)]
    return [hashed(CHARACTERS, run) for run in runs]


def _shape(token: str) -> str:
    """A mark stays itself; a word is A if it is shouted and otherwise a."""
    if len(token) == 1 and not token.isalnum():
        return token
    return "A" if len(token) > 1 and token.isupper() else "a"


def terms(tokens: Sequence[str]) -> list[int]:
    """The hashed n-grams of one utterance, with repeats."""
    words = [token.casefold() for token in tokens]
    shapes = []
    for shape, run in groupby(map(_shape, tokens)):
        shapes += [shape] if shape.isalpha() else list(run)
    length = str(len(words).bit_length())  # 1, 2 to 3, 4 to 7, ... words
    ending = "".join(shapes[-1:])
    return [
        *_runs(WORDS, words),
        *chain.from_iterable(map(_character_terms, words)),
        *_runs(SHAPES, shapes),
        hashed(SHAPES, length),
        hashed(SHAPES, length + ending),
    ]


class Vocabulary:
    """The `hashes` (terms,) of the n-grams that a model knows, and their weights `idf` (terms,)."""

    def __init__(self, hashes: Array, idf: Array) -> None:
        self.hashes = hashes
        self.idf = idf
        self.columns = dict(zip(hashes.tolist(), range(len(idf)), strict=True))

    @classmethod
    def learn(cls, texts: Sequence[Sequence[str]]) -> "Vocabulary":
        """The commonest terms that occur in two or more of the tokenised texts."""
        counts: Counter[int] = Counter()
        for tokens in texts:
            counts.update(set(terms(tokens)))
        common = sorted((-count, term) for term, count in counts.items() if count > 1)[:MAX_TERMS]
        hashes = np.array([term for _, term in common], np.int64)
        idf = 1 + np.log((1 + len(texts)) / np.array([1 + counts[term] for _, term in common]))
        idf[hashes % len(KINDS) == SHAPES] = 1  # the common shapes are the telling ones
        return cls(hashes, idf.astype(np.float32))

    def tf_idf(self, texts: Sequence[Sequence[str]]) -> Any:
        """A sparse matrix (texts, terms) of (1 + ln count) * idf, normalised by kind."""
        from scipy.sparse import csr_array, vstack

        chunks = []
        for first in range(0, len(texts), CHUNK):
            columns, starts = [], [0]
            for tokens in texts[first : first + CHUNK]:
                columns += [i for i in map(self.columns.get, terms(tokens)) if i is not None]
                starts.append(len(columns))
            ones = np.ones(len(columns), np.float32)
            places = np.array(columns, np.int32), np.array(starts, np.int32)
            x = csr_array((ones, *places), (len(starts) - 1, len(self.idf)))
            x.sum_duplicates()
            x.data = (1 + np.log(x.data)) * self.idf[x.indices]
            row = np.repeat(np.arange(x.shape[0]), np.diff(x.indptr))
            kind = (self.hashes % len(KINDS))[x.indices]
            part = row * len(KINDS) + kind
            x.data *= LENGTHS[kind] / np.sqrt(np.bincount(part, x.data**2))[part]
            chunks.append(x)
        return vstack(chunks, "csr")

    def share_known(self, texts: Sequence[Sequence[str]]) -> float:
        """The share of the tokenised texts' words that are in the vocabulary."""
        known = [hashed(WORDS, word) in self.columns for each in texts for word in _words(each)]
        return sum(known) / max(len(known), 1)

    def is_foreign(self, tokens: Sequence[str], usual_share: float) -> bool:
        """Whether no part of any word is known, or far fewer words than the `usual_share`.

        The first catches another script, and the second another language in the same one.
        """
        words = _words(tokens)
        known = [word for word in words if hashed(WORDS, word) in self.columns]
        if len(known) + 1 < usual_share * len(words) / 2:
            return True
        parts = chain.from_iterable(map(_character_terms, words))
        return not known and self.columns.keys().isdisjoint(parts)


def _words(tokens: Sequence[str]) -> set[str]:
    """The different words and emoji; the numbers and punctuation only if there is nothing else."""
    words = [token for token in tokens if unicodedata.category(token[0])[0] not in "NP"]
    return {word.casefold() for word in words or tokens}
