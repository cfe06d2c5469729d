#!/usr/bin/env python3
"""Measures how w2v's time and memory follow the dimension, the threads, the corpus's size and its variety.

CORPUS is plain text of about 100 MB. The temporary folder needs room for 25 times that.
"""

import argparse
import json
import os
import shutil
import tempfile
from pathlib import Path

from measure import cpu, measure, print_row


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("corpus", metavar="CORPUS", type=Path)
    parser.add_argument("--w2v", default="target/release/w2v")
    parser.add_argument("--threads", type=int, default=2)
    args = parser.parse_args()

    with tempfile.TemporaryDirectory() as scratch:

        def row(name: str, corpus: Path, *flags: object, threads: int = args.threads) -> None:
            options = ["--device", "cpu", "--threads", threads, "--quiet", "--json", *flags]
            run = measure(args.w2v, "train", corpus, "-o", Path(scratch, "model"), *options)
            report = json.loads(run.output)
            reading = corpus.stat().st_size / report["seconds"]["read"] / 1e6
            speeds = [f"{reading:.0f}", f"{report['words_per_second'] / 1e6:.2f}"]
            print_row(name, f"{run.seconds:.1f}", *speeds, f"{run.anonymous_mb:.0f}")

        print(f"{args.corpus.name}; {args.threads} threads of {cpu()}\n")
        print_row("Run", "Process, s", "Text to ids, MB/s", "Training, M words/s", "RssAnon, MB", header=True)
        row("defaults", args.corpus)
        for dim in (100, 300):
            row(f"`--dim {dim}`", args.corpus, "--dim", dim)
        for threads in sorted({1, len(os.sched_getaffinity(0))} - {args.threads}):
            row(f"`--threads {threads}`", args.corpus, threads=threads)

        made = Path(scratch, "made.txt")
        with made.open("wb") as out:
            for _ in range(10):
                with args.corpus.open("rb") as text:
                    shutil.copyfileobj(text, out)
                out.write(b"\n")
        # A shared machine's speed drifts, so the run to compare with stands on both sides.
        row("defaults, just before", args.corpus)
        row("ten copies, `--min-count 50`", made, "--min-count", 50)
        row("defaults, just after", args.corpus)

        with made.open("w") as lines:
            for million in range(50):
                lines.write(
                    " ".join(map("t{:x}".format, range(million * 10**6, (million + 1) * 10**6)))
                    + " one two\n"
                )
        row("50 million distinct tokens", made)


if __name__ == "__main__":
    main()
