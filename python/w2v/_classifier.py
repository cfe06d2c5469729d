"""A text classifier with scikit-learn's interface. scikit-learn itself is not needed."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

from . import _native
from ._flags import check_names, flags_of, is_path, options_of
from ._model import Model, model_of
from ._progress import Progress, warn
from ._types import Floats, Path, Report, Text
from .errors import Error, InputError, SettingError

if TYPE_CHECKING:
    from numpy.typing import NDArray
    from typing_extensions import Self, Unpack

    from ._options import ClassifierOptions

COMMAND = "classify train"
READING = ("text_column", "label_column", "encoding", "lossy")


class NotFittedError(Error, ValueError, AttributeError):
    """As scikit-learn's."""


class Classifier:
    """Gives each text one label, starting from word vectors. It works in a scikit-learn pipeline or search.

        classifier = w2v.Classifier(model, encoder="cnn").fit(texts, labels)
        classifier.predict(["What is the capital of France?"])

    `vectors` is a `Model` or its path. The options are the flags of `w2v classify train` with `_` for `-`.
    `class_weights` may also be a dict, and `holdout` a pair `(X, y)`. A text is a string, which is cut as the
    vectors' corpus was, or a list of tokens.
    """

    classes_: NDArray[Any]
    """The labels, sorted. They are the columns of `predict_proba`."""
    report_: Report | None
    """The epochs and warnings of training. A classifier that came from a file has none."""
    _inner: _native.Classifier
    _columns: list[int]
    """For each of `classes_`, its place among the labels of `_inner`, which are strings."""

    def __init__(self, vectors: Model | Path | None = None, **options: Unpack[ClassifierOptions]) -> None:
        check_names(COMMAND, options)
        self.vectors = vectors
        self._options: dict[str, Any] = dict(options)

    @classmethod
    def load(cls, path: Path, *, device: str = "auto") -> Self:
        """Opens a file that `save` or `w2v classify train` wrote. A file's labels are strings."""
        import numpy as np

        classifier, inner = cls(), _native.Classifier.open(path, device)
        return classifier._take(inner, np.array(inner.labels()))

    def save(self, path: Path) -> None:
        """Writes one `.w2v` file, which needs no other."""
        self._fitted().save(path)

    def fit(self, X: Iterable[Text] | Path, y: Iterable[Any] | None = None) -> Self:
        """Trains on texts with a label for each, or on a file of labelled texts."""
        import numpy as np

        options = dict(self._options)
        holdout, output, weights = options.pop("holdout", None), options.pop("output", None), None
        if isinstance(options.get("class_weights"), Mapping):
            weights = [(str(label), weight) for label, weight in options.pop("class_weights").items()]
        flags = flags_of(COMMAND, options)
        if self.vectors is None:
            raise SettingError("a classifier starts from word vectors; give Classifier(vectors=model)")
        if output is not None:
            _native.check_output(output, [path for path in (X, holdout, self.vectors) if is_path(path)])
        labels = None if y is None else _labels(y)
        examples, vectors = _examples(X, labels), model_of(self.vectors, "vectors")._inner
        if holdout is not None and not is_path(holdout):
            holdout = _examples(holdout[0], _labels(holdout[1]))
        classes = None if labels is None else np.unique(labels)
        if classes is not None and len({_native.Classifier.spell(str(label)) for label in classes}) < len(
            classes
        ):
            raise InputError(
                "some labels differ only in the spaces around them or in their accents; make them alike"
            )
        with Progress(options.get("quiet"), "examples") as progress:
            inner = _native.Classifier.train(examples, holdout, vectors, weights, flags, progress)
        self._take(inner, np.array(inner.labels()) if classes is None else classes)
        if output is not None:
            self.save(output)
        return self

    def predict_proba(self, X: Iterable[Text]) -> Floats:
        """A row for each text, with the probability of each of `classes_`."""
        probabilities, warning = self._fitted().probabilities(_texts(X))
        warn([warning])
        return probabilities[:, self._columns]

    def predict(self, X: Iterable[Text]) -> NDArray[Any]:
        """Each text's likeliest label."""
        best = self.predict_proba(X).argmax(axis=1)
        labels: NDArray[Any] = self.classes_[best]
        return labels

    def test(self, X: Iterable[Text] | Path, y: Iterable[Any] | None = None) -> Report:
        """What `w2v classify test --json` prints: `accuracy`, `macro_f1`, `labels` and `confusion`."""
        flags = flags_of(COMMAND, {name: self._options.get(name) for name in READING})
        labels = None if y is None else _labels(y)
        if labels is not None:
            # 1, 1.0 and True are one label, as they are to `predict(X) == y`.
            known = {label: label for label in getattr(self, "classes_", ())}
            labels = [known.get(label, label) for label in labels]
        scores = self._fitted().test(_examples(X, labels), flags)
        warn(scores["warnings"])
        return scores

    def score(self, X: Iterable[Text], y: Iterable[Any]) -> float:
        """The share of the texts that get their label."""
        return float(self.test(X, y)["accuracy"])

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """`vectors`, and every option. One that is None has its default."""
        return {**dict.fromkeys(options_of(COMMAND)), **self._options, "vectors": self.vectors}

    def set_params(self, **params: Any) -> Self:
        """Changes `vectors` or options, for the next `fit`."""
        check_names(COMMAND, params)
        self.vectors = params.pop("vectors", self.vectors)
        self._options = {**self._options, **params}
        return self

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
            self._take(_native.Classifier.from_bytes(state["file"]), state["classes"]).report_ = state[
                "report"
            ]

    def _take(self, inner: _native.Classifier, classes: NDArray[Any]) -> Self:
        places = {label: place for place, label in enumerate(inner.labels())}
        self._columns = [places[inner.spell(str(label))] for label in classes]
        self._inner, self.classes_, self.report_ = inner, classes, inner.report()
        return self

    def _fitted(self) -> _native.Classifier:
        if not self.__sklearn_is_fitted__():
            raise NotFittedError("the classifier is not trained yet; call fit, or Classifier.load")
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
    # As one type, so that a label is spelled alike wherever it stands.
    return list(np.array(labels))


def _texts(X: Any) -> list[Any]:
    if is_path(X):
        raise TypeError("X is one string or path, where a list of texts is expected; give [text]")
    if hasattr(X, "columns") or isinstance(X, Mapping):
        raise TypeError("X is a table; give its column of texts")
    if getattr(X, "ndim", 1) == 2 and X.shape[1] == 1:
        raise TypeError("X has two dimensions, so each text would pass for one token; give X[:, 0]")
    return list(X)


def _examples(X: Any, labels: list[Any] | None) -> Path | tuple[list[Any], list[str]]:
    if labels is None:
        if not is_path(X):
            raise TypeError("y is missing; give a label for each text, or the path of a file that has both")
        return X
    texts = _texts(X)
    if len(texts) != len(labels):
        raise InputError(
            f"there are {len(texts)} texts and {len(labels)} labels; give one label for each text"
        )
    return texts, [str(label) for label in labels]
