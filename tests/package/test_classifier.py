"""Classifiers with no vectors: several labels, filtering, and scikit-learn's conventions."""

import pickle

import numpy as np
import pandas as pd
import pytest
import sklearn
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.utils import estimator_checks

import w2v

TEXTS = ["purr", "bark", "purr bark", "hoot"] * 30
LISTS = [["cat"], {"dog"}, ("dog", "cat"), []] * 30
QUICK = {"lr": 0.05, "epochs": 6, "quiet": True, "validation": 0}


def saved(classifier, tmp_path):
    classifier.save(tmp_path / "saved")
    return w2v.Classifier.load(tmp_path / "saved")


def test_several_labels_come_back_in_the_form_that_they_went_in(tmp_path):
    fitted = w2v.Classifier(multi_label=True, **QUICK).fit(TEXTS, LISTS)
    for classifier in (fitted, saved(fitted, tmp_path), pickle.loads(pickle.dumps(fitted))):
        assert list(map(sorted, classifier.predict(TEXTS[:4]))) == [["cat"], ["dog"], ["cat", "dog"], []]
        assert classifier.score(TEXTS, LISTS) == classifier.test(TEXTS, LISTS)["micro_f1"] == 1
    [[(label, probability), _]] = fitted.predict_labels(["bark"], 2)
    assert label == "dog" and probability == fitted.predict_proba(["bark"])[0, 1] >= fitted.thresholds_[1]
    assert fitted.predict_labels(["hoot"], threshold=0.9) == [[]]

    # The middle column has no example.
    matrix = np.array([[1, 0, 0], [0, 0, 1], [1, 0, 1], [0, 0, 0]] * 30)
    fitted = w2v.Classifier(multi_label=True, **QUICK).fit(TEXTS, pd.DataFrame(matrix))
    for classifier in (fitted, saved(fitted, tmp_path)):
        assert np.array_equal(classifier.predict(TEXTS), matrix)
        assert np.array_equal(classifier.predict_proba(TEXTS).round(), matrix)
    with pytest.raises(w2v.InputError, match="multi_label"):
        w2v.Classifier().fit(TEXTS, LISTS)


def test_strings_with_commas_and_lists_of_0_and_1_are_several_labels():
    cells = [", ".join(labels) for labels in LISTS]
    rows = [[int(name in labels) for name in ("cat", "dog")] for labels in LISTS]
    fitted = w2v.Classifier(multi_label=True, **QUICK).fit(TEXTS, cells)
    assert fitted.classes_.tolist() == ["cat", "dog"]
    assert (
        fitted.score(TEXTS, cells) == fitted.score(TEXTS, rows) == fitted.test(TEXTS, rows)["accuracy"] == 1
    )
    assert fitted.fit(TEXTS, rows).predict(TEXTS).tolist() == rows


@pytest.mark.parametrize(
    "labels", [[10, -2], [0.5, 2.0], [True, False], np.array([200, 3], np.uint8), ["1", "02"]]
)
def test_a_saved_classifier_s_labels_keep_their_type(labels, tmp_path):
    fitted = w2v.Classifier(class_weights={labels[0]: 2}, **QUICK).fit(TEXTS[:2] * 50, list(labels) * 50)
    loaded = saved(fitted, tmp_path)
    assert loaded.classes_.dtype == fitted.classes_.dtype and loaded.predict(TEXTS[:2]).tolist() == list(
        labels
    )
    assert np.array_equal(loaded.predict_proba(TEXTS), fitted.predict_proba(TEXTS))


def test_filter_and_max_size(tmp_path):
    classifier = w2v.Classifier(subwords=(2, 3), max_size="30kB", **QUICK).fit(TEXTS[:2] * 60, [1, 2] * 60)
    (tmp_path / "in.txt").write_text("purring\nbarks\n")
    summary = classifier.filter(tmp_path / "in.txt", tmp_path / "out.txt", keep=1, threshold=0.5)
    assert (summary["rows"], summary["kept"], (tmp_path / "out.txt").read_text()) == (2, 1, "purring\n")
    with pytest.raises(w2v.SettingError, match="^keep names"):
        classifier.filter([tmp_path / "in.txt"], tmp_path / "out.txt", keep=[3])


@pytest.mark.parametrize(
    "check",
    [
        "check_estimator_cloneable",
        "check_estimator_tags_renamed",
        "check_valid_tag_types",
        "check_estimator_repr",
        "check_no_attributes_set_in_init",
        "check_parameters_default_constructible",
        "check_get_params_invariance",
        "check_set_params",
        "check_do_not_raise_errors_in_init_or_set_params",
        "check_mixin_order",
        "check_estimators_unfitted",
    ],
)
def test_scikit_learn_s_checks_that_need_no_numeric_features(check):
    with sklearn.config_context(enable_metadata_routing=True):
        getattr(estimator_checks, check)("Classifier", w2v.Classifier())


