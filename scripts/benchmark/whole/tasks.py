"""The rows of documents, classifiers, ranking, items and graphs."""

import contextlib
from collections.abc import Callable
from typing import Any

import bm25s
import fasttext
import numpy as np
import pandas as pd
import polars as pl
from gensim import models

import w2v
import w2v.fasttext
import w2v.gensim

from .. import peers
from ..harness import CORES
from ..index import ivf_pq
from .inputs import CPU, DOC2VEC, DOCUMENTS, FEW, GENSIM, Inputs, als_of, bm25_of, supervised
from .quality import ACCURACY, FOUND_FIRST, ID_TOPICS, ON_TOPIC, TEXT_TOPICS
from .rows import Peer, Row, command, each, rust
from .words import quantised

DOCUMENT_FLAGS = " ".join(f"--{name.replace('_', '-')} {value}" for name, value in DOCUMENTS.items())


def predict(d: Inputs, texts: list[str], k: int = 1) -> list[Any]:
    """fastText's C++ call for one text. The `predict` around it fails under NumPy 2."""
    call = d.their_classifier.f.predict
    return [call(text + "\n", k, 0.0, "strict") for text in texts]


def retrieve(ranker: Any, queries: list[str]) -> Any:
    tokens = bm25s.tokenize(queries, stopwords=None, return_ids=False, show_progress=False)
    return ranker.retrieve(tokens, k=10, show_progress=False)[0]


def retrieve_pairs(d: Inputs) -> object:
    return retrieve(bm25_of(d.texts[: len(d.pairs)]), d.queries[: len(d.pairs)])


def als_singly(d: Inputs) -> object:
    return [d.als.recommend(row, liked)[0] for row, liked in enumerate(d.few_liked)]


def als_batch(d: Inputs) -> object:
    return d.als.recommend(np.arange(len(d.baskets)), d.liked)[0]


def read_frame(frame: pd.DataFrame) -> None:
    """No item is common enough to train on."""
    with contextlib.suppress(w2v.InputError):
        w2v.train_items(frame, min_count=10**9, **CPU)


def products(d: Inputs, count: int) -> object:
    vectors = d.graph.vectors
    return [np.argpartition(vectors[start:count][:256] @ vectors.T, -10) for start in range(0, count, 256)]


def same_call(name: str, work: Callable[[Any, Inputs], object]) -> tuple[Peer, Row]:
    """A method that fastText and `w2v.fasttext` both have, on the same model."""
    peer = Peer("fastText", lambda d: work(getattr(d.their_classifier, name), d))
    return peer, Row(f"FastTextModel.{name}", lambda d: work(getattr(d.our_fasttext, name), d))


def mean_products(d: Inputs) -> None:
    for rows in d.twenties:
        np.dot(d.catalogue_vectors, d.catalogue_vectors[rows].mean(axis=0))


