#!/usr/bin/env python3
"""Times w2v's queries and loading against gensim's, in one run, on one model.

w2v's times are always of a whole process. gensim's are of the call alone, but for the cold query. Each figure is
the median of --runs runs on a warm page cache. The large model takes 8 GB in the temporary folder while it is made.
It needs gensim and numpy, and Linux for the memory figure.
"""

import argparse
import json
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
from gensim.models import KeyedVectors

Figures = dict[str, float]


def run(*command: object) -> str:
    return subprocess.run(
        list(map(str, command)), stdout=subprocess.PIPE, encoding="utf-8", check=True
    ).stdout


def seconds(runs: int, work: Callable[[], object]) -> float:
    times = []
    for _ in range(runs):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def compare(runs: int, ours: Callable[[], object], gensim: Callable[[], object]) -> Figures:
    mine, theirs = seconds(runs, ours), seconds(runs, gensim)
    return {"w2v_seconds": mine, "gensim_seconds": theirs, "times_as_fast": theirs / mine}


def against_gensim(w2v: str, model: Path, folder: Path, runs: int, count: int) -> dict[str, Figures]:
    text, native, queries = folder / "vectors.txt", folder / "vectors.kv", folder / "queries.txt"
    run(w2v, "export", model, "-o", text, "--quiet")
    vectors = KeyedVectors.load_word2vec_format(str(text))
    # Its own format, mapped and with its norms stored, is gensim's quickest start.
    vectors.fill_norms()
    vectors.save(str(native), separately=["vectors"])
    words = vectors.index_to_key[:: max(1, len(vectors) // count)][:count]
    queries.write_text("\n".join(words) + "\n", encoding="utf-8")

    ours = {
        tuple(line.split("\t")[:2]) for line in run(w2v, "similar", model, "--queries", queries).splitlines()
    }
    theirs = {(word, near) for word in words[::10] for near, _ in vectors.most_similar(word)}
    agreement = len(ours & theirs) / len(theirs)
    if agreement < 0.999:
        sys.exit(f"only {agreement:.2%} of the neighbours agree, so the times would mean nothing")

    cold = "import sys; from gensim.models import KeyedVectors as K; K.load(sys.argv[1], mmap='r').most_similar(sys.argv[2])"
    return {
        f"{len(words)} queries": compare(
            runs,
            lambda: run(w2v, "similar", model, "--queries", queries),
            lambda: [vectors.most_similar(word) for word in words],
        ),
        "one query from a cold process": compare(
            runs,
            lambda: run(w2v, "similar", model, "--", words[-1]),
            lambda: run(sys.executable, "-c", cold, native, words[-1]),
        ),
        "loading word2vec text": compare(
            runs, lambda: run(w2v, "info", text), lambda: KeyedVectors.load_word2vec_format(str(text))
        ),
    }


def large_model(w2v: str, folder: Path, runs: int, words: int, dim: int = 300) -> Figures:
    source, model = folder / "large.bin", folder / "large.w2v"
    rows = [row.tobytes() for row in np.random.default_rng(1).normal(size=(1000, dim)).astype("<f4")]
    with source.open("wb") as file:
        file.write(f"{words} {dim}\n".encode())
        file.writelines(b"word%d %b\n" % (number, rows[number % 1000]) for number in range(words))
    run(w2v, "export", source, "-o", model, "--quiet")
    source.unlink()

    lookup = [w2v, "vector", str(model), f"word{words - 1}"]
    taken = seconds(runs, lambda: run(*lookup))
    # A child's `ru_maxrss` starts at its parent's, so the peak is read from /proc while a full pipe holds w2v up.
    with subprocess.Popen([*lookup, *lookup[-1:] * 200], stdout=subprocess.PIPE) as process:
        assert process.stdout
        process.stdout.read(1)
        peak = re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text())[0]
        process.stdout.read()
    return {
        "w2v_seconds": taken,
        "peak_megabytes": int(peak) * 1024 / 1e6,
        "file_megabytes": model.stat().st_size / 1e6,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path, help="a .w2v file")
    parser.add_argument("--w2v", default="target/release/w2v", help="the binary (default: %(default)s)")
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--queries", type=int, default=5000)
    parser.add_argument("--large-words", type=int, default=3_000_000, help="0 leaves the large model out")
    parser.add_argument("--json", action="store_true")
    args = parser.parse_args()

    with tempfile.TemporaryDirectory() as folder:
        results = against_gensim(args.w2v, args.model, Path(folder), args.runs, args.queries)
        if args.large_words:
            name = f"opening {args.large_words} x 300 and one lookup"
            results[name] = large_model(args.w2v, Path(folder), args.runs, args.large_words)
    if args.json:
        print(json.dumps(results, indent=2))
        return
    for name, figures in results.items():
        print(
            f"{name}: " + ", ".join(f"{key.replace('_', ' ')} {value:.4g}" for key, value in figures.items())
        )


if __name__ == "__main__":
    main()
