"""What the benchmarks share: their arguments, the runs of w2v and its peers, and their tables."""

import argparse
import json
import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from . import peers
from .measure import Measured, cpu, measure

CORES = len(os.sched_getaffinity(0))
ARGUMENTS: dict[str, dict[str, Any]] = {
    "corpus": {"type": Path, "help": "plain text with words between spaces"},
    "eval": {"type": Path, "help": "a folder with questions-words.txt, wordsim353.tsv and simlex999.txt"},
    "data": {"type": Path, "help": "the folder that holds classify/ and pairs/"},
    "model": {"type": Path, "help": "a .w2v file, such as wiki8 gives with default flags"},
    "--w2v": {"default": "target/release/w2v", "help": "the binary (default: %(default)s)"},
    "--threads": {"type": int, "default": 2, "help": "of each tool (default: %(default)s)"},
    "--device": {"default": "cpu", "help": "w2v's and PyTorch's; the other peers run on the CPU"},
    "--runs": {"type": int, "default": 3, "help": "the number of runs, whose median counts"},
    "--no-peer": {"action": "store_true", "help": "run w2v alone"},
}
SCORES = ("Analogy, % {:.1f}", "WordSim-353 {:.3f}", "SimLex {:.3f}")
EPOCH_COSTS = ("Reading, s {:.1f}", "An epoch, s {:.1f}", "Peak memory, MB {:,.0f}", "Model, MB {:,.0f}")
RATIO = "Times w2v's {:.1f}"
PEER_SKIPGRAM: dict[str, Any] = {"window": 5, "negative": 5, "ns_exponent": 0.75}
"""gensim's settings, which plain skip-gram must be given to do the same work. The other modes have them by default."""


def parser_for(method: str | None, *names: str) -> argparse.ArgumentParser:
    """A parser of `--w2v` and of these ARGUMENTS. The first argument is the benchmark's name."""
    parser = argparse.ArgumentParser(f"python scripts/benchmark {sys.argv[1]}", description=method)
    parser.formatter_class = argparse.RawDescriptionHelpFormatter
    for name in [*names, "--w2v"]:
        parser.add_argument(name, **ARGUMENTS[name])
    return parser


class Harness:
    """Parses a benchmark's arguments, and runs w2v as they say."""

    def __init__(self, parser: argparse.ArgumentParser, scratch: Path) -> None:
        self.args = parser.parse_args(sys.argv[2:], argparse.Namespace(device="cpu"))
        self.scratch, self.model = scratch, scratch / "model"

    def print_heading(self, *facts: str) -> None:
        print(*facts, f"{self.args.threads} threads of {cpu()}", sep="; ")

    def w2v(self, *arguments: object, threads: int | None = None) -> Measured:
        flags = ["--threads", threads or self.args.threads, "--device", self.args.device, "--quiet"]
        return measure(self.args.w2v, *arguments, *flags)

    def train(self, *arguments: object, kind: str = "", threads: int | None = None) -> Measured:
        """Writes `self.model` with `w2v [KIND] train`. The output is the report, as JSON."""
        return self.w2v(*kind.split(), "train", *arguments, "-o", self.model, "--json", threads=threads)

    def epoch_costs(self, *arguments: object, kind: str) -> list[float]:
        """Trains for one epoch, and gives the EPOCH_COSTS."""
        run = self.train(*arguments, "--epochs", 1, kind=kind)
        seconds = run.json()["seconds"]
        return [seconds["read"], seconds["train"], run.peak_mb, self.model.stat().st_size / 1e6]

    def scores(self) -> list[float]:
        """The SCORES of `self.model`, whichever tool wrote it."""
        sets = ["--analogies", self.args.eval / "questions-words.txt"]
        sets += ["--pairs", self.args.eval / "wordsim353.tsv", "--pairs", self.args.eval / "simlex999.txt"]
        scores = measure(self.args.w2v, "eval", self.model, *sets, "--json", "--quiet").json()
        return [100 * scores["analogies"][0]["accuracy"], *(pairs["spearman"] for pairs in scores["pairs"])]


def run_peer(
    job: Callable[..., object], *arguments: object, python: object = sys.executable, **options: object
) -> Measured:
    """Calls a function of peers.py in a process of its own. The output is its result, as JSON."""
    call = json.dumps([job.__name__, arguments, options], default=str)
    return measure(python, peers.__file__, call)


def quickest_epoch(report: dict[str, Any]) -> float:
    return min(float(epoch["seconds"]) for epoch in report["epochs"])


class Table:
    """Prints a Markdown table. A column is a title, and may end with its numbers' format: `Seconds {:.1f}`."""

    def __init__(self, *columns: str) -> None:
        parts = [column.partition("{") for column in columns]
        self.formats = [brace + rest or "{}" for _, brace, rest in parts]
        print()
        self.row(*(title.rstrip() for title, _, _ in parts))
        self.row(*["---"] * len(columns))

    def row(self, *cells: str | float) -> None:
        pairs = zip(cells, self.formats, strict=True)
        texts = (cell if isinstance(cell, str) else form.format(cell) for cell, form in pairs)
        print("|", " | ".join(texts), "|", flush=True)
