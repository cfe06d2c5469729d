"""Learns node vectors with w2v, pycleora and PecanPy's DeepWalk, or times made-up graphs.

A logistic regression for each label is fitted on half of the nodes. Each of the other nodes is given its likeliest
labels, as many as it has. The F1 scores are means over five splits. Times are of whole processes.
For new links, a tenth of the edges is hidden, and each node gets ten guesses. The scores of w2v are means over seeds.
"""

import gzip
import sys
from collections.abc import Callable
from pathlib import Path

import numpy as np
from gensim.models import KeyedVectors
from scipy import sparse
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score

from .harness import EPOCH_COSTS, RATIO, Harness, Table, parser_for, run_peer
from .peers import cleora_nodes, pecanpy_nodes
from .texts import write_numbers

Scores = Callable[[np.ndarray], np.ndarray]
"""Gives a row of every node's scores for each of some nodes."""


def read_lists(path: Path) -> list[list[str]]:
    with (gzip.open if path.suffix == ".gz" else open)(path, "rt", encoding="utf-8") as file:
        return [line.split() for line in file]


def f1_scores(path: Path, labelled: list[list[str]]) -> tuple[float, float]:
    """Micro and macro F1 in percent, of the vectors in word2vec's binary file."""
    vectors = KeyedVectors.load_word2vec_format(path, binary=True)[[row[0] for row in labelled]]
    labels = sorted({label for row in labelled for label in row[1:]})
    truth, scores = np.array([[label in row[1:] for label in labels] for row in labelled]), []
    for seed in range(5):
        known, unknown = np.array_split(np.random.default_rng(seed).permutation(len(truth)), 2)
        models = (LogisticRegression(solver="liblinear").fit(vectors[known], has) for has in truth[known].T)
        odds = np.column_stack([model.decision_function(vectors[unknown]) for model in models])
        lowest = np.sort(odds)[np.arange(len(odds)), -truth[unknown].sum(axis=1)]
        scores.append(
            [f1_score(truth[unknown], odds >= lowest[:, None], average=kind) for kind in ("micro", "macro")]
        )
    micro, macro = 100 * np.mean(scores, axis=0)
    return micro, macro


def hide_edges(pairs: np.ndarray, known: Path, hidden: Path) -> list[sparse.csr_array]:
    """Writes nine tenths of the edges to `known` and the rest to `hidden`, and gives the matrix of each part."""
    edges = np.unique(np.sort(pairs, axis=1), axis=0)
    edges = edges[edges[:, 0] != edges[:, 1]]
    is_hidden = np.random.default_rng(1).random(len(edges)) < 0.1
    matrices = []
    for path, part in [(known, edges[~is_hidden]), (hidden, edges[is_hidden])]:
        np.savetxt(path, part, "%d", "\t")
        one_way = sparse.csr_array((np.ones(len(part), "f4"), tuple(part.T)), shape=[edges.max() + 1] * 2)
        matrices.append(one_way + one_way.T)
    return matrices


