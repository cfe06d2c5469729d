"""Words from `wv.add_vector` and `wv.add_vectors`, which gensim gives a vector and nothing else."""

from typing import Any

import numpy as np
from gensim.models import FastText

from ._remembered import remembered


def add_missing_rows(model: Any) -> None:
    """Gives such words the rows that training reads."""
    wv = model.wv
    wv.allocate_vecattrs()
    for name in ("syn1neg", "syn1"):
        rows = getattr(model, name, None)
        if rows is not None and len(rows) < len(wv):
            setattr(model, name, np.pad(rows, [(0, len(wv) - len(rows)), (0, 0)]))
    if isinstance(model, FastText) and (first := len(wv.vectors_vocab)) < len(wv):
        wv.recalc_char_ngram_buckets()
        # With these rows of their own, the words' means are the vectors that were given.
        own = [
            (len(buckets) + 1) * vector - wv.vectors_ngrams[buckets].sum(axis=0)
            for vector, buckets in zip(wv.vectors[first:], wv.buckets_word[first:], strict=True)
        ]
        wv.vectors_vocab = np.vstack([wv.vectors_vocab, *own])


def trainable_words(model: Any) -> int:
    """How many words training can predict. Those that were added after the tree was built have no path in it."""
    if not model.hs:
        return len(model.wv)
    return remembered(model, _count_paths, model.wv.expandos["point"])


def _count_paths(points: Any) -> int:
    return sum(isinstance(path, np.ndarray) for path in points)
