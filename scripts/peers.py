#!/usr/bin/env python3
"""One job of gensim or fastText, as a process of its own for benchmark.py to time. Prints its seconds as JSON."""

import json
import sys
import time
from collections.abc import Callable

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


def fasttext_words(corpus: str, output: str, threads: str, arch: str, loss: str) -> Seconds:
    import fasttext

    began = time.perf_counter()
    # One call reads the vocabulary and trains, so its time holds both.
    model = fasttext.train_unsupervised(
        corpus, model=arch, loss=loss, dim=128, ws=5, neg=5, minCount=5, t=1e-4, epoch=5, thread=int(threads),
        lr=0.025 if arch == "skipgram" else 0.05, minn=0, maxn=0, verbose=0,
    )  # fmt: skip
    seconds = time.perf_counter() - began
    model.save_model(output)
    return {"train": seconds}


JOBS: list[Callable[..., Seconds]] = [gensim_words, fasttext_words]

if __name__ == "__main__":
    job = next(job for job in JOBS if job.__name__ == sys.argv[1])
    print(json.dumps(job(*sys.argv[2:])))
