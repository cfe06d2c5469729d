"""Times w2v's queries and loading against gensim's, in one run, on one model.

w2v's times are always of a whole process. gensim's are of the call alone, except for the cold query. Each figure is
the median of --runs runs on a warm page cache. The large model takes 8 GB in the temporary folder while it is made.
"""

import json
import statistics
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

import numpy as np
from gensim.models import KeyedVectors

from .harness import Harness, parser_for
from .measure import measure, memory_mb, timed
from .texts import write_rows

Figures = dict[str, float]
COLD = "import sys; from gensim.models import KeyedVectors as K; K.load(sys.argv[1], mmap='r').most_similar(sys.argv[2])"
LARGE_DIM = 300


def against_gensim(harness: Harness) -> dict[str, Figures]:
    args, text, native = harness.args, harness.scratch / "vectors.txt", harness.scratch / "vectors.kv"
    measure(args.w2v, "export", args.model, "-o", text, "--quiet")
    vectors = KeyedVectors.load_word2vec_format(str(text))
    # Its own format, mapped and with its norms stored, is gensim's quickest start.
    vectors.fill_norms()
    vectors.save(str(native), separately=["vectors"])
    words = vectors.index_to_key[:: max(1, len(vectors) // args.queries)][: args.queries]
    queries = write_rows(harness.scratch / "queries.txt", ([word] for word in words))

    similar = ["similar", args.model, "--queries", queries]
    ours = {tuple(line.split("\t")[:2]) for line in measure(args.w2v, *similar).output.splitlines()}
    theirs = {(word, near) for word in words[::10] for near, _ in vectors.most_similar(word)}
    agreement = len(ours & theirs) / len(theirs)
    if agreement < 0.999:
        sys.exit(f"only {agreement:.2%} of the neighbours agree, so the times would mean nothing")

    def compare(arguments: list[object], time_gensim: Callable[[], float]) -> Figures:
        own = statistics.median(measure(args.w2v, *arguments).seconds for _ in range(args.runs))
        peer = statistics.median(time_gensim() for _ in range(args.runs))
        return {"w2v_seconds": own, "gensim_seconds": peer, "times_as_fast": peer / own}

    return {
        f"{len(words)} queries": compare(similar, lambda: timed(list, map(vectors.most_similar, words))[0]),
        "one query from a cold process": compare(
            ["similar", args.model, "--", words[-1]],
            lambda: measure(sys.executable, "-c", COLD, native, words[-1]).seconds,
        ),
        "loading word2vec text": compare(
            ["info", text], lambda: timed(KeyedVectors.load_word2vec_format, str(text))[0]
        ),
    }


def large_model(harness: Harness, words: int) -> Figures:
    args, source, model = harness.args, harness.scratch / "large.bin", harness.scratch / "large.w2v"
    rows = [row.tobytes() for row in np.random.default_rng(1).normal(size=(1000, LARGE_DIM)).astype("<f4")]
    with source.open("wb") as file:
        file.write(f"{words} {LARGE_DIM}\n".encode())
        file.writelines(b"word%d %b\n" % (number, rows[number % 1000]) for number in range(words))
    measure(args.w2v, "export", source, "-o", model, "--quiet")
    source.unlink()

    lookup = [args.w2v, "vector", str(model), f"word{words - 1}"]
    seconds = statistics.median(measure(*lookup).seconds for _ in range(args.runs))
    # A child's `ru_maxrss` starts at its parent's, so the peak is read from /proc while w2v waits on a full pipe.
    with subprocess.Popen([*lookup, *lookup[-1:] * 200], stdout=subprocess.PIPE) as process:
        assert process.stdout
        process.stdout.read(1)
        peak = memory_mb(process.pid)["VmHWM"]
        process.stdout.read()
    return {"w2v_seconds": seconds, "peak_megabytes": peak, "file_megabytes": model.stat().st_size / 1e6}


def main(scratch: Path) -> None:
    parser = parser_for(__doc__, "model", "--runs")
    parser.add_argument("--queries", type=int, default=5000)
    parser.add_argument("--large-words", type=int, default=3_000_000, help="0 leaves the large model out")
    parser.add_argument("--json", action="store_true")
    harness = Harness(parser, scratch)

    results = against_gensim(harness)
    if words := harness.args.large_words:
        results[f"opening {words} x {LARGE_DIM} and one lookup"] = large_model(harness, words)
    if harness.args.json:
        print(json.dumps(results, indent=2))
        return
    for name, figures in results.items():
        print(f"{name}:", ", ".join(f"{key.replace('_', ' ')} {value:.4g}" for key, value in figures.items()))
