#!/usr/bin/env python3
"""Runs each command and each Python entry point under falling limits on memory, and fails if any run crashes.

A run may succeed, or end in an error about memory that gives a size. An abort, a panic, a hang or any other error is
a failure. A limit is what the process has when its job starts, plus a margin that falls from --most to a few megabytes.

Each run prints one letter: `.` for success, `e` for an error from a check, `E` for one from the command's
allocator, and `!` for a failure. It needs Linux, and the Python package unless --commands-only is given.
"""

import argparse
import os
import random
import re
import resource
import shutil
import signal
import subprocess
import sys
import tempfile
import traceback
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

MEGABYTE = 10**6
TIMEOUT_SECONDS = 120
LIMITS = {"address-space": (resource.RLIMIT_AS, "VmSize"), "data": (resource.RLIMIT_DATA, "VmData")}
"""`ulimit -v` and `ulimit -d`, each with the line of /proc/self/status that it is compared with."""

WORDS, DIM, ROWS = 60_000, 64, 100_000
WORD_TRAINING = "--min-count 1 --epochs 1 --window 1 --negative 1"
MATCHER = "--epochs 1 --validation 0"

MODELS = [
    "export vectors.txt -o words.w2v",
    "phrases few.tsv --text-column 2 --save phrases.w2v --min-count 1 --scoring npmi",
    f"docs train few.tsv -o documents.w2v {WORD_TRAINING}",
    "classify train few.tsv --vectors words.w2v --keep-words 9 -o classifier.w2v --epochs 1 --hidden 8",
    f"match train few.tsv -o matcher.w2v {MATCHER} --buckets 999 --units 16 --dim 128",
    f"items train log.csv -o items.w2v {WORD_TRAINING} --dim 16",
]

COMMANDS = [
    f"train texts.txt -o out {WORD_TRAINING} --dim 128",
    f"train texts.txt -o out {WORD_TRAINING} --dim 16 --subwords 3-6 --loss hs",
    f"train texts.txt -o out {WORD_TRAINING} --init vectors.txt --phrases --deterministic --checkpoint state",
    f"train few.tsv --text-column 2 -o out {WORD_TRAINING} --threads 64",
    "tokenize commas.csv --text-column text",
    "tokenize tokens.jsonl --text-column text",
    "phrases texts.txt -o out.xz --min-count 1",
    "phrases texts.txt --load phrases.w2v -o joined.txt",
    "info vectors.txt",
    "export words.w2v -o out.bin --format fasttext",
    "export vectors.txt -o out.txt",
    "export words.w2v -o out.bin.zst",
    f"similar words.w2v w1 -k {WORDS}",
    "similar words.w2v --queries queries.txt -k 3000 --top-words 3000",
    "analogy words.w2v w1 w2 w3 --candidates words.txt",
    "vector vectors.txt w1",
    "eval words.w2v --analogies analogies.txt --pairs pairs.txt --top-words 100",
    "plot words.w2v --top-words 3000 -o out.svg --layout pca",
    "plot words.w2v --top-words 1000 -o out.html --coordinates places.tsv",
    f"docs train documents.tsv -o out {WORD_TRAINING} --train-labels",
    "docs infer documents.w2v long.txt",
    "docs vectors documents.w2v",
    "docs similar documents.w2v --id l1",
    f"items train log.csv -o out {WORD_TRAINING} --dim 128 --time-column time",
    "items recommend items.w2v --queries queries.txt -k 3000 --candidates words.txt",
    "items test items.w2v sales.csv",
    f"graph train edges.txt -o out {WORD_TRAINING} --weighted --walks 1 --length 5 --q 2",
    "classify train labelled.tsv --vectors words.w2v -o out --epochs 1 --hidden 8 --batch 999",
    "classify train few.tsv --vectors words.w2v -o out --epochs 1 --encoder cnn --units 999",
    "classify train labelled.tsv -o out --epochs 1 --dim 4 --subwords 3-4 --max-size 900kB --batch 999",
    "classify filter classifier.w2v tokens.jsonl -o out.jsonl.gz",
    "classify predict classifier.w2v queries.txt -k 9999",
    "classify predict classifier.w2v long.txt",
    "classify test classifier.w2v labelled.tsv",
    f"match train few.tsv -o out {MATCHER} --buckets 40000 --units 128",
    f"match train labelled.tsv -o out {MATCHER} --buckets 99 --units 8 --dim 8 --batch 16",
    "match rank matcher.w2v --documents texts.txt --queries queries.txt --blend",
    "match rank words.w2v --documents texts.txt --query w1",
    "align words.w2v words.w2v -o out --changes changes.tsv",
    "match encode matcher.w2v texts.txt -o out.npy",
    "match test matcher.w2v labelled.tsv",
]

