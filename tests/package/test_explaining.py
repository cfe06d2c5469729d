"""Classifiers of many labels, their explanations and their mistakes."""

import pickle
from pathlib import Path

import numpy as np
import pytest

import w2v

LABELS = list(range(250)) * 6
TEXTS = [f"a{row % 7} key{label} b{row % 11}" for row, label in enumerate(LABELS)]


@pytest.fixture(scope="module")
def classifier() -> w2v.Classifier:
    return w2v.Classifier(quiet=True).fit(TEXTS, LABELS)


def test_many_labels_have_probabilities_that_add_up(classifier: w2v.Classifier) -> None:
    probabilities = pickle.loads(pickle.dumps(classifier)).predict_proba(["a1 key17", "key200 b3", "unseen"])
    assert probabilities.argmax(1)[:2].tolist() == [17, 200]
    np.testing.assert_allclose(probabilities.sum(1), 1, atol=1e-4)
    np.testing.assert_allclose(probabilities[2], 1 / 250, rtol=1e-4)


def test_explain_gives_the_labels_as_they_were_fitted(classifier: w2v.Classifier) -> None:
    [[(label, _, [(word, weight)])], unknown] = classifier.explain(["a1 key17 b2", "unseen"], 1)
    assert (label, word, unknown) == (17, "key17", []) and weight > 3


def test_mistakes_go_to_a_file(classifier: w2v.Classifier, tmp_path: Path) -> None:
    scores = classifier.test(["key1", "key2\tb1"], [1, 3], errors=tmp_path / "wrong.tsv")
    own, given, _, text = (tmp_path / "wrong.tsv").read_text().split("\t")
    assert (own, given, text) == ("3", "2", "key2\\tb1\n")
    assert scores["most_confused"] == [["3", "2", 1]]
