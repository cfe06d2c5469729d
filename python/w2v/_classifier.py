"""A text classifier with scikit-learn's interface. scikit-learn itself is not needed."""

from __future__ import annotations

import math
import re
import sys
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

from . import _native
from ._inputs import check_is_list, warn_of_table_rows
from ._keywords import check_names, is_path, keywords_of, options_of
from ._model import Model, model_of
from ._progress import Progress, warn
from ._stored import attached_to_errors, check_output
from ._types import Floats, Path, Report, Text
from .errors import InputError, SettingError

if TYPE_CHECKING:
    from numpy.typing import ArrayLike, NDArray
    from typing_extensions import Self, Unpack

    from ._options import ClassifierOptions

JOB = "classify train"
READING = ("text_column", "label_column", "encoding", "lossy")


class Classifier:
    """Gives each text one label, starting from word vectors. It works in a scikit-learn pipeline or search.

        classifier = w2v.Classifier(model, encoder="cnn").fit(texts, labels)
        classifier.predict(["What is the capital of France?"])

    `vectors` is a `Model` or its path. The options are the flags of `w2v classify train` with `_` for `-`.
    `class_weights` may also be a dict, and `holdout` a pair `(X, y)`. A text is a string, which is tokenized like the
    vectors' corpus, or a list of tokens.
    """

    classes_: NDArray[Any]
    """The labels, sorted. They are the columns of `predict_proba`."""
    report_: Report | None
    """The epochs and warnings of training. A classifier that came from a file has none."""
    _inner: _native.Classifier
    _columns: NDArray[Any]
    """For each label of `_inner`, which are strings in their own order, its index in `classes_`."""

    def __init__(self, vectors: Model | Path | None = None, **options: Unpack[ClassifierOptions]) -> None:
        check_names(options, options_of(JOB))
        self.vectors = vectors
        self._options: dict[str, Any] = dict(options)

    @classmethod
    def load(cls, path: Path, *, device: str = "auto") -> Self:
        """Opens a file that `save` or `w2v classify train` wrote. A file's labels are strings, and sort as such."""
        import numpy as np

        classifier, inner = cls(), _native.Classifier.open(path, device)
        return classifier._set_fitted(inner, np.array(inner.labels()))

    def save(self, path: Path) -> None:
        """Writes one `.w2v` file, which needs no other."""
        self._fitted().save(path)

    def fit(self, X: Iterable[Text] | Path, y: Iterable[Any] | None = None) -> Self:
        """Trains on texts with a label for each, or on a file of labelled texts."""
        import numpy as np

        options = dict(self._options)
        holdout, output, weights = options.pop("holdout", None), options.pop("output", None), None
        labels = None if y is None else _labels(y)
        classes = None if labels is None else _classes(labels)
        if isinstance(options.get("class_weights"), Mapping):
            given = options.pop("class_weights")
            weights = list(zip(map(str, _as_classes(classes, given)), given.values(), strict=True))
        keywords = keywords_of(JOB, options)
        if self.vectors is None:
            raise SettingError("a classifier starts from word vectors; give Classifier(vectors=model)")
        check_output(output, X, holdout, self.vectors)
        examples, vectors = (
            _examples(X, labels),
            model_of(self.vectors, "vectors", options.get("limit"))._inner,
        )
        if holdout is not None and not is_path(holdout):
            holdout = _examples(holdout[0], _as_classes(classes, _labels(holdout[1])))
        with Progress(options.get("quiet"), "examples") as progress:
            inner = _native.Classifier.train(examples, holdout, vectors, weights, keywords, progress)
        self._set_fitted(inner, np.array(inner.labels()) if classes is None else classes)
        if output is not None:
            with attached_to_errors(self):
                inner.save_trained(output)
        return self

    def predict_proba(self, X: Iterable[Text]) -> Floats:
        """A row for each text, with the probability of each of `classes_`."""
        probabilities, warning = self._fitted().probabilities(_texts(X), self._columns.tolist())
        warn([warning])
        return probabilities

    def predict(self, X: Iterable[Text]) -> NDArray[Any]:
        """Each text's likeliest label."""
        best, warning = self._fitted().predict(_texts(X))
        warn([warning])
        labels: NDArray[Any] = self.classes_[self._columns[best]]
        return labels

    def test(self, X: Iterable[Text] | Path, y: Iterable[Any] | None = None) -> Report:
        """What `w2v classify test --json` prints: `accuracy`, `macro_f1`, `labels`, `confusion` and more."""
        keywords = keywords_of(JOB, {name: self._options.get(name) for name in READING})
        inner = self._fitted()
        scores = inner.test(
            _examples(X, None if y is None else _as_classes(self.classes_, _labels(y))), keywords
        )
        warn(scores["warnings"])
        return scores

    def score(self, X: Iterable[Text], y: Iterable[Any], sample_weight: ArrayLike | None = None) -> float:
        """The share of the texts that get their label."""
        import numpy as np

        given, labels = self.predict(X), _as_classes(self.classes_, _labels(y))
        _check_lengths(len(given), len(labels))
        right = [str(ours) == str(label) for ours, label in zip(given, labels, strict=True)]
        return float(np.average(right, weights=None if sample_weight is None else np.asarray(sample_weight)))

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """`vectors`, and every option. One that is None has its default."""
        return {**dict.fromkeys(options_of(JOB)), **self._options, "vectors": self.vectors}

    def set_params(self, **params: Any) -> Self:
        """Changes `vectors` or options, for the next `fit`."""
        check_names(params, options_of(JOB))
        self.vectors = params.pop("vectors", self.vectors)
        self._options = {**self._options, **params}
        return self

    def __getattr__(self, name: str) -> Any:
        """Each option is an attribute too."""
        if name not in options_of(JOB):
            raise AttributeError(f"a Classifier has no attribute {name!r}")
        return self._options.get(name)

    def __setattr__(self, name: str, value: Any) -> None:
        if name != "vectors" and name in options_of(JOB):
            self.set_params(**{name: value})
        else:
            super().__setattr__(name, value)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_inner")

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import ClassifierTags, InputTags, Tags, TargetTags

        inputs = InputTags(one_d_array=True, two_d_array=False, string=True)
        return Tags(
            "classifier", TargetTags(required=True), classifier_tags=ClassifierTags(), input_tags=inputs
        )

    _estimator_type = "classifier"
    """What scikit-learn before 1.6 reads in place of the tags."""

    def __repr__(self) -> str:
        given = {"vectors": self.vectors, **self._options}
        shown = (
            f"{name}={value!r}" for name, value in given.items() if value is not None and name != "holdout"
        )
        return f"Classifier({', '.join(shown)})"

    def __getstate__(self) -> dict[str, Any]:
        state: dict[str, Any] = {"vectors": self.vectors, "options": self._options}
        if self.__sklearn_is_fitted__():
            state |= {"file": self._inner.to_bytes(), "classes": self.classes_, "report": self.report_}
        return state

    def __setstate__(self, state: Mapping[str, Any]) -> None:
        self.vectors, self._options = state["vectors"], state["options"]
        if "file" in state:
            self._set_fitted(_native.Classifier.from_bytes(state["file"]), state["classes"])
            self.report_ = state["report"]

    def _set_fitted(self, inner: _native.Classifier, classes: NDArray[Any]) -> Self:
        import numpy as np

        columns = {inner.spell(str(label)): column for column, label in enumerate(classes)}
        self._columns = np.array([columns[label] for label in inner.labels()])
        self._inner, self.classes_, self.report_ = inner, classes, inner.report()
        return self

    def _fitted(self) -> _native.Classifier:
        if not self.__sklearn_is_fitted__():
            # A caller who wants to catch scikit-learn's NotFittedError has already imported it.
            kind = getattr(sys.modules.get("sklearn.exceptions"), "NotFittedError", SettingError)
            raise kind("the classifier is not trained yet; call fit, or Classifier.load")
        return self._inner


