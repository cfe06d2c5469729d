"""Compares classifiers of thousands of labels with fastText's tree (`loss=hs`), on the same CPU and threads.

Two kinds of set are made from the corpus and --seed, each with 100,000 texts to train on and 10,000 to test on:

- passages: a label is a stretch of the corpus, and its texts are windows of 12 words that do not overlap.
- keywords: the labels' shares follow Zipf's law. A text is 8 words of the corpus and 3 of its label's 8 keywords,
  which other labels have too. A fifth of the keywords are another label's.

w2v has default flags. fastText predicts on one thread, and fastest in `test`, which stays in C++ and prints nothing.
Its time is of that call alone, and w2v's of the whole process on one thread.
"""

import random
from collections import Counter
from pathlib import Path

import fasttext

from .harness import Harness, Table, parser_for
from .measure import timed
from .texts import write_rows

TRAINED, TESTED, PREDICTED = 100_000, 10_000, 200_000
WINDOW = 12
FASTTEXT = {"loss": "hs", "epoch": 25, "lr": 1.0}

Rows = list[tuple[str, str]]


def passages(words: list[str], labels: int, chance: random.Random) -> tuple[Rows, Rows]:
    trained = TRAINED // labels
    windows = trained + -(-TESTED // labels)
    train: Rows = []
    test: Rows = []
    for label, start in enumerate(
        chance.sample(range(0, len(words) - windows * WINDOW, windows * WINDOW), labels)
    ):
        starts = chance.sample(range(start, start + windows * WINDOW, WINDOW), windows)
        rows = [(f"p{label}", " ".join(words[at : at + WINDOW])) for at in starts]
        train += rows[:trained]
        test += rows[trained:]
    return chance.sample(train, len(train)), chance.sample(test, TESTED)


def keywords(words: list[str], labels: int, chance: random.Random) -> tuple[Rows, Rows]:
    pool = [word for word, _ in Counter(words).most_common(20_000)[200:]]
    own = [chance.sample(pool, 8) for _ in range(labels)]

    def row(label: int) -> tuple[str, str]:
        start = chance.randrange(len(words) - 8)
        text = words[start : start + 8]
        for _ in range(3):
            source = own[label] if chance.random() < 0.8 else chance.choice(own)
            text.insert(chance.randrange(len(text) + 1), chance.choice(source))
        return f"k{label}", " ".join(text)

    shares = [1 / (rank + 10) for rank in range(labels)]
    train = [*range(labels), *chance.choices(range(labels), shares, k=TRAINED - labels)]
    chance.shuffle(train)
    return list(map(row, train)), list(map(row, chance.choices(range(labels), shares, k=TESTED)))


def compare(harness: Harness, train: Rows, test: Rows) -> list[float]:
    """The accuracy in %, the seconds of training and the texts predicted in a second: each w2v's, then fastText's."""
    scratch = harness.scratch
    many = test * (PREDICTED // len(test))
    seconds = harness.train(write_rows(scratch / "train.tsv", train), kind="classify").seconds
    scores = harness.w2v(
        "classify", "test", harness.model, write_rows(scratch / "test.tsv", test), "--json"
    ).json()
    texts = write_rows(scratch / "texts", ([text] for _, text in many))
    speed = len(many) / harness.w2v("classify", "predict", harness.model, texts, threads=1).seconds

    def for_fasttext(rows: Rows) -> str:
        return str(write_rows(scratch / "fasttext", ([f"__label__{label} {text}"] for label, text in rows)))

    file = for_fasttext(train)
    their_seconds, peer = timed(
        lambda: fasttext.train_supervised(file, thread=harness.args.threads, verbose=0, **FASTTEXT)
    )
    their_speed = len(many) / timed(peer.test, for_fasttext(many))[0]
    their_accuracy = peer.test(for_fasttext(test))[1]
    return [100 * scores["accuracy"], 100 * their_accuracy, seconds, their_seconds, speed, their_speed]


def main(scratch: Path) -> None:
    parser = parser_for(__doc__, "corpus", "--threads")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--labels", type=int, action="append", help="the default is 5,000 and 50,000")
    harness = Harness(parser, scratch)
    with harness.args.corpus.open() as corpus:
        words = corpus.read(20_000_000).split()
    harness.print_heading(f"fastText with {FASTTEXT}")
    measures = ["% {:.1f}", "training, s {:.1f}", "texts/s {:,.0f}"]
    table = Table(
        "set", "labels {:,}", *(f"{tool} {measure}" for measure in measures for tool in ("w2v", "fastText"))
    )
    for make in (passages, keywords):
        for labels in harness.args.labels or (5_000, 50_000):
            rows = make(words, labels, random.Random(harness.args.seed))
            table.row(make.__name__, labels, *compare(harness, *rows))
