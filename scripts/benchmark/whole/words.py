"""The rows of text, word vectors and their files."""

import gzip
import itertools
import operator
import pickle
from typing import Any

import faiss
import numpy as np
import polars as pl
from gensim import models
from scipy.linalg import orthogonal_procrustes
from sklearn.manifold import TSNE

import w2v
import w2v.gensim

from .. import peers
from ..harness import CORES, PEER_SKIPGRAM
from ..index import ivf_pq
from .inputs import BUCKETS, CPU, DIM, FASTTEXT_THREADS, FEW, GENSIM, Inputs, gensim_phrases
from .quality import MAP, PHRASES, RECALL, WORD_TOPICS, search_ivf
from .rows import Peer, Row, command, each, rust

TRAIN = "train {corpus_file} -o {out} --window 5 --negative 5"


def gensim_words(d: Inputs, arch: str, lr: float) -> object:
    return peers.gensim_words(str(d.corpus_file), str(d.out), CORES, arch, "ns", lr)


def fasttext_words(d: Inputs) -> object:
    files = str(d.corpus_file), str(d.out)
    flags: dict[str, Any] = {"minn": 3, "maxn": 6, "bucket": BUCKETS, "epoch": 2}
    return peers.fasttext_words(*files, FASTTEXT_THREADS, "skipgram", "ns", 0.05, **flags)


def train_more(model: Any, d: Inputs) -> object:
    return model.train(d.sentences[:FEW], total_examples=FEW, epochs=1)


def opened(d: Inputs) -> Any:
    return models.KeyedVectors.load(str(d.keyed_file), mmap="r")


def aligned(d: Inputs) -> Any:
    new = d.new_model.vectors
    return new @ orthogonal_procrustes(new[:5000], d.vectors[:5000])[0]


def quantised(vectors: Any) -> object:
    quantiser = faiss.ScalarQuantizer(DIM, faiss.ScalarQuantizer.QT_8bit)
    quantiser.train(vectors)
    return quantiser.compute_codes(vectors)


def to_csv(d: Inputs) -> None:
    d.table.write_csv(d.out, separator=" ", include_header=False)


