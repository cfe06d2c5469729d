"""A text classifier with scikit-learn's interface. scikit-learn itself is not needed."""

from __future__ import annotations

import itertools
import sys
from collections.abc import Iterable, Mapping
from inspect import Parameter, Signature, signature
from typing import TYPE_CHECKING, Any

from . import _native
from ._inputs import check_is_list, refuse_table_rows
from ._keywords import check_names, is_path, keywords_of, options_of
from ._labels import INDICATOR, Labels, stored_classes
from ._model import Model, model_of
from ._progress import Progress, warn
from ._stored import attached_to_errors, check_output
from ._types import Floats, Path, Report, Text
from .errors import InputError, SettingError

if TYPE_CHECKING:
    from numpy.typing import ArrayLike, NDArray
    from typing_extensions import Self, Unpack

    from ._options import ClassifierOptions, FilterOptions

JOB = "classify train"
READING = ("text_column", "label_column", "label_separator", "encoding", "lossy")
FITTED = ("_inner", "_columns", "classes_", "report_")


class Classifier:
    """Gives each text a label, or several. It works in a scikit-learn pipeline or search.

        classifier = w2v.Classifier().fit(texts, labels)
        classifier.predict(["What is the capital of France?"])

    `vectors` is a `Model` to start from, or its path. The options are the flags of `w2v classify train` with `_` for
    `-`. `class_weights` may also be a dict, and `holdout` a pair `(X, y)`. A text is a string or a list of tokens.
    """

    classes_: NDArray[Any]
    """The labels, sorted. They are the columns of `predict_proba`."""
    report_: Report | None
    """The epochs and warnings of training. A classifier that came from a file has none."""
    vectors: Model | Path | None = None
    _options: Mapping[str, Any] = {}
    """The options that were given. A subclass may set some before it calls `__init__`."""
    _inner: _native.Classifier
    _columns: NDArray[Any]
    """For each label of `_inner`, which are strings in their own order, its index in `classes_`."""

    # For `help` and scikit-learn, which would otherwise see `options` as one parameter.
    __signature__ = Signature(
        [Parameter("vectors", Parameter.POSITIONAL_OR_KEYWORD, default=None)]
        + [
            Parameter(name, Parameter.KEYWORD_ONLY, default=None)
            for name in options_of(JOB)
            if name != "vectors"
        ]
    )

    def __init__(self, vectors: Model | Path | None = None, **options: Unpack[ClassifierOptions]) -> None:
        check_names(options, options_of(JOB))
        self.vectors = vectors
        self._options = {**self._options, **options}

    def __init_subclass__(cls, **arguments: Any) -> None:
        super().__init_subclass__(**arguments)
        if "__init__" in vars(cls):
            cls.__signature__ = Signature(list(signature(cls.__init__).parameters.values())[1:])

    @classmethod
    def load(cls, path: Path, *, device: str = "auto") -> Self:
        """Opens a file that `save` or `w2v classify train` wrote, or fastText's `.bin` or `.ftz`.

        Labels that were numbers in `fit` come back as numbers. Those that were read from a file are strings.
        """
        inner = _native.Classifier.open(path, device)
        return cls()._set_fitted(inner, stored_classes(inner.labels(), inner.label_type()))

    def save(self, path: Path) -> None:
        """Writes one `.w2v` file, which needs no other. One of fastText's classifiers is written as it was read."""
        self._fitted().save(path)

    def fit(self, X: Iterable[Text] | Path, y: Iterable[Any] | None = None) -> Self:
        """Trains on texts with their labels, or on a file of labelled texts.

        With `multi_label=True`, `y` has a list of labels for each text, or a string with commas between them, or is a
        matrix of 0 and 1.
        """
        options = dict(self._options)
        holdout = options.pop("holdout", None)
        output = options.pop("output", None)
        weights = None
        multi_label = bool(options.get("multi_label"))
        separator = _native.Classifier.training_separator(self._keywords("multi_label", *READING))
        labels = None if y is None else Labels.of(y, multi_label, separator)
        classes = None if labels is None else labels.classes()
        if isinstance(options.get("class_weights"), Mapping):
            given = options.pop("class_weights")
            weights = list(zip(Labels([list(given)], None).spelled(classes)[0], given.values(), strict=True))
        keywords = keywords_of(JOB, options)
        check_output(output, X, holdout, self.vectors)
        examples = _examples(X, labels, None)
        vectors = (
            None if self.vectors is None else model_of(self.vectors, "vectors", options.get("limit"))._inner
        )
        if holdout is not None and not is_path(holdout):
            holdout = _examples(holdout[0], Labels.of(holdout[1], multi_label, separator), classes)
        label_type = None if labels is None or classes is None else labels.stored_type(classes)
        with Progress(options.get("quiet"), "examples") as progress:
            inner = _native.Classifier.train(
                examples, holdout, vectors, label_type, weights, keywords, progress
            )
        self._set_fitted(inner, stored_classes(inner.labels(), None) if classes is None else classes)
        if output is not None:
            with attached_to_errors(self):
                inner.save_trained(output)
        return self

    @property
    def thresholds_(self) -> Floats | None:
        """For a multi-label classifier, the probability from which it gives each of `classes_`."""
        import numpy as np

        if not self.__sklearn_is_fitted__():
            raise AttributeError("thresholds_")
        thresholds = self._inner.thresholds()
        return None if thresholds is None else self._spread(np.array([thresholds], np.float32), 1)[0]

    def predict_proba(self, X: Iterable[Text]) -> Floats:
        """A row for each text, with the probability of each of `classes_`.

        A text with no known word, pair or n-gram has the labels' shares of the training examples, or zeros under a
        multi-label classifier.
        """
        inner = self._fitted()
        if len(self._columns) < len(self.classes_):
            probabilities, warning = inner.probabilities(_texts(X), list(range(len(self._columns))))
            probabilities = self._spread(probabilities, 0)
        else:
            probabilities, warning = inner.probabilities(_texts(X), self._columns.tolist())
        warn([warning])
        return probabilities

    def predict(self, X: Iterable[Text]) -> NDArray[Any]:
        """Each text's likeliest label.

        A multi-label classifier gives each a list of the labels that reach their thresholds, or a row of 0 and 1 if it was
        trained on such rows.

        A text with no known word, pair or n-gram gets no label from a multi-label classifier. From any other it gets the
        commonest label of training, since scikit-learn needs one for each text. `predict_labels` gives it none.
        """
        if found := self._likeliest_of_one(X):
            return self.classes_[found[0] : found[0] + 1].copy()

        import numpy as np

        counts, columns = self._predicted(X)
        labels: NDArray[Any] = self.classes_[columns]
        if self._inner.thresholds() is None:
            return labels
        if (self._inner.label_type() or "").startswith(INDICATOR):
            matrix = np.zeros((len(counts), len(self.classes_)), int)
            matrix[np.repeat(np.arange(len(counts)), counts), columns] = 1
            return matrix
        return np.fromiter(_cut(labels.tolist(), counts), object, len(counts))

    def predict_labels(
        self, X: Iterable[Text], k: int | None = None, *, threshold: float | None = None
    ) -> list[list[tuple[Any, float]]]:
        """For each text `[(label, probability)]`, the likeliest first, as `w2v classify predict` prints them.

        `k` is the most labels that a text gets, and `threshold` the least probability. With neither, they are `predict`'s.
        The list of a text with no known word, pair or n-gram is empty.
        """
        if k is None and threshold is None and (found := self._likeliest_of_one(X)):
            return [[(self.classes_.item(found[0]), found[1])]]
        counts, columns, chances = self._given(X, k, threshold)
        return _cut(zip(self.classes_[columns].tolist(), chances.tolist(), strict=True), counts)

    def explain(
        self, X: Iterable[Text], words: int = 5, *, k: int | None = None, threshold: float | None = None
    ) -> list[list[tuple[Any, float, list[tuple[str, float]]]]]:
        """For each text `[(label, probability, [(word, weight)])]`, with the labels of `predict_labels`.

        Each has up to `words` words that speak most for it. A weight is how far the label's log-odds fall without the word.
        """
        if words < 1:
            raise SettingError(f"words is {words}; use 1 or more")
        texts = self._fitted().explain(_texts(X), words, _checked_k(k), threshold)
        labels = self.classes_[self._columns].tolist()
        return [[(labels[place], chance, found) for place, chance, found in text] for text in texts]

    def filter(
        self,
        inputs: Path | Iterable[Path],
        output: Path,
        *,
        keep: Any = None,
        **options: Unpack[FilterOptions],
    ) -> Report:
        """Copies the rows of files or folders whose label is `keep`, or one of them, as `w2v classify filter` does.

        It returns the counts: `rows`, `kept`, `unjudged`, `labels` and more.
        """
        inner = self._fitted()
        keywords = keywords_of("classify filter", options)
        labels = [] if keep is None else Labels.of_one(keep).spelled(self.classes_)[0]
        if keep is not None and not labels:
            raise SettingError("keep is empty; give a label, or None to keep any")
        paths = [inputs] if is_path(inputs) else list(inputs)  # type: ignore[arg-type]
        summary = inner.filter(paths, output, labels, keywords)
        warn(summary["warnings"])
        return summary

    def test(
        self,
        X: Iterable[Text] | Path,
        y: Iterable[Any] | None = None,
        *,
        k: int | None = None,
        threshold: float | None = None,
        errors: Path | None = None,
    ) -> Report:
        """What `w2v classify test --json` prints: `accuracy`, `micro_f1`, `macro_f1`, `labels`, `most_confused` and more.

        The file `errors` gets the mistakes, the surest first: `true label TAB given label TAB probability TAB text`.
        """
        keywords = self._keywords(*READING)
        inner = self._fitted()
        labels = None if y is None else self._true_labels(y)
        scores = inner.test(_examples(X, labels, self.classes_), keywords, _checked_k(k), threshold, errors)
        warn(scores["warnings"])
        return scores

    def score(self, X: Iterable[Text], y: Iterable[Any], sample_weight: ArrayLike | None = None) -> float:
        """The share of the texts that `predict` gives their label, or under a multi-label classifier exactly theirs."""
        import numpy as np

        counts, columns = self._predicted(X)
        multi_label = self._inner.thresholds() is not None
        given = _cut(map(str, self.classes_[columns]), counts)
        labels = self._true_labels(y).spelled(self.classes_)
        _check_lengths(len(given), len(labels))
        compare = set.__eq__ if multi_label else set.issubset
        right = [compare(set(ours), set(own)) for ours, own in zip(given, labels, strict=True)]
        return float(np.average(right, weights=None if sample_weight is None else np.asarray(sample_weight)))

    def get_metadata_routing(self) -> Any:
        """For scikit-learn's metadata routing: `score` can take `sample_weight`."""
        from sklearn.utils.metadata_routing import MetadataRequest, get_routing_for_object

        if hasattr(self, "_metadata_request"):
            return get_routing_for_object(self._metadata_request)
        request = MetadataRequest(owner=type(self).__name__)
        request.score.add_request(param="sample_weight", alias=None)
        return request

    def set_score_request(self, *, sample_weight: bool | str | None) -> Self:
        """Says whether scikit-learn is to pass `sample_weight` on to `score`, or under which name."""
        self._metadata_request = self.get_metadata_routing()
        self._metadata_request.score.add_request(param="sample_weight", alias=sample_weight)
        return self

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """`vectors`, and every option. One that is None has its default.

        For a subclass with its own `__init__`, they are the arguments of that, each from the attribute of its name.
        """
        names: list[str] = []
        for name, parameter in self.__signature__.parameters.items():
            if parameter.kind is Parameter.VAR_KEYWORD:
                names += options_of(JOB)
            elif parameter.kind is not Parameter.VAR_POSITIONAL:
                names.append(name)
        return {name: getattr(self, name) for name in names}

    def set_params(self, **params: Any) -> Self:
        """Changes `vectors` or options, for the next `fit`."""
        check_names(params, list({**dict.fromkeys(options_of(JOB)), **self.get_params()}))
        for name, value in params.items():
            setattr(self, name, value)
        return self

    def __getattr__(self, name: str) -> Any:
        """Each option is an attribute too."""
        if name not in options_of(JOB):
            raise AttributeError(f"a Classifier has no attribute {name!r}")
        return self._options.get(name)

    def __setattr__(self, name: str, value: Any) -> None:
        if name != "vectors" and name in options_of(JOB):
            self._options = {**self._options, name: value}
        else:
            super().__setattr__(name, value)

    def __sklearn_clone__(self) -> Self:
        """An untrained copy. It does not call `__init__`, to which a subclass may add options of its own."""
        from sklearn.base import clone

        copy = object.__new__(type(self))
        for name, value in vars(self).items():
            if name == "_options":
                copy._options = {option: clone(given, safe=False) for option, given in value.items()}
            elif name not in FITTED and not name.endswith("_"):
                vars(copy)[name] = clone(value, safe=False)
        return copy

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_inner")

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import ClassifierTags, InputTags, Tags, TargetTags

        inputs = InputTags(one_d_array=True, two_d_array=False, string=True)
        return Tags(
            "classifier",
            TargetTags(required=True),
            classifier_tags=ClassifierTags(multi_label=bool(self.multi_label)),
            input_tags=inputs,
        )

    _estimator_type = "classifier"
    """What scikit-learn before 1.6 reads in place of the tags."""

    def __repr__(self) -> str:
        given = {"vectors": self.vectors, **self._options, **self.get_params()}
        shown = (
            f"{name}={value!r}" for name, value in given.items() if value is not None and name != "holdout"
        )
        return f"{type(self).__name__}({', '.join(shown)})"

    def __getstate__(self) -> dict[str, Any]:
        state: dict[str, Any] = {"vectors": self.vectors, "options": self._options}
        ours = (*FITTED, "vectors", "_options", "_metadata_request")
        state["attributes"] = {name: value for name, value in vars(self).items() if name not in ours}
        if self.__sklearn_is_fitted__():
            state |= {"file": self._inner.to_bytes(), "classes": self.classes_, "report": self.report_}
        if hasattr(self, "_metadata_request"):
            state["score_request"] = self._metadata_request.score.requests["sample_weight"]
        return state

    def __setstate__(self, state: Mapping[str, Any]) -> None:
        self.vectors = state["vectors"]
        self._options = state["options"]
        vars(self).update(state.get("attributes", {}))
        if "file" in state:
            self._set_fitted(_native.Classifier.from_bytes(state["file"]), state["classes"])
            self.report_ = state["report"]
        if "score_request" in state:
            self.set_score_request(sample_weight=state["score_request"])

    def _likeliest_of_one(self, X: object) -> tuple[int, float] | None:
        """The place in `classes_` and the probability of one text. Building arrays would cost more than predicting."""
        if (
            type(X) is list
            and len(X) == 1
            and type(X[0]) is str
            and (found := self._fitted().likeliest(X[0]))
        ):
            return self._columns.item(found[0]), found[1]
        return None

    def _given(
        self, X: Iterable[Text], k: int | None, threshold: float | None
    ) -> tuple[list[int], NDArray[Any], Floats]:
        """How many labels each text is given, and end to end their places in `classes_` and their probabilities."""
        (counts, places, chances), warning = self._fitted().predict(_texts(X), _checked_k(k), threshold)
        warn([warning])
        return counts.tolist(), self._columns[places], chances

    def _predicted(self, X: Iterable[Text]) -> tuple[list[int], NDArray[Any]]:
        """How many labels `predict` gives each text, and end to end their places in `classes_`."""
        import numpy as np

        counts, columns, _ = self._given(X, None, None)
        if self._inner.thresholds() is not None or all(counts):
            return counts, columns
        filled = np.full(len(counts), self.predict_proba([""]).argmax())
        filled[np.array(counts, bool)] = columns
        return [1] * len(counts), filled

    def _keywords(self, *names: str) -> dict[str, str]:
        return keywords_of(JOB, {name: self._options.get(name) for name in names})

    def _true_labels(self, y: Iterable[Any]) -> Labels:
        multi_label = self._inner.thresholds() is not None
        return Labels.of(y, multi_label, self._inner.test_separator(self._keywords(*READING)))

    def _spread(self, values: Floats, fill: float) -> Floats:
        """Puts the columns of `_inner`'s labels in their places. A column of an indicator matrix may have had no example."""
        import numpy as np

        spread = np.full((len(values), len(self.classes_)), fill, np.float32)
        spread[:, self._columns] = values
        return spread

    def _set_fitted(self, inner: _native.Classifier, classes: NDArray[Any]) -> Self:
        import numpy as np

        # fastText's labels are kept as they stand, and ours in one spelling.
        columns = {
            spell(str(label)): column for spell in (inner.spell, str) for column, label in enumerate(classes)
        }
        self._columns = np.array([columns[label] for label in inner.labels()])
        self._inner = inner
        self.classes_ = classes
        self.report_ = inner.report()
        return self

    def _fitted(self) -> _native.Classifier:
        if "_inner" not in self.__dict__:
            # A caller who wants to catch scikit-learn's NotFittedError has already imported it.
            kind = getattr(sys.modules.get("sklearn.exceptions"), "NotFittedError", SettingError)
            raise kind("the classifier is not trained yet; call fit, or Classifier.load")
        return self._inner


def _checked_k(k: int | None) -> int | None:
    if k is not None and k < 1:
        raise SettingError(f"k is {k}; use 1 or more, or len(classifier.classes_) for all")
    return k


def _cut(items: Iterable[Any], counts: list[int]) -> list[list[Any]]:
    rest = iter(items)
    return [list(itertools.islice(rest, count)) for count in counts]


def _texts(X: Any) -> list[Any]:
    check_is_list(X, "X", "texts")
    if getattr(X, "ndim", 1) != 1:
        raise TypeError(
            "X has several dimensions, so its cells would pass for tokens; give one column, as X[:, 0]"
        )
    return list(refuse_table_rows(X, "X"))


def _check_lengths(texts: int, labels: int) -> None:
    if texts != labels:
        raise InputError(f"there are {texts} texts and {labels} labels; give one label for each text")


def _examples(
    X: Any, labels: Labels | None, classes: NDArray[Any] | None
) -> Path | tuple[list[Any], list[list[str]]]:
    if labels is None:
        if not is_path(X):
            raise TypeError("y is missing; give a label for each text, or the path of a file that has both")
        return X
    texts = _texts(X)
    _check_lengths(len(texts), len(labels.rows))
    return texts, labels.spelled(classes)
