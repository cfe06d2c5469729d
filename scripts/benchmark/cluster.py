"""Trains on a local Ray cluster of --threads cores with the installed package.

The corpus is cut into four files. A merge's time is that of a round, minus the slowest worker's training time
in it. That figure is reliable only where each worker has cores of its own.
"""

from importlib.metadata import version
from itertools import pairwise
from pathlib import Path

from local_ray import local_cluster

import w2v

from .harness import SCORES, Harness, Table, parser_for
from .package import scores

PARTS = 4


def cut(corpus: Path, folder: Path) -> list[Path]:
    text = corpus.read_bytes()
    ends = [0, *(text.index(b" ", len(text) * part // PARTS) for part in range(1, PARTS)), len(text)]
    paths = [folder / f"part-{part}.txt" for part in range(PARTS)]
    for path, (start, end) in zip(paths, pairwise(ends), strict=True):
        path.write_bytes(text[start:end])
    return paths


def main(scratch: Path) -> None:
    parser = parser_for(__doc__, "corpus", "eval", "--threads")
    parser.add_argument("--workers", type=int, nargs="+", default=[2, 4])
    parser.add_argument("--merges", type=int)
    harness = Harness(parser, scratch)
    args, parts = harness.args, cut(harness.args.corpus, scratch)

    harness.print_heading(f"Ray {version('ray')}")
    titles = ["Seconds {:.1f}", "Training, s {:.1f}", "Merges", "MB a merge {:.1f}", "Seconds a merge {:.3f}"]
    table = Table("Workers", *titles, "Last loss {:.3f}", *SCORES)
    with local_cluster(num_cpus=args.threads):
        for workers in [0, *args.workers]:
            if workers:
                model = w2v.ray.train(parts, workers, merges=args.merges, device="cpu", quiet=True)
            else:
                model = w2v.train(parts, threads=args.threads, device="cpu", quiet=True)
            assert model.report
            times = [model.report["seconds"][part] for part in ("total", "train")]
            merges: list[str | float] = ["", "", ""]
            if cluster := model.report.get("cluster"):
                merges = [cluster["merges"], cluster["bytes_per_merge"] / 1e6, cluster["seconds_per_merge"]]
            loss = model.report["epochs"][-1]["loss"]
            table.row(workers or "no Ray", *times, *merges, loss, *scores(model, args.eval))
