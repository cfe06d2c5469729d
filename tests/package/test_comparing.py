"""Aligning two models, and ranking with a model that is no matcher."""

import pickle

import numpy as np
import pytest
from scipy.linalg import orthogonal_procrustes

import w2v


def test_the_rotation_is_scipy_s_and_takes_pairs(tmp_path):
    draw, words = np.random.default_rng(1), [f"w{row}" for row in range(200)]
    old = draw.normal(size=(200, 20))
    new = (old + 0.3 * draw.normal(size=old.shape)) @ np.linalg.qr(draw.normal(size=(20, 20)))[0]
    new[17] *= -1
    rotation, _ = orthogonal_procrustes(
        *(rows / np.linalg.norm(rows, axis=1, keepdims=True) for rows in (new, old))
    )
    reference, model = w2v.Model(words, old), w2v.Model(words, new)
    np.testing.assert_allclose(model.align_to(reference).vectors, new @ rotation, atol=1e-4)
    assert model.changes_from(reference)[0][0] == "w17"

    foreign, pairs = w2v.Model([word + "x" for word in words], new), [(word, word + "x") for word in words]
    with pytest.raises(w2v.InputError, match="share 0 words.*give pairs"):
        foreign.align_to(reference)
    (tmp_path / "pairs.csv").write_text("".join(f"{a},{b}\n" for a, b in pairs))
    for given in (pairs, iter(pairs), dict(pairs), tmp_path / "pairs.csv"):
        np.testing.assert_allclose(foreign.align_to(reference, given).vectors, new @ rotation, atol=1e-4)
    with pytest.raises(TypeError, match="pairs"):
        foreign.align_to(reference, ["w1", "w2"])


def test_word_vectors_rank_with_any_weight():
    model = w2v.Model(["shark", "fish", "piano"], [[1, 0.1], [1, 0], [0, 1]])
    index = pickle.loads(pickle.dumps(w2v.Index(model, ["a piano", "a fish", "shark piano piano piano"])))
    assert [hit[0] for hit in index.rank("shark")] == [2, 1, 0]
    cosines, bm25 = (dict(index.rank("shark", blend=blend)) for blend in (1, 0))
    assert cosines == dict(index.rank("shark", blend=False)) and bm25[1] == 0 and cosines[1] > 0.99
    for blend, weight in [(True, 0.2), (np.True_, 0.2), (0.7, 0.7), (np.float32(0.5), 0.5)]:
        expected = {at: weight * cosines[at] + (1 - weight) * bm25[at] for at in range(3)}
        assert dict(index.rank("shark", blend=blend)) == pytest.approx(expected)
    with pytest.raises(w2v.SettingError, match="blend is 2"):
        index.rank("shark", blend=2)
    with pytest.raises(TypeError, match="cannot rank"):
        w2v.Index("corpus.w2v", ["a fish"])

    pairs = [("shark", "a fish"), ("piano", "a piano")]
    assert w2v.score_ranking(model, pairs)["blend"]["mrr"] == 1
    assert w2v.score_ranking(model, pairs, blend=0)["blend"]["mrr"] == 0.75
