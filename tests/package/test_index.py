import pickle

import numpy as np
import pytest

import w2v


def test_an_indexed_model_reaches_its_recall_and_is_saved_whole(tmp_path):
    words = [f"w{row}" for row in range(3000)]
    plain = w2v.Model(words, np.random.default_rng(1).normal(size=(3000, 16)))
    indexed = plain.with_index(recall=0.8)
    assert indexed.info()["index"]["reached"] >= 0.8 and "index" not in plain.info()

    truth = plain.similar_batch(words[::6])
    found = indexed.similar_batch(words[::6])
    assert 0.8 <= np.mean([len(set(a) & set(b)) / 10 for a, b in zip(found, truth, strict=True)]) < 1
    assert indexed.similar_batch(words[::6], exact=True) == truth

    indexed.save(tmp_path / "indexed.w2v")
    for copy in w2v.load(tmp_path / "indexed.w2v"), pickle.loads(pickle.dumps(indexed)):
        assert copy.similar_batch(words[::6]) == found
    with pytest.raises(w2v.SettingError, match="recall is 95"):
        plain.with_index(95)


def test_a_document_model_is_indexed():
    texts = [[f"w{word}" for word in row] for row in np.random.default_rng(1).integers(50, size=(300, 8))]
    indexed = w2v.train_documents(texts, dim=8, epochs=2, quiet=True).with_index()
    assert indexed.documents.info()["index"]["recall"] == 0.95 and len(indexed.similar(0)) == 10
