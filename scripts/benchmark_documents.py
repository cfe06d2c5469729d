#!/usr/bin/env python3
"""Trains and infers paragraph vectors with w2v and gensim's Doc2Vec, and prints a Markdown table.

TRAIN and TEST have rows of id, label and text between tabs, and may be gzipped. No label is used in training. A
logistic regression is fitted on the trained vectors and scored on the vectors that are inferred for TEST.

w2v's times are of whole processes, from raw text to printed vectors. gensim is given w2v's tokens, and its times
are of its calls alone: build_vocab and train from a file, and infer_vector on as many threads.
"""

import argparse
import gzip
import json
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from measure import benchmark_parser, cpu, measure, print_row
from numpy.typing import NDArray

Vectors = NDArray[np.float32]
RATES = {"dbow": 0.025, "dm": 0.05}
AGAIN = 1000
"""How many training documents are inferred again."""


@dataclass
class Run:
    training: float
    inference: float
    trained: Vectors
    inferred: Vectors
    again: Vectors


def read_rows(path: Path) -> list[list[str]]:
    data = path.read_bytes()
    text = (gzip.decompress(data) if path.suffix == ".gz" else data).decode()
    return [line.split("\t") for line in text.split("\n") if line]


def parse(printed: str) -> Vectors:
    return np.array([line.split("\t")[1:] for line in printed.splitlines()], dtype=np.float32)


def ours(args: argparse.Namespace, arch: str, folder: Path) -> Run:
    def docs(*arguments: object) -> tuple[float, str]:
        run = measure(args.w2v, "docs", *arguments, "--threads", args.threads, "--device", "cpu", "--quiet")
        return run.seconds, run.output

    model = folder / "model"
    flags = [
        "--arch",
        arch,
        "--dim",
        100,
        "--min-count",
        2,
        "--sample",
        1e-4,
        "--epochs",
        20,
        "--lr",
        RATES[arch],
    ]
    training, _ = docs("train", folder / "train.tsv", "-o", model, *flags)
    inference, inferred = docs("infer", model, folder / "test.tsv")
    trained, again = docs("vectors", model)[1], docs("infer", model, folder / "again.tsv")[1]
    return Run(training, inference, parse(trained), parse(inferred), parse(again))


def gensim_job(arch: str, threads: str, scratch: str) -> None:
    from gensim.models import Doc2Vec

    folder = Path(scratch)
    began = time.perf_counter()
    model = Doc2Vec(
        corpus_file=str(folder / "train.txt"), dm=int(arch == "dm"), dm_mean=1, vector_size=100, min_count=2,
        sample=1e-4, epochs=20, alpha=RATES[arch], workers=int(threads),
    )  # fmt: skip
    seconds = {"training": time.perf_counter() - began}
    vectors = {"trained": model.dv.vectors}
    with ThreadPoolExecutor(int(threads)) as pool:
        for name in ["test", "again"]:
            texts = [
                line.split() for line in (folder / f"{name}.txt").read_text(encoding="utf-8").splitlines()
            ]
            began = time.perf_counter()
            vectors[name] = np.array(list(pool.map(model.infer_vector, texts)))
            seconds[name] = time.perf_counter() - began
    for name, values in vectors.items():
        np.save(folder / name, values)
    print(json.dumps(seconds))


def gensim(args: argparse.Namespace, arch: str, folder: Path) -> Run:
    seconds = json.loads(measure(sys.executable, __file__, "--gensim", arch, args.threads, folder).output)
    trained, inferred, again = (np.load(folder / f"{name}.npy") for name in ["trained", "test", "again"])
    return Run(seconds["training"], seconds["test"], trained, inferred, again)


def quality(run: Run, train: list[list[str]], test: list[list[str]]) -> tuple[float, float]:
    """The accuracy, and the share of documents that find themselves first, in percent."""
    from sklearn.linear_model import LogisticRegression

    classifier = LogisticRegression(max_iter=1000).fit(run.trained, [row[1] for row in train])
    units = run.trained / np.maximum(np.linalg.norm(run.trained, axis=1, keepdims=True), 1e-30)
    themselves = (run.again @ units.T).argmax(axis=1) == np.arange(len(run.again))
    return 100 * classifier.score(run.inferred, [row[1] for row in test]), 100 * float(themselves.mean())


def main() -> None:
    parser = benchmark_parser(__doc__, "train", "test")
    parser.add_argument("--no-peer", action="store_true", help="run w2v alone")
    args = parser.parse_args()

    train, test = read_rows(args.train), read_rows(args.test)
    print(f"{len(train):,} documents trained and {len(test):,} inferred; {args.threads} threads of {cpu()}\n")
    times = ["Training, s", "Times w2v's", "Inference, s", "Times w2v's"]
    print_row("Mode", "Tool", *times, "Accuracy, %", "Finds itself, %", header=True)
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        for name, rows in [("train", train), ("test", test), ("again", train[:AGAIN])]:
            table = folder / f"{name}.tsv"
            table.write_text("".join(f"{row[0]}\t{row[2]}\n" for row in rows), encoding="utf-8")
            tokens = measure(args.w2v, "tokenize", table, "--text-column", 2).output
            if tokens.count("\n") != len(rows):
                sys.exit(f"a document of {name} has no word, so gensim's rows would not line up; remove it")
            (folder / f"{name}.txt").write_text(tokens, encoding="utf-8")
        for arch in RATES:
            base = ours(args, arch, folder)
            runs = {"w2v": base} if args.no_peer else {"w2v": base, "gensim": gensim(args, arch, folder)}
            for tool, run in runs.items():
                seconds = [
                    run.training,
                    run.training / base.training,
                    run.inference,
                    run.inference / base.inference,
                ]
                print_row(
                    arch.upper(), tool, *(f"{value:.1f}" for value in [*seconds, *quality(run, train, test)])
                )


if __name__ == "__main__":
    if sys.argv[1:2] == ["--gensim"]:
        gensim_job(*sys.argv[2:])
    else:
        main()