ROWS: list[Peer | Row] = [
    # Documents.
    Peer("gensim", lambda d: models.Doc2Vec(corpus_file=str(d.texts_file), **DOC2VEC), TEXT_TOPICS),
    command(f"docs train {{texts_file}} -o {{out}} {DOCUMENT_FLAGS}", key=True),
    Row("train_documents", lambda d: w2v.train_documents(d.tokens, **DOCUMENTS, **CPU)),
    rust("DocumentTrainer::train", "texts_file"),
    Row("gensim.Doc2Vec", lambda d: w2v.gensim.Doc2Vec(d.tagged, device="cpu", **DOC2VEC)),
    Peer("gensim", lambda d: each(d.doc2vec.infer_vector, d.few_tokens), TEXT_TOPICS),
    Row("DocumentModel.infer, singly", lambda d: each(d.documents.infer, d.few_tokens), key=True),
    rust("DocumentModel::infer, singly", "documents_file", "new_file"),
    Peer("gensim", lambda d: each(d.doc2vec.infer_vector, d.new_tokens), TEXT_TOPICS),
    Row("DocumentModel.infer_batch", lambda d: d.documents.infer_batch(d.new_tokens)),
    rust("DocumentModel::infer_batch", "documents_file", "new_file"),
    command("docs infer {documents_file} {new_file}"),
    Peer("gensim", lambda d: each(d.doc2vec.dv.most_similar, range(FEW))),
    Row("DocumentModel.similar, singly", lambda d: each(d.documents.similar, d.documents.ids[:FEW])),
    rust("DocumentModel::similar, singly", "documents_file"),
    Peer(
        "gensim", lambda d: [d.doc2vec.dv.most_similar(d.doc2vec.infer_vector(text)) for text in d.few_tokens]
    ),
    Row("DocumentModel.similar_to_text, singly", lambda d: each(d.documents.similar_to_text, d.few_tokens)),
    Peer("gensim", lambda d: models.Doc2Vec.load(str(d.doc2vec_file), mmap="r").dv.most_similar(1)),
    Row("DocumentModel.load, and one search", lambda d: w2v.DocumentModel.load(d.documents_file).similar(1)),
    command("docs similar {documents_file} --id 1"),
    Peer("polars", lambda d: pl.DataFrame(d.documents.vectors).write_csv(d.out)),
    command("docs vectors {documents_file}"),
    Peer("gensim", lambda d: d.doc2vec.save(str(d.out))),
    Row("DocumentModel.save", lambda d: d.documents.save(d.out)),
    Peer("faiss, 8 bits a value", lambda d: each(quantised, [d.doc2vec.dv.vectors, d.doc2vec.syn1neg])),
    Row("DocumentModel.compress", lambda d: d.documents.compress()),
    Peer("faiss, IVF-PQ FastScan", lambda d: ivf_pq(d.doc2vec.dv.get_normed_vectors(), "x4fs")),
    Row("DocumentModel.with_index", lambda d: d.documents.with_index(quiet=True)),
    # Classifiers.
    Peer("fastText", lambda d: supervised(d.labelled_file), ACCURACY),
    Row("Classifier.fit", lambda d: w2v.Classifier(**CPU).fit(d.texts, d.labels)),
    command("classify train {labelled_file} -o {out}"),
    rust("classify::Trainer::train_from_scratch", "labelled_file"),
    Peer("fastText's C++ call", lambda d: predict(d, d.few_texts), ACCURACY),
    Row(
        "Classifier.predict, singly",
        lambda d: [d.classifier.predict([text]) for text in d.few_texts],
        key=True,
    ),
    Row(
        "Classifier.predict_labels, singly",
        lambda d: [d.classifier.predict_labels([text]) for text in d.few_texts],
    ),
    Row("FastTextModel.predict, singly", lambda d: each(d.our_fasttext.predict, d.few_texts)),
    rust("Classifier::predict, singly", "classifier_file", "new_file"),
    Peer("fastText", lambda d: d.their_classifier.predict(d.new_texts)[0], ACCURACY),
    Row("Classifier.predict", lambda d: d.classifier.predict(d.new_texts)),
    Row("Classifier.predict_labels", lambda d: d.classifier.predict_labels(d.new_texts)),
    Row("FastTextModel.predict", lambda d: d.our_fasttext.predict(d.new_texts)[0]),
    command("classify predict {classifier_file} {new_file}"),
    rust("Classifier::predict_batch", "classifier_file", "new_file"),
    Peer("fastText", lambda d: d.their_classifier.predict(d.new_texts, k=-1)),
    Row("Classifier.predict_proba", lambda d: d.classifier.predict_proba(d.new_texts)),
    Peer("fastText, on each text less each word", lambda d: predict(d, d.few_texts * 30)),
    Row("Classifier.explain", lambda d: d.classifier.explain(d.few_texts)),
    rust("Classifier::explain", "classifier_file", "new_file"),
    Peer("fastText", lambda d: d.their_classifier.test(str(d.labelled_file))),
    Row("Classifier.test", lambda d: d.classifier.test(d.labelled_file)),
    Row("Classifier.score", lambda d: d.classifier.score(d.texts, d.labels)),
    Row("FastTextModel.test", lambda d: d.our_fasttext.test(d.labelled_file)),
    command("classify test {classifier_file} {labelled_file}"),
    rust("Classifier::test", "classifier_file", "labelled_file"),
    Peer(
        "fastText's labels alone", lambda d: d.their_classifier.predict(d.texts_file.read_text().splitlines())
    ),
    Row("Classifier.filter", lambda d: d.classifier.filter(d.texts_file, f"{d.out}.txt", keep="t0")),
    command("classify filter {classifier_file} {texts_file} -o {out}.txt --keep t0"),
    rust("Filter::run", "classifier_file", "texts_file"),
    Peer("fastText", lambda d: d.their_classifier.save_model(str(d.out))),
    Row("Classifier.save", lambda d: d.classifier.save(d.out)),
    Peer("fastText", lambda d: fasttext.FastText._FastText(str(d.supervised_file))),
    Row("Classifier.load", lambda d: w2v.Classifier.load(d.classifier_file)),
    Row("fasttext.load_model", lambda d: w2v.fasttext.load_model(d.supervised_file)),
    *same_call("get_word_vector", lambda call, d: each(call, d.few)),
    *same_call("get_sentence_vector", lambda call, d: each(call, d.few_texts)),
    *same_call("get_nearest_neighbors", lambda call, d: each(call, d.words[:FEW])),
    *same_call("get_analogies", lambda call, d: each(call, d.words[:FEW], d.words[1:], d.words[2:])),
    *same_call("get_words", lambda call, _: call(include_freq=True)),
    *same_call("get_labels", lambda call, _: call(include_freq=True)),
    # Ranking.
    Peer(
        "an epoch of gensim's skip-gram",
        lambda d: models.Word2Vec(d.tokens[: len(d.pairs)], sg=1, epochs=1, **GENSIM),
    ),
    Row("train_matcher, an epoch", lambda d: w2v.train_matcher(d.pairs, epochs=1, **CPU)),
    command("match train {matches_file} -o {out} --epochs 1"),
    rust("matching::Trainer::train, an epoch", "matches_file"),
    Peer(
        "fastText, with vectors of its own",
        lambda d: each(d.their_classifier.get_sentence_vector, d.few_texts),
    ),
    Row("Matcher.encode, singly", lambda d: [d.matcher.encode([text]) for text in d.few_texts]),
    rust("Matcher::encode, singly", "matcher_file", "new_file"),
    Peer(
        "fastText, with vectors of its own", lambda d: each(d.their_classifier.get_sentence_vector, d.texts)
    ),
    Row("Matcher.encode", lambda d: d.matcher.encode(d.texts)),
    rust("Matcher::encode", "matcher_file", "texts_file"),
    command("match encode {matcher_file} {texts_file} -o {out}.npy"),
    Peer("bm25s", lambda d: bm25_of(d.texts)),
    Row("Index, of word vectors", lambda d: w2v.Index(d.model, d.texts)),
    rust("Ranker::index", "model_file", "texts_file"),
    Row("Matcher.index", lambda d: d.matcher.index(d.texts)),
    Peer("bm25s", lambda d: [retrieve(d.bm25, [query])[0] for query in d.asked[-FEW:]], FOUND_FIRST),
    Row("Index.rank, word vectors, singly", lambda d: each(d.word_index.rank, d.asked[-FEW:]), key=True),
    Row("Index.rank, a matcher, singly", lambda d: each(d.matcher_index.rank, d.asked[-FEW:]), key=True),
    rust("Index::rank, singly", "matcher_file", "texts_file", "last_asked_file"),
    Peer("bm25s", lambda d: retrieve(d.bm25, d.asked), FOUND_FIRST),
    Row("Index.rank_batch", lambda d: d.matcher_index.rank_batch(d.asked)),
    rust("Index::rank", "matcher_file", "texts_file", "asked_file"),
    Peer("bm25s", lambda d: retrieve(bm25_of(d.texts), d.asked)),
    command("match rank {matcher_file} --documents {texts_file} --queries {asked_file}"),
    Peer("bm25s", retrieve_pairs),
    Row("Matcher.test", lambda d: d.matcher.test(d.pairs)),
    rust("Matcher::test", "matcher_file", "matches_file"),
    Row("score_ranking", lambda d: w2v.score_ranking(d.model, d.pairs)),
    command("match test {matcher_file} {matches_file}"),
    Peer("reading its bytes", lambda d: d.matcher_file.read_bytes()),
    Row("Matcher.load, and one text", lambda d: w2v.Matcher.load(d.matcher_file).encode(d.texts[:1])),
    Peer("copying its bytes", lambda d: d.out.write_bytes(d.matcher_file.read_bytes())),
    Row("Matcher.save", lambda d: d.matcher.save(d.out)),
    # Items.
    Peer("implicit's ALS", lambda d: als_of(d.events), ID_TOPICS),
    Row("train_items", lambda d: w2v.train_items(d.events, **CPU), key=True),
    command("items train {log_file} -o {out}"),
    rust("ItemTrainer::train", "log_file"),
    Peer("pandas' groupby into lists", lambda d: d.frame.groupby("group")["item"].agg(list)),
    Row("train_items, reading a data frame", lambda d: read_frame(d.frame), key=True),
    Peer("implicit's ALS", als_singly, ON_TOPIC),
    Row("Model.recommend, 5 items, singly", lambda d: each(d.shop.recommend, d.baskets[:FEW]), key=True),
    rust("Recommender::recommend, singly", "shop_file", "baskets_file"),
    Peer("NumPy's product for their mean", mean_products),
    Row(
        "Model.recommend, 20 of a catalogue, singly",
        lambda d: each(d.catalogue.recommend, d.twenties),
        key=True,
    ),
    Peer("implicit's ALS", als_batch, ON_TOPIC),
    Row("Model.recommend_batch", lambda d: d.shop.recommend_batch(d.baskets)),
    rust("Recommender::recommend_batch", "shop_file", "baskets_file"),
    Peer("implicit's ALS, for as many baskets", als_batch),
    command("items recommend {shop_file} --queries {baskets_file}"),
    Row("Model.score_items", lambda d: d.shop.score_items(d.later)),
    rust("Recommender::test", "shop_file", "later_file"),
    command("items test {shop_file} {later_file}"),
    # Graphs.
    Peer("Cleora", lambda d: peers.cleora_nodes(str(d.edges_file), str(d.out), CORES), ID_TOPICS),
    Row("train_graph", lambda d: w2v.train_graph(d.edges_file, **CPU)),
    command("graph train {edges_file} -o {out}"),
    rust("GraphTrainer::train", "edges_file"),
    Peer("NumPy's product and ten best", lambda d: products(d, 1)),
    command("graph predict {graph_file} {edges_file} 1"),
    Peer("NumPy's product and ten best", lambda d: [products(d, 1) for _ in range(FEW)]),
    Row("LinkPredictor.predict, singly", lambda d: each(d.links.predict, (d.graph.words * 2)[:FEW])),
    rust("LinkPredictor::predict, singly", "graph_file", "edges_file"),
    Peer("polars, reading the edges", lambda d: pl.read_csv(d.edges_file, separator="\t", has_header=False)),
    Row("LinkPredictor", lambda d: w2v.LinkPredictor(d.graph, d.edges_file)),
    rust("LinkOptions::open", "graph_file", "edges_file"),
    Peer("NumPy's product and ten best", lambda d: products(d, len(d.graph))),
    command("graph predict {graph_file} {edges_file} --queries {nodes_file}"),
    Row("LinkPredictor.predict_batch", lambda d: d.links.predict_batch(d.graph.words)),
    rust("LinkPredictor::predict_batch", "graph_file", "edges_file"),
    Row("LinkPredictor.score", lambda d: d.links.score(d.hidden_file)),
    rust("LinkPredictor::test", "graph_file", "edges_file", "hidden_file"),
    command("graph test {graph_file} {edges_file} {hidden_file}"),
]
