"""Learns node vectors with w2v and PecanPy's DeepWalk, or times made-up graphs.

A logistic regression for each label is fitted on half of the nodes. Each of the other nodes is given its likeliest
labels, as many as it has. The F1 scores are means over five splits. Times are of whole processes.
"""

import gzip
import sys
from pathlib import Path

import numpy as np
from gensim.models import KeyedVectors
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score

from .harness import EPOCH_COSTS, RATIO, Harness, Table, parser_for, run_peer
from .peers import pecanpy_nodes
from .texts import write_numbers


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


def compare(harness: Harness) -> None:
    edges, vectors, labelled = (
        harness.scratch / "edges",
        harness.scratch / "vectors.bin",
        read_lists(harness.args.labels),
    )
    pairs = ((row[0], other) for row in read_lists(harness.args.graph) for other in row[1:])
    edges.write_text("".join(f"{node}\t{other}\n" for node, other in pairs), encoding="utf-8")
    table = Table(
        "Tool", "Seconds {:.1f}", RATIO, "Peak memory, MB {:,.0f}", "Micro F1, % {:.1f}", "Macro F1, % {:.1f}"
    )
    base = harness.train(edges, kind="graph")
    harness.w2v("export", harness.model, "-o", vectors)
    table.row("w2v", *base.against(base), base.peak_mb, *f1_scores(vectors, labelled))
    if not harness.args.no_peer:
        run = run_peer(pecanpy_nodes, edges, vectors, harness.args.threads, python=harness.args.pecanpy)
        table.row("PecanPy", *run.against(base), run.peak_mb, *f1_scores(vectors, labelled))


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
        "graph", type=Path, nargs="?", help="a node and its neighbours on a line; may be gzipped"
    )
    parser.add_argument("labels", type=Path, nargs="?", help="a node and its labels on a line")
    parser.add_argument(
        "--pecanpy",
        default=sys.executable,
        metavar="PYTHON",
        help="one that has PecanPy, which needs NumPy 1",
    )
    parser.add_argument("--scale", type=int, metavar="EDGES", help="time a made-up graph, and a tenth of it")
    parser.add_argument("--flags", default="", help="more flags for training under --scale")
    harness = Harness(parser, scratch)
    if not harness.args.scale and not harness.args.labels:
        parser.error("give a graph and its labels, or --scale")
    harness.print_heading("graphs")
    if harness.args.scale:
        scale(harness, harness.args.scale)
    else:
        compare(harness)
