"""Times w2v's queries against gensim's, faiss's and NumPy's, from Python, in one run on the same cores.

It needs the Python package. A ratio is the peer's time over w2v's, each the median of --runs rounds. "Nearest" is the share
of the true ten nearest that were found. The parts are:

exact       whole vectors
compressed  int8 and 4 bits, with their sizes and quality
command     whole processes against gensim's calls. Its large model takes 8 GB in the temporary folder.
"""

import itertools
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any, Literal

import faiss
import numpy as np
from gensim.models import KeyedVectors

import w2v

from .harness import CORES, Harness, Table, parser_for
from .measure import cpu, measure, memory_mb, timed
from .texts import write_rows

COLD = "import sys; from gensim.models import KeyedVectors as K; K.load(sys.argv[1], mmap='r').most_similar(sys.argv[2])"
SERVE = """
import re, sys, w2v
def resident(): return int(re.search(r"VmRSS:\\s+(\\d+)", open("/proc/self/status").read())[1]) * 1024 / 1e6
before = resident()
model = w2v.load(sys.argv[1])
for word in sys.argv[2:]: model.similar(word)
print(resident() - before)
"""
LARGE_DIM = 300
PRECISIONS: tuple[Literal["f16", "int8", "int4"], ...] = ("f16", "int8", "int4")


class Subject:
    """A model, the words to ask it for, and their true neighbours."""

    def __init__(self, model: w2v.Model) -> None:
        self.model = model
        self.name = f"{len(model):,} rows"
        self.units = model.vectors.copy()
        faiss.normalize_L2(self.units)
        rows = np.random.default_rng(1).permutation(np.flatnonzero(self.units.any(axis=1)))[:1000]
        self.words = [model.words[row] for row in rows]
        self.queries = self.units[rows]
        self.rows = rows
        # A row counts as one of the ten nearest if it ties with the tenth, since documents have duplicates.
        self.tenth = [float(np.partition(self.units @ query, -11)[-11]) for query in self.queries[:200]]

    def nearest(self, found: Iterable[Iterable[int]]) -> float:
        """The share of the true ten nearest among the rows that were found for the first queries."""
        shares = []
        for rows, own, query, tenth in zip(found, self.rows, self.queries, self.tenth, strict=False):
            others = [row for row in rows if row not in (own, -1)][:10]
            shares.append(np.sum(self.units[others] @ query >= tenth - 1e-6) / 10)
        return float(np.mean(shares))

    def nearest_of(self, model: w2v.Model) -> float:
        found = model.similar_batch(self.words[: len(self.tenth)])
        return self.nearest([self.model.index(word) for word, _ in hits] for hits in found)

    def flat(self) -> Any:
        index = faiss.IndexFlatIP(self.model.dim)
        index.add(self.units)
        return index


class Race:
    """Prints a table of w2v's times beside its peers'."""

    def __init__(self, runs: int) -> None:
        self.runs = runs
        self.table = Table(
            "Job", "Peer", "w2v, ms {:.4g}", "Peer, ms {:.4g}", "Ratio {:.2f}", "Nearest {:.3f}"
        )

    def seconds(self, call: Callable[[Any], object], items: Sequence[Any]) -> float:
        """The time of one call. A round takes as many of the `items` as fit in a fifth of a second."""
        # The threads of the tool that ran last go on spinning for a while.
        time.sleep(0.3)
        first = timed(call, items[0])[0]
        if first > 2:
            return first
        asked = list(itertools.islice(itertools.cycle(items), max(1, min(20_000, int(0.2 / first)))))

        def one_round() -> None:
            for item in asked:
                call(item)

        return statistics.median(timed(one_round)[0] for _ in range(self.runs)) / len(asked)

    def row(
        self,
        job: str,
        peer: str,
        own: Callable[[Any], object],
        other: Callable[[Any], object],
        items: Sequence[Any] = (None,),
        nearest: float | str = "",
    ) -> None:
        ours = self.seconds(own, items)
        theirs = self.seconds(other, items)
        self.table.row(job, peer, 1000 * ours, 1000 * theirs, theirs / ours, nearest)

    def against_loop_and_flat(self, subject: Subject, model: w2v.Model, name: str) -> None:
        """One query against gensim, and a batch against faiss's flat index. Both peers search the whole vectors."""
        nearest = subject.nearest_of(model)
        # A server's steady state: w2v makes its int8 copy once it has had 32 single queries.
        for word in subject.words[:50]:
            model.similar(word)
        keyed = subject.model.to_gensim()
        self.row(f"One query, {name}", "gensim", model.similar, keyed.most_similar, subject.words, nearest)
        flat = subject.flat()
        count = 1000 if len(model) < 200_000 else 200
        self.row(
            f"{count:,} queries, {name}",
            "faiss, flat",
            lambda _: model.similar_batch(subject.words[:count]),
            lambda _: flat.search(subject.queries[:count], 11),
            nearest=nearest,
        )


def caught(model: Any) -> Callable[[str], None]:
    def look_up(word: str) -> None:
        try:
            model[word]
        except KeyError:
            return

    return look_up


