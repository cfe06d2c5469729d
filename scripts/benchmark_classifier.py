#!/usr/bin/env python3
"""Compares w2v's classifiers with PyTorch's and fastText's, in one run, on the same CPU and threads.

Accuracy is on the test sets, with default flags, as the mean of --seeds seeds. An epoch's time covers training on
nine tenths of the examples and validating on the rest. PyTorch gets the same network and batch size as w2v, with
sparse embedding gradients or dense ones, whichever is faster. It needs torch, fasttext, numpy and safetensors.
"""

import argparse
import json
import os
import random
import statistics
import sys
import tempfile
import time
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

import fasttext
import torch
from measure import cpu, measure, print_row
from safetensors.numpy import load_file
from torch import Tensor, nn

SETS = ["trec6", "sst2"]
ENCODERS = ["mean", "cnn", "lstm", "attention"]
BATCH = 32
PREDICTED_LINES = 300_000

Example = tuple[int, list[int]]


class Network(nn.Module):  # type: ignore[misc, unused-ignore]
    """w2v's default networks, without the word pairs of `mean` and the position bias of `attention`."""

    def __init__(self, encoder: str, table: Tensor, labels: int, sparse: bool) -> None:
        super().__init__()
        self.encoder, dim = encoder, table.shape[1]
        self.table: nn.Module
        self.layers: nn.Module
        if encoder == "mean":
            self.table = nn.EmbeddingBag.from_pretrained(table, freeze=False, sparse=sparse, padding_idx=0)
            self.layers, features = nn.Sequential(nn.Dropout(), nn.Linear(dim, 128), nn.Tanh()), 128
        else:
            self.table = nn.Embedding.from_pretrained(table, freeze=False, sparse=sparse, padding_idx=0)
        if encoder == "cnn":
            self.layers = nn.ModuleList(nn.Conv1d(dim, 100, width, padding=width // 2) for width in (3, 4, 5))
            features = 300
        elif encoder == "lstm":
            self.layers, features = nn.LSTM(dim, 64, batch_first=True, bidirectional=True), 128
        elif encoder == "attention":
            self.layers = nn.TransformerEncoderLayer(64, 4, 128, batch_first=True, norm_first=True)
            self.narrow, features = nn.Linear(dim, 64), 64
        self.head = nn.Sequential(nn.Dropout(), nn.Linear(features, labels))

    def forward(self, ids: Tensor) -> Tensor:
        rows, padding = self.table(ids), ids == 0
        if self.encoder == "mean":
            vector = self.layers(rows)
        elif self.encoder == "cnn":
            columns = rows.transpose(1, 2)
            vector = torch.cat([layer(columns).max(2).values for layer in self.layers.children()], 1).relu()
        else:
            is_lstm = self.encoder == "lstm"
            rows = (
                self.layers(rows)[0]
                if is_lstm
                else self.layers(self.narrow(rows), src_key_padding_mask=padding)
            )
            vector = rows.masked_fill(padding[..., None], -1e9).max(1).values
        logits: Tensor = self.head(vector)
        return logits


def batches(examples: list[Example], size: int) -> Iterator[tuple[Tensor, Tensor]]:
    for start in range(0, len(examples), size):
        labels, texts = zip(*examples[start : start + size], strict=True)
        longest = max(map(len, texts))
        yield torch.tensor([text + [0] * (longest - len(text)) for text in texts]), torch.tensor(labels)


class Torch:
    """One data set, ready for PyTorch. Its table has the set's words alone, which keeps dense steps cheap."""

    def __init__(self, train: Path, test: Path, vectors: dict[str, Tensor]) -> None:
        labels: dict[str, int] = {}
        words = {"": 0}

        def read(path: Path) -> list[Example]:
            return [
                (
                    labels.setdefault(label, len(labels)),
                    [words.setdefault(word, len(words)) for word in text.split()],
                )
                for label, text in labelled_lines(path)
            ]

        self.train, self.test, self.labels = read(train), read(test), len(labels)
        zeros = torch.zeros_like(next(iter(vectors.values())))
        self.table = torch.stack([vectors.get(word, zeros) for word in words])

    def fit(self, encoder: str, sparse: bool, epochs: int, seed: int) -> tuple[float, float]:
        """The quickest epoch's seconds, and the test accuracy of the epoch that validates best."""
        torch.manual_seed(seed)
        shuffler = random.Random(seed)
        examples = shuffler.sample(self.train, len(self.train))
        held_out, training = examples[: len(examples) // 10], examples[len(examples) // 10 :]
        network = Network(encoder, self.table.clone(), self.labels, sparse)
        table, *rest = network.parameters()
        optimizers: list[torch.optim.Optimizer] = [
            torch.optim.Adam(rest if sparse else [table, *rest], fused=True)
        ]
        if sparse:
            optimizers.append(torch.optim.SparseAdam([table]))

        def accuracy(examples: list[Example]) -> float:
            network.eval()
            with torch.no_grad():
                right = sum(
                    int((network(ids).argmax(1) == labels).sum()) for ids, labels in batches(examples, 96)
                )
            return right / len(examples)

        seconds, best = [], (0.0, 0.0)
        for _ in range(epochs):
            shuffler.shuffle(training)
            ready = list(batches(training, BATCH))
            began = time.perf_counter()
            network.train()
            for ids, labels in ready:
                network.zero_grad()
                nn.functional.cross_entropy(network(ids), labels).backward()  # type: ignore[no-untyped-call, unused-ignore]
                for optimizer in optimizers:
                    optimizer.step()
            validated = accuracy(held_out)
            seconds.append(time.perf_counter() - began)
            if validated > best[0]:
                best = (validated, accuracy(self.test))
        return min(seconds), best[1]


def labelled_lines(path: Path) -> Iterator[tuple[str, str]]:
    """In lower case, as the vectors are."""
    for line in path.read_text(encoding="utf-8").splitlines():
        label, text = line.split("\t")
        yield label, text.lower()


def read_vectors(model: Path) -> dict[str, Tensor]:
    file = load_file(model)
    text = file["words"].tobytes()
    words = [text[start:end].decode() for start, end in pairwise(file["word_offsets"])]
    return dict(zip(words, torch.from_numpy(file["input"]), strict=True))


class Benchmark:
    def __init__(self, args: argparse.Namespace, work: Path) -> None:
        self.args, self.work = args, work
        self.seeds = range(1, args.seeds + 1)

    def files(self, name: str) -> tuple[Path, Path]:
        return self.args.data / f"classify/{name}.train.tsv", self.args.data / f"classify/{name}.test.tsv"

    def w2v(self, *arguments: object, threads: int | None = None) -> tuple[float, str]:
        flags = ["--quiet", "--device", "cpu", "--threads", threads or self.args.threads]
        run = measure(self.args.w2v, "classify", *arguments, *flags)
        return run.seconds, run.output

    def ours(self, name: str, encoder: str, seed: int) -> tuple[float, float]:
        """The quickest epoch's seconds, and the test accuracy."""
        (train, test), model = self.files(name), self.work / f"{name}.{encoder}"
        flags = ["--vectors", self.args.model, "-o", model, "--encoder", encoder, "--seed", seed, "--json"]
        epochs = json.loads(self.w2v("train", train, *flags)[1])["epochs"]
        scores = json.loads(self.w2v("test", model, test, "--json")[1])
        return min(epoch["seconds"] for epoch in epochs), scores["accuracy"]

    def against_torch(self) -> None:
        vectors, epochs = read_vectors(self.args.model), self.args.torch_epochs
        print_row(
            "set", "encoder", "w2v %", "PyTorch %", "w2v s/epoch", "PyTorch s/epoch", "ratio", header=True
        )
        for name in self.args.set or SETS:
            peer = Torch(*self.files(name), vectors)
            for encoder in self.args.encoder or ENCODERS:
                seconds, accuracies = zip(
                    *(self.ours(name, encoder, seed) for seed in self.seeds), strict=True
                )
                theirs, sparse = min((peer.fit(encoder, sparse, 1, 1)[0], sparse) for sparse in (False, True))
                accuracy = "-"
                if epochs:
                    later, share = peer.fit(encoder, sparse, epochs, 1)
                    theirs, accuracy = min(theirs, later), f"{100 * share:.1f}"
                times = f"{min(seconds):.3f}", f"{theirs:.3f}", f"{theirs / min(seconds):.1f}×"
                print_row(name, encoder, f"{100 * statistics.mean(accuracies):.1f}", accuracy, *times)

    def against_fasttext(self) -> None:
        print_row("set", "fastText", "fastText %", "its lines/s", "w2v, 1 thread", "w2v, all", header=True)
        for name in self.args.set or SETS:
            train, test, texts = self.work / "train", self.work / "test", self.work / "texts"
            for source, copy in zip(self.files(name), (train, test), strict=True):
                lines = [f"__label__{label} {text}\n" for label, text in labelled_lines(source)]
                copy.write_text("".join(lines), encoding="utf-8")
            many = [text for _, text in labelled_lines(self.files(name)[1])]
            repeats, labelled = PREDICTED_LINES // len(many), self.work / "labelled"
            many *= repeats
            labelled.write_bytes(test.read_bytes() * repeats)
            texts.write_text("\n".join(many) + "\n", encoding="utf-8")
            if not (model := self.work / f"{name}.mean").exists():
                self.ours(name, "mean", 1)
            # fastText predicts on one thread, and fastest in `test`, which stays in C++ and prints nothing.
            # Its time is of that call alone, and w2v's of the whole process.
            alone, ours = (
                len(many) / min(self.w2v("predict", model, texts, threads=threads)[0] for _ in range(3))
                for threads in (1, self.args.threads)
            )
            for title, flags in [("defaults", {}), ("25 epochs, bigrams", {"epoch": 25, "wordNgrams": 2})]:
                peer = fasttext.train_supervised(str(train), thread=self.args.threads, verbose=0, **flags)
                began = time.perf_counter()
                peer.test(str(labelled))
                theirs = len(many) / (time.perf_counter() - began)
                speeds = [f"{theirs:,.0f}", *(f"{own:,.0f} ({own / theirs:.1f}×)" for own in (alone, ours))]
                print_row(name, title, f"{100 * peer.test(str(test))[1]:.1f}", *speeds)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("data", type=Path, help="the folder that holds classify/")
    parser.add_argument("model", type=Path, help="a .w2v file, trained on wiki8 with default flags")
    parser.add_argument("--w2v", default="target/release/w2v", help="the binary (default: %(default)s)")
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--torch-epochs", type=int, default=8, help="0 takes PyTorch's speed alone")
    parser.add_argument("--set", action="append", choices=SETS)
    parser.add_argument("--encoder", action="append", choices=ENCODERS)
    parser.add_argument("--only", choices=["torch", "fasttext"])
    args = parser.parse_args()
    if not (args.data / "classify").is_dir():
        sys.exit(f"{args.data} has no classify folder; see --help")

    torch.set_num_threads(args.threads)
    print(f"{cpu()}, {args.threads} threads, PyTorch {torch.__version__}\n")
    with tempfile.TemporaryDirectory() as work:
        benchmark = Benchmark(args, Path(work))
        if args.only != "fasttext":
            benchmark.against_torch()
            print()
        if args.only != "torch":
            benchmark.against_fasttext()


if __name__ == "__main__":
    main()