def test_metadata_routing_passes_weights_to_score():
    labels, wrong = ["cat", "dog", "dog", "owl"] * 30, ["cat", "cat", "cat", "cat"]
    with sklearn.config_context(enable_metadata_routing=True):
        assert make_pipeline(w2v.Classifier(**QUICK)).fit(TEXTS, labels).score(TEXTS, labels) == 1
        classifier = pickle.loads(pickle.dumps(w2v.Classifier(**QUICK).set_score_request(sample_weight=True)))
        pipeline = make_pipeline(sklearn.clone(classifier)).fit(TEXTS, labels)
        assert pipeline.score(TEXTS[:4], wrong, sample_weight=[3, 1, 0, 0]) == 0.75
        assert (
            cross_val_score(classifier, TEXTS, labels, cv=2, params={"sample_weight": np.ones(120)}).min()
            == 1
        )


def test_a_text_with_nothing_known_gets_no_label_or_the_priors(tmp_path):
    fitted = w2v.Classifier(**QUICK).fit(["purr", "bark", "bark", "bark"] * 30, [10, 9, 9, 9] * 30)
    texts = ["zzxq", "purr", "今天"]
    for classifier in (fitted, saved(fitted, tmp_path)):
        assert list(map(len, classifier.predict_labels(texts, 2))) == [0, 2, 0]
        assert classifier.predict_proba(texts)[[0, 2]].tolist() == [[0.75, 0.25]] * 2
        assert classifier.predict(texts).tolist() == [9, 10, 9]
        assert classifier.score(texts, [9, 10, 10]) == 2 / 3
        assert classifier.test(texts, [9, 10, 10])["accuracy"] == 1 / 3
    several = w2v.Classifier(multi_label=True, **QUICK).fit(TEXTS[:3] * 30, LISTS[:3] * 30)
    assert several.predict(["zzxq"]).tolist() == [[]] and not several.predict_proba(["zzxq"]).any()


class Shouting(w2v.Classifier):
    def __init__(self, epochs=6, upper=True):
        self.epochs = epochs
        super().__init__(lr=0.05, quiet=True, validation=0)
        self.upper = upper


class Quiet(w2v.Classifier):
    def __init__(self, name, **options):
        super().__init__(quiet=True, **options)
        self.name = name


def test_a_subclass_with_its_own_init_is_cloned_searched_and_pickled():
    texts, labels = TEXTS[:2] * 20, ["cat", "dog"] * 20
    fitted = Shouting(upper=False).fit(texts, labels)
    copy = sklearn.clone(fitted)
    assert type(copy) is Shouting and not hasattr(copy, "classes_") and copy.lr == 0.05
    assert (
        copy.get_params() == pickle.loads(pickle.dumps(fitted)).get_params() == {"epochs": 6, "upper": False}
    )
    best = GridSearchCV(copy, {"upper": [True], "epochs": [3]}, cv=2).fit(texts, labels).best_estimator_
    assert best.upper and len(best.report_["epochs"]) == 3 and best.score(texts, labels) == 1
    copy = sklearn.clone(Quiet("one", epochs=2))
    assert (copy.name, copy.get_params()["epochs"], copy.quiet) == ("one", 2, True)


def test_labels_that_are_lists_or_continuous_values_are_refused():
    cells = ["cat", "dog", "cat,dog"] * 4
    with pytest.raises(w2v.InputError, match="multi_label.*label_separator"):
        w2v.Classifier(**QUICK).fit(TEXTS[:12], cells)
    whole = w2v.Classifier(label_separator="", **QUICK).fit(TEXTS[:12], cells)
    assert whole.classes_.tolist() == ["cat", "cat,dog", "dog"]

    values = np.random.default_rng(1).random(60)
    for continuous in (values, values.round(2).tolist()):
        with pytest.raises(w2v.InputError, match="continuous"):
            w2v.Classifier(**QUICK).fit(TEXTS[:60], continuous)
    assert len(w2v.Classifier(**QUICK).fit(TEXTS[:60], (2 * values).round() / 2).classes_) == 3
    with pytest.warns(w2v.W2vWarning, match="one example each"):
        named = w2v.Classifier(**QUICK).fit(list(map(str, range(60))), [f"c{value}" for value in values])
    assert len(named.classes_) == 60


def test_a_list_of_rows_that_hold_one_text_is_refused():
    texts, labels = ["a cat purrs", "a dog barks"] * 10, ["cat", "dog"] * 10
    rows = [[text] for text in texts]
    fitted = w2v.Classifier(**QUICK).fit(texts, labels)
    for call in (fitted.fit, fitted.score, fitted.test):
        with pytest.raises(TypeError, match="one column"):
            call(rows, labels)
    for call in (fitted.predict, fitted.predict_proba, fitted.predict_labels):
        with pytest.raises(TypeError, match="one column"):
            call(rows)


def test_one_text_gets_what_it_gets_in_a_batch():
    fitted = w2v.Classifier(quiet=True).fit(["purr", "bark", "bark"] * 40, [10, 9, 9] * 40)
    texts = ["purr", "barks", "", "purr " * 5000]
    assert [fitted.predict([text])[0] for text in texts] == fitted.predict(texts).tolist() == [10, 9, 9, 10]
