"""Items from data frames, and nodes from arrays, matrices and NetworkX's graphs."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import scipy

import w2v

QUICK = {"dim": 16, "deterministic": True}


@pytest.fixture(scope="module")
def sales():
    """Each invoice has four of an aisle's six items, which are 100 to 105, 200 to 205, and so on."""
    invoices = np.arange(2000) // 4
    items = 100 * (1 + invoices % 5) + np.random.default_rng(1).integers(6, size=2000)
    times = pd.Timestamp("2024-05-01") + pd.to_timedelta(np.arange(2000), "min")
    return pd.DataFrame({"Invoice": invoices, "item": items, "time": times}).sample(frac=1, random_state=1)


def test_a_frame_a_dict_rows_and_a_file_give_one_model(sales, tmp_path):
    columns = {"group_column": "invoice", "time_column": "time"}
    sales.to_csv(tmp_path / "sales.csv", index=False)
    expected = w2v.train_items(tmp_path / "sales.csv", **columns, session_gap="1h", **QUICK)
    for log, names in [
        (sales, columns),
        (sales.astype({"item": float}).assign(time=sales.time.dt.tz_localize("Europe/Oslo")), columns),
        ({name: sales[name].to_numpy() for name in sales}, columns),
        (sales.itertuples(index=False), {}),
    ]:
        model = w2v.train_items(log, **names, session_gap="1h", **QUICK)
        assert model.words == [int(word) for word in expected.words]
        assert np.array_equal(model.vectors, expected.vectors)


def test_recommending_and_scoring(sales):
    model = w2v.train_items(sales, group_column="Invoice", **QUICK)
    with pytest.warns(w2v.W2vWarning, match="skipped 1 of 3"):
        assert {item for item, _ in model.recommend([200, 201, 7], 4)} == {202, 203, 204, 205}
    assert model.recommend_batch([[300], []], 2) == [model.recommend(300, 2), []]
    assert [item for item, _ in model.recommend(300, candidates=[100, 301])] == [301, 100]
    with pytest.raises(w2v.UnknownWordError):
        model.recommend([7])
    scores = model.score_items(sales, 5, group_column="Invoice")
    assert scores["hit_rate"] == 1 and scores["popularity"]["hit_rate"] < 0.4
    assert w2v.train_items(sales[:99], group_column="Invoice", init=model).info()["training"]["dim"] == 16


def test_repeats_are_recommended_and_scored_beside_buying_it_again(sales):
    columns = {"group_column": "Invoice", "time_column": "time"}
    model = w2v.train_items(sales, **columns, **QUICK)
    found = model.recommend([200, 201, 200], 6, repeats=True)
    assert {item for item, _ in found} == set(range(200, 206))
    assert model.recommend_batch([[200, 201, 200]], 6, repeats=True) == [found]
    scores = model.score_items(sales, 6, repeats=True, **columns)
    assert scores["recall"] > 0.9 and 0.3 < scores["buy_it_again"]["recall"] < 0.55


def test_faults_of_a_frame_are_named(sales):
    with pytest.raises(w2v.InputError, match='no column "group".*group_column'):
        w2v.train_items(sales)
    with pytest.raises(w2v.InputError, match="row 1.*ambiguous"):
        w2v.train_items(sales.assign(time="01/02/2024"), group_column="Invoice", time_column="time")
    with pytest.raises(TypeError, match="lists of items"):
        w2v.train_items([["tea", "mug"], ["tent", "rope"]])
    holes = sales.assign(item=sales.item.astype("Int64").where(sales.item != 100))
    with pytest.warns(w2v.W2vWarning, match="whose group or item is empty"):
        assert len(w2v.train_items(holes, group_column="Invoice", **QUICK)) == 29


@pytest.mark.parametrize("directed", [False, True])
def test_each_kind_of_graph_gives_the_file_s_model(directed, tmp_path):
    graph = nx.karate_club_graph()
    graph = nx.DiGraph(list(graph.edges(data=True))) if directed else graph
    nx.write_edgelist(graph, tmp_path / "edges")
    options = {**QUICK, "q": 2, "length": 10}
    expected = w2v.train_graph(tmp_path / "edges", weighted=True, directed=directed, **options)
    rows = list(graph.edges(data="weight"))
    for form, told in [
        (graph, {}),
        (nx.to_scipy_sparse_array(graph, range(34)), {}),
        (np.array(rows), {"directed": directed}),
        (iter(rows), {"directed": directed}),
        (nx.to_pandas_edgelist(graph), {"directed": directed}),
    ]:
        model = w2v.train_graph(form, **told, **options)
        assert sorted(model.words) == list(range(34)) and np.array_equal(model.vectors, expected.vectors)


