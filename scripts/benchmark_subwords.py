#!/usr/bin/env python3
"""Trains skip-gram with n-grams of 3 to 6 characters in w2v and fastText, and prints a Markdown table.

CORPUS is plain text with words between spaces. EVAL is a folder with questions-words.txt and wordsim353.tsv.
Both tools are timed as whole processes, the saving of the model included.
"""

import sys
import tempfile
from pathlib import Path

from benchmark import fold, quality
from measure import benchmark_parser, cpu, measure, print_row


def fasttext_job(corpus: str, output: str, threads: str, epochs: str) -> None:
    import fasttext

    fasttext.train_unsupervised(
        corpus, model="skipgram", dim=128, ws=5, neg=5, minCount=5, t=1e-4, lr=0.05, minn=3, maxn=6,
        epoch=int(epochs), bucket=2_000_000, thread=int(threads), verbose=0,
    ).save_model(output)  # fmt: skip


def main() -> None:
    parser = benchmark_parser(__doc__, "corpus", "eval")
    parser.add_argument("--device", default="cpu", help="w2v's; fastText runs on the CPU")
    parser.add_argument("--epochs", type=int, default=5)
    parser.add_argument("--no-peer", action="store_true", help="run w2v alone")
    args = parser.parse_args()

    with tempfile.TemporaryDirectory() as scratch:
        folded, model = Path(scratch, "folded.txt"), Path(scratch, "model")
        print(f"{args.corpus.name}, {fold(args.corpus, folded):,} words; {args.threads} threads of {cpu()}\n")
        columns = ["Process, s", "Times w2v's", "Peak memory, MB", "File, MB", "Analogy, %", "WordSim-353"]
        print_row("Tool", *columns, header=True)
        flags = ["--subwords", "3-6", "--threads", args.threads, "--device", args.device, "--quiet"]
        commands = {"w2v": [args.w2v, "train", args.corpus, "-o", model, "--epochs", args.epochs, *flags]}
        if not args.no_peer:
            commands["fastText"] = [
                sys.executable,
                __file__,
                "--fasttext",
                folded,
                model,
                args.threads,
                args.epochs,
            ]
        ours = 0.0
        for tool, command in commands.items():
            run = measure(*command)
            ours = ours or run.seconds
            analogy, pairs = quality(args, model)
            sizes = [f"{run.peak_mb:.0f}", f"{model.stat().st_size / 1e6:.0f}"]
            print_row(
                tool,
                f"{run.seconds:.1f}",
                f"{run.seconds / ours:.1f}",
                *sizes,
                f"{analogy:.1f}",
                f"{pairs:.3f}",
            )


if __name__ == "__main__":
    if sys.argv[1:2] == ["--fasttext"]:
        fasttext_job(*sys.argv[2:])
    else:
        main()
