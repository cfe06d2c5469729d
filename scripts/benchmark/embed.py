"""Times `w2v embed` against the model2vec package, on short sentences and on IMDb's reviews, on one thread and two.

The package gets the same word vectors, through `export --format model2vec`. With --static, both also get that folder.
The package cuts texts far more slowly for an export than for its own models, so the word vectors are also timed against
that folder at their dimension. The package's time is that of `encode` alone. Ours is that of `text_vectors`, and of the whole
command, which also opens the model, reads the text and writes a .npy file. The sentences are STS-B's development set,
repeated, and the quality is Spearman's correlation on it. The quickest of the runs counts.
"""

import sys
from pathlib import Path

import numpy as np
from scipy.stats import spearmanr

from .harness import Harness, Table, parser_for
from .measure import measure
from .texts import read_rows, write_rows

CALL = """
import functools, os, sys, time
tool, path, dim, texts, threads, output = sys.argv[1:]
os.environ["RAYON_NUM_THREADS"] = threads
os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[: int(threads)])
import numpy
if tool == "w2v":
    import w2v
    encode = functools.partial(w2v.load(path).text_vectors, weighting="mean" if os.path.isdir(path) else "idf")
else:
    import model2vec
    encode = model2vec.StaticModel.from_pretrained(path, dimensionality=int(dim) or None).encode
lines = open(texts, encoding="utf-8", newline="\\n").read().split("\\n")[:-1]
encode(["king"])  # The first call sets the model up.
began = time.perf_counter()
vectors = encode(lines)
print(time.perf_counter() - began)
numpy.save(output, vectors)
"""


def spearman(vectors_file: Path, scores: list[float]) -> float:
    """The file starts with the sentences of the pairs, a pair after the other."""
    vectors = np.load(vectors_file)[: 2 * len(scores)].astype(float)
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True) + 1e-12
    return float(spearmanr((vectors[0::2] * vectors[1::2]).sum(axis=1), scores)[0])


def main(scratch: Path) -> None:
    parser = parser_for(__doc__, "data", "model", "--runs")
    parser.add_argument("--static", type=Path, help="a folder with a model2vec model")
    parser.add_argument("--sentences", type=int, default=150_000, help="default: %(default)s")
    parser.add_argument("--reviews", type=int, default=12_500, help="default: %(default)s")
    harness = Harness(parser, scratch)
    args = harness.args
    pairs = read_rows(args.data / "eval/stsb-dev.tsv.gz")
    scores = [float(pair[2]) for pair in pairs]
    sentences = [[text] for pair in pairs for text in pair[:2]]
    sentences *= max(1, args.sentences // len(sentences))
    reviews = [row[2:] for row in read_rows(args.data / "docs/imdb.train.tsv.gz")[: args.reviews]]
    inputs = {"sentences": sentences, "reviews": reviews}
    files = {name: write_rows(scratch / name, rows) for name, rows in inputs.items()}
    ours, theirs = scratch / "ours.npy", scratch / "theirs.npy"

    harness.w2v("export", args.model, "-o", scratch / "exported", "--format", "model2vec", threads=1)
    one_line = write_rows(scratch / "one", [["the"]])
    harness.w2v("embed", args.model, one_line, "-o", ours, threads=1)
    models = [("word vectors, against their export", args.model, scratch / "exported", 0)]
    if args.static:
        dim = np.load(ours).shape[1]
        models += [
            (f"word vectors, against a model2vec model of {dim} dimensions", args.model, args.static, dim)
        ]
        models += [("a model2vec model", args.static, args.static, 0)]
    columns = ["model2vec, texts/s {:,.0f}", "`text_vectors`, times that {:.2f}", "`w2v embed` {:.2f}"]
    table = Table("Model", "Texts", "Threads", *columns, "w2v's Spearman {:.3f}", "model2vec's {:.3f}")

    def call_seconds(*arguments: object) -> float:
        return min(float(measure(sys.executable, "-c", CALL, *arguments).output) for _ in range(args.runs))

    for title, model, folder, dim in models:
        for name, file in files.items():
            for threads in (1, 2):
                peer = call_seconds("model2vec", folder, dim, file, threads, theirs)
                call = call_seconds("w2v", model, 0, file, threads, ours)
                command = ["embed", model, file, "--plain-text", "-o", ours]
                process = min(harness.w2v(*command, threads=threads).seconds for _ in range(args.runs))
                speeds = [len(inputs[name]) / peer, peer / call, peer / process]
                quality = [spearman(path, scores) if name == "sentences" else "" for path in (ours, theirs)]
                table.row(title, name, str(threads), *speeds, *quality)

    titles = ["Peak memory on the reviews, MB", "On ten times as many", "Of that, not mapped from files"]
    table = Table("Output", *[f"{title} {{:.0f}}" for title in titles])
    for extension in ("parquet", "npy", "w2v"):
        command = ["embed", args.model, "--plain-text", "-o", scratch / f"out.{extension}"]
        runs = [harness.w2v(*command, *[files["reviews"]] * copies, threads=2) for copies in (2, 20)]
        table.row(extension, *(run.peak_mb for run in runs), runs[1].anonymous_mb)
