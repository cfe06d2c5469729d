#!/usr/bin/env python3
"""Measures w2v's matchers, and times an epoch against the same towers in PyTorch, on the same CPU and threads.

`quality` trains with default flags and scores the test files: as they are, and with one typing error in every title.
`speed` times training on the pairs and validating on 2,000 others. PyTorch gets the same layers, start and
rates, its batches ready made outside the clock, and sparse or dense gradients of the table, whichever is faster.
"""

import argparse
import gzip
import json
import os
import random
import re
import string
import sys
import tempfile
import time
import zlib
from functools import cache
from itertools import accumulate, chain
from pathlib import Path
from typing import Any, NamedTuple

import torch
from measure import cpu, measure, print_row
from torch import Tensor, nn
from torch.nn import functional

# w2v's defaults.
BUCKETS, BATCH, GAMMA, DROPOUT, LR = 32_768, 256, 20, 0.1, 0.001
UNITS, FILTERS = {"bag": 512, "conv": 256}, 64

HELD_OUT = 2_000

Pair = tuple[str, str]


@cache
def trigrams(word: str) -> list[int]:
    marked = f"<{word}>"
    return [zlib.crc32(marked[start : start + 3].encode()) % BUCKETS for start in range(len(word))]


class Texts(NamedTuple):
    ids: Tensor
    offsets: Tensor
    """Where the trigrams of each text start, or under conv of each place of the padded texts."""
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
    """w2v's default tower, started as w2v starts it."""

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

    def forward(self, texts: Texts) -> Tensor:
        parts = [self.table(texts.ids, texts.offsets)]
        if self.filters:
            words = parts[0].view(*texts.is_word.shape, -1)
            filtered = self.filters(words.transpose(1, 2)).masked_fill(~texts.is_word[:, None], -1e9)
            parts = [words.sum(1) / texts.is_word.sum(1, keepdim=True), filtered.max(2).values]
        pooled = torch.cat([norm(part) for norm, part in zip(self.norms, parts, strict=True)], 1)
        return functional.normalize(self.dense(pooled.tanh()))


def torch_epochs(
    training: list[Pair], held_out: list[Pair], tower: str, epochs: int
) -> list[tuple[float, float]]:
    """The quickest epoch's seconds and the last one's held-out MRR, with dense gradients and with sparse ones."""

    def batches(pairs: list[Pair], dropout: float) -> list[list[Texts]]:
        parts = (pairs[start : start + BATCH] for start in range(0, len(pairs), BATCH))
        return [[prepare(side, tower, dropout) for side in zip(*part, strict=True)] for part in parts]

    steps, tests = batches(training, DROPOUT), batches(held_out, 0)
    counts = torch.ones(BUCKETS)
    for _, document in training:
        counts[
            list({bucket for word in re.findall(r"\w+", document.lower()) for bucket in trigrams(word)})
        ] += 1
    rarity = ((counts / (len(training) + 2)).log() / torch.tensor(1 / (len(training) + 2)).log()).sqrt()

    def fit(sparse: bool) -> tuple[float, float]:
        network = Tower(tower, rarity, sparse)
        table = [network.table.weight]
        optimizers: list[torch.optim.Optimizer] = [
            torch.optim.SparseAdam(table, 3 * LR) if sparse else torch.optim.Adam(table, 3 * LR, fused=True),
            torch.optim.Adam(network.dense.parameters(), LR / 10, fused=True),
            torch.optim.Adam(network.norms.parameters(), LR, fused=True),
        ]
        if network.filters:
            optimizers.append(torch.optim.Adam(network.filters.parameters(), 3 * LR, fused=True))
        seconds, mrr = [], 0.0
        for _ in range(epochs):
            began = time.perf_counter()
            for queries, documents in steps:
                network.zero_grad()
                logits = GAMMA * network(queries) @ network(documents).T
                functional.cross_entropy(logits, torch.arange(len(logits))).backward()  # type: ignore[no-untyped-call, unused-ignore]
                for optimizer in optimizers:
                    optimizer.step()
            with torch.no_grad():
                left, right = (torch.cat([network(test[side]) for test in tests]) for side in (0, 1))
                cosines = left @ right.T
                mrr = float((1 / (cosines >= cosines.diag()[:, None]).sum(1)).mean())
            seconds.append(time.perf_counter() - began)
        return min(seconds), mrr

    return [fit(False), fit(True)]


def misspell(title: str, chance: random.Random) -> str:
    """With a letter left out, added, replaced or swapped with the next. In a title with none, any character."""
    places = [place for place, letter in enumerate(title) if letter.isalpha()] or range(len(title))
    while True:
        place, letter = chance.choice(places), chance.choice(string.ascii_lowercase)
        before, this, after = title[:place], title[place], title[place + 1 :]
        typed = before + chance.choice(
            [after, letter + this + after, letter + after, after[:1] + this + after[1:]]
        )
        if typed.strip() and typed.lower() != title.lower():
            return typed


