"""NumPy and the safetensors package read w2v's files with no code of ours."""

import json
from collections.abc import Callable
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import pytest
from safetensors import safe_open

Run = Callable[..., Any]
WORDS = ["the", "new york", "café", "=1+1"]
VALUES = np.random.default_rng(1).normal(size=(4, 7)).astype(np.float32)


@pytest.fixture
def model(tmp_path: Path) -> Path:
    rows = (" ".join([word, *map(str, row)]) for word, row in zip(WORDS, VALUES, strict=True))
    (tmp_path / "model").write_text("\n".join(rows) + "\n", encoding="utf-8")
    return tmp_path / "model"


def test_numpy_reads_npy(w2v: Run, model: Path, tmp_path: Path) -> None:
    w2v("export", model, "-o", tmp_path / "out.npy", "--format", "npy")
    assert np.array_equal(np.load(tmp_path / "out.npy", mmap_mode="r"), VALUES)
    assert (tmp_path / "out.words.txt").read_text(encoding="utf-8").splitlines() == WORDS


def test_numpy_reads_the_projector_s_vectors(w2v: Run, model: Path, tmp_path: Path) -> None:
    w2v("export", model, "-o", tmp_path / "out.tsv", "--format", "projector")
    assert np.array_equal(np.loadtxt(tmp_path / "out.tsv", delimiter="\t", dtype=np.float32), VALUES)


def test_safetensors_reads_a_model(w2v: Run, model: Path, tmp_path: Path) -> None:
    w2v("export", model, "-o", tmp_path / "out.w2v")
    with safe_open(tmp_path / "out.w2v", "numpy") as file:
        text, offsets = file.get_tensor("words").tobytes(), file.get_tensor("word_offsets")
        assert [text[start:end].decode() for start, end in pairwise(offsets)] == WORDS
        assert np.array_equal(file.get_tensor("input"), VALUES)
        assert np.allclose(file.get_tensor("norms"), np.linalg.norm(VALUES, axis=1))
        assert json.loads(file.metadata()["w2v"])["format_version"] == 1


@pytest.mark.parametrize(("metric", "order"), [("euclidean", 2), ("manhattan", 1)])
def test_distances_are_numpy_s(w2v: Run, model: Path, metric: str, order: int) -> None:
    distances = np.linalg.norm(VALUES - VALUES[0], ord=order, axis=1)
    hits = w2v("similar", model, "the", "--metric", metric)
    assert [hit["word"] for hit in hits] == [WORDS[row] for row in distances.argsort()[1:]]
    assert [hit["score"] for hit in hits] == pytest.approx(np.sort(distances)[1:], rel=1e-6)
