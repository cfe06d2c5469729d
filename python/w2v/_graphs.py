"""A graph as the extension takes it: its nodes' names, and arrays of its edges."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

from ._events import Frame, frame_of, is_id, text_of
from .errors import InputError, SettingError

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import ArrayLike, NDArray


class Edges(NamedTuple):
    nodes: list[str]
    ends: NDArray[np.uint32]
    """Each edge's two places in `nodes`, end to end."""
    weights: NDArray[np.float64] | None
    integer_ids: bool


def switches_of(options: Mapping[str, Any]) -> dict[str, bool]:
    """`directed=False` and `weighted=False` as the switches that say so."""
    return {f"un{name}": True for name in ("directed", "weighted") if options.get(name) not in (None, True)}


def edges_of(graph: Any, options: Mapping[str, Any]) -> tuple[Edges | Frame, dict[str, bool]]:
    """The edges, and the switch for their direction, if the graph tells it and the options do not."""
    directed = False if options.get("undirected") else options.get("directed")
    if options.get("adjacency"):
        raise SettingError("adjacency is for files; leave it out")
    if options.get("two_sided") and not hasattr(graph, "columns"):
        raise SettingError("two_sided is for files and data frames; give each side's nodes their own names")
    is_networkx = hasattr(graph, "is_directed")
    for name in ["source_column", "target_column"] + ["weight_column"] * (not is_networkx):
        if options.get(name) is not None and not hasattr(graph, "columns"):
            raise SettingError(f"{name} is for files and data frames; leave it out")
    if is_networkx:
        if directed and not graph.is_directed():
            raise SettingError("the graph's edges have no direction; give a DiGraph, or leave out directed")
        edges, told = _of_networkx(graph, options.get("weight_column")), graph.is_directed()
    elif hasattr(graph, "tocoo"):
        edges, told = _of_matrix(graph, directed)
    else:
        return frame_of(graph, mixes_ids=True) if hasattr(graph, "columns") else _of_rows(graph), {}
    return edges, {"directed" if told else "undirected": True} if directed is None else {}


def _edges(nodes: Iterable[Any], ends: ArrayLike, weights: ArrayLike | None) -> Edges:
    import numpy as np

    nodes = [int(node) if isinstance(node, float) and node.is_integer() else node for node in nodes]
    names = [text_of(node) for node in nodes]
    if not all(name.strip() for name in names):
        raise InputError("a node's name is empty or missing; fill it in, or remove its edges")
    if len(set(names)) < len(names):
        raise InputError("two nodes are the same as text, such as 1 and '1'; rename one")
    if weights is not None:
        weights = np.require(weights, np.float64, ("C", "A"))
    return Edges(names, np.require(ends, np.uint32, ("C", "A")).ravel(), weights, all(map(is_id, nodes)))


def _of_networkx(graph: Any, attribute: str | None) -> Edges:
    places = {node: place for place, node in enumerate(graph)}
    edges = list(graph.edges(data=attribute or "weight"))
    weights = [1 if weight is None else weight for _, _, weight in edges]
    has_weights = any(weight is not None for _, _, weight in edges)
    if attribute and not has_weights:
        raise InputError(f"no edge has the attribute {attribute!r}; name another with weight_column")
    return _edges(places, [(places[a], places[b]) for a, b, _ in edges], weights if has_weights else None)


def _of_matrix(matrix: Any, directed: bool | None) -> tuple[Edges, bool]:
    """Node `i` is row `i`. A symmetric matrix has each undirected edge twice."""
    import numpy as np

    if len(matrix.shape) != 2 or matrix.shape[0] != matrix.shape[1]:
        raise InputError(f"the matrix has the shape {matrix.shape}; give a row and a column for each node")
    rows = matrix.tocsr()
    is_symmetric = (rows != rows.T).nnz == 0
    directed = not is_symmetric if directed is None else directed
    cells = rows.tocoo()
    kept = (cells.data != 0) & ((cells.row <= cells.col) | bool(directed or not is_symmetric))
    ends, weights = np.column_stack([cells.row[kept], cells.col[kept]]), cells.data[kept]
    return _edges(range(matrix.shape[0]), ends, weights if (weights != 1).any() else None), directed


def _of_rows(rows: Any) -> Edges:
    import numpy as np

    wrong = "give the edges as rows of (node, node) or of (node, node, weight)"
    if isinstance(rows, np.ndarray) and rows.dtype.kind in "iuf":
        if rows.ndim != 2 or rows.shape[1] not in (2, 3):
            raise InputError(f"the array has the shape {rows.shape}; {wrong}, or a matrix of scipy.sparse")
        nodes, inverse = np.unique(rows[:, :2], return_inverse=True)
        return _edges(nodes.tolist(), inverse, rows[:, 2] if rows.shape[1] == 3 else None)
    if isinstance(rows, Mapping):
        raise TypeError(f"the graph is a {type(rows).__name__}; {wrong}")
    places: dict[Any, int] = {}
    ends: list[int] = []
    weights: list[float] = []
    for number, row in enumerate(rows):
        is_row = hasattr(row, "__len__") and not isinstance(row, str | bytes) and len(row) in (2, 3)
        if not is_row or len(weights) != number * (len(row) - 2):
            raise TypeError(f"edge {number} is {row!r}; {wrong}, all alike")
        ends += [places.setdefault(node, len(places)) for node in (row[0], row[1])]
        weights += [row[2]] if len(row) == 3 else []
    return _edges(places, ends, weights or None)
