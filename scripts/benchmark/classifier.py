"""Compares w2v's classifiers with scikit-learn's, PyTorch's and fastText's, in one run, on the same CPU and threads.

Accuracy is on the test sets, with default flags, as the mean of --seeds seeds. An epoch's time covers training on
nine tenths of the examples and validating on the rest. PyTorch gets the same network and batch size as w2v, with
sparse embedding gradients or dense ones, whichever is faster. It needs torch, fasttext, scikit-learn and safetensors.

With no vectors, the peer is scikit-learn's LinearSVC on sublinear TF-IDF of words, pairs and n-grams of 2 to 5
characters. Its seconds are of `fit` alone, and w2v's of the whole process.
"""

import random
import statistics
import sys
from collections.abc import Iterator
from functools import partial
from itertools import pairwise
from pathlib import Path

import fasttext
import torch
from safetensors.numpy import load_file
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.pipeline import make_pipeline, make_union
from sklearn.svm import LinearSVC
from torch import Tensor, nn

from .harness import CORES, Harness, Table, parser_for, quickest_epoch
from .measure import timed
from .texts import chunks, read_rows, write_rows
from .torch_training import Trainer, start_torch

SETS = ["trec6", "sst2"]
SVM_SETS = {
    "banking77": "classify/banking77.{}.tsv.gz",
    "TREC-6": "classify/trec6.{}.tsv",
    "SST-2": "classify/sst2.{}.tsv",
    "languages": "classify/languages.{}.tsv.gz",
    "IMDb": "docs/imdb.{}.tsv.gz",
}
ENCODERS = ["mean", "cnn", "lstm", "attention"]
BATCH, LR = 32, 0.001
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
            self.table = nn.Embedding.from_pretrained(table, freeze=False, sparse=sparse, padding_idx=0)  # type: ignore[no-untyped-call, unused-ignore]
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
    for chunk in chunks(examples, size):
        labels, texts = zip(*chunk, strict=True)
        longest = max(map(len, texts))
        yield torch.tensor([text + [0] * (longest - len(text)) for text in texts]), torch.tensor(labels)


class Torch:
    """One data set, ready for PyTorch. Its table has the set's words alone, which keeps dense steps cheap."""

    def __init__(self, train: Path, test: Path, vectors: dict[str, Tensor]) -> None:
        labels: dict[str, int] = {}
        words = {"": 0}

        def example(label: str, text: str) -> Example:
            ids = [words.setdefault(word, len(words)) for word in text.split()]
            return labels.setdefault(label, len(labels)), ids

        self.train, self.test = ([example(*row) for row in labelled(path)] for path in (train, test))
        zeros = torch.zeros_like(next(iter(vectors.values())))
        self.table, self.labels = torch.stack([vectors.get(word, zeros) for word in words]), len(labels)

    def fit(self, encoder: str, sparse: bool, epochs: int) -> tuple[float, float]:
        """The quickest epoch's seconds, and the test accuracy in % of the epoch that validates best."""
        torch.manual_seed(1)
        shuffler = random.Random(1)
        examples = shuffler.sample(self.train, len(self.train))
        held_out, training = examples[: len(examples) // 10], examples[len(examples) // 10 :]
        network = Network(encoder, self.table.clone(), self.labels, sparse)
        trainer = Trainer(network, {network.table: LR, nn.ModuleList([*network.children()][1:]): LR}, sparse)

        def accuracy(examples: list[Example] = held_out) -> float:
            with torch.no_grad():
                right = [(network(ids).argmax(1) == labels).sum() for ids, labels in batches(examples, 96)]
            return 100 * int(sum(right)) / len(examples)

        times, best = [], (0.0, 0.0)
        for _ in range(epochs):
            shuffler.shuffle(training)
            seconds, validated = timed(trainer.epoch, list(batches(training, BATCH)), accuracy)
            times.append(seconds)
            if validated > best[0]:
                best = (validated, accuracy(self.test))
        return min(times), best[1]


def labelled(path: Path) -> list[tuple[str, str]]:
    """The labels, and the texts in lower case, as the vectors are."""
    return [(label, text.lower()) for label, text in read_rows(path)]


def read_vectors(model: Path) -> dict[str, Tensor]:
    file = load_file(model)
    text = file["words"].tobytes()
    words = [text[start:end].decode() for start, end in pairwise(file["word_offsets"])]
    return dict(zip(words, torch.tensor(file["input"]), strict=True))


def ours(harness: Harness, train: Path, test: Path, encoder: str, seed: int) -> tuple[float, float]:
    """The quickest epoch's seconds, and the test accuracy in %."""
    flags = ["--vectors", harness.args.model, "--encoder", encoder, "--seed", seed]
    report = harness.train(train, *flags, kind="classify").json()
    scores = harness.w2v("classify", "test", harness.model, test, "--json").json()
    return quickest_epoch(report), 100 * scores["accuracy"]


def linear_svm(train: Path, test: Path) -> tuple[float, float]:
    """The accuracy in %, and the seconds of training."""
    words = TfidfVectorizer(ngram_range=(1, 2), token_pattern=r"\w+|[^\w\s]", sublinear_tf=True)
    characters = TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 5), sublinear_tf=True)
    model = make_pipeline(make_union(words, characters), LinearSVC())
    labels, texts = zip(*read_rows(train), strict=True)
    seconds, _ = timed(model.fit, texts, labels)
    labels, texts = zip(*read_rows(test), strict=True)
    return 100 * model.score(texts, labels), seconds


