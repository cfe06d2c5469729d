"""Times the installed Python package against the command and against gensim.

From a file, the command and the package are timed alternately as whole processes that save a model, and the median
counts. From a list of 1,000-word sentences, the package and gensim are timed as one call each, vocabulary included.
"""

import statistics
import sys
from pathlib import Path

import w2v

from .harness import PEER_SKIPGRAM, SCORES, Harness, Table, parser_for
from .measure import measure, timed
from .texts import SENTENCE, chunks

PROGRAM = "import sys, w2v; w2v.train(sys.argv[1], output=sys.argv[2], threads=sys.argv[3], device='cpu', quiet=True)"


def scores(model: w2v.Model, sets: Path) -> list[float]:
    """The SCORES of a model in memory."""
    analogies = model.score_analogies(sets / "questions-words.txt")
    pairs = [model.score_pairs(sets / name)["spearman"] for name in ["wordsim353.tsv", "simlex999.txt"]]
    return [100 * analogies["accuracy"], *pairs]


def main(scratch: Path) -> None:
    harness = Harness(parser_for(__doc__, "corpus", "eval", "--threads", "--runs"), scratch)
    args, saved = harness.args, scratch / "python.w2v"
    from gensim.models import Word2Vec

    harness.print_heading()
    table = Table("Corpus", "Tool", "Seconds {:.1f}", "Times the first {:.2f}", *SCORES)
    program = [sys.executable, "-c", PROGRAM, args.corpus, saved, args.threads]
    runs = [(harness.train(args.corpus).seconds, measure(*program).seconds) for _ in range(args.runs)]
    command, python = map(statistics.median, zip(*runs, strict=True))
    table.row("a file", "the command", command, 1, *scores(w2v.load(harness.model), args.eval))
    table.row("a file", "`w2v.train`", python, python / command, *scores(w2v.load(saved), args.eval))

    sentences = chunks(args.corpus.read_text().split(), SENTENCE)
    ours, model = timed(w2v.train, sentences, threads=args.threads, device="cpu", quiet=True, **PEER_SKIPGRAM)
    table.row("a list", "`w2v.train`", ours, 1, *scores(model, args.eval))
    options = {"vector_size": 128, "sg": 1, "sample": 1e-4, "epochs": 5, "workers": args.threads}
    theirs, peer = timed(Word2Vec, sentences, **options)
    table.row("a list", "gensim", theirs, theirs / ours, *scores(w2v.from_gensim(peer), args.eval))
