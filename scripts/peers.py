#!/usr/bin/env python3
"""One job of gensim or fastText, as a process of its own for benchmark.py to time. Prints its seconds as JSON."""

import json
import sys
import time
from collections.abc import Callable
from pathlib import Path

Seconds = dict[str, float]


def gensim_words(corpus: str, output: str, threads: str, arch: str, loss: str) -> Seconds:
    from gensim.models import Word2Vec

    model = Word2Vec(
        vector_size=128, window=5, min_count=5, sample=1e-4, workers=int(threads), sg=int(arch == "skipgram"),
        alpha=0.025 if arch == "skipgram" else 0.05, hs=int(loss == "hs"), negative=5 if loss == "ns" else 0,
    )  # fmt: skip
    model.build_vocab(corpus_file=corpus)
    began = time.perf_counter()
    model.train(corpus_file=corpus, total_words=model.corpus_total_words, epochs=5)
    seconds = time.perf_counter() - began
    model.wv.save_word2vec_format(output, binary=True)
    return {"train": seconds}


def fasttext_words(corpus: str, output: str, threads: str, arch: str, loss: str, subwords: str = "") -> Seconds:
    import fasttext

    began = time.perf_counter()
    # One call reads the vocabulary and trains, so its time holds both.
    model = fasttext.train_unsupervised(
        corpus, model=arch, loss=loss, dim=128, ws=5, neg=5, minCount=5, t=1e-4, epoch=5, thread=int(threads),
        lr=0.025 if arch == "skipgram" and not subwords else 0.05, minn=3 if subwords else 0,
        maxn=6 if subwords else 0, verbose=0,
    )  # fmt: skip
    seconds = time.perf_counter() - began
    model.save_model(output)
    return {"train": seconds}


def gensim_phrases(corpus: str, output: str) -> Seconds:
    from gensim.models.phrases import ENGLISH_CONNECTOR_WORDS, Phrases
    from gensim.models.word2vec import LineSentence

    began = time.perf_counter()
    phrases = Phrases(LineSentence(corpus), connector_words=ENGLISH_CONNECTOR_WORDS).freeze()
    seconds = time.perf_counter() - began
    with Path(output).open("w", encoding="utf-8") as file:
        file.writelines(" ".join(phrases[line]) + "\n" for line in LineSentence(corpus))
    return {"train": seconds}


def gensim_documents(train: str, test: str, output: str, threads: str, arch: str) -> Seconds:
    """`train` and `test` hold a tokenized document a line. Inference has one thread, as gensim offers it."""
    import numpy as np
    from gensim.models import Doc2Vec

    model = Doc2Vec(
        vector_size=100, min_count=2, sample=1e-4, epochs=20, workers=int(threads), dm=int(arch == "dm"),
        dm_mean=1, alpha=0.05 if arch == "dm" else 0.025,
    )  # fmt: skip
    model.build_vocab(corpus_file=train)
    began = time.perf_counter()
    model.train(corpus_file=train, total_examples=model.corpus_count, total_words=model.corpus_total_words, epochs=20)
    trained = time.perf_counter()
    inferred = [model.infer_vector(line.split()) for line in Path(test).read_text(encoding="utf-8").splitlines()]
    seconds = {"train": trained - began, "infer": time.perf_counter() - trained}
    np.savez(output, train=model.dv.vectors, test=np.array(inferred))
    return seconds


JOBS: list[Callable[..., Seconds]] = [gensim_words, fasttext_words, gensim_phrases, gensim_documents]

if __name__ == "__main__":
    job = next(job for job in JOBS if job.__name__ == sys.argv[1])
    print(json.dumps(job(*sys.argv[2:])))
