"""Matching queries to documents."""

from __future__ import annotations

import numbers
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any, Literal

from . import _native
from ._classifier import Classifier
from ._documents import DocumentModel
from ._inputs import check_is_list
from ._keywords import is_path, keywords_of
from ._model import Model, model_of
from ._progress import Progress, warn
from ._search import check_count
from ._stored import Stored, check_output
from ._types import Floats, Pairs, Path, Report

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from ._options import MatcherOptions, PairColumns

JOB = "match train"


def train_matcher(pairs: Pairs, **options: Unpack[MatcherOptions]) -> Matcher:
    """Trains two towers that give a query and its documents vectors with a high cosine.

    `pairs` is a file, or an iterable of `(query, document)` or of `(query, document, relevance)`. The options are
    the flags of `w2v match train` with `_` for `-`. `vectors` may also be a `Model`, and `holdout` an iterable.
    """
    rest: dict[str, Any] = dict(options)
    holdout, vectors, output = (rest.pop(name, None) for name in ("holdout", "vectors", "output"))
    keywords = keywords_of(JOB, rest)
    check_output(output, pairs, holdout, vectors)
    words = None if vectors is None else model_of(vectors, "vectors", options.get("limit"))._inner
    with Progress(options.get("quiet"), "pairs") as progress:
        inner = _native.Matcher.train(
            _rows(pairs, "pairs"), _rows(holdout, "holdout"), words, keywords, progress
        )
    return Matcher._of(inner, inner.report())._write_outputs(options)


class Matcher(Stored[_native.Matcher]):
    """Ranks documents for queries, blended with BM25 or alone. `train_matcher` makes one."""

    _inner_class = _native.Matcher

    @classmethod
    def load(cls, path: Path, *, device: str = "auto") -> Matcher:
        """Opens a file that `save` or `w2v match train` wrote. With `device="cuda"`, its towers run on a GPU."""
        return cls._of(_native.Matcher.open(path, device))

    @property
    def dim(self) -> int:
        """The number of values in a text's vector."""
        return self._inner.dim()

    @property
    def blend_weight(self) -> float:
        """The towers' share of a blend with BM25, as chosen on the held-out queries."""
        return self._inner.blend_weight()

    def with_blend_weight(self, weight: float) -> Matcher:
        """A matcher with these towers and another share of the blend, from 0 to 1."""
        return self._of(self._inner.with_blend_weight(weight), self.report)

    def __repr__(self) -> str:
        return f"<w2v.Matcher: {self.dim} dimensions>"

    def encode(self, texts: Iterable[str], side: Literal["query", "document"] = "document") -> Floats:
        """A row of length 1 for each text, from one of the towers."""
        vectors, warnings = self._inner.encode(_checked_list(texts, "texts"), side)
        warn(warnings)
        return vectors

    def index(self, documents: Iterable[str]) -> Index:
        """Encodes documents once, to rank them for any number of queries."""
        return Index(self, documents)

    def test(self, pairs: Pairs, *, blend: bool | float = True, **columns: Unpack[PairColumns]) -> Report:
        """What `score_ranking` gives for this matcher."""
        return score_ranking(self, pairs, blend=blend, **columns)


Ranking = Matcher | Model | DocumentModel | Classifier
"""The models that can rank."""


def score_ranking(
    model: Ranking, pairs: Pairs, *, blend: bool | float = True, **columns: Unpack[PairColumns]
) -> Report:
    """What `w2v match test --json` prints: `mrr`, `map` and `ndcg_at_10`, and the same under `bm25` and `blend`.

    `model` and `blend` are as for `Index`, and `pairs` as for `train_matcher`.
    """
    scores = _native.score_ranking(
        _inner_of(model), _rows(pairs, "pairs"), _weight_of(blend), keywords_of(JOB, columns)
    )
    warn(scores.get("warnings", ()))
    return scores


class Index:
    """Documents that are ranked by BM25 and a model's vectors. It pickles as the model and their texts.

    The model is a `Matcher`, or with no pairs to train one on a `Model`, a `DocumentModel` or a `Classifier`:

        w2v.Index(w2v.load("corpus.w2v"), documents).rank("shark attack")
    """

    matcher: Ranking
    documents: Sequence[str]

    def __init__(self, matcher: Ranking, documents: Iterable[str]) -> None:
        self.matcher = matcher
        self.documents = tuple(_checked_list(documents, "documents"))
        self._inner, warnings = _native.Index.build(_inner_of(matcher), self.documents)
        warn(warnings)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.matcher, self.documents)

    def __len__(self) -> int:
        return len(self.documents)

    def __repr__(self) -> str:
        return f"<w2v.Index: {len(self):,} documents>"

    def rank(
        self, query: str, k: int = 10, *, blend: bool | float = True, device: str = "auto"
    ) -> list[tuple[int, float]]:
        """The `k` best documents, each as its index in `documents` and its score.

        The score is a blend of the cosine and BM25. A number for `blend` is the cosine's share, from 0 (BM25 alone) to 1.
        `True` is the share that a matcher's training chose, or for other models a small one, and `False` the cosine alone.
        """
        return self.rank_batch([query], k, blend=blend, device=device)[0]

    def rank_batch(
        self, queries: Iterable[str], k: int = 10, *, blend: bool | float = True, device: str = "auto"
    ) -> list[list[tuple[int, float]]]:
        """What `rank` gives for each query, many times faster than a loop."""
        check_count("k", k)
        queries = _checked_list(queries, "queries")
        hits, warnings = self._inner.rank(queries, min(k, len(self)), _weight_of(blend), device)
        warn(warnings)
        return hits


def _inner_of(model: object) -> Any:
    if isinstance(model, Classifier):
        return model._fitted()
    if not isinstance(model, Matcher | Model | DocumentModel):
        raise TypeError(
            f"a {type(model).__name__} cannot rank; give a Matcher, a Model, a DocumentModel or a Classifier, such as "
            "w2v.load(path) opens"
        )
    return model._inner


def _weight_of(blend: Any) -> float | None:
    """The cosine's share, unless it is the model's own. NumPy's booleans are not numbers."""
    if isinstance(blend, numbers.Real) and not isinstance(blend, bool):
        return float(blend)
    if blend not in (True, False):
        raise TypeError(f"blend is {blend!r}; give the cosine's share from 0 to 1, or True for the default")
    return None if blend else 1.0


def _checked_list(texts: Iterable[str], name: str) -> Iterable[str]:
    check_is_list(texts, name, "strings")
    return texts


def _rows(pairs: Any, name: str) -> Any:
    if pairs is None or is_path(pairs):
        return pairs
    if hasattr(pairs, "columns"):
        raise TypeError(f"{name} is a table; give zip(queries, documents) of its columns")
    check_is_list(pairs, name, "pairs")
    return pairs.tolist() if hasattr(pairs, "ndim") else pairs
