#!/usr/bin/env python3
"""Times the installed Python package against the command and against gensim, and prints a Markdown table.

CORPUS is plain text, and EVAL the folder of questions-words.txt and wordsim353.tsv. On the file, each is a whole
process that ends with a saved model; they take turns, and the median counts. On the list, of sentences of 1,000
words, each is one call, vocabulary and all.
"""

import os
import statistics
import sys
import tempfile
import time
from pathlib import Path

from measure import SLOW_BLAS, benchmark_parser, cpu, measure, print_row

import w2v

SENTENCE = 1000
PROGRAM = "import sys, w2v; w2v.train(sys.argv[1], output=sys.argv[2], threads=sys.argv[3], device='cpu', quiet=True)"


def main() -> None:
    parser = benchmark_parser(__doc__, "corpus", "eval")
    parser.add_argument("--runs", type=int, default=3)
    args = parser.parse_args()
    for name in SLOW_BLAS:
        os.environ.pop(name, None)
    from gensim.models import Word2Vec

    def row(source: str, tool: str, seconds: float, first: float, model: w2v.Model) -> None:
        analogies = 100 * model.score_analogies(args.eval / "questions-words.txt")["accuracy"]
        pairs = model.score_pairs(args.eval / "wordsim353.tsv")["spearman"]
        print_row(
            source, tool, f"{seconds:.1f}", f"{seconds / first:.2f}", f"{analogies:.1f}", f"{pairs:.3f}"
        )

    print(f"{cpu()}, {args.threads} threads\n")
    print_row("Corpus", "Tool", "Seconds", "Times the first", "Analogy, %", "WordSim-353", header=True)
    with tempfile.TemporaryDirectory() as folder:
        ours, python = Path(folder, "command.w2v"), Path(folder, "python.w2v")
        commands = [
            [
                args.w2v,
                "train",
                args.corpus,
                "-o",
                ours,
                "--threads",
                args.threads,
                "--device",
                "cpu",
                "--quiet",
            ],
            [sys.executable, "-c", PROGRAM, args.corpus, python, args.threads],
        ]
        turns = [[measure(*command).seconds for command in commands] for _ in range(args.runs)]
        medians = [statistics.median(times) for times in zip(*turns, strict=True)]
        row("a file", "the command", medians[0], medians[0], w2v.load(ours))
        row("a file", "`w2v.train`", medians[1], medians[0], w2v.load(python))

    words = args.corpus.read_text().split()
    sentences = [words[start : start + SENTENCE] for start in range(0, len(words), SENTENCE)]
    began = time.perf_counter()
    model = w2v.train(sentences, threads=args.threads, device="cpu", quiet=True)
    first = time.perf_counter() - began
    row("a list", "`w2v.train`", first, first, model)
    began = time.perf_counter()
    theirs = Word2Vec(sentences, vector_size=128, sg=1, sample=1e-4, epochs=5, workers=args.threads)
    row("a list", "gensim", time.perf_counter() - began, first, w2v.from_gensim(theirs))


if __name__ == "__main__":
    main()
