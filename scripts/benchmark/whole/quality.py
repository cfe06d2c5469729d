"""The quality figures. Each takes the result of either tool, in whatever form the tool gives it."""

import re
from typing import Any

import faiss
import numpy as np

import w2v

from ..maps import neighbours_kept
from ..measure import Measured
from .inputs import FEW, TOPICS, Array, Inputs
from .rows import Quality


def same_topic(vectors: Array, ids: Array) -> float:
    """For 500 rows spread over all, the share of the three nearest that have the row's topic."""
    units = vectors / (np.linalg.norm(vectors, axis=1, keepdims=True) + 1e-12)
    rows = np.arange(0, len(ids), 1 + len(ids) // 500)
    nearest = np.argpartition(-units[rows] @ units.T, range(4))[:, 1:4]
    return float(np.mean(ids[nearest] % TOPICS == ids[rows, None] % TOPICS))


def model_of(d: Inputs, result: Any) -> w2v.Model:
    """The result's model, or else the one that the work wrote."""
    if hasattr(result, "wv"):
        return w2v.Model(result.wv.index_to_key, result.wv.vectors)
    return result if isinstance(result, w2v.Model) else w2v.load(d.out)


def word_topics(d: Inputs, result: Any) -> float:
    model = model_of(d, result)
    known = set(model.words)
    ids = [place for place, word in enumerate(d.words) if word in known][:2000]
    return same_topic(model[[d.words[place] for place in ids]], np.array(ids))


def id_topics(d: Inputs, result: Any) -> float:
    if hasattr(result, "item_factors"):
        ids = np.flatnonzero(np.bincount(d.events["item"]) >= 5)
        return same_topic(result.item_factors[ids], ids)
    model = model_of(d, result)
    ids = np.array(sorted(map(int, model.words)))
    return same_topic(model[ids.astype(type(model.words[0])).tolist()], ids)


def text_topics(d: Inputs, result: Any) -> float:
    if isinstance(result, Measured) and result.output.count("\t") > FEW:
        result = [line.split("\t")[1:] for line in result.output.splitlines()]
    elif isinstance(result, Measured):
        result = w2v.DocumentModel.load(d.out)
    vectors = np.array(getattr(getattr(result, "dv", result), "vectors", result), np.float32)
    return same_topic(vectors, np.arange(len(vectors)))


def recall(d: Inputs, result: Any) -> float:
    """The share of the true ten nearest that were found, for the first words of `many`."""
    if isinstance(result, w2v.Model | Measured):
        result = model_of(d, result).similar_batch(d.few)
    elif hasattr(result, "ntotal"):
        result = search_ivf(result, d.units[d.many_rows[:FEW]])
    true = np.argpartition(-d.units[d.many_rows[:FEW]] @ d.units.T, range(11))[:, 1:11]
    found = [{hit[0] if isinstance(hit, tuple) else d.words[hit] for hit in hits} for hits in result[:FEW]]
    return float(
        np.mean([[d.words[row] in hits for row in rows] for rows, hits in zip(true, found, strict=True)])
    )


def search_ivf(index: Any, queries: Array) -> Any:
    faiss.extract_index_ivf(index).nprobe = 8
    index.k_factor = 4
    return index.search(queries, 11)[1]


def accuracy(d: Inputs, result: Any) -> float:
    """Of the labels of `new_texts`, or of a classifier on them."""
    if isinstance(result, Measured):
        lines = result.output.splitlines()
        result = lines if len(lines) == len(d.new_texts) else w2v.Classifier.load(d.out)
    if isinstance(result, w2v.Classifier):
        result = result.predict(d.new_texts)
    elif hasattr(result, "f"):
        result = result.predict(d.new_texts)[0]
    firsts = [re.findall(r"(?<![a-z])t(\d+)", str(answer))[0] for answer in result]
    return float(np.mean(np.array(firsts, int) == np.arange(len(firsts)) % TOPICS))


def found_first(d: Inputs, result: Any) -> float:
    """The share of the last queries whose own text came first."""
    firsts = [hits[0][0] if isinstance(hits[0], tuple) else hits[0] for hits in result]
    return float(np.mean(np.array(firsts) == np.arange(len(d.texts))[-len(firsts) :]))


def on_topic(_: Inputs, result: Any) -> float:
    """The share of the recommended items that have their basket's topic."""
    ids = np.array([[hit[0] if isinstance(hit, tuple) else hit for hit in hits] for hits in result], int)
    return float(np.mean(ids % TOPICS == np.arange(len(ids))[:, None] % TOPICS))


def phrases_found(d: Inputs, result: Any) -> float:
    """The share of the corpus's 20 phrases that were found."""
    found = result.output.split() if isinstance(result, Measured) else getattr(result, "phrasegrams", result)
    return float(np.mean(["_".join(sentence[-2:]) in found for sentence in d.sentences[:TOPICS]]))


def map_neighbours(d: Inputs, result: Any) -> float:
    if isinstance(result, Measured):
        result = np.loadtxt(f"{d.out}.tsv", delimiter="\t", usecols=(1, 2))
    return neighbours_kept(d.units[: len(result)], result) / 100


WORD_TOPICS = Quality("neighbours on topic", word_topics)
ID_TOPICS = Quality("neighbours on topic", id_topics)
TEXT_TOPICS = Quality("neighbours on topic", text_topics)
RECALL = Quality("recall at 10", recall)
ACCURACY = Quality("accuracy", accuracy)
FOUND_FIRST = Quality("found first", found_first)
ON_TOPIC = Quality("items on topic", on_topic)
PHRASES = Quality("phrases found", phrases_found)
MAP = Quality("neighbours kept", map_neighbours)