def test_a_callback_sees_each_epoch_and_can_stop(sales, tmp_path):
    (tmp_path / "edges").write_text("1 2\n2 3\n")
    for train, data, options in [
        (w2v.train_items, sales, {"group_column": "Invoice"}),
        (w2v.train_graph, [(1, 2), (2, 3)], {}),
        (w2v.train_graph, tmp_path / "edges", {}),
    ]:
        seen, options = [], {**options, **QUICK, "epochs": 9, "window": 1}
        model = train(data, callback=lambda epoch, seen=seen: seen.append(epoch) or len(seen) == 2, **options)
        assert [epoch.number for epoch in seen] == [1, 2]
        assert model.words == seen[1].model.words and np.array_equal(model.vectors, seen[1].model.vectors)
        with pytest.raises(ZeroDivisionError):
            train(data, callback=lambda epoch: 1 / 0, **options)


def test_weights_are_found_under_other_names():
    rows, options = [("a", "b", 9), ("a", "c", 1)], {**QUICK, "window": 1}
    graph, expected = nx.Graph(), w2v.train_graph(rows, **options).vectors
    graph.add_weighted_edges_from(rows, "seats")
    assert np.array_equal(w2v.train_graph(graph, weight_column="seats", **options).vectors, expected)
    frame = pd.DataFrame(rows, columns=["Source", "Target", "Weight"])
    assert np.array_equal(w2v.train_graph(frame, **options).vectors, expected)
    with pytest.raises(w2v.InputError, match="attribute 'cost'"):
        w2v.train_graph(graph, weight_column="cost")
    with pytest.raises(w2v.SettingError, match="source_column"):
        w2v.train_graph(rows, source_column=2)


def test_weights_of_frames_and_parquet_are_read_or_refused(tmp_path):
    rows, options = [("a", "b", 9), ("a", "c", 1)], {**QUICK, "window": 1}
    weighted = w2v.train_graph(rows, **options).vectors
    unweighted = w2v.train_graph([row[:2] for row in rows], **options).vectors
    for name in ["weight", "seats"]:
        frame = pd.DataFrame(rows, columns=["source", "target", name], index=[7, 3])
        frame.to_parquet(tmp_path / name)
        for graph in [frame, tmp_path / name]:
            told = {} if name == "weight" else {"weight_column": name}
            if told:
                with pytest.raises(w2v.InputError, match="weight_column.*unweighted"):
                    w2v.train_graph(graph, **options)
            assert np.array_equal(w2v.train_graph(graph, **told, **options).vectors, weighted)
            for without in [{"weighted": False}, {"unweighted": True}]:
                assert np.array_equal(w2v.train_graph(graph, **without, **options).vectors, unweighted)


def test_ids_and_relevances_of_parquet_are_not_passed_over(tmp_path):
    texts = {"doc_id": ["x", "y"], "user_id": [1, 1], "text": ["a b", "b a"]}
    pd.DataFrame(texts).to_parquet(tmp_path / "texts")
    assert w2v.train_documents(tmp_path / "texts", min_count=1, sample=0, **QUICK).ids == ["x", "y"]
    pd.DataFrame({"query": ["a", "b"], "document": ["c", "d"], "ok": [True, False]}).to_parquet(
        tmp_path / "pairs"
    )
    with pytest.raises(w2v.InputError, match="relevance_column.*no_relevance"):
        w2v.train_matcher(tmp_path / "pairs")


def test_faults_of_a_graph_are_named():
    with pytest.warns(w2v.W2vWarning, match="1 of 3 nodes"):
        assert "alone" in w2v.train_graph(nx.Graph({"a": ["b"], "alone": []}), window=1, **QUICK)
    with pytest.raises(w2v.InputError, match="shape"):
        w2v.train_graph(np.zeros((2, 9), int))
    with pytest.raises(w2v.InputError, match="weight -1"):
        w2v.train_graph([("a", "b", -1)])
    with pytest.raises(w2v.InputError, match="same as text"):
        w2v.train_graph([(1, "1")])


def test_a_multigraph_s_keys_are_not_taken_for_weights():
    edges = list(nx.MultiGraph([(0, 1), (0, 1), (1, 2), (2, 3)]).edges)
    with pytest.raises(w2v.InputError, match="multigraph.*unweighted=True"):
        w2v.train_graph(edges, **QUICK)
    model = w2v.train_graph(edges, unweighted=True, window=1, **QUICK)
    assert np.array_equal(model.vectors, w2v.train_graph(nx.path_graph(4), window=1, **QUICK).vectors)


