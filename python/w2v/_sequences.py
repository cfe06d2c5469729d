"""Training the vectors of items and of nodes."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any

from . import _native
from ._callback import Epoch, wrap
from ._events import Log, events_of
from ._graphs import edges_of, switches_of
from ._keywords import is_path
from ._model import Model
from ._progress import Progress
from ._training import Objects, split_options

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from ._options import GraphOptions, ItemOptions


def train_items(
    log: Log, *, callback: Callable[[Epoch[Model]], object] | None = None, **options: Unpack[ItemOptions]
) -> Model:
    """Learns a vector for each item of a log that has an event a row, in any order.

        model = w2v.train_items(sales, group_column="invoice", item_column="item")
        model.recommend(["22423", "85123A"])

    `log` is a data frame of pandas, Polars or Arrow, a dict of columns, files or folders, or an iterable of
    `(group, item)` or `(group, item, time)`. With times a group is a sequence, and without them a set. Items that are
    integers stay integers. The options are the flags of `w2v items train`. They and `callback` work as in `train`.
    """
    keywords, objects = _split("items train", options)
    objects.callback = wrap(callback, Model._of)
    with Progress(options.get("quiet"), "events") as progress:
        trained = _native.train_items(events_of(log, options), keywords, objects, progress)
    return Model._of(*trained)._write_outputs(options)


def train_graph(
    graph: Any, *, callback: Callable[[Epoch[Model]], object] | None = None, **options: Unpack[GraphOptions]
) -> Model:
    """Learns a vector for each node from random walks: DeepWalk, or node2vec with `p` and `q`.

    `graph` is a file, a NetworkX graph, a square matrix of `scipy.sparse`, a data frame, or an array or iterable of
    `(node, node)` or `(node, node, weight)`. Unless `weighted` and `directed` say otherwise, an object's weights are
    used, and a `DiGraph` or a matrix that is not symmetric is directed. Nodes that are integers from 0 up stay
    integers, and others become their `str`. The options are the flags of `w2v graph train`. They and `callback` work as
    in `train`.
    """
    edges, told = (graph, {}) if is_path(graph) else edges_of(graph, options)
    keywords, objects = _split("graph train", {**options, **switches_of(options), **told})
    objects.callback = wrap(callback, Model._of)
    with Progress(options.get("quiet"), "steps") as progress:
        trained = _native.train_graph(edges, keywords, objects, progress)
    return Model._of(*trained)._write_outputs(options)


def _split(job: str, options: Mapping[str, Any]) -> tuple[dict[str, str], Objects]:
    keywords, objects = split_options(job, options)
    if objects.holdout is not None:
        raise TypeError(f"holdout is a {type(objects.holdout).__name__}; give the path of a file")
    return keywords, objects
