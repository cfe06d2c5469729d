"""Measures search with no pairs to train on, and times one query from the installed Python package against bm25s.

The quality is that of `match test` with the default blend, for each model. Beside the files of pairs, the first half of a
review looks for its second half, and a bank's customer for other questions with the same intent.
The speed is that of one title a call among the 22,279 leads of the training file, with the ten best found. A matcher is
trained for one epoch on 2,000 pairs, which is enough to time it. The quickest of the runs counts.
"""

import time
import warnings
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import w2v

from .harness import Harness, Table, parser_for
from .texts import read_rows

QUERIES = 500


def collections(data: Path) -> Iterator[tuple[str, Any]]:
    yield "titles", data / "pairs/wiki-title-lead.test.tsv.gz"
    answers = data / "pairs/wikiqa.test.tsv.gz"
    yield "WikiQA", answers
    yield "WikiQA, among all right answers", [row[:2] for row in read_rows(answers) if row[2] == "1"]
    intents = defaultdict(list)
    for intent, text in read_rows(data / "classify/banking77.test.tsv.gz"):
        intents[intent].append(text)
    yield (
        "banking77",
        [(query, known) for texts in intents.values() for known in texts[:3] for query in texts[3:]],
    )
    reviews = [row[2].split() for row in read_rows(data / "docs/imdb.test.tsv.gz")[:1500]]
    yield (
        "IMDb's halves",
        [(" ".join(text[: len(text) // 2]), " ".join(text[len(text) // 2 :])) for text in reviews],
    )


def quality(data: Path, models: Sequence[Path]) -> None:
    table = Table("Model", "Collection", "MRR of the vectors {:.3f}", "BM25 {:.3f}", "Blend {:.3f}")
    for path in models:
        model = w2v.load(path)
        for name, pairs in collections(data):
            scores = w2v.score_ranking(model, pairs)
            table.row(path.name, name, scores["mrr"], scores["bm25"]["mrr"], scores["blend"]["mrr"])


def speed(data: Path, model: Path, runs: int, clock: Callable[[], float]) -> None:
    import bm25s

    pairs = read_rows(data / "pairs/wiki-title-lead.train.tsv.gz")
    titles, leads = zip(*pairs, strict=True)
    peer = bm25s.BM25()
    peer.index(bm25s.tokenize(leads, stopwords=None, show_progress=False), show_progress=False)

    def ask_peer(title: str) -> list[int]:
        tokens = bm25s.tokenize(title, stopwords=None, return_ids=False, show_progress=False)
        return list(peer.retrieve(tokens, k=10, show_progress=False)[0][0])

    def measured(ask: Callable[[str], list[int]]) -> tuple[float, float]:
        """The microseconds for a query, and the MRR of the ten best."""
        times = []
        for _ in range(runs):
            began = clock()
            found = list(map(ask, titles[-QUERIES:]))
            times.append(clock() - began)
        ranks = [
            hits.index(right) + 1 for right, hits in enumerate(found, len(titles) - QUERIES) if right in hits
        ]
        return 1e6 * min(times) / QUERIES, sum(1 / rank for rank in ranks) / QUERIES

    def measured_with(ranker: w2v.Model | w2v.Matcher) -> tuple[float, float]:
        index = w2v.Index(ranker, leads)
        return measured(lambda title: [document for document, _ in index.rank(title)])

    table = Table("Ranker", "µs a query {:.0f}", "MRR of the ten best {:.3f}", "bm25s's time over it {:.2f}")
    theirs = measured(ask_peer)
    table.row("bm25s", *theirs, 1)
    matcher = w2v.train_matcher(list(zip(titles, leads, strict=True))[:2000], epochs=1, quiet=True)
    for name, ours in [
        ("word vectors", measured_with(w2v.load(model))),
        ("a matcher", measured_with(matcher)),
    ]:
        table.row(f"BM25 and {name}", *ours, theirs[0] / ours[0])


def main(scratch: Path) -> None:
    parser = parser_for(__doc__, "data", "model", "--runs")
    parser.add_argument("--also", type=Path, action="append", default=[], help="quality: another model")
    parser.add_argument("--only", choices=["quality", "speed"])
    parser.add_argument("--cpu-time", action="store_true", help="speed: count the time of all threads")
    args = Harness(parser, scratch).args
    warnings.simplefilter("ignore", w2v.W2vWarning)
    if args.only != "speed":
        quality(args.data, [args.model, *args.also])
    if args.only != "quality":
        speed(args.data, args.model, args.runs, time.process_time if args.cpu_time else time.perf_counter)
