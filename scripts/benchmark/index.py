"""Times w2v's index against faiss's IVF-PQ FastScan with refining and its HNSW, from Python, on one thread.

The queries are rows drawn at random, one a call, and a query's own row is no result. Recall is the share of the true
ten nearest that are found. w2v tunes itself, without seeing the queries. A peer gets the fastest of its settings that
reaches the recall on these very queries, and that search is not counted in its building. Times are the process's CPU time.
"""

import bisect
import functools
import math
import os
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, TypeVar

import faiss
import numpy as np
from numpy.typing import NDArray

import w2v

from .harness import RATIO, Harness, Table, parser_for
from .measure import cpu

T = TypeVar("T")
Rows = NDArray[np.float32]
Found = Sequence[Sequence[int]] | NDArray[np.int64]
NEAREST = 10
EFFORTS = sorted({round(1.2**step) for step in range(10, 38)})
REFINING = [160, 80, 40, 20, 10, 5, 3, 2]
"""How many rows faiss scores in full for each result."""


def timed(work: Callable[[], T], runs: int = 1) -> tuple[float, T]:
    """The least CPU time of some runs, and the result."""
    seconds = math.inf
    for _ in range(runs):
        began = time.process_time()
        result = work()
        seconds = min(seconds, time.process_time() - began)
    return seconds, result


class Queries:
    """Some rows as queries, with their true neighbours."""

    def __init__(self, model: w2v.Model, count: int) -> None:
        self.rows = (
            np.random.default_rng(1).choice(len(model), min(count, len(model)), replace=False).tolist()
        )
        self.words = [model.words[row] for row in self.rows]
        self.truth = [
            {model.index(word) for word, _ in hits} for hits in model.similar_batch(self.words, exact=True)
        ]

    def recall(self, found: Found) -> float:
        return sum(len(truth.intersection(rows)) for truth, rows in zip(self.truth, found, strict=True)) / (
            NEAREST * len(self.truth)
        )


def ivf_pq(units: Rows, codes: str) -> Any:
    """As many partitions as the square root of the rows, and four bits for each two dimensions."""
    rows, dim = units.shape
    layout = f"IVF{math.isqrt(rows)},PQ{dim // 2}{codes},RFlat"
    index = faiss.index_factory(dim, layout, faiss.METRIC_INNER_PRODUCT)
    index.train(units)
    index.add(units)
    return index


def hnsw(units: Rows) -> Any:
    index = faiss.index_factory(units.shape[1], "HNSW32", faiss.METRIC_INNER_PRODUCT)
    index.add(units)
    return index


PEERS: dict[str, tuple[str, Callable[[Rows], Any]]] = {
    "ivfpq": ("faiss, IVF-PQ FastScan", functools.partial(ivf_pq, codes="x4fs")),
    "ivfpq-residual": ("faiss, IVF-PQ FastScan of residuals", functools.partial(ivf_pq, codes="x4fsr")),
    "hnsw": ("faiss, HNSW", hnsw),
}


def settings(peer: str, reaches: Callable[[str], bool]) -> Iterator[str]:
    """For each amount of refining, the least effort that reaches the recall. Less refining needs more effort."""
    forms = ["efSearch={}"] if peer == "hnsw" else [f"k_factor_rf={n},nprobe={{}}" for n in REFINING]
    efforts = EFFORTS
    for form in forms:
        efforts = efforts[
            bisect.bisect_left([form.format(effort) for effort in efforts], True, key=reaches) :
        ]
        if not efforts:
            return
        yield form.format(efforts[0])


def time_peer(peer: str, index: Any, units: Rows, queries: Queries, args: Any) -> tuple[float, float, str]:
    """The seconds for all queries, the recall, and the setting."""
    vectors = units[queries.rows]
    space: Any = faiss.ParameterSpace()
    singles = [vector[None] for vector in vectors]

    @functools.cache
    def recall(setting: str) -> float:
        space.set_index_parameters(index, setting)
        return queries.recall(index.search(vectors, NEAREST + 1)[1])

    def seconds(setting: str) -> float:
        space.set_index_parameters(index, setting)
        return timed(lambda: [index.search(vector, NEAREST + 1) for vector in singles], args.runs)[0]

    reaching = list(settings(peer, lambda setting: recall(setting) >= args.recall))
    timings = ((seconds(setting), recall(setting), setting) for setting in reaching)
    return min(timings, default=(math.inf, math.nan, "none reaches the recall"))


def main(scratch: Path) -> None:
    parser = parser_for(__doc__, "model", "--runs")
    parser.add_argument("--documents", action="store_true", help="search a document model's documents")
    parser.add_argument("--recall", type=float, default=0.95)
    parser.add_argument("--queries", type=int, default=1000)
    parser.add_argument(
        "--peers", nargs="*", choices=PEERS, default=list(PEERS), help="HNSW is slow to build"
    )
    args = Harness(parser, scratch).args
    os.environ["RAYON_NUM_THREADS"] = "1"
    faiss.omp_set_num_threads(1)

    model = w2v.DocumentModel.load(args.model).documents if args.documents else w2v.load(args.model)
    queries = Queries(model, args.queries)
    building, indexed = timed(lambda: model.with_index(args.recall))
    searching, hits = timed(lambda: [indexed.similar(word) for word in queries.words], args.runs)
    recall = queries.recall([[model.index(word) for word, _ in found] for found in hits])

    print(f"{len(model):,} rows of {model.dim}; faiss {faiss.__version__}; one thread of {cpu()}")
    table = Table("", "Recall {:.3f}", "A query, µs {:,.0f}", RATIO, "Building, s {:.1f}", RATIO, "Setting")
    microseconds = 1e6 / len(queries.rows)
    table.row("w2v", recall, searching * microseconds, 1, building, 1, f"--recall {args.recall}")
    units = np.array(model.vectors)
    faiss.normalize_L2(units)
    for peer in args.peers:
        name, build = PEERS[peer]
        built, index = timed(functools.partial(build, units))
        seconds, recall, setting = time_peer(peer, index, units, queries, args)
        table.row(name, recall, seconds * microseconds, seconds / searching, built, built / building, setting)
