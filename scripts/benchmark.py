#!/usr/bin/env python3
"""Trains w2v, gensim and fastText side by side on one corpus, and prints a Markdown table.

CORPUS is plain text with words between spaces. EVAL is a folder with questions-words.txt and wordsim353.tsv.
Install the peers with `pip install -r scripts/requirements.txt`, and build w2v with `cargo build --release`.
"""

import argparse
import json
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from measure import Measured, cpu, measure, print_row

MODES = {
    "skipgram-ns": "skip-gram NS",
    "cbow-ns": "CBOW NS",
    "skipgram-hs": "skip-gram HS",
    "cbow-hs": "CBOW HS",
}
PEERS = Path(__file__).with_name("peers.py")
EPOCHS = 5


@dataclass
class Result:
    mode: str
    tool: str
    seconds: float
    analogy: float


def fold(corpus: Path, folded: Path) -> int:
    """Copies the corpus with at most 1,000 words a line, since gensim drops the rest of a long line."""
    total = 0
    with corpus.open(encoding="utf-8") as lines, folded.open("w", encoding="utf-8") as out:
        for words in map(str.split, lines):
            out.writelines(" ".join(words[at : at + 1000]) + "\n" for at in range(0, len(words), 1000))
            total += len(words)
    return total


def train_ours(args: argparse.Namespace, mode: str, model: Path) -> tuple[Measured, float]:
    """The run of median time, and its seconds of training."""
    arch, loss = mode.split("-")
    flags = [
        "--arch",
        arch,
        "--loss",
        loss,
        "--threads",
        args.threads,
        "--device",
        args.device,
        "--quiet",
        "--json",
    ]
    runs = [measure(args.w2v, "train", args.corpus, "-o", model, *flags) for _ in range(args.runs)]
    run = sorted(runs, key=lambda run: run.seconds)[len(runs) // 2]
    return run, json.loads(run.output)["seconds"]["train"]


def train_peer(
    args: argparse.Namespace, peer: str, mode: str, folded: Path, model: Path
) -> tuple[Measured, float]:
    run = measure(
        sys.executable, PEERS, f"{peer.lower()}_words", folded, model, args.threads, *mode.split("-")
    )
    return run, json.loads(run.output)["train"]


def quality(args: argparse.Namespace, model: Path) -> tuple[float, float]:
    sets = ["--analogies", args.eval / "questions-words.txt", "--pairs", args.eval / "wordsim353.tsv"]
    scores = json.loads(measure(args.w2v, "eval", model, *sets, "--json", "--quiet").output)
    return 100 * scores["analogies"][0]["accuracy"], scores["pairs"][0]["spearman"]


def draw(results: list[Result], title: str, path: Path) -> None:
    import matplotlib.pyplot as plt

    colours = {"w2v": "#1a6fb5", "gensim": "#8a8f98", "fastText": "#c3c7cd"}
    modes = list(dict.fromkeys(result.mode for result in results))
    places = [at + modes.index(result.mode) * 0.7 for at, result in enumerate(results)]
    plt.rcParams.update({"svg.fonttype": "none", "font.family": "sans-serif"})
    figure, axes = plt.subplots(figsize=(8, 1 + 0.3 * places[-1]), layout="constrained")
    bars = axes.barh(places, [r.seconds for r in results], color=[colours[r.tool] for r in results])
    axes.bar_label(bars, [f"{r.seconds:.1f} s, {r.analogy:.1f}%" for r in results], padding=4)
    axes.set_yticks(places, [f"{MODES[r.mode]}, {r.tool}" for r in results])
    axes.set(title=title, xlabel="seconds, whole process; analogy accuracy beside each bar", xmargin=0.2)
    axes.invert_yaxis()
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(path, metadata={"Date": None, "Creator": None})


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("corpus", metavar="CORPUS", type=Path)
    parser.add_argument("eval", metavar="EVAL", type=Path)
    parser.add_argument("--w2v", default="target/release/w2v")
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--device", default="cpu", help="w2v's; the peers run on the CPU")
    parser.add_argument("--runs", type=int, default=3, help="of w2v, whose median counts; a peer runs once")
    parser.add_argument("--modes", nargs="+", choices=MODES, default=list(MODES))
    parser.add_argument(
        "--fasttext-modes", nargs="*", choices=MODES, default=list(MODES), help="where fastText runs too"
    )
    parser.add_argument("--chart", type=Path, help="an SVG to draw")
    args = parser.parse_args()

    results = []
    with tempfile.TemporaryDirectory() as scratch:
        folded, model = Path(scratch, "folded.txt"), Path(scratch, "model")
        words = fold(args.corpus, folded)
        print(f"{args.corpus.name}, {words:,} words; {args.threads} threads of {cpu()}\n")
        columns = [
            "Process, s",
            "Times w2v's",
            "Training, M words/s",
            "Peak memory, MB",
            "Analogy, %",
            "WordSim-353",
        ]
        print_row("Mode", "Tool", *columns, header=True)
        for mode in args.modes:
            for tool in ["w2v", "gensim"] + ["fastText"] * (mode in args.fasttext_modes):
                if tool == "w2v":
                    run, training = train_ours(args, mode, model)
                    ours = run.seconds
                else:
                    run, training = train_peer(args, tool, mode, folded, model)
                analogy, pairs = quality(args, model)
                times = [
                    f"{run.seconds:.1f}",
                    f"{run.seconds / ours:.1f}",
                    f"{words * EPOCHS / training / 1e6:.2f}",
                ]
                print_row(MODES[mode], tool, *times, f"{run.peak_mb:.0f}", f"{analogy:.1f}", f"{pairs:.3f}")
                results.append(Result(mode, tool, run.seconds, analogy))
    if args.chart:
        draw(results, f"{args.corpus.name} on {args.threads} threads", args.chart)


if __name__ == "__main__":
    main()
