"""What a search is asked."""

from __future__ import annotations

import numbers
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal, TypeAlias, TypedDict

from ._inputs import check_is_list
from ._types import Floats
from .errors import SettingError

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

Query: TypeAlias = "str | int | ArrayLike | Iterable[str | int | ArrayLike]"
"""A word, a vector, or several of either."""


class SearchOptions(TypedDict, total=False):
    metric: Literal["cosine", "dot", "euclidean", "manhattan"]
    method: Literal["add", "mul"]
    top_words: int | None
    candidates: Iterable[str | int] | None
    exclude: Iterable[str | int]
    device: str


@dataclass
class Search:
    """The same as the extension takes them."""

    k: int = 10
    metric: str = "cosine"
    method: str = "add"
    top_words: int | None = None
    candidates: list[str] | None = None
    exclude: list[str] = field(default_factory=list)
    device: str = "auto"

    def __post_init__(self) -> None:
        check_count("k", self.k or 0)
        check_count("top_words", self.top_words)


def check_count(name: str, value: Any) -> None:
    if value is not None and not isinstance(value, numbers.Integral):
        raise TypeError(f"{name} is {value!r}; give a whole number")
    if value is not None and not 0 < int(value) < 2**32:
        raise SettingError(f"{name} is {value}; use a number from 1 to 2**32 - 1")


def is_word(value: object) -> bool:
    return isinstance(value, str | numbers.Integral)


def words_of(words: Any, spell: Callable[[Any], str]) -> list[str]:
    """A lone word stands for itself, and not for its characters."""
    return [spell(word) for word in ([words] if is_word(words) else words)]


def terms_of(query: Any, spell: Callable[[Any], str]) -> list[Any]:
    """The words and vectors of a query. Floats make up a vector, and integers are ids."""
    if is_word(query):
        return [spell(query)]
    check_is_list(query, "the query", "words or vectors")
    terms = list(query)
    if any(isinstance(term, numbers.Real) and not is_word(term) for term in terms):
        return [floats_of(terms)]
    if any(isinstance(term, tuple) and any(isinstance(part, str) for part in term) for term in terms):
        raise TypeError("a query's terms have no weights; subtract words with minus, or give a vector")
    return [spell(term) if is_word(term) else floats_of(term) for term in terms]


def floats_of(values: ArrayLike) -> Floats:
    """Aligned and in C order, as the extension takes them. A field of a record array is neither."""
    import numpy as np

    return np.require(values, np.float32, ("C", "A"))
