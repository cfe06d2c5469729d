"""Measures w2v's matchers, and times an epoch against the same towers in PyTorch, on the same CPU and threads.

`quality` trains with default flags and scores the test files: as they are, and with one typing error in every title.
`speed` times training on the pairs and validating on 2,000 others. PyTorch gets the same layers, starting
weights and rates, batches that are prepared before the timing, and sparse or dense gradients of the table, whichever is faster.
"""

import random
import re
import string
import sys
import zlib
from functools import cache
from itertools import accumulate, chain
from pathlib import Path
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from .harness import CORES, Harness, Table, parser_for, quickest_epoch
from .measure import timed
from .texts import Rows, chunks, read_rows, write_rows
from .torch_training import Trainer, start_torch

# w2v's defaults.
BUCKETS, BATCH, GAMMA, DROPOUT, LR = 32_768, 256, 20, 0.1, 0.001
UNITS, FILTERS = {"bag": 512, "conv": 256}, 64

HELD_OUT = 2_000


@cache
def trigrams(word: str) -> list[int]:
    marked = f"<{word}>"
    return [zlib.crc32(marked[start : start + 3].encode()) % BUCKETS for start in range(len(word))]


class Texts(NamedTuple):
    ids: Tensor
    offsets: Tensor
    """Where each text's trigrams start in `ids`. For the conv tower, where each word's do, padding included."""
    is_word: Tensor


def prepare(texts: tuple[str, ...], tower: str, dropout: float) -> Texts:
    words = [[trigrams(word) for word in re.findall(r"\w+", text.lower()) or [text]] for text in texts]
    longest = max(map(len, words))
    if tower == "bag":
        groups = [list(chain.from_iterable(text)) for text in words]
    else:
        groups = [word for text in words for word in text + [[]] * (longest - len(text))]
    ids = torch.tensor(list(chain.from_iterable(groups)))
    is_kept = torch.rand(len(ids)) >= dropout
    kept_before = functional.pad(is_kept.cumsum(0), (1, 0))
    offsets = kept_before[torch.tensor([0, *accumulate(map(len, groups[:-1]))])]
    return Texts(ids[is_kept], offsets, torch.arange(longest) < torch.tensor([[len(text)] for text in words]))


class Tower(nn.Module):  # type: ignore[misc, unused-ignore]
    """w2v's default tower, initialised as in w2v."""

    def __init__(self, tower: str, rarity: Tensor, sparse: bool) -> None:
        super().__init__()
        units = UNITS[tower]
        rows = torch.empty(BUCKETS, units).uniform_(-0.2, 0.2) * rarity[:, None]
        self.table = nn.EmbeddingBag.from_pretrained(rows, freeze=False, mode="sum", sparse=sparse)
        self.filters = nn.Conv1d(units, FILTERS, 3, padding=1) if tower == "conv" else None
        widths = [units, FILTERS] if self.filters else [units]
        self.norms = nn.ModuleList(nn.LayerNorm(width) for width in widths)
        self.dense = nn.Linear(sum(widths), sum(widths))
        with torch.no_grad():
            for gain in list(self.norms.parameters())[::2]:
                gain.mul_(0.5)
            if self.filters:
                self.filters.weight *= torch.tensor([0, 4, 0])
            self.dense.weight *= 0.1
            self.dense.weight += torch.eye(sum(widths))
            self.dense.bias.zero_()

    def encode(self, texts: Texts) -> Tensor:
        parts = [self.table(texts.ids, texts.offsets)]
        if self.filters:
            words = parts[0].view(*texts.is_word.shape, -1)
            filtered = self.filters(words.transpose(1, 2)).masked_fill(~texts.is_word[:, None], -1e9)
            parts = [words.sum(1) / texts.is_word.sum(1, keepdim=True), filtered.max(2).values]
        pooled = torch.cat([norm(part) for norm, part in zip(self.norms, parts, strict=True)], 1)
        return functional.normalize(self.dense(pooled.tanh()))

    def forward(self, queries: Texts, documents: Texts) -> Tensor:
        return GAMMA * self.encode(queries) @ self.encode(documents).T


def torch_epochs(training: Rows, held_out: Rows, tower: str, epochs: int) -> list[tuple[float, float]]:
    """The quickest epoch's seconds and the last one's held-out MRR, with dense gradients and with sparse ones."""

    def batches(pairs: Rows, dropout: float) -> list[list[Texts]]:
        sides = (zip(*chunk, strict=True) for chunk in chunks(pairs, BATCH))
        return [[prepare(texts, tower, dropout) for texts in both] for both in sides]

    # The right document of query i is document i of the batch.
    steps = [(*sides, torch.arange(len(sides[0].is_word))) for sides in batches(training, DROPOUT)]
    tests, counts = batches(held_out, 0), torch.ones(BUCKETS)
    for _, document in training:
        counts[list(set(chain.from_iterable(map(trigrams, re.findall(r"\w+", document.lower())))))] += 1
    rarity = ((counts / (len(training) + 2)).log() / torch.tensor(1 / (len(training) + 2)).log()).sqrt()

    def fit(sparse: bool) -> tuple[float, float]:
        network = Tower(tower, rarity, sparse)
        rates: dict[nn.Module, float] = {network.table: 3 * LR, network.dense: LR / 10, network.norms: LR}
        if network.filters:
            rates[network.filters] = 3 * LR
        trainer = Trainer(network, rates, sparse)

        def mrr() -> float:
            left, right = (torch.cat([network.encode(test[side]) for test in tests]) for side in (0, 1))
            cosines = left @ right.T
            return float((1 / (cosines >= cosines.diag()[:, None]).sum(1)).mean())

        runs = [timed(trainer.epoch, steps, mrr) for _ in range(epochs)]
        return min(runs)[0], runs[-1][1]

    return [fit(False), fit(True)]


