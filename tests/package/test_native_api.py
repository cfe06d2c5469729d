"""Callbacks, phrases, the vectors of many texts, and searches within a set."""

import pickle
import threading

import numpy as np
import pytest
from conftest import EXACT, ROOT, SAMPLE

import w2v


def test_a_callback_gets_each_epoch_s_model_on_this_thread_and_can_stop(model, sentences):
    seen = []
    whole = w2v.train(
        SAMPLE, callback=lambda epoch: seen.append((epoch, threading.current_thread())) or 7, **EXACT
    )
    (first, thread), (last, _) = seen
    assert thread is threading.current_thread() and (first.number, last.number) == (1, 2)
    assert [first.loss, last.loss] == [epoch["loss"] for epoch in whole.report["epochs"]]
    assert np.array_equal(whole.vectors, model.vectors) and np.array_equal(last.model.vectors, model.vectors)

    stopped = w2v.train(
        SAMPLE, holdout=sentences[:50], callback=lambda epoch: epoch.holdout_loss > 0, **EXACT
    )
    assert len(stopped.report["epochs"]) == 1 and np.array_equal(stopped.vectors, first.model.vectors)

    documents = w2v.train_documents(
        sentences[:300], callback=lambda epoch: seen.append(epoch) or True, **EXACT
    )
    assert len(seen) == 3 and np.array_equal(seen[2].model.vectors, documents.vectors)


def test_a_callback_s_exception_comes_through(sentences):
    for train in (w2v.train, w2v.train_documents):
        with pytest.raises(ZeroDivisionError):
            train(sentences[:2000], callback=lambda epoch: 1 / 0, **EXACT | {"epochs": 10**6})
        with pytest.raises(TypeError, match="callback is a list"):
            train(sentences, callback=[])


def test_phrases_are_learnt_applied_and_stored_without_a_model(tmp_path):
    corpus = [[f"w{n}", "New", "York", f"x{n}", "Isle", "of", "Man"] for n in range(50)]
    phrases = w2v.Phrases(iter(corpus), scoring="npmi")
    assert phrases.counts == {"New_York": 50, "Isle_of_Man": 50} and phrases.scores[
        "New_York"
    ] == pytest.approx(1)
    phrases.save(tmp_path / "phrases.w2v")
    for same in (phrases, w2v.Phrases.load(tmp_path / "phrases.w2v"), pickle.loads(pickle.dumps(phrases))):
        assert same.scores == phrases.scores
        assert list(same.apply_all([["to", "New", "York"], "new york", []])) == [
            ["to", "New_York"],
            ["new", "york"],
            [],
        ]
    assert "Isle_of" in w2v.Phrases(corpus, scoring="npmi", connectors=[])
    (tmp_path / "text").write_text("\n".join(map(" ".join, corpus)))
    assert w2v.Phrases(tmp_path / "text", scoring="npmi").apply("NEW York!") == ["new_york"]
    assert w2v.Phrases.load(ROOT / "tests/fixtures/phrases-1.w2v").apply("In New York") == ["in", "new_york"]

    with pytest.raises(w2v.InputError, match="phrase list"):
        w2v.Phrases.load(ROOT / "tests/fixtures/version-1.w2v")
    with pytest.raises(TypeError, match=r"corpus\[0\]\[0\] is 1.*give a str"):
        w2v.Phrases([[1, 2]])
    with pytest.raises(w2v.SettingError, match="^scoring"):
        w2v.Phrases(corpus, scoring="pmi")
    with pytest.raises(TypeError, match="no option dim"):
        w2v.Phrases(corpus, dim=8)


def test_the_vectors_of_many_texts_are_means_or_weighted_by_rarity(model, sentences):
    lists = sentences[:400]
    means = model.text_vectors(map(" ".join, lists))
    assert np.array_equal(means, [model.text_vector(" ".join(words)) for words in lists])
    assert np.array_equal(means, model.text_vectors(lists))
    weights = 0.01 / (0.01 + model.counts / model.counts.sum())
    rows = [[model.index(word) for word in words if word in model] for words in lists]
    expected = [weights[text] @ model.vectors[text] / len(text) for text in rows]
    np.testing.assert_allclose(model.text_vectors(lists, "sif", a=0.01), expected, atol=1e-6)

    ids = w2v.Model([7, 9], [[3, 0], [0, 3]])
    with pytest.warns(w2v.W2vWarning, match=r"2 of 3 texts.*texts\[1\]"):
        # By Zipf's law the shares are 2/3 and 1/3.
        vectors = ids.text_vectors([[7, 9], [8], []], "sif", a=1 / 3)
    np.testing.assert_allclose(vectors, [[0.5, 0.75], [0, 0], [0, 0]])
    assert model.text_vectors([]).shape == (0, model.dim)
    for wrong in [{"weighting": "max"}, {"a": 0.1}, {"weighting": "sif", "a": 0}]:
        with pytest.raises(w2v.SettingError):
            model.text_vectors(["king"], **wrong)
    with pytest.raises(TypeError):
        model.text_vectors("one text")


def test_all_scores_rows_and_the_odd_word_out_agree_with_gensim(model):
    keyed, words = model.to_gensim(), ["dog", "queen", "piano", "dog"]
    rows = [model.index(word) for word in words]
    scores = model.similar(["king", "woman"], None, minus="man")
    np.testing.assert_allclose(scores, keyed.most_similar(["king", "woman"], ["man"], topn=None), atol=1e-6)
    for within in ({"candidates": words}, {"rows": np.array(rows)}):
        np.testing.assert_allclose(
            model.similar("king", None, **within), 1 - keyed.distances("king", words), atol=1e-6
        )
    distances = model.similar_batch(words, None, metric="euclidean")
    np.testing.assert_allclose(
        distances[1], np.linalg.norm(model.vectors - model["queen"], axis=1), atol=1e-5
    )

    mask = np.isin(np.arange(len(model)), rows)
    hits = model.similar("king", candidates=words)
    assert len(hits) == 3 and model.similar("king", rows=rows) == hits == model.similar("king", rows=mask)
    assert model.similar("king", rows=[]) == []
    for wrong in [
        {"rows": [len(model)]},
        {"rows": [-1]},
        {"rows": rows, "candidates": words},
        {"exclude": "dog"},
    ]:
        with pytest.raises(w2v.SettingError):
            model.similar("king", None, **wrong)
    with pytest.raises(TypeError, match="mask"):
        model.similar("king", rows=mask[1:])

    odd = ["king", "queen", "piano", "prince"]
    assert model.doesnt_match(odd) == keyed.doesnt_match(odd) == "piano"
    with pytest.raises(w2v.UnknownWordError):
        model.doesnt_match([*odd, "kinng"])
