"""Times the reading of a made-up log and of a made-up graph, both CSV, against polars.

w2v's time is that of a whole process that reads and groups the rows and then stops at the next step: no item reaches
its `--min-count`, and the graph's walks have two nodes. polars reads the file and collects each group's items, or each
node's neighbours in both directions. Its time leaves out Python's start and the import. The best run counts.
"""

import os
import resource
import subprocess
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np

from .harness import Harness, Table, parser_for


def cost(work: Callable[[], object], runs: int) -> tuple[float, float]:
    """The least seconds on the clock, and of CPU time in this process and its children."""

    def clocks() -> np.ndarray:
        usages = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
        return np.array([time.perf_counter(), sum(usage.ru_utime + usage.ru_stime for usage in usages)])

    costs = []
    for _ in range(runs):
        began = clocks()
        work()
        costs.append(clocks() - began)
    seconds, cpu_seconds = np.min(costs, axis=0)
    return seconds, cpu_seconds


def read(harness: Harness, *arguments: object) -> None:
    """Runs w2v until it finds that nothing is common enough to train on."""
    command = [harness.args.w2v, *arguments, "--min-count", 10**9, "--threads", harness.args.threads]
    command += ["--quiet", "-o", harness.model]
    run = subprocess.run(list(map(str, command)), capture_output=True, text=True, check=False)
    if "--min-count" not in run.stderr:
        sys.exit(f"w2v did not read the whole file: {run.stderr}")


def main(scratch: Path) -> None:
    parser = parser_for(__doc__, "--threads", "--runs")
    parser.add_argument("--events", type=int, default=5_000_000, help="the graph has twice as many edges")
    harness = Harness(parser, scratch)
    os.environ["POLARS_MAX_THREADS"] = str(harness.args.threads)
    import polars as pl

    draw = np.random.default_rng(1)
    events = harness.args.events
    log = scratch / "log.csv"
    graph = scratch / "edges.csv"

    def ids(count: int, distinct: int, skew: int) -> np.ndarray:
        return (distinct * draw.random(count) ** skew).astype(int)

    times = 1_600_000_000 + ids(events, 30_000_000, 1)
    columns = {"group": ids(events, events // 20, 1), "item": ids(events, events // 50, 3), "time": times}
    pl.DataFrame(columns).write_csv(log)
    ends = {"source": ids(2 * events, events // 10, 1), "target": ids(2 * events, events // 10, 3)}
    pl.DataFrame(ends).write_csv(graph)

    def sets() -> object:
        return pl.read_csv(log).group_by("group").agg("item")

    def sequences() -> object:
        return pl.read_csv(log).group_by("group").agg(pl.col("item").sort_by("time"))

    def neighbours() -> object:
        edges = pl.read_csv(graph)
        back = edges.select(source="target", target="source")
        return pl.concat([edges, back]).group_by("source").agg("target")

    harness.print_heading("tables", f"polars {pl.__version__}")
    table = Table("Input", "w2v, s {:.2f}", "w2v, CPU s {:.2f}", "polars, s {:.2f}", "polars, CPU s {:.2f}")
    for name, arguments, peer in [
        (f"{events:,} events, as sets", ["items", "train", log], sets),
        (f"{events:,} events, in order of time", ["items", "train", log, "--time-column", "time"], sequences),
        (f"{2 * events:,} edges", ["graph", "train", graph, "--walks", 1, "--length", 2], neighbours),
    ]:
        ours = cost(partial(read, harness, *arguments), harness.args.runs)
        table.row(name, *ours, *cost(peer, harness.args.runs))