CALLS = [
    "w2v.train('texts.txt', dim=128, **quick)",
    "w2v.train((text.split() for text in texts), holdout=map(str.split, texts), phrases=True, **quick)",
    "w2v.train('texts.txt', dim=16, subwords=True, loss='hs', deterministic=True, **quick)",
    "w2v.train('texts.txt', callback=lambda epoch: None, **quick)",
    "w2v.train_documents(texts, **quick)",
    "w2v.train_documents('documents.tsv', train_labels=True, **quick)",
    "w2v.train_items(zip(labels, texts), dim=16, **quick)",
    "w2v.train_graph(zip(labels, texts), dim=16, walks=1, length=5, **quick)",
    "w2v.load('items.w2v').recommend_batch([['w1']] * 300, 3000)",
    "w2v.load('items.w2v').score_items('sales.csv')",
    "w2v.load('vectors.txt').vectors",
    "w2v.Model(words.words, words.vectors)",
    "pickle.loads(pickle.dumps(words))",
    "words.export('out.txt'), words.save('out.w2v.xz')",
    "words[['w1'] * 300_000]",
    "words.similar('w1', len(words), candidates=words.words)",
    "words.similar_batch(['w1'] * 300, 3000, top_words=3000)",
    "words.similar_batch(['w1'] * 300, None), words.text_vectors(texts, 'sif')",
    "w2v.Phrases(map(str.split, texts), min_count=1, scoring='npmi', quiet=True).apply(texts[0])",
    "words.tokenize(long), words.text_vector(long)",
    "words.score_analogies('analogies.txt', top_words=100), words.score_pairs('pairs.txt')",
    "documents.infer_batch(texts)",
    "documents.infer(long), documents.similar('l1'), documents.similar_to_text(texts[0])",
    "w2v.Classifier(words, epochs=1, hidden=8, batch=999).fit(texts, labels)",
    "w2v.Classifier(words, epochs=1, encoder='cnn', units=999).fit('few.tsv')",
    "classifier.predict(texts), classifier.predict([long])",
    "classifier.predict_proba(texts[:30_000])",
    "classifier.test(texts, labels)",
    "w2v.train_matcher('few.tsv', epochs=1, validation=0, buckets=40000, units=128)",
    "w2v.train_matcher(zip(labels, texts), epochs=1, validation=0, buckets=99, units=8, dim=8, batch=16)",
    "matcher.encode(texts), matcher.encode([long])",
    "matcher.index(texts).rank_batch(texts[:300], 999, blend=True)",
    "matcher.test(zip(labels, texts))",
]


def write_inputs() -> None:
    draw = random.Random(1)
    words = [f"w{number}" for number in range(WORDS)]
    values = [f"{draw.gauss(0, 1):.2f}" for _ in range(1000)]
    texts = [" ".join(draw.choices(words, k=8)) for _ in range(ROWS)]
    files = {
        "words.txt": words,
        "queries.txt": words[:300],
        "vectors.txt": [" ".join([word, *draw.choices(values, k=DIM)]) for word in words],
        "texts.txt": texts,
        "long.txt": [" ".join(texts)],
        "few.tsv": [f"l{row}\t{text}" for row, text in enumerate(texts[:500])],
        "labelled.tsv": [f"l{row % 50}\t{text}" for row, text in enumerate(texts)],
        "documents.tsv": [f"d{row}\tl{row % 50}\t{text}" for row, text in enumerate(texts)],
        "log.csv": ["group,item,time", *(f"{row // 5},w{row % WORDS},{row}" for row in range(ROWS))],
        "sales.csv": ["group,item", *(f"{row // 5},w{row}" for row in range(1000))],
        "edges.txt": [f"{draw.choice(words)} {draw.choice(words)} {row + 1}" for row in range(ROWS)],
        "analogies.txt": ["w1 w2 w3 w4"] * ROWS,
        "pairs.txt": [f"w1 w2 {row}" for row in range(ROWS)],
        "commas.csv": ["id,text", "1,a" + "," * 1_000_000],
        "tokens.jsonl": ['{"text": [' + '"a", ' * 1_000_000 + '"a"]}'],
    }
    for name, lines in files.items():
        Path(name).write_text("\n".join(lines) + "\n")


def size_of(process: int | str, field: str) -> int:
    return 1024 * int(re.findall(rf"{field}:\s+(\d+)", Path(f"/proc/{process}/status").read_text())[0])


