#!/usr/bin/env python3
"""Trains on a local Ray cluster with the installed package, and prints a Markdown table.

CORPUS is plain text, which is cut into four files. EVAL is the folder of questions-words.txt and wordsim353.tsv.
A merge's seconds are those of a round, less the longest that a worker trained in it. They mean most where each
worker has cores of its own.
"""

import itertools
import tempfile
from importlib.metadata import version
from pathlib import Path

from local_ray import local_cluster
from measure import benchmark_parser, cpu, print_row

import w2v

PARTS = 4


def cut(corpus: Path, folder: Path) -> list[Path]:
    text = corpus.read_bytes()
    ends = [0, *(text.index(b" ", len(text) * part // PARTS) for part in range(1, PARTS)), len(text)]
    paths = [folder / f"part-{part}.txt" for part in range(PARTS)]
    for path, (start, end) in zip(paths, itertools.pairwise(ends), strict=True):
        path.write_bytes(text[start:end])
    return paths


def main() -> None:
    parser = benchmark_parser(__doc__, "corpus", "eval")
    parser.add_argument("--workers", type=int, nargs="+", default=[2, 4])
    parser.add_argument("--merges", type=int, default=64)
    args = parser.parse_args()
    print(f"{cpu()}, {args.threads} cores, Ray {version('ray')}\n")
    titles = ["Seconds", "Training, s", "Merges", "MB a merge", "Seconds a merge", "Last loss"]
    print_row("Workers", *titles, "Analogy, %", "WordSim-353", header=True)
    with local_cluster(num_cpus=args.threads), tempfile.TemporaryDirectory() as folder:
        parts = cut(args.corpus, Path(folder))
        for workers in [0, *args.workers]:
            if workers:
                model = w2v.ray.train(parts, workers, merges=args.merges, device="cpu", quiet=True)
            else:
                model = w2v.train(parts, threads=args.threads, device="cpu", quiet=True)
            assert model.report
            seconds, merges = model.report["seconds"], ["", "", ""]
            if cluster := model.report.get("cluster"):
                each = [f"{cluster['bytes_per_merge'] / 1e6:.1f}", f"{cluster['seconds_per_merge']:.3f}"]
                merges = [cluster["merges"], *each]
            print_row(
                workers or "no Ray",
                f"{seconds['total']:.1f}",
                f"{seconds['train']:.1f}",
                *merges,
                f"{model.report['epochs'][-1]['loss']:.3f}",
                f"{100 * model.score_analogies(args.eval / 'questions-words.txt')['accuracy']:.1f}",
                f"{model.score_pairs(args.eval / 'wordsim353.tsv')['spearman']:.3f}",
            )


if __name__ == "__main__":
    main()