def test_a_frame_is_read_by_the_rules_for_files(tmp_path):
    options = {**QUICK, "window": 1, "epochs": 1, "min_count": 1}
    baskets = pd.DataFrame({"group": [1, 2], "item": [[10, 11, 12], [11, 12]]})
    expected = w2v.train_items(baskets.explode("item"), **options)
    model = w2v.train_items(baskets, **options)
    assert model.words == expected.words == [11, 12, 10] and np.array_equal(model.vectors, expected.vectors)
    assert sorted(w2v.train_graph(pd.DataFrame({"To": [2, 3], "From": [1, 2]}), **options).words) == [1, 2, 3]
    ratings = pd.DataFrame({"user": [1, 2], "movie": [2, 1]})
    model = w2v.train_graph(ratings, source_column=1, target_column="movie", **options)
    assert sorted(model.words) == ["movie:1", "movie:2", "user:1", "user:2"]
    (tmp_path / "edges").write_text("from~to\nto~be\n")
    assert len(w2v.train_graph(tmp_path / "edges", separator="~", header=False, **options)) == 3


@pytest.mark.parametrize(
    ("write", "read"),
    [(nx.write_graphml, nx.read_graphml), (nx.write_gexf, nx.read_gexf), (nx.write_gml, nx.read_gml),
     (nx.write_pajek, nx.read_pajek), (nx.write_multiline_adjlist, nx.read_multiline_adjlist),
     (nx.nx_pydot.write_dot, nx.nx_pydot.read_dot)],
)  # fmt: skip
def test_the_conversion_that_a_refusal_names_gives_the_graph(write, read, tmp_path):
    write(nx.cycle_graph("abcde"), tmp_path / "graph")
    with pytest.raises(w2v.InputError, match=f"nx.write_edgelist.nx.(nx_pydot.)?{read.__name__}"):
        w2v.train_graph(tmp_path / "graph")
    nx.write_edgelist(read(tmp_path / "graph"), tmp_path / "edges.tsv", delimiter="\t")
    assert sorted(w2v.train_graph(tmp_path / "edges.tsv", walks=1, **QUICK).words) == list("abcde")


@pytest.mark.parametrize(
    ("cells", "call", "words"),
    [
        (nx.to_numpy_array(nx.cycle_graph(4)), "mmwrite", list("1234")),
        (nx.to_numpy_array(nx.cycle_graph(4), dtype=bool), "mmwrite", list("1234")),
        (nx.to_numpy_array(nx.cycle_graph(4)), "write_edgelist", list("abcd")),
        (
            [[0, 1, 0, 1], [1, 0, 1, 0], [1, 1, 0, 0]],
            "mmwrite",
            [f"source:{n}" for n in "123"] + [f"target:{n}" for n in "1234"],
        ),
    ],
)
def test_the_calls_that_a_dense_matrix_s_refusal_names_give_the_graph(
    cells, call, words, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    has_names = call == "write_edgelist"
    frame = pd.DataFrame(cells, words, words) if has_names else pd.DataFrame(cells)
    frame.to_csv("matrix.csv", header=has_names, index=has_names)
    with pytest.raises(w2v.InputError) as refusal:
        w2v.train_graph("matrix.csv", adjacency=True)
    if has_names:
        assert 'nx.write_edgelist(nx.from_pandas_adjacency(frame, nx.DiGraph), "edges.tsv"' in str(
            refusal.value
        )
        nx.write_edgelist(nx.from_pandas_adjacency(frame, nx.DiGraph), "edges.tsv", delimiter="\t")
    else:
        assert 'scipy.io.mmwrite("edges.mtx", scipy.sparse.coo_array(matrix, dtype=float))' in str(
            refusal.value
        )
        scipy.io.mmwrite("edges.mtx", scipy.sparse.coo_array(frame.to_numpy(), dtype=float))
    assert sorted(w2v.train_graph(next(tmp_path.glob("edges.*")), walks=1, **QUICK).words) == words


@pytest.mark.parametrize("kind", ["int32", "uint64", "Int64", "float64", "category", "object", "str"])
def test_a_long_frame_gives_the_model_of_its_csv_whatever_its_columns_hold(kind, tmp_path):
    rows = np.arange(70_000)
    log = pd.DataFrame({"group": rows % 9973, "item": rows * rows % 89, "time": rows % 5})
    log.to_csv(tmp_path / "log.csv", index=False)
    options = {
        "dim": 2,
        "epochs": 1,
        "negative": 1,
        "deterministic": True,
        "time_column": "time",
        "session_gap": 1,
    }
    expected = w2v.train_items(tmp_path / "log.csv", **options)
    model = w2v.train_items(log.astype(kind).assign(time=pd.to_timedelta(log["time"], "s")), **options)
    assert list(map(str, model.words)) == expected.words and np.array_equal(model.vectors, expected.vectors)
