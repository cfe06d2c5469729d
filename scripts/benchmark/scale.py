"""Measures how w2v's time and memory depend on the dimension, the threads, and the corpus's size and vocabulary.

The corpus should be about 100 MB. The temporary folder needs room for 25 times that.
"""

import shutil
from pathlib import Path

from .harness import CORES, Harness, Table, parser_for


def main(scratch: Path) -> None:
    parser = parser_for(__doc__, "corpus", "--threads")
    parser.add_argument("--distinct", type=int, default=50, help="millions in the last run; 5 or more")
    harness = Harness(parser, scratch)
    args, made = harness.args, scratch / "made.txt"
    harness.print_heading(args.corpus.name)
    speeds = ["Text to ids, MB/s {:.0f}", "Training, M words/s {:.2f}"]
    table = Table("Run", "Process, s {:.1f}", *speeds, "RssAnon, MB {:.0f}")

    def row(name: str, corpus: Path, *flags: object, threads: int | None = None) -> None:
        run = harness.train(corpus, *flags, threads=threads)
        reading = corpus.stat().st_size / run.json()["seconds"]["read"]
        table.row(name, run.seconds, reading / 1e6, run.json()["words_per_second"] / 1e6, run.anonymous_mb)

    row("defaults", args.corpus)
    for dim in (100, 300):
        row(f"`--dim {dim}`", args.corpus, "--dim", dim)
    for threads in sorted({1, CORES} - {args.threads}):
        row(f"`--threads {threads}`", args.corpus, threads=threads)

    with made.open("wb") as out:
        for _ in range(10):
            with args.corpus.open("rb") as text:
                shutil.copyfileobj(text, out)
            out.write(b"\n")
    # A shared machine's speed drifts, so the baseline runs both before and after.
    row("defaults, just before", args.corpus)
    row("ten copies, `--min-count 50`", made, "--min-count", 50)
    row("defaults, just after", args.corpus)

    with made.open("w") as lines:
        for start in range(0, args.distinct * 10**6, 10**6):
            lines.write(" ".join(map("t{:x}".format, range(start, start + 10**6))) + " one two\n")
    row(f"{args.distinct} million distinct tokens", made)
