"""fastText's calls for using a model, with its arguments, shapes and values.

    from w2v import fasttext

    model = fasttext.load_model("lid.176.ftz")
    labels, probabilities = model.predict("guten Morgen")

To train, use `w2v.Classifier` and `w2v.train`. Bytes that are not UTF-8 always become U+FFFD, whatever `on_unicode_error` says.
"""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

from . import _native
from ._model import Model
from ._progress import warn
from ._types import Floats, Path
from .errors import FileError, InputError

__all__ = ["FastTextModel", "load_model"]

Neighbours = list[tuple[float, str]]
T = TypeVar("T")


class FastTextModel:
    """A fastText classifier or word vectors, as `load_model` gives them. It never changes, so threads can share it."""

    def __init__(self, path: Path) -> None:
        self._inner, warnings = _reading(_native.FastText.open, path)
        warn(warnings)

    @functools.cached_property
    def words(self) -> list[str]:
        """The words, the commonest first."""
        return list(map(str, self._vectors.words))

    @functools.cached_property
    def labels(self) -> list[str]:
        """The labels with their prefix, the commonest first. Word vectors give their words."""
        return [label for label, _ in self._inner.label_counts()] or self.words

    def get_words(self, include_freq: bool = False, on_unicode_error: str = "strict") -> Any:
        """`words`, and with `include_freq` an array of their counts."""
        counts = self._vectors.counts if include_freq else None
        return list(self.words) if counts is None else (list(self.words), counts.astype(np.int64))

    def get_labels(self, include_freq: bool = False, on_unicode_error: str = "strict") -> Any:
        """`labels`, and with `include_freq` an array of their counts."""
        counts = [count for _, count in self._inner.label_counts()]
        if not counts:
            return self.get_words(include_freq)
        return (list(self.labels), np.array(counts)) if include_freq else list(self.labels)

    def get_dimension(self) -> int:
        """The number of values in a vector."""
        return self._inner.dim()

    def predict(
        self, text: str | list[str], k: int = 1, threshold: float = 0.0, on_unicode_error: str = "strict"
    ) -> tuple[Any, Any]:
        """The `k` likeliest labels, or all for -1, and their probabilities. A list of texts gives two lists."""
        if isinstance(text, str):
            return self._inner.predict(text, k, threshold)
        return self._inner.predict_all(text, k, threshold)

    def test(self, path: Path, k: int = 1, threshold: float = 0.0) -> tuple[int, float, float]:
        """The number of examples, the precision and the recall. A line with no known label is skipped."""
        return _reading(lambda path: self._inner.test(path, k, threshold), path)

    def get_word_vector(self, word: str) -> Floats:
        """The mean of the rows of the word and its n-grams, or zeros if there are none."""
        return self._inner.word_vector(word)

    def get_sentence_vector(self, text: str) -> Floats:
        """What a classifier makes of a line, or else the mean of its words' directions."""
        return self._inner.sentence_vector(text)

    def get_nearest_neighbors(self, word: str, k: int = 10, on_unicode_error: str = "strict") -> Neighbours:
        """The `k` other words with the highest cosines, each as `(cosine, word)`."""
        return self._nearest(self[word], k, [word])

    def get_analogies(
        self, wordA: str, wordB: str, wordC: str, k: int = 10, on_unicode_error: str = "strict"
    ) -> Neighbours:
        """The `k` other words nearest to `wordA - wordB + wordC`."""
        words = [wordA, wordB, wordC]
        a, b, c = (vector / (np.linalg.norm(vector) + 1e-8) for vector in map(self.get_word_vector, words))
        return self._nearest(a - b + c, k, words)

    def __getitem__(self, word: str) -> Floats:
        return self._inner.word_vector(word)

    def __contains__(self, word: str) -> bool:
        return self._vectors._inner.find(word) is not None

    @functools.cached_property
    def _vectors(self) -> Model:
        return Model._of(self._inner.words())

    def _nearest(self, vector: Floats, k: int, given: list[str]) -> Neighbours:
        if not vector.any():
            return [(0.0, word) for word in self.words[: k + len(given)] if word not in given][:k]
        return [(score, str(word)) for word, score in self._vectors.similar(vector, k, exclude=given)]


def load_model(path: Path) -> FastTextModel:
    """Opens fastText's `.bin` or `.ftz`, or any word vectors that `w2v.load` opens. The file may be compressed."""
    return FastTextModel(path)


def _reading(read: Callable[[Path], T], path: Path) -> T:
    """Raises a `ValueError` for a file that cannot be read, as fastText does."""
    try:
        return read(path)
    except FileError as error:
        raise InputError(str(error)) from error
