"""Documents, the classifier and the matcher."""

import pickle
import random
import warnings

import numpy as np
import pandas as pd
import pytest
from gensim.models.doc2vec import TaggedDocument
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import w2v

pytestmark = pytest.mark.filterwarnings("ignore::w2v.W2vWarning")

TOPICS = {2: ["dog", "horse", "cat"], 10: ["violin", "piano", "flute"], 1: ["king", "queen", "prince"]}
LABELS = [*TOPICS] * 40
TEXTS = [" ".join(random.Random(n).choices(TOPICS[label], k=6)) for n, label in enumerate(LABELS)]
DOCUMENTS = {"dim": 8, "sample": 0, "epochs": 60, "deterministic": True}


def test_documents_of_every_form_give_the_vectors_of_their_file(tmp_path):
    (path := tmp_path / "documents.txt").write_text("\n".join(TEXTS))
    model = w2v.train_documents(path, **DOCUMENTS)
    for documents in [
        pd.Series(TEXTS, range(1, 121)),
        dict(enumerate(TEXTS, 1)),
        [w2v.Document(str(n), text) for n, text in enumerate(TEXTS, 1)],
        [TaggedDocument(text.split(), [n]) for n, text in enumerate(TEXTS, 1)],
    ]:
        again = w2v.train_documents(documents, **DOCUMENTS)
        assert again.ids == model.ids and np.array_equal(again.vectors, model.vectors)
    for documents in [iter(TEXTS), [text.split() for text in TEXTS]]:
        assert np.array_equal(w2v.train_documents(documents, **DOCUMENTS)[7], model.vectors[7])
    assert LABELS[int(model.similar(1, 1)[0][0]) - 1] == LABELS[0] and np.array_equal(
        model[1], model.vectors[0]
    )
    assert LABELS[int(model.similar_to_text("Piano, violin!", 1)[0][0]) - 1] == 10

    model.save(tmp_path / "model")
    for again in (w2v.DocumentModel.load(tmp_path / "model"), pickle.loads(pickle.dumps(model))):
        assert np.array_equal(again.infer_batch(path)[4], model.infer(TEXTS[4].split()))
    with pytest.warns(w2v.W2vWarning, match="no known word"):
        assert not model.infer("zzz").any()


def test_tags_are_the_ids_in_any_container():
    tagged = [
        TaggedDocument(["dog", "barks"], ["a"]),
        TaggedDocument(["piano", "plays"], np.array(["b", "c"])),
    ]
    documents = [w2v.Document("a", ["dog", "barks"]), w2v.Document("b", ["piano", "plays"])]
    model = w2v.train_documents(tagged, min_count=1, **DOCUMENTS)
    for items in (tagged, documents):
        for container in (pd.Series(items), dict(enumerate(items)), iter(items)):
            again = w2v.train_documents(container, min_count=1, holdout=pd.Series(items), **DOCUMENTS)
            assert again.ids == ["a", "b"] and np.array_equal(again.vectors, model.vectors)
        assert np.array_equal(model.infer_batch(pd.Series(items))[1], model.infer(["piano", "plays"]))


def test_texts_that_share_a_tag_train_one_vector():
    tagged = [TaggedDocument(text.split(), [label]) for text, label in zip(TEXTS, LABELS, strict=True)]
    tagged.append(TaggedDocument(["barks"] * 40, ["2"]))
    for container in (tagged, pd.Series(tagged)):
        model = w2v.train_documents(container, **DOCUMENTS)
        assert model.ids == ["2", "10", "1"]
        for text, tag in [("dog cat", "2"), ("barks barks", "2"), ("piano flute", "10"), ("king queen", "1")]:
            assert model.similar_to_text(text, 1)[0][0] == tag
    with pytest.raises(w2v.InputError, match=r"tag '2'; .* give list\(documents\)"):
        w2v.train_documents(iter(tagged))


def test_only_the_rows_of_a_table_are_warned_of():
    model, text = w2v.train_documents(TEXTS, **DOCUMENTS), "A cat or a dog"
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        model.infer(text)
        model.similar_to_text(text)
        model.infer_batch([w2v.Document("a", text), TaggedDocument(text, ["b"])])
    assert not caught
    rows = [["dog", text]] * 9
    for table in (rows, pd.Series(rows)):
        with pytest.raises(TypeError, match="hold whole texts"):
            model.infer_batch(table)


def test_a_model_of_token_lists_cuts_later_texts_as_they_were():
    model = w2v.train_documents([["Paris", "is", "e-mail"], ["Rome", "is", "old"]] * 9, **DOCUMENTS)
    assert np.array_equal(model.infer("Paris is e-mail"), model.infer(["Paris", "is", "e-mail"]))
    with pytest.raises(TypeError, match="mixes strings and token lists"):
        w2v.train_documents([*TEXTS, ["Dog"]], **DOCUMENTS)