def recall(known: sparse.csr_array, hidden: sparse.csr_array, scores_of: Scores) -> float:
    """In percent, at 10, over the nodes that have both a known edge and a hidden one."""
    scored = np.flatnonzero(known.sum(axis=1) * hidden.sum(axis=1))
    shares = []
    for nodes in np.array_split(scored, len(scored) // 500 + 1):
        scores = np.where(known[nodes].toarray() > 0, -np.inf, scores_of(nodes))
        scores[np.arange(len(nodes)), nodes] = -np.inf
        right = hidden[nodes].toarray()
        found = np.take_along_axis(right, np.argpartition(-scores, 10)[:, :10], axis=1)
        shares.extend(found.sum(axis=1) / right.sum(axis=1))
    return 100 * float(np.mean(shares))


def cosine_with_degree(path: Path, degrees: np.ndarray) -> Scores:
    vectors = KeyedVectors.load_word2vec_format(path, binary=True)
    rows = np.zeros((len(degrees), vectors.vector_size), "f4")
    rows[[int(node) for node in vectors.index_to_key]] = vectors.get_normed_vectors()
    return lambda nodes: rows[nodes] @ rows.T + 0.1 * np.log(degrees + 1e-9)


def compare_labels(harness: Harness, pairs: np.ndarray) -> None:
    edges = harness.scratch / "edges"
    vectors = harness.scratch / "vectors.bin"
    labelled = read_lists(harness.args.labels)
    np.savetxt(edges, pairs, "%d", "\t")
    table = Table(
        "Tool", "Seconds {:.1f}", RATIO, "Peak memory, MB {:,.0f}", "Micro F1, % {:.1f}", "Macro F1, % {:.1f}"
    )
    base = None
    for name, flags in [("w2v", []), ("w2v `--smoothing 0`", ["--smoothing", 0])]:
        scores = []
        for seed in range(1, harness.args.seeds + 1):
            run = harness.train(edges, "--seed", seed, *flags, kind="graph")
            harness.w2v("export", harness.model, "-o", vectors)
            scores.append(f1_scores(vectors, labelled))
        base = base or run
        table.row(name, *run.against(base), run.peak_mb, *np.mean(scores, axis=0))
    assert base
    peers = [("pycleora", cleora_nodes, sys.executable), ("PecanPy", pecanpy_nodes, harness.args.pecanpy)]
    for name, job, python in peers:
        if python and not harness.args.no_peer:
            run = run_peer(job, edges, vectors, harness.args.threads, python=python)
            table.row(name, *run.against(base), run.peak_mb, *f1_scores(vectors, labelled))


def compare_links(harness: Harness, pairs: np.ndarray) -> None:
    paths = [harness.scratch / "known", harness.scratch / "hidden"]
    known, hidden = hide_edges(pairs, *paths)
    degrees = known.sum(axis=1)
    table = Table("New links", "Recall at 10, % {:.1f}")
    reports = []
    for seed in range(1, harness.args.seeds + 1):
        harness.train(paths[0], "--seed", seed, kind="graph")
        reports.append(harness.w2v("graph", "test", harness.model, *paths, "--json").json())
    table.row("w2v", 100 * np.mean([report["recall"] for report in reports]))
    table.row("popularity", 100 * reports[0]["popularity"]["recall"])
    weighed = sparse.diags_array(1 / np.log(degrees + 2)) @ known
    table.row("Adamic-Adar", recall(known, hidden, lambda nodes: (known[nodes] @ weighed).toarray()))
    if not harness.args.no_peer:
        vectors = harness.scratch / "vectors.bin"
        run_peer(cleora_nodes, paths[0], vectors, harness.args.threads)
        table.row(
            "pycleora, cosine + 0.1 ln degree", recall(known, hidden, cosine_with_degree(vectors, degrees))
        )


def scale(harness: Harness, edges: int) -> None:
    table = Table("Edges {:,}", *EPOCH_COSTS)
    draw, path = np.random.default_rng(1), harness.scratch / "edges.csv"
    for size in (edges // 10, edges):
        # Twenty edges for each node. One end of each favours the low numbers, which makes those hubs.
        write_numbers(
            path, "source,target", (size // 20 * draw.random((n, 2)) ** [1, 3] for n in [size // 50] * 50)
        )
        table.row(size, *harness.epoch_costs(path, *harness.args.flags.split(), kind="graph"))


def main(scratch: Path) -> None:
    parser = parser_for(__doc__, "--threads", "--device", "--no-peer")
    parser.add_argument(
        "graph",
        type=Path,
        nargs="?",
        help="the numbers of a node and its neighbours on a line; may be gzipped",
    )
    parser.add_argument("labels", type=Path, nargs="?", help="a node and its labels on a line")
    parser.add_argument(
        "--pecanpy",
        metavar="PYTHON",
        help="one that has PecanPy, which needs NumPy 1; without it, PecanPy is left out",
    )
    parser.add_argument("--seeds", type=int, default=3, help="how many models of w2v to train")
    parser.add_argument("--scale", type=int, metavar="EDGES", help="time a made-up graph, and a tenth of it")
    parser.add_argument("--flags", default="", help="more flags for training under --scale")
    harness = Harness(parser, scratch)
    if not harness.args.scale and not harness.args.labels:
        parser.error("give a graph and its labels, or --scale")
    harness.print_heading("graphs")
    if harness.args.scale:
        scale(harness, harness.args.scale)
    else:
        lists = read_lists(harness.args.graph)
        pairs = np.array([(int(row[0]), int(other)) for row in lists for other in row[1:]])
        compare_labels(harness, pairs)
        compare_links(harness, pairs)