ROWS: list[Peer | Row] = [
    # Training.
    Peer("gensim", lambda d: gensim_words(d, "skipgram", 0.025), WORD_TOPICS),
    command(f"{TRAIN} --epochs 5 --ns-exponent 0.75", key=True),
    Row("train, a file", lambda d: w2v.train(d.corpus_file, epochs=5, **PEER_SKIPGRAM, **CPU)),
    Peer("gensim", lambda d: gensim_words(d, "cbow", 0.05), WORD_TOPICS),
    command(f"{TRAIN} --epochs 5 --arch cbow", key=True),
    Peer("fastText", fasttext_words, WORD_TOPICS),
    command(f"{TRAIN} --epochs 2 --subwords 3-6 --buckets {BUCKETS}", key=True),
    Peer("gensim", lambda d: models.Word2Vec(d.sentences, **GENSIM), WORD_TOPICS),
    Row("train, lists, CBOW", lambda d: w2v.train(d.sentences, arch="cbow", epochs=5, **CPU)),
    rust("Trainer::train, CBOW", "corpus_file"),
    Row("gensim.Word2Vec", lambda d: w2v.gensim.Word2Vec(d.sentences, device="cpu", **GENSIM)),
    Peer("gensim", lambda d: models.FastText(d.sentences, bucket=BUCKETS, **GENSIM), WORD_TOPICS),
    Row(
        "gensim.FastText", lambda d: w2v.gensim.FastText(d.sentences, bucket=BUCKETS, device="cpu", **GENSIM)
    ),
    Peer("gensim", lambda d: train_more(d.word2vec, d)),
    Row("gensim.Word2Vec.train, 100 more sentences", lambda d: train_more(d.drop_in, d), key=True),
    # Tokens and phrases.
    Peer("str.lower and str.split", lambda d: d.corpus_file.read_text().lower().split()),
    command("tokenize {corpus_file}"),
    Peer("the same on as many bytes of English", command("tokenize {corpus_file}").work),
    command("tokenize {russian_file}", key=True),
    Peer("str.lower and str.split", lambda d: [text.lower().split() for text in d.few_texts]),
    Row("Model.tokenize, singly", lambda d: each(d.model.tokenize, d.few_texts)),
    Peer("gensim", lambda d: gensim_phrases(d.sentences), PHRASES),
    Row("Phrases", lambda d: w2v.Phrases(d.sentences, scoring="npmi", quiet=True)),
    command("phrases {corpus_file} --scoring npmi --list"),
    rust("Trainer::find_phrases", "corpus_file"),
    Peer("gensim", lambda d: each(d.their_phrases.__getitem__, d.sentences[:FEW])),
    Row("Phrases.apply, singly", lambda d: each(d.phrases.apply, d.sentences[:FEW]), key=True),
    rust("Phrases::apply, singly", "phrases_file", "corpus_file"),
    Peer("gensim", lambda d: list(d.their_phrases[d.sentences])),
    Row("Phrases.apply_all", lambda d: list(d.phrases.apply_all(d.sentences))),
    Peer("gensim", lambda d: d.their_phrases.save(str(d.out))),
    Row("Phrases.save", lambda d: d.phrases.save(d.out)),
    Peer("gensim", lambda d: models.phrases.FrozenPhrases.load(str(d.their_phrases_file))),
    Row("Phrases.load", lambda d: w2v.Phrases.load(d.phrases_file)),
    # Looking up.
    Peer("gensim", lambda d: each(operator.contains, itertools.repeat(d.keyed), d.often)),
    Row(
        "word in model, singly",
        lambda d: each(operator.contains, itertools.repeat(d.model), d.often),
        key=True,
    ),
    Peer("gensim", lambda d: each(operator.getitem, itertools.repeat(d.keyed), d.often)),
    Row(
        "model[word], singly", lambda d: each(operator.getitem, itertools.repeat(d.model), d.often), key=True
    ),
    Row("Model.get, singly", lambda d: each(d.model.get, d.often)),
    rust("Embeddings::get, singly", "model_file", "many_file"),
    Peer("gensim", lambda d: d.keyed[d.many]),
    Row("model[words]", lambda d: d.model[d.many]),
    Peer("gensim", lambda d: each(d.keyed.get_index, d.often)),
    Row("Model.index, singly", lambda d: each(d.model.index, d.often)),
    Peer("gensim", lambda d: opened(d)[d.word]),
    command("vector {model_file} {word}"),
    Peer("reading its bytes", lambda d: d.model_file.read_bytes()),
    Row("Model.info", lambda d: d.model.info()),
    command("info {model_file}"),
    Peer(
        "gensim",
        lambda d: [d.keyed.get_mean_vector(text.split(), pre_normalize=False) for text in d.few_texts],
    ),
    Row("Model.text_vector, singly", lambda d: each(d.model.text_vector, d.few_texts)),
    rust("Embeddings::text_vector, singly", "model_file", "new_file"),
    Peer(
        "fastText, with vectors of its own", lambda d: each(d.their_classifier.get_sentence_vector, d.texts)
    ),
    Row("Model.text_vectors", lambda d: d.model.text_vectors(d.texts)),
    rust("Embeddings::text_vectors", "model_file", "texts_file"),
    command("embed {model_file} {texts_file} -o {out}.npy"),
    # Searching.
    Peer("gensim", lambda d: each(d.keyed.similarity, d.few, d.many[1:])),
    Row("Model.similarity, singly", lambda d: each(d.model.similarity, d.few, d.many[1:])),
    Peer("gensim", lambda d: each(d.keyed.doesnt_match, d.fours)),
    Row("Model.doesnt_match, singly", lambda d: each(d.model.doesnt_match, d.fours)),
    Peer("gensim", lambda d: each(d.keyed.most_similar, d.few), RECALL),
    Row("Model.similar, singly", lambda d: each(d.model.similar, d.few)),
    rust("Embeddings::similar, singly", "model_file", "many_file"),
    Peer("faiss, flat", lambda d: d.flat.search(d.units[d.many_rows], 11)[1], RECALL),
    Row("Model.similar_batch", lambda d: d.model.similar_batch(d.many)),
    rust("Embeddings::search_batch", "model_file", "many_file"),
    Peer("faiss, flat", lambda d: d.flat.search(d.units[d.many_rows], 11)),
    command("similar {model_file} --queries {many_file}"),
    Peer("gensim", lambda d: opened(d).most_similar(d.word)),
    command("similar {model_file} {word}"),
    command("analogy {model_file} {word} {other} {third}"),
    Peer("gensim", lambda d: [d.keyed.most_similar([b, c], [a]) for a, b, c, _ in d.fours]),
    Row("Model.analogy, singly", lambda d: [d.model.analogy(a, b, c) for a, b, c, _ in d.fours]),
    rust("Embeddings::analogy, singly", "model_file", "many_file"),
    Peer("faiss, IVF-PQ FastScan", lambda d: ivf_pq(d.units, "x4fs"), RECALL),
    Row("Model.with_index", lambda d: d.model.with_index(quiet=True)),
    rust("Embeddings::with_index", "model_file"),
    command("index {model_file} -o {out}"),
    Peer(
        "faiss, IVF-PQ FastScan",
        lambda d: [search_ivf(d.ivf, d.units[[row]])[0] for row in d.many_rows[:FEW]],
        RECALL,
    ),
    Row("Model.similar, indexed, singly", lambda d: each(d.indexed.similar, d.few)),
    Peer("faiss, IVF-PQ FastScan", lambda d: search_ivf(d.ivf, d.units[d.many_rows]), RECALL),
    Row("Model.similar_batch, indexed", lambda d: d.indexed.similar_batch(d.many)),
    # Scoring, aligning and drawing.
    Peer("gensim", lambda d: d.keyed.evaluate_word_analogies(str(d.analogies_file), 30_000)),
    Row("Model.score_analogies", lambda d: d.model.score_analogies(d.analogies_file)),
    rust("Analogies::evaluate", "model_file", "analogies_file"),
    command("eval {model_file} --analogies {analogies_file}"),
    Peer("gensim", lambda d: d.keyed.evaluate_word_pairs(str(d.pairs_file))),
    Row("Model.score_pairs", lambda d: d.model.score_pairs(d.pairs_file)),
    rust("WordPairs::evaluate", "model_file", "pairs_file"),
    Peer("SciPy's Procrustes, on rows that match", aligned),
    Row("Model.align_to", lambda d: d.new_model.align_to(d.model)),
    rust("Embeddings::align_to", "new_model_file", "model_file"),
    Peer("SciPy's Procrustes, saved", lambda d: np.save(d.out, aligned(d))),
    command("align {model_file} {new_model_file} -o {out}"),
    Peer("SciPy's Procrustes, and a sort", lambda d: np.argsort(np.einsum("ij,ij->i", aligned(d), d.units))),
    Row("Model.changes_from", lambda d: d.new_model.changes_from(d.model)),
    Peer("scikit-learn", lambda d: TSNE(perplexity=15, random_state=1).fit_transform(d.units[: d.dots]), MAP),
    command("plot {model_file} --top-words {dots} -o {out}.html --coordinates {out}.tsv"),
    rust("WordMap::new", "model_file"),
    # Files and copies.
    Peer("gensim", lambda d: models.KeyedVectors(DIM).add_vectors(d.words, d.vectors)),
    Row("Model", lambda d: w2v.Model(d.words, d.vectors)),
    Row("Model.to_gensim", lambda d: d.model.to_gensim()),
    Row("Model.from_gensim", lambda d: w2v.Model.from_gensim(d.keyed)),
    Peer("gensim", lambda d: pickle.loads(pickle.dumps(d.keyed))),
    Row("Model, pickled and back", lambda d: pickle.loads(pickle.dumps(d.model))),
    Peer("gensim", lambda d: d.keyed.save(str(d.out))),
    Row("Model.save", lambda d: d.model.save(d.out)),
    rust("Embeddings::save", "model_file", "out"),
    Peer("gensim", lambda d: opened(d)[d.word]),
    Row("load, and one word", lambda d: w2v.load(d.model_file)[d.word]),
    rust("Embeddings::open, and one word", "model_file", "many_file"),
    Peer("polars", lambda d: pl.read_csv(d.vec_file, separator=" ", has_header=False, skip_rows=1)),
    Row("load, text", lambda d: w2v.load(d.vec_file), key=True),
    rust("Embeddings::open, text", "vec_file"),
    Peer("gensim", lambda d: models.KeyedVectors.load_word2vec_format(str(d.bin_file), binary=True)),
    Row("load, word2vec binary", lambda d: w2v.load(d.bin_file)),
    Peer("polars", to_csv),
    Row("Model.export, text", lambda d: d.model.export(f"{d.out}.vec"), key=True),
    command("export {model_file} -o {out}.vec"),
    rust("Embeddings::export, text", "model_file", "out"),
    Peer("gzip on one core", lambda d: gzip.compress(d.vec_file.read_bytes(), 6)),
    Row("Model.export, .gz", lambda d: d.model.export(f"{d.out}.vec.gz"), key=True),
    Peer("gensim", lambda d: d.keyed.save_word2vec_format(str(d.out), binary=True)),
    Row("Model.export, word2vec binary", lambda d: d.model.export(d.out, "word2vec-binary")),
    Peer("polars", lambda d: pl.DataFrame({"word": d.words, "vector": d.vectors}).write_parquet(d.out)),
    Row("Model.export, Parquet", lambda d: d.model.export(f"{d.out}.parquet")),
    Peer("faiss, 8 bits a value", lambda d: quantised(d.vectors)),
    Row("Model.compress", lambda d: d.model.compress()),
    rust("Embeddings::compress", "model_file"),
    command("compress {model_file} -o {out}"),
    Peer("Python's start alone", lambda _: None),
    command("completions bash"),
]
