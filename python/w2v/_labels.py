"""A classifier's labels, between Python's values and the strings that the extension keeps."""

from __future__ import annotations

import itertools
import math
import re
from typing import TYPE_CHECKING, Any, NamedTuple

from . import _native
from .errors import InputError

if TYPE_CHECKING:
    from numpy.typing import NDArray

INDICATOR = "indicator:"
"""How the stored type of labels starts that were the columns of a matrix of 0 and 1. Their number follows."""


class Labels(NamedTuple):
    """The labels of each text."""

    rows: list[list[Any]]
    columns: int | None
    """The width of the indicator matrix that they came as, if they did."""

    @classmethod
    def of(cls, y: Any, multi_label: bool, separator: str | None = None) -> Labels:
        """`y` has a label or a list of labels for each text, or is an indicator matrix.

        A string that is not in a list is cut at `separator`, as a file's cell is.
        """
        import numpy as np

        if getattr(y, "ndim", 1) == 2 and (multi_label or y.shape[1] != 1):
            matrix = np.asarray(y.toarray() if hasattr(y, "toarray") else y)
            if not multi_label or not np.isin(matrix, (0, 1)).all():
                raise InputError(
                    "y has several columns; give a label or a list of labels for each text, or with multi_label=True "
                    "a matrix of 0 and 1"
                )
            return cls([list(np.flatnonzero(row)) for row in matrix], matrix.shape[1])
        rows = [
            _checked(labels, index, separator)
            for index, labels in enumerate(np.asarray(y) if hasattr(y, "columns") else y)
        ]
        if _are_indicators(rows):
            return cls.of(np.array(rows), multi_label)
        labels = [label for row in rows for label in row]
        if len({isinstance(label, str) for label in labels}) > 1:
            raise InputError("some labels are strings and some are numbers; make them alike")
        # NumPy gives the labels one type, so that 1 and 1.0 become the same string.
        alike = iter(np.array(labels))
        return cls([list(itertools.islice(alike, len(row))) for row in rows], None)

    @classmethod
    def of_one(cls, labels: Any) -> Labels:
        """A label, or a list of them."""
        return cls([_checked(labels, 0, None)], None)

    def classes(self) -> NDArray[Any]:
        import numpy as np

        if self.columns is not None:
            return np.arange(self.columns)
        classes = np.unique([label for row in self.rows for label in row])
        if len({_native.Classifier.spell(str(label)) for label in classes}) < len(classes):
            raise InputError(
                "some labels differ only in the spaces around them or in their accents; make them alike"
            )
        return classes

    def stored_type(self, classes: NDArray[Any]) -> str | None:
        """What a file must know to give `classes` back."""
        if self.columns is not None:
            return f"{INDICATOR}{self.columns}"
        return None if classes.dtype.kind in "UO" else classes.dtype.name

    def spelled(self, classes: NDArray[Any] | None) -> list[list[str]]:
        """Each label as the string of the equal one in `classes`: 1, 1.0 and True are equal, but differ as strings."""
        if classes is not None and self.columns == len(classes):
            return [[str(classes[column]) for column in row] for row in self.rows]
        known: dict[Any, Any] = {}
        for label in () if classes is None else classes:
            # The command keeps numbers as strings.
            if isinstance(label, str) and (number := re.fullmatch(r"(-?\d+)(\.0)?", label)):
                known.setdefault(int(number[1]), label)
            known[label] = label
        return [[str(known.get(label, label)) for label in row] for row in self.rows]


def _are_indicators(rows: list[list[Any]]) -> bool:
    """Whether lists are the rows of an indicator matrix. `[0, 1]` alone may well be two labels."""
    return (
        any(row != [0, 1] for row in rows)
        and len(rows[0]) > 1
        and all(len(row) == len(rows[0]) and set(row) <= {0, 1} for row in rows)
    )


def _checked(labels: Any, index: int, separator: str | None) -> list[Any]:
    import numpy as np

    if separator and isinstance(labels, str):
        return [label.strip() for label in labels.split(separator) if label.strip()]
    row = list(labels) if isinstance(labels, list | tuple | set | frozenset | np.ndarray) else [labels]
    for label in row:
        is_number = isinstance(label, int | float | np.number | np.bool_) and not math.isnan(label)
        if not (is_number or isinstance(label, str)):
            raise InputError(
                f"y[{index}] is {labels!r}; give each text a label, a string or a number, or a list of them"
            )
    return sorted(row, key=str) if isinstance(labels, set | frozenset) else row


def stored_classes(labels: list[str], stored_type: str | None) -> NDArray[Any]:
    """The classes of a file, as the values that it was trained on."""
    import numpy as np

    if stored_type is None:
        return np.array(labels)
    try:
        if stored_type.startswith(INDICATOR):
            return np.arange(int(stored_type.removeprefix(INDICATOR)))
        return np.unique(
            np.array(labels) == "True" if stored_type == "bool" else np.array(labels).astype(stored_type)
        )
    except (TypeError, ValueError) as cause:
        raise InputError(
            "the classifier's file is damaged: its labels do not have their stated type"
        ) from cause
