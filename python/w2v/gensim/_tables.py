"""A gensim model's matrices and tables, as the engine takes them."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from gensim.models import Doc2Vec, FastText

from .. import _native
from ..errors import InputError
from ._added import trainable_words
from ._remembered import remembered
from ._subwords import rows_of_words


def locks(model: Any) -> list[Any]:
    """The factors on the updates to the words' rows, and to the n-grams' or the documents'."""
    if isinstance(model, FastText):
        return [model.wv.vectors_vocab_lockf, model.wv.vectors_ngrams_lockf]
    return [model.wv.vectors_lockf, *([model.dv.vectors_lockf] if isinstance(model, Doc2Vec) else [])]


def word_rows(model: Any) -> Any:
    """The input rows that are the words' own."""
    return model.wv.vectors_vocab if isinstance(model, FastText) else model.wv.vectors


def _lengths(lists: Sequence[Any]) -> Any:
    return np.fromiter(map(len, lists), np.uint32, len(lists))


def tag_rows(model: Any, documents: Iterable[tuple[int, Any]]) -> _native.Lists:
    """The input rows of each document's tags, which follow the words'."""
    dv, first = model.dv, len(model.wv)
    rows = [[first + dv.get_index(tag) for tag in tags if tag in dv] for _, tags in documents]
    return _native.Lists(_lengths(rows), np.fromiter(itertools.chain.from_iterable(rows), np.uint32))


def _noise(cum_table: Any, words: Any) -> _native.Noise:
    # A word that was added after the table was made is never drawn.
    shares = np.zeros(words, np.uint64)
    shares[: len(cum_table)] = np.diff(cum_table[:words], prepend=0)
    return _native.Noise(shares)


def _paths(points: Any, codes: Any) -> _native.Lists:
    nodes, branches = (np.concatenate(lists).astype(np.int64) for lists in (points, codes))
    return _native.Lists(_lengths(points), ((len(points) - 2 - nodes) << 1 | branches).astype(np.uint32))


class Tables:
    """The engine trains `inputs` and `outputs` in place. They are the model's own arrays, but for the n-grams' rows."""

    def __init__(self, model: Any, tags: _native.Lists | None) -> None:
        wv, words = model.wv, trainable_words(model)
        self.inputs, self.outputs, self.tags = [word_rows(model)], [], tags
        self.trains_words = tags is None or bool(model.dm or model.dbow_words)
        self.keep = np.array(
            wv.expandos["sample_int"][:words] if model.sample else np.full(words, 2**32 - 1), np.uint32
        )
        self.noise = self.paths = self.subwords = self._buckets = None
        numbers = [np.arange(len(wv))]
        if model.negative:
            self.outputs.append(model.syn1neg[:words])
            self.noise = remembered(model, _noise, np.asarray(model.cum_table), np.array(words))
        if model.hs:
            # gensim numbers the tree's nodes up to the root, and the engine down from it.
            self.outputs.append(model.syn1[words - 2 :: -1])
            self.paths = remembered(model, _paths, *(wv.expandos[name][:words] for name in ("point", "code")))
        if tags is not None:
            self.inputs.append(model.dv.vectors)
            numbers.append(np.arange(len(model.dv.vectors)))
        elif isinstance(model, FastText) and wv.bucket:
            self._buckets, lengths, rows = rows_of_words(wv)
            self.subwords = _native.Lists(lengths[:words], rows)
            self.inputs.append(wv.vectors_ngrams[self._buckets])
            numbers.append(self._buckets)
        trained = self.inputs + self.outputs + ([] if self._buckets is None else [wv.vectors_ngrams])
        if not all(rows.flags.writeable for rows in trained):
            raise InputError('the vectors are read-only, so they cannot be trained; load without mmap="r"')
        self.frozen = np.zeros(0, bool)
        if not all(map(np.all, locks(model))):
            # A lock array that is too short is repeated, as in gensim.
            pairs = zip(locks(model), numbers, strict=False)
            frozen = np.concatenate([np.asarray(lock)[rows % len(lock)] == 0 for lock, rows in pairs])
            self.frozen = frozen if frozen.any() else frozen[:0]

    def write_back(self, model: Any) -> None:
        if self._buckets is not None:
            model.wv.vectors_ngrams[self._buckets] = self.inputs[1]
