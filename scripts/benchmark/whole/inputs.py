"""The inputs and the models of both sides. Each is made when a row first needs it, from the seed alone."""

import functools
import itertools
import shutil
import tempfile
import time
import zlib
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import bm25s
import faiss
import fasttext
import numpy as np
import pandas as pd
import polars as pl
from gensim import models
from gensim.models.phrases import ENGLISH_CONNECTOR_WORDS
from numpy.typing import NDArray

import w2v
import w2v.fasttext
import w2v.gensim

from .. import index, items
from ..harness import CORES
from ..texts import write_rows

T = TypeVar("T")
Array = NDArray[Any]
TOPICS = 20
DIM = 128
FEW = 100
"""How many calls a row of single calls makes."""
BUCKETS = 200_000
"""The rows for n-grams, of which the usual two million would take most of the time on these inputs."""
FASTTEXT_THREADS = max(10, CORES)
"""With fewer than ten threads, fastText leaves rows as the allocator gave them."""
CPU: dict[str, Any] = {"device": "cpu", "quiet": True}
GENSIM: dict[str, Any] = {"vector_size": DIM, "sample": 1e-4, "workers": CORES}
DOC2VEC: dict[str, Any] = {**GENSIM, "dm": 0, "min_count": 2, "epochs": 20}
DOCUMENTS: dict[str, Any] = {"dim": DIM, "sample": 1e-4, "arch": "dbow", "min_count": 2, "epochs": 20}


class Sizes(NamedTuple):
    tokens: int
    """Of the corpus."""
    words: int
    """Of the vocabulary, and of the table of vectors."""
    texts: int
    """Of 30 words each."""
    events: int
    """In baskets of 20."""
    items: int
    catalogue: int
    """The items of a second model, which is only asked."""
    rows: int
    """Of a data frame that is only read."""
    nodes: int

    def times(self, factor: float) -> "Sizes":
        return Sizes(*(max(least, int(size * factor)) for size, least in zip(self, SMALL, strict=True)))


SMALL = Sizes(5000, 500, 100, 2000, 100, 1000, 5000, 50)
KEY = Sizes(2_000_000, 50_000, 22_000, 400_000, 3000, 200_000, 2_000_000, 0)


def made(make: Callable[["Inputs"], T]) -> "functools.cached_property[T]":
    """A cached property whose time is added to `making`."""

    def timed(self: "Inputs") -> T:
        began = time.perf_counter() - self.making
        value = make(self)
        self.making = time.perf_counter() - began
        return value

    return functools.cached_property(timed)


def bm25_of(texts: list[str]) -> Any:
    ranker = bm25s.BM25()
    ranker.index(bm25s.tokenize(texts, stopwords=None, show_progress=False), show_progress=False)
    return ranker


def gensim_phrases(sentences: Iterable[list[str]]) -> Any:
    return models.Phrases(sentences, 5, 0.5, scoring="npmi", connector_words=ENGLISH_CONNECTOR_WORDS).freeze()


def supervised(path: Path) -> Any:
    return fasttext.train_supervised(str(path), epoch=25, lr=0.5, thread=FASTTEXT_THREADS, verbose=0)


def als_of(frame: pd.DataFrame) -> Any:
    """The frame's rows are in baskets of 20."""
    return items.als(frame["item"].to_numpy().reshape(-1, 20).tolist(), frame["item"].max() + 1, CORES)


