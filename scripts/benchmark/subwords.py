"""Trains skip-gram with n-grams of 3 to 6 characters in w2v and fastText.

Both tools are timed as whole processes, the saving of the model included.
"""

from pathlib import Path

from .harness import RATIO, SCORES, Harness, Table, parser_for, run_peer
from .measure import Measured
from .peers import fasttext_words
from .texts import fold


def main(scratch: Path) -> None:
    parser = parser_for(__doc__, "corpus", "eval", "--threads", "--device", "--no-peer")
    parser.add_argument("--epochs", type=int, default=5)
    harness = Harness(parser, scratch)
    args, model = harness.args, harness.model

    folded, words = fold(args.corpus, scratch)
    harness.print_heading(f"{args.corpus.name}, {words:,} words")
    table = Table("Tool", "Process, s {:.1f}", RATIO, "Peak memory, MB {:.0f}", "File, MB {:.0f}", *SCORES)
    ours = harness.train(args.corpus, "--subwords", "3-6", "--epochs", args.epochs)

    def row(tool: str, run: Measured) -> None:
        table.row(tool, *run.against(ours), run.peak_mb, model.stat().st_size / 1e6, *harness.scores())

    row("w2v", ours)
    if not args.no_peer:
        flags = {"lr": 0.05, "minn": 3, "maxn": 6, "bucket": 2_000_000, "epoch": args.epochs}
        row("fastText", run_peer(fasttext_words, folded, model, args.threads, "skipgram", "ns", **flags))