def size_at_start(binary: str, field: str) -> int:
    """The size of a command that has started its threads, and waits for its input."""
    os.mkfifo("pipe")
    # Under a small limit, the command's threads have no arenas of their own either.
    environment = {**os.environ, "MALLOC_ARENA_MAX": "1"}
    with subprocess.Popen([binary, "tokenize", "pipe"], env=environment) as process, open("pipe", "w"):
        return size_of(process.pid, field)


def run_in_child(job: Callable[[], None]) -> tuple[int, str]:
    """The exit code, or minus the signal, and standard error."""
    with tempfile.TemporaryFile("w+") as errors:
        if (child := os.fork()) == 0:
            os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
            os.dup2(errors.fileno(), 2)
            signal.alarm(TIMEOUT_SECONDS)
            try:
                job()
                os._exit(0)
            except BaseException:  # noqa: BLE001 (a panic is not an Exception)
                traceback.print_exc()
            finally:
                os._exit(3)
        code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        errors.seek(0)
        return code, errors.read()


def run_command(binary: str, command: str, limit: int, size: int) -> None:
    resource.setrlimit(limit, (size, size))
    os.execvp(binary, [binary, *command.split(), "--quiet"])


def python_names() -> dict[str, Any]:
    """What the calls can use."""
    import pickle

    import numpy  # noqa: F401 (importing it later would take much of the margin)

    import w2v

    warnings.simplefilter("ignore")
    texts = Path("texts.txt").read_text().splitlines()
    return {
        "pickle": pickle,
        "w2v": w2v,
        "words": w2v.load("words.w2v"),
        "documents": w2v.DocumentModel.load("documents.w2v"),
        "classifier": w2v.Classifier.load("classifier.w2v"),
        "matcher": w2v.Matcher.load("matcher.w2v"),
        "texts": texts,
        "labels": [f"l{row % 50}" for row in range(ROWS)],
        "long": " ".join(texts),
        "quick": {"min_count": 1, "epochs": 1, "window": 1, "negative": 1},
    }


def run_call(call: str, limit: int, field: str, margin: int) -> None:
    names = python_names()
    size = size_of("self", field) + margin
    resource.setrlimit(limit, (size, size))
    try:
        eval(call, names)
    except names["w2v"].Error as error:
        print(f"error: {error}", file=sys.stderr, flush=True)
        os._exit(1)
    except MemoryError:
        print("error: Python's own MemoryError", file=sys.stderr, flush=True)
        os._exit(1)


def letter_of(code: int, errors: str) -> str:
    last = errors.strip().rpartition("\n")[2]
    if code == 0:
        return "."
    if code != 1 or not re.search(r"^error: .*([\d.]+ [kMG]B.* memory|own MemoryError)", last):
        return "!"
    return "E" if "the job needs more than" in last else "e"


def margins(most: float, ratio: float) -> Iterator[int]:
    while most > 4:
        yield int(most * MEGABYTE)
        most /= ratio


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--w2v", default="w2v", help="the command to test")
    parser.add_argument("--limit", choices=LIMITS, default="address-space")
    parser.add_argument("--most", type=float, default=400, help="the first margin, in megabytes")
    parser.add_argument("--ratio", type=float, default=1.5, help="the factor by which the margin falls")
    parser.add_argument("--only", default="", help="run only the jobs that match this regular expression")
    parser.add_argument("--commands-only", action="store_true")
    arguments = parser.parse_args()
    binary = os.path.abspath(shutil.which(arguments.w2v) or arguments.w2v)
    (limit, field), failures = LIMITS[arguments.limit], []
    os.environ |= {"OPENBLAS_NUM_THREADS": "1", "RUST_BACKTRACE": "0"}

    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        write_inputs()
        for command in MODELS:
            subprocess.run([binary, *command.split()], check=True, capture_output=True)
        start = size_at_start(binary, field)
        jobs = COMMANDS if arguments.commands_only else COMMANDS + CALLS
        for job in filter(re.compile(arguments.only).search, jobs):
            for margin in margins(arguments.most, arguments.ratio):
                if job in COMMANDS:
                    code, errors = run_in_child(partial(run_command, binary, job, limit, start + margin))
                else:
                    code, errors = run_in_child(partial(run_call, job, limit, field, margin))
                print(letter := letter_of(code, errors), end="", flush=True)
                if letter == "!":
                    failures.append(f"{job}\n  with {margin // MEGABYTE} MB: exit {code}: {errors[-300:]}")
            print("", job)
    print(*failures, f"{len(failures)} runs failed", sep="\n")
    return int(bool(failures))


if __name__ == "__main__":
    sys.exit(main())