def test_documents_have_labels_and_bad_ones_are_refused():
    documents = [w2v.Document(n, text, f"topic {LABELS[n]}") for n, text in enumerate(TEXTS)]
    model = w2v.train_documents(documents, train_labels=True, arch="dm", holdout=TEXTS[:9], **DOCUMENTS)
    assert sorted(model.labels) == ["topic 1", "topic 10", "topic 2"] and "dog" in model.words
    assert model.report["epochs"][0]["holdout_loss"] > 0
    for bad, message in [
        ([("id", "text")], "is a tuple"),
        (["a", None], r"\[1\] is None"),
        (pd.DataFrame(), "table"),
        ([__file__], "names a file"),
    ]:
        with pytest.raises(TypeError, match=message):
            w2v.train_documents(bad)
    with pytest.raises(w2v.InputError, match='"7"'):
        w2v.train_documents([w2v.Document(7, "a b"), w2v.Document("7", "a b")])


def test_the_classifier_keeps_its_labels_types_and_order(model, tmp_path):
    classifier = w2v.Classifier(model, class_weights={10.0: 2.0}).fit(pd.Series(TEXTS), pd.Series(LABELS))
    asked = ["king queen", ["dog", "cat"], "Violin"]
    probabilities = classifier.predict_proba(asked)
    assert classifier.classes_.tolist() == classifier.predict(asked).tolist() == [1, 2, 10]
    assert probabilities.argmax(axis=1).tolist() == [0, 1, 2] and np.allclose(probabilities.sum(axis=1), 1)
    assert classifier.score(asked, [1.0, 2.0, 2.0]) == pytest.approx(2 / 3) and classifier.predict(
        []
    ).shape == (0,)
    assert np.array_equal(pickle.loads(pickle.dumps(classifier)).predict_proba(asked), probabilities)
    classifier.epochs = 7
    assert classifier.get_params()["epochs"] == classifier.epochs == 7 and classifier.encoder is None
    classifier.save(tmp_path / "classifier")
    assert w2v.Classifier.load(tmp_path / "classifier").predict(asked).tolist() == [1, 2, 10]


def test_the_classifier_works_in_a_scikit_learn_search_over_a_pipeline(model):
    pipeline = make_pipeline(FunctionTransformer(np.char.lower), w2v.Classifier(model, epochs=5, lr=0.002))
    search = GridSearchCV(pipeline, {"classifier__encoder": ["mean", "cnn"]}, cv=2, scoring="neg_log_loss")
    search.fit(np.char.upper(TEXTS), LABELS)
    assert len(set(search.cv_results_["mean_test_score"])) == 2
    assert search.best_estimator_.score(TEXTS, LABELS) == 1


def test_the_classifier_reads_files_and_refuses_what_it_would_misread(model, tmp_path):
    pd.DataFrame({"topic": LABELS, "text": TEXTS}).to_csv(path := tmp_path / "examples.csv")
    classifier = w2v.Classifier(model, label_column="topic").fit(path)
    assert classifier.test(path)["accuracy"] == 1
    for X in ["one text", pd.DataFrame({"text": TEXTS}), np.array([TEXTS, TEXTS]).T, [None]]:
        with pytest.raises(TypeError):
            classifier.predict(X)
    for y in [
        LABELS[1:],
        [np.nan, *LABELS[1:]],
        ["1", *LABELS[1:]],
        np.ones((120, 2)),
        ["a", "a ", "b"] * 40,
    ]:
        with pytest.raises(w2v.InputError):
            classifier.fit(TEXTS, y)
    with pytest.raises(NotFittedError):
        w2v.Classifier(model).predict(TEXTS)


def test_the_matcher_ranks(model, tmp_path):
    documents = ["Returns are free for a month", "We ship within two days", "Pay by card or invoice"]
    pairs = list(zip(["money back", "delivery time", "billing"], documents, strict=True))
    matcher = w2v.train_matcher(
        iter(pairs), buckets=1024, hidden=[64, 64], epochs=40, vectors=model, output=tmp_path / "m"
    )
    index = pickle.loads(pickle.dumps(matcher.index(documents)))
    cosines = matcher.encode(["delivry"], "query") @ matcher.encode(documents).T
    assert index.rank("delivry", 1, blend=False) == [(1, pytest.approx(cosines[0, 1], abs=1e-5))]
    assert index.rank("delivry") == index.rank("delivry", blend=True) != index.rank("delivry", blend=False)
    assert w2v.Matcher.load(tmp_path / "m").test(pairs)["mrr"] == 1
    assert matcher.test([(*pairs[0], 0), (pairs[0][0], documents[1], 1)])["mrr"] == 0.5
    for bad in [["ab"], [("query",)], [("query", None)], [("query", "document", "yes")]]:
        with pytest.raises(TypeError, match=r"pairs\[0\]"):
            w2v.train_matcher(bad)
    assert len(index.rank("delivry", 10**9)) == 3
    with pytest.raises(w2v.SettingError, match="^weight is 2"):
        matcher.with_blend_weight(2)
    with pytest.raises(TypeError, match="list of strings"):
        matcher.index("one document")


def test_a_loaded_classifier_s_labels_equal_the_numbers_that_they_were(model, tmp_path):
    labels = [int(label) for label in LABELS]
    fitted = w2v.Classifier(model, epochs=3, output=tmp_path / "classifier").fit(TEXTS, labels)
    loaded, floats = w2v.Classifier.load(tmp_path / "classifier"), np.array(labels, float)
    assert (
        loaded.score(TEXTS, floats)
        == loaded.test(TEXTS, floats)["accuracy"]
        == fitted.score(TEXTS, labels)
        > 0.5
    )