def against_svm(harness: Harness) -> None:
    args = harness.args
    table = Table("set", "w2v % {:.1f}", "SVM % {:.1f}", "w2v s {:.1f}", "SVM s {:.1f}", "w2v MB {:.2f}")
    rows = []
    for name, pattern in SVM_SETS.items():
        train, test = (
            write_rows(
                harness.scratch / part, (row[-2:] for row in read_rows(args.data / pattern.format(part)))
            )
            for part in ("train", "test")
        )
        seconds, accuracies = [], []
        for seed in range(1, args.seeds + 1):
            seconds.append(harness.train(train, "--seed", seed, kind="classify").seconds)
            accuracies.append(
                100 * harness.w2v("classify", "test", harness.model, test, "--json").json()["accuracy"]
            )
        their_accuracy, theirs = linear_svm(train, test)
        megabytes = harness.model.stat().st_size / 1e6
        rows.append(
            [statistics.mean(accuracies), their_accuracy, statistics.mean(seconds), theirs, megabytes]
        )
        table.row(name, *rows[-1])
    table.row("mean", *map(statistics.mean, zip(*rows, strict=True)))


def against_torch(harness: Harness, sets: dict[str, tuple[Path, Path]]) -> None:
    args, vectors = harness.args, read_vectors(harness.args.model)
    times = ["w2v s/epoch {:.3f}", "PyTorch s/epoch {:.3f}", "ratio {:.1f}×"]
    table = Table("set", "encoder", "w2v % {:.1f}", "PyTorch % {:.1f}", *times)
    for name, files in sets.items():
        peer = Torch(*files, vectors)
        for encoder in args.encoder or ENCODERS:
            runs = [ours(harness, *files, encoder, seed + 1) for seed in range(args.seeds)]
            seconds, accuracy = min(runs)[0], statistics.mean(run[1] for run in runs)
            theirs, sparse = min((peer.fit(encoder, sparse, 1)[0], sparse) for sparse in (False, True))
            their_accuracy: float | str = "-"
            if args.torch_epochs:
                later, their_accuracy = peer.fit(encoder, sparse, args.torch_epochs)
                theirs = min(theirs, later)
            table.row(name, encoder, accuracy, their_accuracy, seconds, theirs, theirs / seconds)


def against_fasttext(harness: Harness, sets: dict[str, tuple[Path, Path]]) -> None:
    """fastText predicts on one thread, and fastest in `test`, which stays in C++ and prints nothing.

    Its time is of that call alone, and w2v's of the whole process.
    """
    scratch, threads = harness.scratch, harness.args.threads

    def for_fasttext(name: str, rows: list[tuple[str, str]]) -> str:
        return str(write_rows(scratch / name, ([f"__label__{label} {text}"] for label, text in rows)))

    table = Table("set", "fastText", "fastText % {:.1f}", "its lines/s {:,.0f}", "w2v, 1 thread", "w2v, all")
    for name, files in sets.items():
        train, test = map(labelled, files)
        many = test * (PREDICTED_LINES // len(test))
        ours(harness, *files, "mean", seed=1)
        texts = write_rows(scratch / "texts", ([text] for _, text in many))
        predict = partial(harness.w2v, "classify", "predict", harness.model, texts)
        speeds = [len(many) / min(predict(threads=count).seconds for _ in range(3)) for count in (1, threads)]
        for title, flags in [("defaults", {}), ("25 epochs, bigrams", {"epoch": 25, "wordNgrams": 2})]:
            peer = fasttext.train_supervised(for_fasttext("train", train), thread=threads, verbose=0, **flags)
            theirs = len(many) / timed(peer.test, for_fasttext("many", many))[0]
            accuracy = 100 * peer.test(for_fasttext("test", test))[1]
            table.row(name, title, accuracy, theirs, *(f"{own:,.0f} ({own / theirs:.1f}×)" for own in speeds))


def main(scratch: Path) -> None:
    parser = parser_for(__doc__, "data", "model", "--threads", "--device")
    parser.set_defaults(threads=CORES)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--torch-epochs", type=int, default=8, help="0 takes PyTorch's speed alone")
    parser.add_argument("--set", action="append", choices=SETS)
    parser.add_argument("--encoder", action="append", choices=ENCODERS)
    parser.add_argument("--only", choices=["svm", "torch", "fasttext"])
    harness = Harness(parser, scratch)
    args, folder = harness.args, harness.args.data / "classify"
    if not folder.is_dir():
        sys.exit(f"{args.data} has no classify folder; see --help")

    start_torch(harness)
    sets = {name: (folder / f"{name}.train.tsv", folder / f"{name}.test.tsv") for name in args.set or SETS}
    if args.only in (None, "svm"):
        against_svm(harness)
    if args.only in (None, "torch"):
        against_torch(harness, sets)
    if args.only in (None, "fasttext"):
        against_fasttext(harness, sets)
