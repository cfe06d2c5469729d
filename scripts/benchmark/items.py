"""Finishes baskets with w2v and its peers, predicts sequences, refreshes a model, or times made-up logs.

The logs are CSV with the columns invoice, item, time and customer. Every tool is scored as `w2v items test` scores: the
middle one of an invoice's known items is hidden, and a hit has it among the first 20. gensim's vectors rank by the sum
of their cosines with the basket's. EASE (Steck, 2019) has a penalty of 300. implicit's ALS has 128 factors.

Under --sequences, a group is a customer. The next item is the last new one in the training log, with ties in a random
order. The next basket is the customer's first in the test log. With recency, EASE weighs an item 0.85 of the next.

w2v's scores are means over --runs seeds. w2v's and gensim's times are of whole processes, and the others' are of their
arithmetic alone.
"""

import csv
import lzma
import random
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .harness import EPOCH_COSTS, RATIO, Harness, Table, parser_for, run_peer
from .measure import timed
from .peers import gensim_items
from .texts import write_numbers

COLUMNS = ["--group-column", "invoice", "--item-column", "item"]
SEQUENCES = ["--group-column", "customer", "--item-column", "item", "--time-column", "time"]
SCORES = ("Hit rate at 20, % {:.1f}", "MRR {:.3f}")

Rows = list[dict[str, str]]
Matrix = NDArray[np.float32]


