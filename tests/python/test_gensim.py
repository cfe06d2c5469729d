"""gensim reads what w2v writes, w2v reads what gensim writes, and both find and score the same."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pytest
from gensim.models import KeyedVectors

Run = Callable[..., Any]


@pytest.fixture(scope="module")
def vectors() -> Any:
    """A noisy grid, in which r1c1 is to r1c2 as r2c1 is to r2c2, and some words again in upper case."""
    random = np.random.default_rng(1)
    rows, columns = random.normal(size=(40, 30)), random.normal(size=(20, 30))
    cells = [(f"r{r}c{c}é", r, c) for r in range(40) for c in range(20)]
    cells += [(word.upper(), r, c) for word, r, c in cells[::7]]
    cells = [cells[i] for i in random.permutation(len(cells))]
    values = [
        (rows[r] + columns[c] + 0.8 * random.normal(size=30)) * random.uniform(0.5, 3) for _, r, c in cells
    ]
    keyed = KeyedVectors(30)
    keyed.add_vectors([cell[0] for cell in cells], np.array(values, dtype=np.float32))
    return keyed


@pytest.fixture(scope="module", params=["text", "binary"])
def model(request: pytest.FixtureRequest, vectors: Any, tmp_path_factory: pytest.TempPathFactory) -> Path:
    path = tmp_path_factory.mktemp("gensim") / "vectors"
    vectors.save_word2vec_format(str(path), binary=request.param == "binary")
    return path


def assert_same(hits: list[dict[str, Any]], expected: list[tuple[str, float]]) -> None:
    assert [hit["word"] for hit in hits] == [word for word, _ in expected]
    assert [hit["score"] for hit in hits] == pytest.approx([score for _, score in expected], abs=1e-5)


def assert_scores_agree(w2v: Run, model: Path, vectors: Any, analogies: Path, pairs: Path, top: int) -> None:
    ours = w2v("eval", model, "--analogies", analogies, "--pairs", pairs, "--top-words", top)
    accuracy, sections = vectors.evaluate_word_analogies(str(analogies), restrict_vocab=top)
    assert 0 < accuracy < 1
    assert ours["analogies"][0]["accuracy"] == pytest.approx(accuracy, abs=0.001)
    answered = [len(section["correct"]) + len(section["incorrect"]) for section in sections]
    assert [
        part["answered"] for part in [*ours["analogies"][0]["sections"], ours["analogies"][0]]
    ] == answered

    pearson, spearman, unknown = vectors.evaluate_word_pairs(str(pairs))
    found = [ours["pairs"][0][key] for key in ("pearson", "spearman", "coverage")]
    assert found == pytest.approx([pearson[0], spearman[0], 1 - unknown / 100], abs=0.001)


@pytest.mark.parametrize("name", ["word2vec-text", "word2vec-binary", "glove"])
@pytest.mark.parametrize("file", ["export", "export.gz"])
def test_gensim_reads_an_export(
    w2v: Run, model: Path, vectors: Any, tmp_path: Path, name: str, file: str
) -> None:
    w2v("export", model, "-o", tmp_path / file, "--format", name)
    back = KeyedVectors.load_word2vec_format(
        str(tmp_path / file), binary=name == "word2vec-binary", no_header=name == "glove"
    )
    assert back.index_to_key == vectors.index_to_key
    assert np.array_equal(back.vectors, vectors.vectors)


def test_neighbours_are_gensim_s(w2v: Run, model: Path, vectors: Any) -> None:
    a, b, c = "r1c1é", "r1c2é", "r2c1é"
    assert_same(w2v("similar", model, a), vectors.most_similar(a))
    assert_same(
        w2v("similar", model, a, b, "--top-words", 100), vectors.most_similar([a, b], restrict_vocab=100)
    )
    assert_same(w2v("analogy", model, a, b, c), vectors.most_similar([b, c], [a]))
    assert_same(w2v("analogy", model, a, b, c, "--method", "mul"), vectors.most_similar_cosmul([b, c], [a]))


def test_a_batch_s_neighbours_are_gensim_s(w2v: Run, model: Path, vectors: Any, tmp_path: Path) -> None:
    words = vectors.index_to_key[:300]
    (tmp_path / "queries").write_text("\n".join(words), encoding="utf-8")
    hits = w2v("similar", model, "--queries", tmp_path / "queries", "-k", 3)
    assert_same(hits, [hit for word in words for hit in vectors.most_similar(word, topn=3)])


def test_scores_are_gensim_s(w2v: Run, model: Path, vectors: Any, tmp_path: Path) -> None:
    random = np.random.default_rng(2)
    analogies, pairs = [], []
    for number in range(2000):
        # Row 40 is unknown to the model.
        (r, s), (c, d) = random.choice(41, 2, replace=False), random.choice(20, 2, replace=False)
        analogies += [f": part{number}"] * (number % 500 == 0)
        analogies.append(f"R{r}c{c}é r{r}c{d}é r{s}c{c}é r{s}c{d}é")
        pairs.append(f"r{r}c{c}é\tR{(r, s)[number % 2]}c{d}é\t{random.integers(5) - 2 * (number % 2)}")
    for name, lines in [("analogies", analogies), ("pairs", pairs)]:
        (tmp_path / name).write_text("\n".join(lines), encoding="utf-8")
    assert_scores_agree(w2v, model, vectors, tmp_path / "analogies", tmp_path / "pairs", 800)


@pytest.mark.parametrize("pairs", ["wordsim353.tsv", "simlex999.txt"])
def test_scores_on_real_sets_are_gensim_s(w2v: Run, data: Path, pairs: str) -> None:
    model = data / "vectors/fasttext-lee.vec"
    vectors = KeyedVectors.load_word2vec_format(str(model))
    assert_scores_agree(w2v, model, vectors, data / "eval/questions-words.txt", data / "eval" / pairs, 30_000)
