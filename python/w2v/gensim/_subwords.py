"""FastText's words as means of rows: their own, and their n-grams'."""

import contextlib
from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy.sparse import csr_matrix


def rows_of_words(wv: Any) -> tuple[Any, Any, Any]:
    """The buckets that are in use, how many rows each word has, and those rows end to end.

    Most buckets have no n-gram, so only the others are numbered, after the words' own rows.
    """
    hashes, is_used = np.concatenate(wv.buckets_word), np.zeros(wv.bucket, bool)
    is_used[hashes] = True
    lengths = np.fromiter(map(len, wv.buckets_word), np.int64)
    rows = len(lengths) - 1 + np.cumsum(is_used)[hashes]
    rows = np.insert(rows, np.cumsum(lengths) - lengths, np.arange(len(lengths)))
    return np.flatnonzero(is_used), (lengths + 1).astype(np.uint32), rows.astype(np.uint32)


def adjust_vectors(wv: Any) -> None:
    """gensim's `adjust_vectors` as one sparse product, which adds the same rows in the same order."""
    if not wv.bucket or not len(wv):
        type(wv).adjust_vectors(wv)
        return
    buckets, lengths, rows = rows_of_words(wv)
    inputs = np.concatenate([wv.vectors_vocab, wv.vectors_ngrams[buckets]])
    starts = np.concatenate([[0], np.cumsum(lengths, dtype=np.int64)])
    wv.vectors = csr_matrix((np.ones(len(rows), inputs.dtype), rows, starts), (len(wv), len(inputs))) @ inputs
    wv.vectors /= lengths[:, None].astype(inputs.dtype)


@contextlib.contextmanager
def adjusting_quickly(wv: Any) -> Iterator[None]:
    """gensim's own loop takes as long as an epoch."""
    wv.adjust_vectors = lambda: adjust_vectors(wv)
    try:
        yield
    finally:
        del wv.adjust_vectors
