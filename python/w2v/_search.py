"""The queries and options of a search, converted for the extension."""

from __future__ import annotations

import numbers
from collections.abc import Callable, Iterable, Mapping
from typing import TYPE_CHECKING, Any, Literal, TypeAlias, TypedDict

from ._inputs import check_is_list
from ._keywords import check_names
from ._types import Floats
from .errors import SettingError

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

Query: TypeAlias = "str | int | ArrayLike | Iterable[str | int | ArrayLike]"
"""A word, a vector, or several of either."""

# A check for an abstract class is slow, so the plain classes come first.
_INTEGERS = (int, numbers.Integral)
_WORDS = (str, *_INTEGERS)


class SearchOptions(TypedDict, total=False):
    threshold: float | None
    exact: bool
    skip_unknown: bool
    metric: Literal["cosine", "dot", "euclidean", "manhattan"]
    method: Literal["add", "mul"]
    top_words: int | None
    candidates: Iterable[str | int] | None
    rows: ArrayLike | Iterable[int] | None
    exclude: Iterable[str | int]
    device: str


_NAMES = ["k", "minus", *SearchOptions.__annotations__]


def search_options(options: Mapping[str, Any], spell: Callable[[Any], str], words: int = 0) -> dict[str, Any]:
    """Checks the `SearchOptions` for a model of so many `words`, and leaves out those that are None."""
    check_names(options, _NAMES)
    check_count("top_words", options.get("top_words"))
    given = {name: value for name, value in options.items() if value is not None}
    for name, value in given.items():
        if name in ("candidates", "exclude"):
            given[name] = words_of(value, spell)
        elif name == "rows":
            given[name] = _rows_of(value, words)
        elif name == "threshold" and not isinstance(value, numbers.Real):
            raise TypeError(f"threshold is {value!r}; give a number")
        elif name in ("exact", "skip_unknown"):
            if value not in (True, False):
                raise TypeError(f"{name} is {value!r}; give True or False")
            given[name] = bool(value)
    return given


def _rows_of(rows: Any, words: int) -> Any:
    """From row numbers, or from a mask with a place for each of so many `words`."""
    import numpy as np

    rows = np.asarray(rows if hasattr(rows, "__array__") else list(rows))
    if rows.dtype == bool and rows.shape == (words,):
        rows = np.flatnonzero(rows)
    if rows.ndim != 1 or rows.size and rows.dtype.kind not in "iu":
        raise TypeError(
            f"rows must be whole numbers, or a mask of {words} booleans; give words as candidates"
        )
    if rows.size and rows.min() < 0:
        raise SettingError(f"there is no row {rows.min()} to search; give rows from 0 to {words - 1}")
    return rows.astype(np.uintp)


def check_count(name: str, value: Any) -> None:
    if value is not None and not isinstance(value, _INTEGERS):
        raise TypeError(f"{name} is {value!r}; give a whole number")
    if value is not None and not 0 < int(value) < 2**32:
        raise SettingError(f"{name} is {value}; use a number from 1 to 2**32 - 1")


def is_word(value: object) -> bool:
    return isinstance(value, _WORDS)


def words_of(words: Any, spell: Callable[[Any], str]) -> list[str]:
    """A list of the words as strings. A single word gives a list of one, and not its characters."""
    listed = [words] if is_word(words) else list(words)
    return listed if set(map(type, listed)) == {str} else [spell(word) for word in listed]


def terms_of(query: Any, spell: Callable[[Any], str]) -> list[Any]:
    """The words and vectors of a query. Floats make up a vector, and integers are ids."""
    if is_word(query):
        return [spell(query)]
    if isinstance(query, list | tuple) and all(type(term) is str for term in query):
        return list(query)
    if getattr(query, "ndim", None) == 1 and getattr(query.dtype, "kind", None) == "f" and len(query):
        return [floats_of(query)]
    check_is_list(query, "the query", "words or vectors")
    terms = list(query)
    if any(isinstance(term, numbers.Real) and not is_word(term) for term in terms):
        return [floats_of(terms)]
    if any(isinstance(term, tuple) and any(isinstance(part, str) for part in term) for term in terms):
        raise TypeError("a query's terms have no weights; subtract words with minus, or give a vector")
    return [spell(term) if is_word(term) else floats_of(term) for term in terms]


def floats_of(values: ArrayLike) -> Floats:
    """The values as `float32`, aligned and in C order, as the extension needs them."""
    import numpy as np

    floats = np.asarray(values, np.float32, order="C")
    return floats if floats.flags.aligned else floats.copy()