def misspell(title: str, chance: random.Random) -> str:
    """Deletes, inserts, replaces or transposes one letter, or any character if the title has no letter."""
    places = [place for place, letter in enumerate(title) if letter.isalpha()] or range(len(title))
    while True:
        place, letter = chance.choice(places), chance.choice(string.ascii_lowercase)
        before, this, after = title[:place], title[place], title[place + 1 :]
        endings = [after, letter + this + after, letter + after, after[:1] + this + after[1:]]
        typed = before + chance.choice(endings)
        if typed.strip() and typed.lower() != title.lower():
            return typed


def quality(harness: Harness, folder: Path) -> None:
    args, chance, titles = harness.args, random.Random(1), folder / "wiki-title-lead.test.tsv.gz"
    typed = [(misspell(title, chance), lead) for title, lead in read_rows(titles)]
    tests = [
        ("titles, MRR", titles, "mrr"),
        ("misspelt titles, MRR", write_rows(harness.scratch / "typed.tsv", typed), "mrr"),
        ("WikiQA, MAP", folder / "wikiqa.test.tsv.gz", "map"),
    ]
    runs = [["--tower", tower] for tower in args.tower or UNITS]
    runs += [["--vectors", args.vectors]] if args.vectors else []
    losses = [["--loss", "nce"], ["--loss", "pair-rank"], ["--negatives", "4"]] if args.losses else []

    rankers = ["towers {:.3f}", "BM25 {:.3f}", "blend {:.3f}"]
    table = Table("trained on", "flags", "seconds {:.1f}", "tested on", *rankers, "weight")
    for name, its_runs, its_tests in [("wiki-title-lead", runs + losses, tests), ("wikiqa", runs, tests[2:])]:
        for flags in its_runs:
            seconds = harness.train(folder / f"{name}.train.tsv.gz", *flags, kind="match").seconds
            for title, path, figure in its_tests:
                scores = harness.w2v("match", "test", harness.model, path, "--json").json()
                figures = [ranker[figure] for ranker in (scores, scores["bm25"], scores["blend"])]
                table.row(name, " ".join(flags), seconds, title, *figures, scores["blend_weight"])


def speed(harness: Harness, folder: Path) -> None:
    args, pairs = harness.args, read_rows(folder / "wiki-title-lead.train.tsv.gz")
    random.Random(1).shuffle(pairs)
    held_out, training = pairs[:HELD_OUT], pairs[HELD_OUT:][: args.pairs]
    flags = [write_rows(harness.scratch / "train.tsv", training), "--batch", BATCH, "--epochs", args.epochs]
    flags += ["--holdout", write_rows(harness.scratch / "held.tsv", held_out)]

    times = ["w2v s/epoch {:.2f}", "PyTorch dense {:.2f}", "PyTorch sparse {:.2f}", "ratio {:.1f}×"]
    table = Table("tower", *times, "w2v held-out MRR {:.3f}", "PyTorch's {:.3f}")
    for tower in args.tower or UNITS:
        report = harness.train(*flags, "--tower", tower, kind="match").json()
        dense, sparse = torch_epochs(training, held_out, tower, args.epochs)
        ours, (theirs, their_mrr) = quickest_epoch(report), min(dense, sparse)
        table.row(tower, ours, dense[0], sparse[0], theirs / ours, report["held_out"]["mrr"], their_mrr)


def main(scratch: Path) -> None:
    parser = parser_for(__doc__, "data", "--threads", "--device")
    parser.set_defaults(threads=CORES)
    parser.add_argument("--only", choices=["quality", "speed"])
    parser.add_argument("--tower", action="append", choices=list(UNITS))
    parser.add_argument("--vectors", help="quality: also train with these word vectors")
    parser.add_argument("--losses", action="store_true", help="quality: also train with the other losses")
    parser.add_argument("--epochs", type=int, default=2, help="speed: how many, of which the quickest counts")
    parser.add_argument("--pairs", type=int, help="speed: train on only this many")
    harness = Harness(parser, scratch)
    args, folder = harness.args, harness.args.data / "pairs"
    if not folder.is_dir():
        sys.exit(f"{args.data} has no pairs folder; see --help")

    start_torch(harness)
    if args.only != "speed":
        quality(harness, folder)
    if args.only != "quality":
        speed(harness, folder)
