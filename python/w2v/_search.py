"""What a search is asked."""

from __future__ import annotations

import numbers
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal, TypeAlias, TypedDict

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
        check_count("k", self.k)
        check_count("top_words", self.top_words)


def check_count(name: str, value: int | None) -> None:
    if value is not None and value < 1:
        raise SettingError(f"{name} is {value}; use 1 or more")


def is_word(value: object) -> bool:
    return isinstance(value, str | numbers.Integral)


def words_of(words: Any, spell: Callable[[Any], str]) -> list[str]:
    """A lone word stands for itself, and not for its characters."""
    return [spell(word) for word in ([words] if is_word(words) else words)]


def terms_of(query: Any, spell: Callable[[Any], str]) -> list[Any]:
    """The words and vectors of a query. Floats make up a vector, and integers are ids."""
    terms = [query] if is_word(query) else list(query)
    if any(isinstance(term, numbers.Real) and not is_word(term) for term in terms):
        return [terms]
    return [spell(term) if is_word(term) else term for term in terms]
