"""The jobs of the peers that run as whole processes. Each imports only what it needs."""

import importlib
import json
import os
import sys
import time
from pathlib import Path


def gensim_words(corpus: str, output: str, threads: int, arch: str, loss: str, lr: float) -> float:
    """Returns the seconds of training."""
    from gensim.models import Word2Vec

    model = Word2Vec(
        vector_size=128, window=5, min_count=5, sample=1e-4, workers=threads, sg=int(arch == "skipgram"),
        alpha=lr, hs=int(loss == "hs"), negative=5 if loss == "ns" else 0,
    )  # fmt: skip
    model.build_vocab(corpus_file=corpus)
    began = time.perf_counter()
    model.train(corpus_file=corpus, total_words=model.corpus_total_words, epochs=5)
    seconds = time.perf_counter() - began
    model.wv.save_word2vec_format(output, binary=True)
    return seconds


def fasttext_words(
    corpus: str, output: str, threads: int, arch: str, loss: str, lr: float, **flags: int
) -> float:
    """Returns the seconds of one call that reads the vocabulary and trains. Only `flags` turn subwords on."""
    import fasttext

    began = time.perf_counter()
    model = fasttext.train_unsupervised(
        corpus, model=arch, loss=loss, dim=128, ws=5, neg=5, minCount=5, t=1e-4, lr=lr, thread=threads,
        verbose=0, **{"epoch": 5, "minn": 0, "maxn": 0, **flags},
    )  # fmt: skip
    seconds = time.perf_counter() - began
    model.save_model(output)
    return seconds


def gensim_phrases(corpus: str, output: str = "") -> list[str]:
    from gensim.models.phrases import ENGLISH_CONNECTOR_WORDS, Phrases
    from gensim.models.word2vec import LineSentence

    sentences = LineSentence(corpus)
    phrases = Phrases(
        sentences, min_count=5, threshold=0.5, scoring="npmi", connector_words=ENGLISH_CONNECTOR_WORDS
    ).freeze()
    if output:
        with open(output, "w", encoding="utf-8") as out:
            out.writelines(" ".join(phrases[sentence]) + "\n" for sentence in sentences)
    return list(phrases.phrasegrams)


def gensim_documents(folder: str, threads: int, arch: str, lr: float) -> dict[str, float]:
    """Saves the vectors of train.txt, test.txt and again.txt as .npy files, and returns the seconds of each."""
    from concurrent.futures import ThreadPoolExecutor

    import numpy as np
    from gensim.models import Doc2Vec

    began = time.perf_counter()
    model = Doc2Vec(
        corpus_file=f"{folder}/train.txt", dm=int(arch == "dm"), dm_mean=1, vector_size=100, min_count=2,
        sample=1e-4, epochs=20, alpha=lr, workers=threads,
    )  # fmt: skip
    seconds = {"train": time.perf_counter() - began}
    np.save(Path(folder, "train"), model.dv.vectors)
    with ThreadPoolExecutor(threads) as pool:
        for name in ["test", "again"]:
            texts = [line.split() for line in Path(folder, f"{name}.txt").read_text("utf-8").splitlines()]
            began = time.perf_counter()
            vectors = np.array(list(pool.map(model.infer_vector, texts)))
            seconds[name] = time.perf_counter() - began
            np.save(Path(folder, name), vectors)
    return seconds


def fasttext_classifier(train: str, output: str, threads: int, **flags: object) -> list[float]:
    """Saves `output`.bin and `output`.ftz, and returns the seconds until each was trained."""
    import fasttext

    began = time.perf_counter()
    model = fasttext.train_supervised(train, thread=threads, verbose=0, **flags)
    whole = time.perf_counter() - began
    model.save_model(f"{output}.bin")
    began = time.perf_counter()
    model.quantize(train, cutoff=20_000, retrain=True, qnorm=True, thread=threads, verbose=0)
    quantising = time.perf_counter() - began
    model.save_model(f"{output}.ftz")
    return [whole, whole + quantising]


def predict(package: str, path: str, texts: str) -> float:
    """The seconds that a package takes to label the lines of `texts` on one thread, once model and lines are in memory."""
    os.environ["RAYON_NUM_THREADS"] = "1"
    module, lines = importlib.import_module(package), Path(texts).read_text("utf-8").split("\n")[:-1]
    model = module.FastText.load(path) if package == "underthesea_core" else module.load_model(path)
    began = time.perf_counter()
    if hasattr(model, "batch"):
        model.batch(lines)
    elif package == "fasttext" and hasattr(model, "test"):
        model.predict(lines)
    else:
        for line in lines:
            model.predict(line)
    return time.perf_counter() - began


def gensim_items(log: str, output: str, threads: int) -> None:
    """Skip-gram on each invoice's rows, with the settings that suit it best of those tried."""
    import csv

    from gensim.models import Word2Vec

    baskets: dict[str, list[str]] = {}
    with open(log, encoding="utf-8") as rows:
        for row in csv.DictReader(rows):
            baskets.setdefault(row["invoice"], []).append(row["item"])
    model = Word2Vec(list(baskets.values()), vector_size=128, sg=1, window=20, epochs=20, workers=threads)
    model.wv.save(output)


def pecanpy_nodes(edges: str, output: str, threads: int) -> None:
    """DeepWalk: ten walks of 80 from each node, and one epoch of gensim's skip-gram with a window of 10."""
    from gensim.models import Word2Vec
    from pecanpy.pecanpy import FirstOrderUnweighted

    graph = FirstOrderUnweighted(workers=threads)
    graph.read_edg(edges, weighted=False, directed=False)
    walks = graph.simulate_walks(10, 80)
    model = Word2Vec(walks, vector_size=128, sg=1, window=10, min_count=0, epochs=1, workers=threads)
    model.wv.save_word2vec_format(output, binary=True)


def cleora_nodes(edges: str, output: str, threads: int) -> None:
    """Cleora with its defaults, but for 128 dimensions."""
    import pycleora

    with open(edges, encoding="utf-8") as file:
        lines = (" ".join(line.split()) for line in file)
        graph = pycleora.SparseMatrix.from_iterator(lines, "complex::reflexive::node", num_workers=threads)
    vectors = pycleora.embed(graph, feature_dim=128, num_workers=threads).astype("<f4")
    with open(output, "wb") as file:
        file.write(b"%d %d\n" % vectors.shape)
        rows = zip(graph.entity_ids, vectors, strict=True)
        file.writelines(node.encode() + b" " + row.tobytes() for node, row in rows)


if __name__ == "__main__":
    job, arguments, options = json.loads(sys.argv[1])
    print(json.dumps(globals()[job](*arguments, **options)))
