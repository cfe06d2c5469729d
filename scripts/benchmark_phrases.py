#!/usr/bin/env python3
"""Finds and joins the phrases of a corpus with w2v and gensim's Phrases, and prints a Markdown table.

CORPUS is plain text with words between spaces. Both tools are timed as whole processes: once to list the phrases,
and once to write the joined text too. They use the same English connectors and the same score, NPMI above 0.5.
gensim's Phrases runs on one thread.
"""

import sys
import tempfile
from pathlib import Path

from benchmark import fold
from measure import benchmark_parser, cpu, measure, print_row

SOUGHT = ["los_angeles", "hong_kong", "of_the"]


def gensim_job(corpus: str, output: str = "") -> None:
    from gensim.models.phrases import ENGLISH_CONNECTOR_WORDS, Phrases
    from gensim.models.word2vec import LineSentence

    sentences = LineSentence(corpus)
    counted = Phrases(
        sentences, min_count=5, threshold=0.5, scoring="npmi", connector_words=ENGLISH_CONNECTOR_WORDS
    )
    phrases = counted.freeze()
    print("\n".join(phrases.phrasegrams))
    if output:
        with open(output, "w", encoding="utf-8") as out:
            out.writelines(" ".join(phrases[sentence]) + "\n" for sentence in sentences)


def main() -> None:
    parser = benchmark_parser(__doc__, "corpus")
    args = parser.parse_args()

    with tempfile.TemporaryDirectory() as scratch:
        folded, joined = Path(scratch, "folded.txt"), Path(scratch, "joined.txt")
        print(f"{args.corpus.name}, {fold(args.corpus, folded):,} words; {args.threads} threads of {cpu()}\n")
        ours = [
            args.w2v,
            "phrases",
            folded,
            "--scoring",
            "npmi",
            "--list",
            "--threads",
            args.threads,
            "--quiet",
        ]
        theirs = [sys.executable, __file__, "--gensim", folded]
        runs = {
            "w2v": [measure(*ours), measure(*ours, "-o", joined)],
            "gensim": [measure(*theirs), measure(*theirs, joined)],
        }
    found = {tool: {line.split("\t")[0] for line in run[0].output.splitlines()} for tool, run in runs.items()}
    times = ["Finding, s", "Times w2v's", "With joining, s", "Times w2v's"]
    print_row("Tool", *times, "Peak memory, MB", "Phrases", "Also the other's", *SOUGHT, header=True)
    for tool, pair in runs.items():
        seconds = [
            (run.seconds, run.seconds / base.seconds) for run, base in zip(pair, runs["w2v"], strict=True)
        ]
        counts = [len(found[tool]), len(found["w2v"] & found["gensim"])]
        print_row(
            tool,
            *(f"{value:.1f}" for both in seconds for value in both),
            f"{pair[1].peak_mb:.0f}",
            *(f"{count:,}" for count in counts),
            *("yes" if phrase in found[tool] else "no" for phrase in SOUGHT),
        )


if __name__ == "__main__":
    if sys.argv[1:2] == ["--gensim"]:
        gensim_job(*sys.argv[2:])
    else:
        main()
