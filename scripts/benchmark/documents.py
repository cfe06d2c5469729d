"""Trains and infers paragraph vectors with w2v and gensim's Doc2Vec.

No label is used in training. A logistic regression is fitted on the trained vectors and scored on the vectors that
are inferred for the test documents.

w2v's times are of whole processes, from raw text to printed vectors. gensim is given w2v's tokens, and its times
are of its calls alone: build_vocab and train from a file, and infer_vector on as many threads.
"""

import sys
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn.linear_model import LogisticRegression

from .harness import RATIO, Harness, Table, parser_for, run_peer
from .peers import gensim_documents
from .texts import Rows, read_rows, write_rows

RATES = {"dbow": 0.025, "dm": 0.05}
AGAIN = 1000
"""How many training documents are inferred again."""


class Run(NamedTuple):
    training: float
    inference: float
    vectors: list[NDArray[np.float32]]
    """The trained vectors, those inferred for the test set, and those inferred again for training documents."""


def ours(harness: Harness, arch: str) -> Run:
    folder, model = harness.scratch, harness.model
    flags = f"--arch {arch} --dim 100 --min-count 2 --sample 1e-4 --epochs 20 --lr {RATES[arch]}".split()
    training = harness.train(folder / "train.tsv", *flags, kind="docs")
    test, again = (harness.w2v("docs", "infer", model, folder / name) for name in ["test.tsv", "again.tsv"])
    printed = [run.output.splitlines() for run in [harness.w2v("docs", "vectors", model), test, again]]
    vectors = [np.array([line.split("\t")[1:] for line in lines], dtype=np.float32) for lines in printed]
    return Run(training.seconds, test.seconds, vectors)


def gensim(harness: Harness, arch: str) -> Run:
    seconds = run_peer(gensim_documents, harness.scratch, harness.args.threads, arch, RATES[arch]).json()
    vectors = [np.load(harness.scratch / f"{name}.npy") for name in ["train", "test", "again"]]
    return Run(seconds["train"], seconds["test"], vectors)


def quality(run: Run, train: Rows, test: Rows) -> tuple[float, float]:
    """The accuracy, and the share of documents whose inferred vector is nearest their own, in percent."""
    trained, inferred, again = run.vectors
    classifier = LogisticRegression(max_iter=1000).fit(trained, [row[1] for row in train])
    units = trained / np.maximum(np.linalg.norm(trained, axis=1, keepdims=True), 1e-30)
    themselves = (again @ units.T).argmax(axis=1) == np.arange(len(again))
    return 100 * classifier.score(inferred, [row[1] for row in test]), 100 * float(themselves.mean())


def main(scratch: Path) -> None:
    parser = parser_for(__doc__, "--threads", "--no-peer")
    for name in ["train", "test"]:
        parser.add_argument(name, type=Path, help="rows of id, label and text between tabs; may be gzipped")
    harness = Harness(parser, scratch)
    train, test = read_rows(harness.args.train), read_rows(harness.args.test)
    for name, rows in [("train", train), ("test", test), ("again", train[:AGAIN])]:
        texts = write_rows(scratch / f"{name}.tsv", ([row[0], row[2]] for row in rows))
        tokens = harness.w2v("tokenize", texts, "--text-column", 2).output
        if tokens.count("\n") != len(rows):
            sys.exit(f"a document of {name} has no word, so gensim's rows would not line up; remove it")
        (scratch / f"{name}.txt").write_text(tokens, encoding="utf-8")

    harness.print_heading(f"{len(train):,} documents trained and {len(test):,} inferred")
    titles = ["Training, s {:.1f}", RATIO, "Inference, s {:.1f}", RATIO]
    table = Table("Mode", "Tool", *titles, "Accuracy, % {:.1f}", "Finds itself, % {:.1f}")
    for arch in RATES:
        base = ours(harness, arch)
        runs = {"w2v": base} if harness.args.no_peer else {"w2v": base, "gensim": gensim(harness, arch)}
        for tool, run in runs.items():
            training = run.training, run.training / base.training
            inference = run.inference, run.inference / base.inference
            table.row(arch.upper(), tool, *training, *inference, *quality(run, train, test))
