"""A fastText model gives in w2v the vectors that it gives in fastText."""

import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import fasttext
import numpy as np
import pytest
from gensim.models.fasttext import load_facebook_model

Run = Callable[..., Any]
UNSEEN = ["unseen", "невиданный", "naïveté", "未知の語", "🙂🙃", "ab"]


def train(folder: Path, function: str, settings: str, then: str = "") -> Path:
    """In a process of its own: with fewer than ten threads, fastText leaves rows as the allocator gave them."""
    text = "".join(f"__label__{n % 2} the cat{n % 9} sat на ковре{n % 7} in 東京 café\n" for n in range(300))
    (folder / "text").write_text(text, encoding="utf-8")
    call = f"fasttext.{function}('text', dim=8, minCount=1, thread=10, verbose=0, {settings})"
    script = f"import fasttext\nmodel = {call}\n{then}\nmodel.save_model('model.bin')"
    subprocess.run([sys.executable, "-c", script], cwd=folder, check=True)
    return folder / "model.bin"


def assert_same_vectors(w2v: Run, path: Path, unseen: list[str], folder: Path) -> None:
    model = fasttext.load_model(str(path))
    words = model.words + unseen
    w2v("export", path, "-o", folder / "model.w2v")
    for file in (path, folder / "model.w2v"):
        assert w2v("info", file)["words"] == len(model.words)
        ours = [row["vector"] for row in w2v("vector", file, "--", *words)]
        np.testing.assert_allclose(ours, [model.get_word_vector(word) for word in words], atol=1e-6)


@pytest.mark.parametrize(
    ("function", "settings", "unseen"),
    [
        ("train_unsupervised", "bucket=1009", UNSEEN),
        ("train_unsupervised", "bucket=1009, minn=1, maxn=3, model='cbow', loss='hs'", UNSEEN),
        ("train_unsupervised", "maxn=0", []),
        ("train_supervised", "bucket=1009, minn=2, maxn=4", UNSEEN),
        ("train_supervised", "bucket=1009, wordNgrams=2", []),
    ],
)
def test_vectors_are_fasttext_s(
    w2v: Run, tmp_path: Path, function: str, settings: str, unseen: list[str]
) -> None:
    assert_same_vectors(w2v, train(tmp_path, function, settings), unseen, tmp_path)


def test_a_real_model_s_vectors_are_fasttext_s(w2v: Run, data: Path, tmp_path: Path) -> None:
    assert_same_vectors(w2v, data / "vectors/fasttext-russian.bin", UNSEEN, tmp_path)


def test_output_vectors_are_fasttext_s(w2v: Run, tmp_path: Path) -> None:
    path = train(tmp_path, "train_unsupervised", "bucket=1009, t=1")
    w2v("export", path, "-o", tmp_path / "output.npy", "--output-vectors")
    expected = fasttext.load_model(str(path)).get_output_matrix()
    assert expected.any()
    assert np.array_equal(np.load(tmp_path / "output.npy"), expected)


def test_a_quantised_model_is_named_as_one(binary: str, tmp_path: Path) -> None:
    path = train(tmp_path, "train_supervised", "bucket=1009, wordNgrams=2", then="model.quantize()")
    done = subprocess.run([binary, "similar", path, "a"], capture_output=True, text=True, check=False)
    assert done.returncode == 1
    assert "quantised" in done.stderr


@pytest.mark.parametrize("flags", ["--subwords 2-5 --buckets 20000", "--loss hs"])
def test_an_exported_model_gives_our_vectors_in_fasttext_and_gensim(
    w2v: Run, tmp_path: Path, flags: str
) -> None:
    text, ours, exported = (tmp_path / name for name in ("text", "model.w2v", "model.bin"))
    text.write_text(
        "".join(f"the cat{n % 9} sat на ковре{n % 7} aaaaaaa 東京\n" for n in range(300)), "utf-8"
    )
    w2v("train", text, "-o", ours, "--dim", 8, "--sample", 0, *flags.split())
    w2v("export", ours, "-o", exported, "--format", "fasttext")
    theirs, gensim = fasttext.load_model(str(exported)), load_facebook_model(str(exported)).wv
    assert theirs.words == gensim.index_to_key and len(theirs.words) == w2v("info", ours)["words"]

    unseen = ["cats", "коврик"] if "subwords" in flags else []
    words, known = theirs.words + unseen, len(theirs.words)
    expected, again = (
        np.array([row["vector"] for row in w2v("vector", file, *words)]) for file in (ours, exported)
    )
    for vectors in (np.array([theirs.get_word_vector(word) for word in words]), gensim[words], again):
        np.testing.assert_allclose(vectors[:known], expected[:known], atol=1e-5)
        # An unseen word's vector is ours, shortened by the share of its n-grams that training met.
        shares = np.linalg.norm(vectors[known:], axis=1) / np.linalg.norm(expected[known:], axis=1)
        np.testing.assert_allclose(vectors[known:], shares[:, None] * expected[known:], atol=1e-5)
        assert all(0.1 < share < 1 for share in shares)


SENTENCES = ["the cat3 sat", "The cat3, unseen!\tна ковре2", "café\u00a0in 東京 the the", "sat </s>"]


@pytest.mark.parametrize("settings", ["bucket=1009, t=1", "maxn=0, t=1"])
def test_sentence_vectors_are_fasttext_s(w2v: Run, tmp_path: Path, settings: str) -> None:
    path = train(tmp_path, "train_unsupervised", settings)
    model = fasttext.load_model(str(path))
    rows = w2v("vector", path, "--weighting", "fasttext", *(f"--text={text}" for text in SENTENCES))
    expected = [model.get_sentence_vector(text) for text in SENTENCES]
    np.testing.assert_allclose([row["vector"] for row in rows], expected, atol=1e-6)


def test_a_classifier_s_sentence_vectors_are_refused(binary: str, tmp_path: Path) -> None:
    path = train(tmp_path, "train_supervised", "bucket=1009")
    command = [binary, "vector", str(path), "--weighting", "fasttext", "--text", "the cat3"]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == 2
    assert "classifier" in done.stderr