def exact(harness: Harness, subjects: list[Subject]) -> None:
    race = Race(harness.args.runs)
    model = subjects[0].model
    words = subjects[0].words
    for subject in [Subject(w2v.Model(model.words[:2000], model.vectors[:2000])), *subjects]:
        race.against_loop_and_flat(subject, subject.model, subject.name)

    flat = subjects[0].flat()
    queries = subjects[0].queries
    units = subjects[0].units
    race.row(
        "1,000 queries, k=1000",
        "faiss, flat",
        lambda _: model.similar_batch(words, 1000),
        lambda _: flat.search(queries, 1001),
    )
    race.row(
        "1,000 queries, k=None",
        "NumPy",
        lambda _: model.similar_batch(words, None),
        lambda _: queries @ units.T,
    )

    texts = np.random.default_rng(1).choice(model.words[:2000], (2000, 50)).tolist()
    documents = w2v.train_documents(texts, dim=model.dim, epochs=2, quiet=True)
    keyed = documents.documents.to_gensim()
    race.row(
        "`docs.similar`, 2,000 documents", "gensim", documents.similar, keyed.most_similar, documents.ids
    )

    keyed = model.to_gensim()
    candidates = np.random.default_rng(1).permutation(model.words)[:10_000].tolist()
    race.row(
        f"One query among {len(candidates):,} candidates",
        "gensim",
        lambda word: model.similar(word, candidates=candidates),
        lambda word: np.argpartition(keyed.distances(word, candidates), 10),
        words,
    )
    race.row("A known word", "gensim", caught(model), caught(keyed), words)
    race.row(
        "An unknown word, caught", "gensim", caught(model), caught(keyed), [f"{word}qzx" for word in words]
    )


def misspelt_found(model: w2v.Model, words: Sequence[Any]) -> float:
    """The percentage of long `words` that are among the ten nearest of themselves with the middle letter left out."""
    typos = {word[: len(word) // 2] + word[len(word) // 2 + 1 :]: word for word in words if len(word) > 6}
    asked = [typo for typo in typos if typo in model]
    hits = zip(asked, model.similar_batch(asked), strict=True)
    return 100 * sum(typos[typo] in dict(found) for typo, found in hits) / len(typos)


def compressed(harness: Harness, subjects: list[Subject]) -> None:
    race = Race(harness.args.runs)
    for subject in subjects:
        for precision in PRECISIONS[1:]:
            model = subject.model.compress(precision)
            race.against_loop_and_flat(subject, model, f"{subject.name}, {precision}")

    table = Table(
        "Model",
        "MB {:.1f}",
        "Nearest {:.3f}",
        "Analogy, % {:.1f}",
        "Misspelt words found, % {:.1f}",
        "After 1,000 queries, MB {:.0f}",
    )

    def describe(name: str, subject: Subject, model: w2v.Model) -> None:
        path = harness.scratch / "described.w2v"
        model.save(path)
        questions = harness.args.eval and harness.args.eval / "questions-words.txt"
        analogy = 100 * model.score_analogies(questions)["accuracy"] if questions else ""
        nearest = subject.nearest_of(model) if len(model) == len(subject.model) else ""
        served = float(measure(sys.executable, "-c", SERVE, path, *subject.words).output)
        misspelt = misspelt_found(model, subject.words) if model.info()["subwords"] else ""
        table.row(name, path.stat().st_size / 1e6, nearest, analogy, misspelt, served)

    describe("whole", subjects[0], subjects[0].model)
    for precision in PRECISIONS:
        describe(precision, subjects[0], subjects[0].model.compress(precision))
    if harness.args.subwords:
        subject = Subject(w2v.load(harness.args.subwords))
        describe("with subwords", subject, subject.model)
        describe("with subwords, under 25 MB", subject, subject.model.compress(max_size="25MB"))


def command(harness: Harness, subjects: list[Subject]) -> None:
    args = harness.args
    text = harness.scratch / "vectors.txt"
    native = harness.scratch / "vectors.kv"
    subjects[0].model.export(text)
    keyed = subjects[0].model.to_gensim()
    # Its own format, mapped and with its norms stored, is gensim's quickest start.
    keyed.fill_norms()
    keyed.save(str(native), separately=["vectors"])
    words = keyed.index_to_key[:: max(1, len(keyed) // 5000)][:5000]
    queries = write_rows(harness.scratch / "queries.txt", ([word] for word in words))

    race = Race(args.runs)
    race.row(
        f"{len(words):,} queries",
        "gensim",
        lambda _: measure(args.w2v, "similar", args.model, "--queries", queries, "--quiet"),
        lambda _: list(map(keyed.most_similar, words)),
    )
    race.row(
        "One query from a cold process",
        "gensim",
        lambda word: measure(args.w2v, "similar", args.model, "--", word),
        lambda word: measure(sys.executable, "-c", COLD, native, word),
        words[-1:],
    )
    race.row(
        "Loading word2vec text",
        "gensim",
        lambda _: measure(args.w2v, "info", text),
        lambda _: KeyedVectors.load_word2vec_format(str(text)),
    )
    if args.large_words:
        large_model(harness, args.large_words)


def large_model(harness: Harness, words: int) -> None:
    args = harness.args
    source = harness.scratch / "large.bin"
    model = harness.scratch / "large.w2v"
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
    table = Table("Job", "Seconds {:.3f}", "Peak memory, MB {:.0f}", "File, MB {:,.0f}")
    table.row(f"Opening {words:,} x {LARGE_DIM}, and one lookup", seconds, peak, model.stat().st_size / 1e6)


PARTS = {part.__name__: part for part in (exact, compressed, command)}


def main(scratch: Path) -> None:
    parser = parser_for(__doc__, "model", "--runs")
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument(
        "--documents", type=Path, help="a model of documents, such as a million short passages"
    )
    parser.add_argument("--subwords", type=Path, help="a model with subwords, to fit into 25 MB")
    parser.add_argument("--eval", type=Path, help="a folder with questions-words.txt")
    parser.add_argument("--large-words", type=int, default=3_000_000, help="0 leaves the large model out")
    harness = Harness(parser, scratch)

    print(f"{CORES} cores of {cpu()}")
    subjects = [Subject(w2v.load(harness.args.model))]
    if harness.args.documents:
        subjects.append(Subject(w2v.DocumentModel.load(harness.args.documents).documents))
    for part in harness.args.parts:
        PARTS[part](harness, subjects)
