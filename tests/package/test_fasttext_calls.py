"""`w2v.fasttext` gives what the `fasttext` package gives."""

import random
import subprocess
import sys

import fasttext
import numpy as np
import pytest

from w2v import fasttext as ours

# In a process of its own, and on ten threads: with fewer, fastText leaves rows as the allocator gave them.
TRAINING = """
import fasttext
common = dict(dim=10, bucket=500, thread=10, verbose=0)
for loss, more in dict(softmax=dict(wordNgrams=2), ova=dict(minn=2, maxn=3), ns={}, hs=dict(minn=2, maxn=4)).items():
    model = fasttext.train_supervised("train", lr=0.7, epoch=10, loss=loss, **common, **more)
    model.save_model(loss + ".bin")
model.quantize("train", cutoff=300)
model.save_model("hs.ftz")
fasttext.train_unsupervised("text", minCount=1, epoch=1, t=1, **common).save_model("words.bin")
"""
CLASSIFIERS = ["softmax.bin", "ova.bin", "ns.bin", "hs.bin", "hs.ftz"]
TEXTS = ["", "never seen", "w3", "w1 слово1\tx7", "__label__l2 w5 x1", "w1 </s> w2", "w9 w2 x30 " * 40]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder, draw = tmp_path_factory.mktemp("fasttext"), random.Random(1)
    labels = [int(24 ** draw.random()) for _ in range(1500)]
    lines = [f"__label__l{label} w{label} слово{label % 5} x{draw.randrange(60)}\n" for label in labels]
    (folder / "train").write_text("".join(lines), "utf-8")
    (folder / "text").write_text("".join(line.partition(" ")[2] for line in lines), "utf-8")
    odd = ["__label__new w1\n", "w2 x1\n", "\n", "__label__l1 __label__new __label__l2 w2\r\n"]
    odd += ["__label__l3 w3 </s> __label__l4 w1\n", "__label__l1 unseen"]
    (folder / "test").write_text("".join(lines[:50] + odd), "utf-8")
    subprocess.run([sys.executable, "-c", TRAINING], cwd=folder, check=True)
    return folder


def both(path):
    return ours.load_model(path), fasttext.load_model(str(path))


@pytest.mark.parametrize("name", CLASSIFIERS)
def test_predictions_and_scores_are_fasttext_s(folder, name):
    model, theirs = both(folder / name)
    ties = 0
    for k, threshold in [(1, 0.0), (2, 0.0), (5, 0.0), (12, 0.0), (-1, 0.0), (-1, 0.01), (3, 0.5), (1, 2.0)]:
        lists = model.predict(TEXTS, k=k, threshold=threshold)
        for text, in_list, listed in zip(TEXTS, *lists, strict=True):
            # fastText's public `predict` fails with NumPy 2.
            expected = theirs.f.predict(text + "\n", k, threshold, "strict")
            labels, probabilities = model.predict(text, k, threshold)
            assert labels == tuple(label for _, label in expected) and in_list == list(labels)
            assert (probabilities.dtype, listed.dtype) == (np.float64, np.float32)
            for found in (probabilities, listed):
                np.testing.assert_allclose(found, [chance for chance, _ in expected], rtol=1e-4)
            ties += len(set(probabilities)) < len(labels)
        np.testing.assert_equal(
            model.test(folder / "test", k, threshold), theirs.test(str(folder / "test"), k, threshold)
        )
    assert ties or name not in ("ova.bin", "ns.bin")


@pytest.mark.parametrize("name", [*CLASSIFIERS, "words.bin"])
def test_words_vectors_and_neighbours_are_fasttext_s(folder, name):
    model, theirs = both(folder / name)
    assert (model.words, model.labels, model.get_dimension()) == (theirs.words, theirs.labels, 10)
    assert "w1" in model and "W1" not in model
    for call in ("get_words", "get_labels"):
        np.testing.assert_equal(
            getattr(model, call)(include_freq=True), getattr(theirs, call)(include_freq=True)
        )
    for call, texts in [
        ("get_word_vector", ["w1", "W1", "словом", "</s>", ""]),
        ("get_sentence_vector", TEXTS),
    ]:
        for text in texts:
            found, expected = getattr(model, call)(text), getattr(theirs, call)(text)
            np.testing.assert_allclose(found, expected, atol=1e-5, strict=True)
    for call, words in [("get_nearest_neighbors", ["w1"]), ("get_analogies", ["w1", "w2", "слово3"])]:
        found, expected = getattr(model, call)(*words, k=4), getattr(theirs, call)(*words, k=4)
        np.testing.assert_allclose([hit[0] for hit in found], [hit[0] for hit in expected], atol=1e-5)
        assert all(
            dict(map(reversed, getattr(theirs, call)(*words, k=999)))[w] == pytest.approx(s, abs=1e-5)
            for s, w in found
        )
    assert len(model.get_nearest_neighbors("unseen", 3)) == 3


def test_wrong_calls_raise_value_errors_as_in_fasttext(folder):
    model, words = ours.load_model(folder / "softmax.bin"), ours.load_model(folder / "words.bin")
    calls = [
        lambda: model.predict("two\nlines"),
        lambda: model.predict(["one", "two\nlines"]),
        lambda: model.get_sentence_vector("two\nlines"),
        lambda: model.predict("w1", k=0),
        lambda: model.test(folder / "missing"),
        lambda: words.predict("w1"),
        lambda: words.test(folder / "test"),
        lambda: ours.load_model(folder / "train"),
        lambda: ours.load_model(folder / "missing"),
    ]
    for call in calls:
        with pytest.raises(ValueError):
            call()