class Benchmark:
    def __init__(self, args: argparse.Namespace, work: Path) -> None:
        self.args, self.work, self.model = args, work, work / "matcher"
        self.towers: list[str] = args.tower or list(UNITS)

    def file(self, name: str) -> Path:
        return Path(self.args.data, f"pairs/{name}.tsv.gz")

    def read(self, name: str) -> list[Pair]:
        with gzip.open(self.file(name), "rt", encoding="utf-8") as lines:
            return [(query, document) for query, document in (line[:-1].split("\t") for line in lines)]

    def write(self, name: str, pairs: list[Pair]) -> Path:
        (self.work / name).write_text("".join(f"{a}\t{b}\n" for a, b in pairs), encoding="utf-8")
        return self.work / name

    def w2v(self, *arguments: object) -> tuple[float, dict[str, Any]]:
        run = measure(self.args.w2v, "match", *arguments, "--quiet", "--json", "--threads", self.args.threads)
        return run.seconds, json.loads(run.output)

    def quality(self) -> None:
        chance = random.Random(1)
        typed = [(misspell(title, chance), lead) for title, lead in self.read("wiki-title-lead.test")]
        questions = ("WikiQA, MAP", self.file("wikiqa.test"), "map")
        titles = [("titles, MRR", self.file("wiki-title-lead.test"), "mrr")]
        titles += [("misspelt titles, MRR", self.write("typed.tsv", typed), "mrr"), questions]
        runs = [f"--tower {tower}".split() for tower in self.towers]
        runs += [["--vectors", self.args.vectors]] if self.args.vectors else []
        losses = [
            flags.split() for flags in ("--loss nce", "--loss pair-rank", "--negatives 4") if self.args.losses
        ]
        print_row(
            "trained on", "flags", "seconds", "tested on", "towers", "BM25", "blend", "weight", header=True
        )
        for name, all_flags, tests in [
            ("wiki-title-lead", runs + losses, titles),
            ("wikiqa", runs, [questions]),
        ]:
            for flags in all_flags:
                seconds = f"{self.w2v('train', self.file(f'{name}.train'), '-o', self.model, *flags)[0]:.1f}"
                for title, path, figure in tests:
                    scores = self.w2v("test", self.model, path)[1]
                    figures = (f"{of[figure]:.3f}" for of in (scores, scores["bm25"], scores["blend"]))
                    print_row(name, " ".join(flags), seconds, title, *figures, scores["blend_weight"])

    def speed(self) -> None:
        pairs = self.read("wiki-title-lead.train")
        random.Random(1).shuffle(pairs)
        held_out, training = pairs[:HELD_OUT], pairs[HELD_OUT:][: self.args.pairs]
        flags = [
            self.write("train.tsv", training),
            "--holdout",
            self.write("held.tsv", held_out),
            "-o",
            self.model,
        ]
        sides = ["w2v s/epoch", "PyTorch dense", "PyTorch sparse", "ratio", "w2v held-out MRR", "PyTorch's"]
        print_row("tower", *sides, header=True)
        for tower in self.towers:
            report = self.w2v(
                "train", *flags, "--tower", tower, "--batch", BATCH, "--epochs", self.args.epochs
            )[1]
            ours, mrr = min(epoch["seconds"] for epoch in report["epochs"]), report["held_out"]["mrr"]
            dense, sparse = torch_epochs(training, held_out, tower, self.args.epochs)
            times, theirs = (f"{seconds:.2f}" for seconds in (ours, dense[0], sparse[0])), min(dense, sparse)
            print_row(tower, *times, f"{theirs[0] / ours:.1f}×", f"{mrr:.3f}", f"{theirs[1]:.3f}")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("data", type=Path, help="the folder that holds pairs/")
    parser.add_argument("--w2v", default="target/release/w2v", help="the binary (default: %(default)s)")
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("--only", choices=["quality", "speed"])
    parser.add_argument("--tower", action="append", choices=list(UNITS))
    parser.add_argument("--vectors", help="quality: also train with these word vectors")
    parser.add_argument("--losses", action="store_true", help="quality: also train with the other losses")
    parser.add_argument("--epochs", type=int, default=2, help="speed: the quickest of so many counts")
    parser.add_argument("--pairs", type=int, help="speed: train on only so many")
    args = parser.parse_args()
    if not (args.data / "pairs").is_dir():
        sys.exit(f"{args.data} has no pairs folder; see --help")

    torch.set_num_threads(args.threads)
    torch.manual_seed(1)
    print(f"{cpu()}, {args.threads} threads, PyTorch {torch.__version__}")
    with tempfile.TemporaryDirectory() as work:
        benchmark = Benchmark(args, Path(work))
        for name, part in [("quality", benchmark.quality), ("speed", benchmark.speed)]:
            if args.only in (None, name):
                print()
                part()


if __name__ == "__main__":
    main()
