"""Finishes baskets with w2v, gensim and EASE, refreshes a model a day at a time, or times made-up logs.

The logs are CSV with the columns invoice, item and time. Every tool is scored as `w2v items test` scores: the middle
one of an invoice's known items is hidden, and a hit has it among the first 20. gensim's vectors rank by the sum of
their cosines with the basket's. EASE (Steck, 2019) has a penalty of 300.

w2v's and gensim's times are of whole processes. EASE's is of its arithmetic alone.
"""

import csv
import lzma
from collections import Counter
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from .harness import EPOCH_COSTS, RATIO, Harness, Table, parser_for, run_peer
from .measure import timed
from .peers import gensim_items
from .texts import write_numbers

COLUMNS = ["--group-column", "invoice", "--item-column", "item"]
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


def ranked(weights: Matrix, baskets: list[list[int]]) -> tuple[float, float]:
    """The SCORES, where each of a basket's items adds its row of `weights` to the candidates' scores."""
    ranks = []
    for basket in (basket for basket in baskets if len(basket) > 1):
        hidden = basket[len(basket) // 2]
        rest = [item for item in basket if item != hidden]
        scores = weights[rest].sum(axis=0)
        ranks.append(np.count_nonzero(np.delete(scores, rest) >= scores[hidden]))
    return 100 * float(np.mean(np.array(ranks) <= 20)), float(np.mean(1 / np.array(ranks)))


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
    base = harness.train(log, *COLUMNS, kind="items")
    table.row("w2v", *base.against(base), *tested(harness)["model"])
    plain = tested(harness, "--sharpness", 0)
    table.row("w2v, `--sharpness 0`", "", "", *plain["model"])
    table.row("popularity", "", "", *plain["popularity"])
    if harness.args.no_peer:
        return
    from gensim.models import KeyedVectors

    items = [item for item, count in Counter(row["item"] for row in train).items() if count >= 5]
    places = {item: place for place, item in enumerate(items)}
    test = baskets_of(read_log(harness.args.test), places)
    run = run_peer(gensim_items, log, harness.model, harness.args.threads)
    vectors = KeyedVectors.load(str(harness.model))
    units = np.array([vectors.get_vector(item, norm=True) for item in items])
    table.row("gensim", *run.against(base), *ranked(units @ units.T, test))
    seconds, weights = timed(ease, baskets_of(train, places), len(items))
    table.row("EASE", seconds, seconds / base.seconds, *ranked(weights, test))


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
    parser = parser_for(__doc__, "--threads", "--device", "--no-peer")
    for name in ["train", "test"]:
        parser.add_argument(name, type=Path, nargs="?", help="a log, which may be compressed with xz")
    parser.add_argument("--refresh", action="store_true", help="train on the last month a day at a time")
    parser.add_argument("--scale", type=int, metavar="EVENTS", help="time a made-up log, and a tenth of it")
    parser.add_argument("--flags", default="", help="more flags for training under --scale")
    harness = Harness(parser, scratch)
    if not harness.args.scale and not harness.args.test:
        parser.error("give two logs, or --scale")
    harness.print_heading("items")
    if harness.args.scale:
        scale(harness, harness.args.scale)
    else:
        (refresh if harness.args.refresh else compare)(harness, read_log(harness.args.train))