class Inputs:
    """Word, item or node `i` has the topic `i % TOPICS`, and so has text or basket `i`."""

    def __init__(self, sizes: Sizes, seed: int, binary: str, scratch: Path) -> None:
        self.sizes = sizes
        self.seed = seed
        self.binary = binary
        self.folder = Path(tempfile.mkdtemp(dir=scratch))
        self.out = self.folder / "written" / "out"
        self.making = 0.0

    def begin(self) -> None:
        """Readies a run, by deleting what the last one wrote."""
        shutil.rmtree(self.out.parent, ignore_errors=True)
        self.out.parent.mkdir()
        self.making = 0.0

    def chance(self, name: str) -> np.random.Generator:
        return np.random.default_rng([self.seed, zlib.crc32(name.encode())])

    def draw(self, name: str, count: int, length: int, among: int, topical: float) -> Array:
        """Rows of ids by Zipf's law, of which the share `topical` have their row's topic."""
        ranks, mix = self.chance(name).random((2, count, length))
        ids = ((among / 2 + 1) ** ranks * 2 - 2).astype(int)
        own = ((among // TOPICS + 1) ** ranks - 1).astype(int) * TOPICS + np.arange(count)[:, None] % TOPICS
        return np.asarray(np.where(mix < topical, own, ids))

    def spell(self, name: str, count: int, length: int) -> list[list[str]]:
        ids = self.draw(name, count, length, self.sizes.words, 0.4)
        return list(np.array(self.words, object)[ids].tolist())

    def write(self, name: str, lines: Iterable[str]) -> Path:
        return write_rows(self.folder / name, ([line] for line in lines))

    def save(self, name: str, save: Callable[[str], object]) -> Path:
        save(str(self.folder / name))
        return self.folder / name

    @made
    def words(self) -> list[str]:
        syllables = ["".join(letters) for letters in itertools.product("bdfgklmnprstvz", "aeiou", ["", "n"])]
        # With a multiple of TOPICS, a word's last syllable would tell its topic.
        syllables = self.chance("words").permutation(syllables)[:137].tolist()
        spellings = (itertools.product(syllables, repeat=length) for length in range(1, 5))
        return list(itertools.islice(map("".join, itertools.chain(*spellings)), self.sizes.words))

    @made
    def sentences(self) -> list[list[str]]:
        """Each has one of 20 phrases."""
        sentences = self.spell("corpus", self.sizes.tokens // 50, 48)
        for number, sentence in enumerate(sentences):
            sentence += self.words[-2 * TOPICS :][number % TOPICS :: TOPICS]
        return sentences

    @made
    def russian_file(self) -> Path:
        """As many bytes as the corpus."""
        text = self.corpus_file.read_text()
        cyrillic = text.translate(str.maketrans("bdfgklmnprstvzaeiou", "бдфгклмнпрствзаеиоу"))
        return self.write("russian.txt", [cyrillic.encode()[: len(text)].decode(errors="ignore")])

    @made
    def vectors(self) -> Array:
        """Clusters of about 50 rows, in a space of few dimensions with noise."""
        chance, count = self.chance("vectors"), self.sizes.words
        points = chance.normal(size=(count // 50, 24))[chance.integers(count // 50, size=count)]
        points = (points + 0.7 * chance.normal(size=points.shape)) @ chance.normal(size=(24, DIM))
        return np.asarray((points + chance.normal(size=points.shape)) / 20, np.float32)

    @made
    def flat(self) -> Any:
        flat = faiss.IndexFlatIP(DIM)
        flat.add(self.units)
        return flat

    @made
    def new_model(self) -> w2v.Model:
        """`model`, rotated."""
        rotation = np.linalg.qr(self.chance("rotation").normal(size=(DIM, DIM)))[0]
        return w2v.Model(self.words, self.vectors @ rotation)

    @made
    def catalogue(self) -> w2v.Model:
        ids = self.chance("catalogue").permutation(5 * self.sizes.catalogue) // 5
        return w2v.train_items({"group": np.arange(len(ids)) // 10, "item": ids}, epochs=1, **CPU)

    @made
    def edges(self) -> Array:
        """Eight for each node, of which most stay in its topic."""
        chance, count = self.chance("edges"), self.sizes.nodes
        sources = np.arange(8 * count) // 8
        targets = chance.integers(count, size=len(sources))
        own = (targets - targets % TOPICS + sources % TOPICS) % count
        edges = np.column_stack([sources, np.where(chance.random(len(own)) < 0.6, own, targets)])
        return chance.permutation(np.unique(np.sort(edges[edges[:, 0] != edges[:, 1]]), axis=0))

    def log(self, name: str, events: int, among: int) -> pd.DataFrame:
        ids = self.draw(name, events // 20, 20, among, 0.5).ravel()
        return pd.DataFrame({"group": np.arange(len(ids)) // 20, "item": ids})

    def lines(self, name: str, rows: Iterable[Iterable[object]]) -> Path:
        return write_rows(self.folder / name, (list(map(str, row)) for row in rows))

    # Text.
    corpus_file = made(lambda d: d.write("corpus.txt", map(" ".join, d.sentences)))
    tokens = made(lambda d: d.spell("texts", d.sizes.texts, 30))
    texts = made(lambda d: list(map(" ".join, d.tokens)))
    texts_file = made(lambda d: d.write("texts.txt", d.texts))
    new_tokens = made(lambda d: d.spell("new", max(FEW, d.sizes.texts // 4), 30))
    new_texts = made(lambda d: list(map(" ".join, d.new_tokens)))
    new_file = made(lambda d: d.write("new.txt", d.new_texts))
    few_tokens = made(lambda d: d.new_tokens[:FEW])
    few_texts = made(lambda d: d.new_texts[:FEW])
    phrases = made(lambda d: w2v.Phrases(d.sentences, scoring="npmi", quiet=True))
    phrases_file = made(lambda d: d.save("phrases.w2v", d.phrases.save))
    their_phrases = made(lambda d: gensim_phrases(d.sentences))
    their_phrases_file = made(lambda d: d.save("phrases.gensim", d.their_phrases.save))
    drop_in = made(lambda d: w2v.gensim.Word2Vec(d.sentences, epochs=1, device="cpu", **GENSIM))
    word2vec = made(lambda d: models.Word2Vec(d.sentences, epochs=1, **GENSIM))

    # A table of vectors.
    units = made(lambda d: d.vectors / np.linalg.norm(d.vectors, axis=1, keepdims=True))
    model = made(lambda d: w2v.Model(d.words, d.vectors))
    keyed = made(lambda d: d.model.to_gensim())
    table = made(lambda d: pl.DataFrame(d.vectors).insert_column(0, pl.Series("word", d.words)))
    indexed = made(lambda d: d.model.with_index(quiet=True))
    ivf = made(lambda d: index.ivf_pq(d.units, "x4fs"))
    model_file = made(lambda d: d.save("model.w2v", d.model.save))
    new_model_file = made(lambda d: d.save("new.w2v", d.new_model.save))
    keyed_file = made(lambda d: d.save("model.gensim", d.keyed.save))
    vec_file = made(lambda d: d.save("model.vec", d.model.export))
    bin_file = made(lambda d: d.save("model.bin", lambda path: d.model.export(path, "word2vec-binary")))
    many_rows = made(lambda d: d.chance("asked").permutation(d.sizes.words)[:1000])
    many = made(lambda d: [d.words[row] for row in d.many_rows])
    many_file = made(lambda d: d.write("words.txt", d.many))
    few = made(lambda d: d.many[:FEW])
    often = made(lambda d: d.few * 100)
    word = made(lambda d: d.many[0])
    dots = made(lambda d: max(20, d.sizes.words // 25))
    other = made(lambda d: d.many[1])
    third = made(lambda d: d.many[2])
    fours = made(lambda d: [d.many[start : start + 4] for start in range(FEW)])
    analogies_file = made(lambda d: d.write("analogies.txt", [": all", *map(" ".join, d.fours)]))
    pairs_file = made(lambda d: d.lines("pairs.txt", zip(d.many, d.many[1:], itertools.count())))

    # Documents.
    tagged = made(lambda d: [models.doc2vec.TaggedDocument(text, [tag]) for tag, text in enumerate(d.tokens)])
    documents = made(lambda d: w2v.train_documents(d.tokens, **DOCUMENTS, **CPU))
    documents_file = made(lambda d: d.save("documents.w2v", d.documents.save))
    doc2vec = made(lambda d: models.Doc2Vec(d.tagged, **DOC2VEC))
    doc2vec_file = made(lambda d: d.save("documents.gensim", d.doc2vec.save))

    # Classifiers.
    labels = made(lambda d: [f"t{number % TOPICS}" for number in range(len(d.texts))])
    labelled_file = made(lambda d: d.write("labelled.txt", map("__label__{} {}".format, d.labels, d.texts)))
    classifier = made(lambda d: w2v.Classifier(**CPU).fit(d.texts, d.labels))
    classifier_file = made(lambda d: d.save("classifier.w2v", d.classifier.save))
    their_classifier = made(lambda d: supervised(d.labelled_file))
    supervised_file = made(lambda d: d.save("supervised.bin", d.their_classifier.save_model))
    our_fasttext = made(lambda d: w2v.fasttext.load_model(d.supervised_file))

    # Ranking. A query has three words of its text, and one other.
    queries = made(
        lambda d: [" ".join([*text[:3], d.words[number % 97]]) for number, text in enumerate(d.tokens)]
    )
    pairs = made(lambda d: list(zip(d.queries, d.texts, strict=True))[: max(FEW, d.sizes.texts // 5)])
    matches_file = made(lambda d: d.lines("matches.tsv", d.pairs))
    asked = made(lambda d: d.queries[-1000:])
    asked_file = made(lambda d: d.write("asked.txt", d.asked))
    last_asked_file = made(lambda d: d.write("last-asked.txt", d.asked[-FEW:]))
    matcher = made(lambda d: w2v.train_matcher(d.pairs, epochs=1, **CPU))
    matcher_file = made(lambda d: d.save("matcher.w2v", d.matcher.save))
    word_index = made(lambda d: w2v.Index(d.model, d.texts))
    matcher_index = made(lambda d: d.matcher.index(d.texts))
    bm25 = made(lambda d: bm25_of(d.texts))

    # Items and graphs.
    events = made(lambda d: d.log("events", d.sizes.events, d.sizes.items))
    log_file = made(lambda d: d.save("log.csv", lambda path: d.events.to_csv(path, index=False)))
    later = made(lambda d: d.log("later", min(20_000, d.sizes.events), d.sizes.items))
    later_file = made(lambda d: d.save("later.csv", lambda path: d.later.to_csv(path, index=False)))
    frame = made(
        lambda d: d.log("frame", d.sizes.rows, d.sizes.rows // 50).sample(frac=1, random_state=d.seed)
    )
    shop = made(lambda d: w2v.train_items(d.events, **CPU))
    shop_file = made(lambda d: d.save("shop.w2v", d.shop.save))
    als = made(lambda d: als_of(d.events))
    bought = made(
        lambda d: [list(dict.fromkeys(row)) for row in d.events["item"].to_numpy().reshape(-1, 20).tolist()]
    )
    baskets = made(lambda d: [basket[:5] for basket in d.bought[:1000]])
    baskets_file = made(lambda d: d.lines("baskets.tsv", d.baskets))
    liked = made(lambda d: items.sparse_of(d.baskets, len(d.als.item_factors)))
    few_liked = made(lambda d: [d.liked[[row]] for row in range(FEW)])
    twenties = made(lambda d: d.chance("twenties").integers(d.sizes.catalogue, size=(FEW, 20)).tolist())
    catalogue_vectors = made(lambda d: np.array(d.catalogue.vectors))
    edges_file = made(lambda d: d.lines("edges.txt", d.edges[len(d.edges) // 10 :]))
    hidden_file = made(lambda d: d.lines("hidden.txt", d.edges[: len(d.edges) // 10]))
    nodes_file = made(lambda d: d.write("nodes.txt", map(str, range(d.sizes.nodes))))
    graph = made(lambda d: w2v.train_graph(d.edges_file, **CPU))
    graph_file = made(lambda d: d.save("graph.w2v", d.graph.save))
    links = made(lambda d: w2v.LinkPredictor(d.graph, d.edges_file))
