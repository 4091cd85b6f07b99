"""Text to sparse TF-IDF rows of word, character and punctuation n-grams, in any script.

An n-gram is kept only as a hash, and every run of digits is read as 0, so that a model file holds
neither the words nor the numbers of its training text.
"""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from functools import cache, lru_cache
from hashlib import blake2s
from typing import Any, NamedTuple

import numpy as np

from nnlite.arrays import Array

MAX_TERMS = 100_000
CHUNK = 2000  # texts at a time, which bounds the scratch memory
CACHED = 2**14  # the hashes of this many recent words are remembered
#: The kinds of n-gram: of words, of a word's characters, and of shapes such as "a , A !".
WORDS, CHARACTERS, SHAPES = KINDS = range(3)
#: A row's part of each kind is scaled to this length, or the many characters would drown the rest.
LENGTHS = np.array([1.0, 0.7, 0.6])
#: A hash's remainder on division by 3 is its kind, so both of these are multiples of 3.
MULTIPLIER, MODULUS = 3 * 314_159_257, 3 * (2**57 - 13)
UNSPACED = ("CJK", "HIRAGANA", "KATAKANA", "THAI", "LAO", "KHMER", "MYANMAR")


def hashed(kind: int, item: str) -> int:
    """The number that stands for a word, a part of one, or a shape."""
    digest = blake2s(item.encode("utf-8", "surrogatepass")).digest()
    return int.from_bytes(digest[:7]) * len(KINDS) + kind


def followed_by(run: int, item: int) -> int:
    """The hash of a run of items and one more, from theirs. It is of the last item's kind."""
    return (run * MULTIPLIER + item) % MODULUS


class Token(NamedTuple):
    """A word or a mark, with the hashes of its n-grams."""

    shape: str  #: a mark is itself; a word is A if it is shouted, and otherwise a
    is_word: bool  #: or an emoji; not a number, nor punctuation
    whole: int  #: the hash of the text in lower case
    parts: list[int]  #: those of every three to five characters, with the spaces around it


@lru_cache(CACHED)
def _token(written: str) -> Token:
    text = written.casefold()
    shape = "A" if len(written) > 1 and written.isupper() else "a"
    if len(written) == 1 and not written.isalnum():
        shape = written
    padded = f" {text} "
    parts = [padded[i : i + n] for n in (3, 4, 5) for i in range(len(padded) - n + 1)]
    is_word = unicodedata.category(written[0])[0] not in "NP"
    return Token(shape, is_word, hashed(WORDS, text), [hashed(CHARACTERS, p) for p in parts])


@cache
def _spaced(character: str) -> str:
    """Marks, emoji and the characters of scripts without spaces are words of their own."""
    if character in "'’":
        return "'"
    if unicodedata.category(character) == "Cc":  # a control character, such as a stray NUL
        return " "
    is_mark = unicodedata.category(character)[0] in "PS"
    if is_mark or unicodedata.name(character, "").startswith(UNSPACED):
        return f" {character} "
    return character


@lru_cache(CACHED)
def _tokens_between_spaces(text: str, mask_digits: bool) -> list[Token]:
    text = unicodedata.normalize("NFKC", text)
    if mask_digits:
        text = re.sub(r"\d+", "0", text)
    return [_token(written) for written in "".join(map(_spaced, text)).split()]


def tokenise(text: str, mask_digits: bool = True) -> list[Token]:
    """The words and marks of a text."""
    return [token for part in text.split() for token in _tokens_between_spaces(part, mask_digits)]


@cache
def _start_and_end(kind: int) -> tuple[int, int]:
    return hashed(kind, "<s>"), hashed(kind, "</s>")


def _runs(kind: int, hashes: list[int]) -> list[int]:
    """Every run of one to three items; the start and the end count as items."""
    start, end = _start_and_end(kind)
    padded = [start, *hashes, end]
    pairs = list(map(followed_by, padded, padded[1:]))
    return [*hashes, *pairs, *map(followed_by, pairs, padded[2:])]


@lru_cache(CACHED)
def _shape_terms(shapes: tuple[str, ...], length: int) -> list[int]:
    ending = "".join(shapes[-1:])
    runs = _runs(SHAPES, [hashed(SHAPES, shape) for shape in shapes])
    return [*runs, hashed(SHAPES, f"{length}"), hashed(SHAPES, f"{length}{ending}")]


def terms(tokens: Sequence[Token]) -> list[int]:
    """The hashed n-grams of one utterance, with repeats."""
    found = _runs(WORDS, [token.whole for token in tokens])
    shapes: list[str] = []
    for token in tokens:
        found += token.parts
        if not (token.shape.isalpha() and shapes[-1:] == [token.shape]):  # a run of words is one
            shapes.append(token.shape)
    length = len(tokens).bit_length()  # 1, 2 to 3, 4 to 7, ... tokens
    return found + _shape_terms(tuple(shapes), length)


class Vocabulary:
    """The `hashes` (terms,) of the n-grams that a model knows, and their weights `idf` (terms,)."""

    def __init__(self, hashes: Array, idf: Array) -> None:
        self.hashes = hashes
        self.idf = idf
        self.columns = dict(zip(hashes.tolist(), range(len(idf)), strict=True))

    @classmethod
    def learn(cls, texts: Sequence[Sequence[Token]]) -> "Vocabulary":
        """The commonest terms that occur in two or more of the tokenised texts."""
        counts: Counter[int] = Counter()
        for tokens in texts:
            counts.update(set(terms(tokens)))
        common = sorted((-count, term) for term, count in counts.items() if count > 1)[:MAX_TERMS]
        hashes = np.array([term for _, term in common], np.int64)
        idf = 1 + np.log((1 + len(texts)) / np.array([1 + counts[term] for _, term in common]))
        idf[hashes % len(KINDS) == SHAPES] = 1  # the common shapes are the telling ones
        return cls(hashes, idf.astype(np.float32))

    def tf_idf(self, texts: Sequence[Sequence[Token]]) -> Any:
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

    def known_words(self, tokens: Sequence[Token]) -> tuple[int, int]:
        """How many of a text's different words are in the vocabulary, and how many it has."""
        words = {token.whole for token in tokens if token.is_word}
        return len(words & self.columns.keys()), len(words)

    def is_foreign(self, tokens: Sequence[Token], usual_share: float) -> bool:
        """Whether a text has far fewer known words than the `usual_share`, as in another language,
        or is mostly of words without even a known part, as in another script."""
        known, count = self.known_words(tokens)
        if known + 1 < usual_share * count / 2:
            return True
        words = [token for token in tokens if token.is_word] or tokens
        unknown = [token for token in words if self.columns.keys().isdisjoint(token.parts)]
        of_letters = [token for token in unknown if token.shape.isalpha()]  # not emoji
        return len(unknown) == len(words) or len(of_letters) > len(words) / 2
