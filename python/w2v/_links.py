"""Predicting a graph's new edges."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from . import _native
from ._events import text_of
from ._graphs import edges_of, switches_of
from ._inputs import check_is_list
from ._keywords import is_path, keywords_of
from ._model import Hits, Model, model_of
from ._progress import Progress, warn
from ._search import check_count
from ._types import Path, Report

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from ._options import LinkOptions


class LinkPredictor:
    """Finds the nodes that a node is likeliest to get an edge to, as `w2v graph predict` does.

        links = w2v.LinkPredictor(w2v.train_graph(graph), graph)
        links.predict(163)

    `graph` is the one that `model` was trained on, in any form that `train_graph` takes. It is read once.
    The options are the flags of `w2v graph predict`.
    """

    def __init__(self, model: Model | Path, graph: Any, **options: Unpack[LinkOptions]) -> None:
        vectors = model_of(model, "model", None)._inner
        edges, told = (graph, {}) if is_path(graph) else edges_of(graph, options)
        keywords = keywords_of("graph predict", {**options, **switches_of(options), **told})
        self._inner = _native.LinkPredictor(vectors, edges, keywords, Progress(True))
        self._integer_ids = vectors.integer_ids()
        warn(self._inner.warnings())

    def predict(self, node: object, k: int = 10) -> Hits:
        """The `k` likeliest new neighbours with their scores, the best first. An unknown node raises `UnknownWordError`."""
        return self.predict_batch([node], k)[0]

    def predict_batch(self, nodes: Iterable[object], k: int = 10) -> list[Hits]:
        """What `predict` gives for each node, on all cores."""
        check_is_list(nodes, "nodes", "nodes")
        check_count("k", k or 0)
        found = self._inner.predict([text_of(node) for node in nodes], k)
        return [[(self._node(name), score) for name, score in hits] for hits in found]

    def score(self, hidden: Any, k: int = 10) -> Report:
        """`recall`, `nodes` and `popularity`, as `w2v graph test` gives them. `hidden` has edges that the graph lacks."""
        check_count("k", k or 0)
        edges = hidden if is_path(hidden) else edges_of(hidden, {})[0]
        scores = self._inner.score(edges, k, Progress(True))
        warn(scores.pop("warnings"))
        return scores

    def _node(self, name: str) -> str | int:
        return int(name) if self._integer_ids and name.isdecimal() else name
