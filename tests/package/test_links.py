"""Predicting a graph's new edges."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import w2v


@pytest.fixture(scope="module")
def graph():
    """Four cliques of six nodes in a ring, but for the edge between 2 and 3."""
    graph = nx.ring_of_cliques(4, 6)
    graph.remove_edge(2, 3)
    return graph


@pytest.fixture(scope="module")
def model(graph):
    return w2v.train_graph(graph, dim=16, length=20, deterministic=True)


def test_every_form_of_a_graph_gives_the_same_predictions(graph, model, tmp_path):
    nx.write_edgelist(graph, tmp_path / "edges", data=False)
    expected = w2v.LinkPredictor(model, graph).predict_batch([2, 3], k=3)
    assert [hits[0][0] for hits in expected] == [3, 2]
    frame = pd.DataFrame(list(graph.edges), columns=["source", "target"])
    for form in [tmp_path / "edges", np.array(graph.edges), frame]:
        assert w2v.LinkPredictor(model, form).predict_batch([2, 3], k=3) == expected


def test_hidden_edges_are_scored(graph, model):
    links = w2v.LinkPredictor(model, graph)
    for hidden in [[(2, 3)], pd.DataFrame({"source": [3], "target": [2]})]:
        assert links.score(hidden, k=1) == {"recall": 1.0, "nodes": 2, "popularity": {"recall": 0.0}}


def test_an_unknown_node_is_refused(graph, model):
    with pytest.raises(w2v.UnknownWordError, match="no node"):
        w2v.LinkPredictor(model, graph).predict(99)
