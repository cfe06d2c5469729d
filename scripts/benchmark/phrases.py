"""Finds and joins the phrases of a corpus with w2v and gensim's Phrases.

Both tools are timed as whole processes: once to list the phrases, and once to write the joined text too. They use
the same English connectors and the same score, NPMI above 0.5. gensim's Phrases runs on one thread.
"""

from pathlib import Path

from .harness import RATIO, Harness, Table, parser_for, run_peer
from .peers import gensim_phrases
from .texts import fold

SOUGHT = ["los_angeles", "hong_kong", "of_the"]


def main(scratch: Path) -> None:
    harness = Harness(parser_for(__doc__, "corpus", "--threads"), scratch)
    folded, words = fold(harness.args.corpus, scratch)
    harness.print_heading(f"{harness.args.corpus.name}, {words:,} words")

    command, joined = ["phrases", folded, "--scoring", "npmi", "--list"], scratch / "joined.txt"
    ours = harness.w2v(*command), harness.w2v(*command, "-o", joined)
    theirs = run_peer(gensim_phrases, folded), run_peer(gensim_phrases, folded, joined)
    our_phrases = {line.split("\t")[0] for line in ours[0].output.splitlines()}
    their_phrases = set(theirs[0].json())

    costs = ["Finding, s {:.1f}", RATIO, "With joining, s {:.1f}", RATIO, "Peak memory, MB {:.0f}"]
    table = Table("Tool", *costs, "Phrases {:,}", "Also the other's {:,}", *SOUGHT)
    for tool, (finding, joining), found in [("w2v", ours, our_phrases), ("gensim", theirs, their_phrases)]:
        times = [*finding.against(ours[0]), *joining.against(ours[1])]
        answers = ["yes" if phrase in found else "no" for phrase in SOUGHT]
        table.row(tool, *times, joining.peak_mb, len(found), len(our_phrases & their_phrases), *answers)