def _labels(y: Iterable[Any]) -> list[Any]:
    import numpy as np

    labels = list(y)
    for index, label in enumerate(labels):
        is_number = isinstance(label, int | float | np.number | np.bool_) and not math.isnan(label)
        if not (is_number or isinstance(label, str)):
            raise InputError(f"y[{index}] is {label!r}; give each text one label, a string or a number")
    if len({isinstance(label, str) for label in labels}) > 1:
        raise InputError("some labels are strings and some are numbers; make them alike")
    # NumPy gives the labels one type, so that 1 and 1.0 become the same string.
    return list(np.array(labels))


def _classes(labels: list[Any]) -> NDArray[Any]:
    import numpy as np

    classes = np.unique(labels)
    if len({_native.Classifier.spell(str(label)) for label in classes}) < len(classes):
        raise InputError(
            "some labels differ only in the spaces around them or in their accents; make them alike"
        )
    return classes


def _as_classes(classes: NDArray[Any] | None, labels: Iterable[Any]) -> list[Any]:
    """Replaces each label by the equal one in `classes`: 1, 1.0 and True are equal, but differ as strings."""
    known: dict[Any, Any] = {}
    for label in () if classes is None else classes:
        # A file keeps numbers as strings.
        if isinstance(label, str) and (number := re.fullmatch(r"(-?\d+)(\.0)?", label)):
            known[int(number[1])] = label
        known[label] = label
    return [known.get(label, label) for label in labels]


def _texts(X: Any) -> list[Any]:
    check_is_list(X, "X", "texts")
    if getattr(X, "ndim", 1) != 1:
        raise TypeError(
            "X has several dimensions, so its cells would pass for tokens; give one column, as X[:, 0]"
        )
    return list(warn_of_table_rows(X, "X"))


def _check_lengths(texts: int, labels: int) -> None:
    if texts != labels:
        raise InputError(f"there are {texts} texts and {labels} labels; give one label for each text")


def _examples(X: Any, labels: list[Any] | None) -> Path | tuple[list[Any], list[str]]:
    if labels is None:
        if not is_path(X):
            raise TypeError("y is missing; give a label for each text, or the path of a file that has both")
        return X
    texts = _texts(X)
    _check_lengths(len(texts), len(labels))
    return texts, [str(label) for label in labels]