def read_log(path: Path) -> Rows:
    with (lzma.open if path.suffix == ".xz" else open)(path, "rt", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def write_log(path: Path, rows: Rows) -> Path:
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([list(rows[0]), *(row.values() for row in rows)])
    return path


def baskets_of(rows: Rows, places: dict[str, int]) -> list[list[int]]:
    baskets: dict[str, dict[int, None]] = {}
    for row in rows:
        if row["item"] in places:
            baskets.setdefault(row["invoice"], {})[places[row["item"]]] = None
    return [list(basket) for basket in baskets.values()]


def scores_of(ranks: list[int]) -> tuple[float, float]:
    return 100 * float(np.mean(np.array(ranks) <= 20)), float(np.mean(1 / np.array(ranks)))


def rank_of(scores: Matrix, hidden: int, known: list[int]) -> int:
    return int(np.count_nonzero(np.delete(scores, known) >= scores[hidden]))


def ranked(score: Callable[[list[int]], Matrix], baskets: list[list[int]]) -> tuple[float, float]:
    """The SCORES of a function that scores every candidate for a basket."""
    ranks = []
    for basket in (basket for basket in baskets if len(basket) > 1):
        hidden = basket[len(basket) // 2]
        rest = [item for item in basket if item != hidden]
        ranks.append(rank_of(score(rest), hidden, rest))
    return scores_of(ranks)


def summed(weights: Matrix, decay: float = 1) -> Callable[[list[int]], Matrix]:
    """Each item adds its row of `weights`, and weighs `decay` times what the next item does."""
    return lambda items: (decay ** np.arange(len(items), dtype=np.float32)[::-1]) @ weights[items]


def places_of(rows: Rows) -> dict[str, int]:
    counts = Counter(row["item"] for row in rows)
    return {item: place for place, item in enumerate(item for item in counts if counts[item] >= 5)}


def sparse_of(baskets: list[list[int]], items: int) -> Any:
    from scipy.sparse import csr_matrix

    starts = np.cumsum([0, *map(len, baskets)])
    return csr_matrix(
        (np.ones(starts[-1], np.float32), np.concatenate(baskets), starts), (len(baskets), items)
    )


def als(baskets: list[list[int]], items: int, threads: int) -> Any:
    from implicit.cpu.als import AlternatingLeastSquares
    from threadpoolctl import threadpool_limits

    # implicit asks for BLAS on one thread, since it has threads of its own.
    with threadpool_limits(1, "blas"):
        model = AlternatingLeastSquares(128, regularization=10, alpha=5, num_threads=threads, random_state=1)
        model.fit(sparse_of(baskets, items), show_progress=False)
    return model


def ease(baskets: list[list[int]], items: int) -> Matrix:
    gram = 300 * np.eye(items, dtype=np.float32)
    for basket in baskets:
        gram[np.ix_(basket, basket)] += 1
    inverse = np.linalg.inv(gram)
    return np.asarray(inverse / -np.diag(inverse), np.float32)


def tested(harness: Harness, *flags: object) -> dict[str, tuple[float, float]]:
    scores = harness.w2v("items", "test", harness.model, harness.args.test, *COLUMNS, *flags, "--json").json()
    both = {"model": scores, "popularity": scores["popularity"]}
    return {name: (100 * of["hit_rate"], of["mrr"]) for name, of in both.items()}


def compare(harness: Harness, train: Rows) -> None:
    log, table = (
        write_log(harness.scratch / "log.csv", train),
        Table("Tool", "Seconds {:.1f}", RATIO, *SCORES),
    )
    runs, scores, plain = [], [], []
    for seed in range(harness.args.runs):
        runs.append(harness.train(log, *COLUMNS, "--seed", seed + 1, kind="items"))
        scores.append(tested(harness))
        plain.append(tested(harness, "--sharpness", 0)["model"])
    base = sorted(runs)[len(runs) // 2]
    table.row("w2v", *base.against(base), *np.mean([of["model"] for of in scores], axis=0))
    table.row("w2v, `--sharpness 0`", "", "", *np.mean(plain, axis=0))
    table.row("popularity", "", "", *scores[0]["popularity"])
    if harness.args.no_peer:
        return
    from gensim.models import KeyedVectors

    places = places_of(train)
    baskets, test = baskets_of(train, places), baskets_of(read_log(harness.args.test), places)
    seconds, weights = timed(ease, baskets, len(places))
    table.row("EASE", seconds, seconds / base.seconds, *ranked(summed(weights), test))
    seconds, model = timed(als, baskets, len(places), harness.args.threads)
    scores_by_als = ranked(
        lambda rest: model.item_factors @ model.recalculate_user(0, sparse_of([rest], len(places))), test
    )
    table.row("implicit's ALS", seconds, seconds / base.seconds, *scores_by_als)
    run = run_peer(gensim_items, log, harness.model, harness.args.threads)
    vectors = KeyedVectors.load(str(harness.model))
    units = np.array([vectors.get_vector(item, norm=True) for item in places])
    table.row("gensim", *run.against(base), *ranked(summed(units @ units.T), test))


def by_customer(rows: Rows) -> dict[str, Rows]:
    """Each customer's rows in the order of their times, with ties in a random order."""
    customers: dict[str, Rows] = {}
    for row in sorted(random.Random(1).sample(rows, len(rows)), key=lambda row: row["time"]):
        if row["customer"]:
            customers.setdefault(row["customer"], []).append(row)
    return customers


def next_item(harness: Harness, train: Rows) -> None:
    firsts = [
        [*{row["item"]: row for row in reversed(rows)}.values()] for rows in by_customer(train).values()
    ]
    customers = [*by_customer([row for rows in firsts for row in rows]).values()]
    earlier = [row for rows in customers for row in rows[:-1]]
    log, places = write_log(harness.scratch / "log.csv", earlier), places_of(earlier)
    histories = [[row["item"] for row in rows[:-1] if row["item"] in places] for rows in customers]
    tests = [(items, rows[-1]["item"]) for items, rows in zip(histories, customers, strict=True)]
    tests = [(items, hidden) for items, hidden in tests if items and hidden in places]
    # A time for each event makes `items test` hide the last alone.
    events = [
        {"customer": str(customer), "item": item, "time": str(time)}
        for customer, (items, hidden) in enumerate(tests)
        for time, item in enumerate([*items, hidden])
    ]
    test, scores = write_log(harness.scratch / "test.csv", events), []
    for seed in range(harness.args.runs):
        harness.train(log, *SEQUENCES, "--seed", seed + 1, kind="items")
        scores.append(harness.w2v("items", "test", harness.model, test, *SEQUENCES, "--json").json())
    table = Table("The next item", *SCORES)
    table.row("w2v", *np.mean([(100 * of["hit_rate"], of["mrr"]) for of in scores], axis=0))
    weights = ease([[places[item] for item in items] for items in histories if items], len(places))
    questions = [([places[item] for item in items], places[hidden]) for items, hidden in tests]
    for name, score in [("EASE with recency", summed(weights, 0.85)), ("EASE", summed(weights))]:
        table.row(name, *scores_of([rank_of(score(items), hidden, items) for items, hidden in questions]))
    table.row("popularity", 100 * scores[0]["popularity"]["hit_rate"], scores[0]["popularity"]["mrr"])


def next_basket(harness: Harness, train: Rows) -> None:
    histories, events = by_customer(train), []
    for customer, rows in by_customer(read_log(harness.args.test)).items():
        events += histories.get(customer, []) + [row for row in rows if row["time"] == rows[0]["time"]]
    log = write_log(harness.scratch / "log.csv", [row for row in train if row["customer"]])
    test, recalls = write_log(harness.scratch / "test.csv", events), []
    for seed in range(harness.args.runs):
        harness.train(log, *SEQUENCES, "--seed", seed + 1, kind="items")
        command = ["items", "test", harness.model, test, *SEQUENCES, "--json"]
        scores = harness.w2v(*command, "--repeats").json()
        new = harness.w2v(*command).json()
        rankings = [scores, scores["buy_it_again"], scores["popularity"], new, new["popularity"]]
        recalls.append([100 * ranking["recall"] for ranking in rankings])
    table = Table("The next basket", "Recall at 20, % {:.1f}")
    names = ["w2v, `--repeats`", "buy it again", "popularity", "w2v, new items", "popularity, new items"]
    for name, recall in zip(names, np.mean(recalls, axis=0), strict=True):
        table.row(name, recall)


def refresh(harness: Harness, train: Rows) -> None:
    month, log = max(row["time"] for row in train)[:7], harness.scratch / "log.csv"
    table, seconds = Table("Trained on", "Seconds {:.1f}", *SCORES), 0.0
    run = harness.train(write_log(log, [row for row in train if row["time"] < month]), *COLUMNS, kind="items")
    table.row(f"all before {month}", run.seconds, *tested(harness)["model"])
    days = sorted({row["time"][:10] for row in train if row["time"] >= month})
    for day in days:
        write_log(log, [row for row in train if row["time"].startswith(day)])
        old = harness.model.replace(harness.scratch / "old")
        seconds += harness.train(log, *COLUMNS, "--init", old, kind="items").seconds
    table.row(f"then {len(days)} days, each with `--init`", seconds, *tested(harness)["model"])


def scale(harness: Harness, events: int) -> None:
    table = Table("Events {:,}", *EPOCH_COSTS)
    draw, log = np.random.default_rng(1), harness.scratch / "log.csv"
    for size in (events // 10, events):
        # Rows in random order: ten for each group on average, among 100,000 items whose counts follow Zipf's law.
        blocks = (
            np.column_stack([draw.integers(size // 10, size=n), 100_000 ** draw.random(n)])
            for n in [size // 50] * 50
        )
        write_numbers(log, "invoice,item", blocks)
        table.row(size, *harness.epoch_costs(log, *COLUMNS, *harness.args.flags.split(), kind="items"))


def main(scratch: Path) -> None:
    parser = parser_for(__doc__, "--threads", "--device", "--runs", "--no-peer")
    for name in ["train", "test"]:
        parser.add_argument(name, type=Path, nargs="?", help="a log, which may be compressed with xz")
    parser.add_argument("--refresh", action="store_true", help="train on the last month a day at a time")
    parser.add_argument(
        "--sequences", action="store_true", help="predict each customer's next item and basket"
    )
    parser.add_argument("--scale", type=int, metavar="EVENTS", help="time a made-up log, and a tenth of it")
    parser.add_argument("--flags", default="", help="more flags for training under --scale")
    harness = Harness(parser, scratch)
    if not harness.args.scale and not harness.args.test:
        parser.error("give two logs, or --scale")
    harness.print_heading("items")
    if harness.args.scale:
        scale(harness, harness.args.scale)
    elif harness.args.sequences:
        train = read_log(harness.args.train)
        next_item(harness, train)
        next_basket(harness, train)
    else:
        (refresh if harness.args.refresh else compare)(harness, read_log(harness.args.train))
