"""Checks for arguments that are iterable, and so would be misread as texts or tokens without an error."""

import itertools
import os
import re
import reprlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

from ._keywords import is_path
from ._types import Document, Path

HEAD = 100
"""How many items at the start of an input these checks look at."""


UNSPACED_TEXT = re.compile(r"[\u3040-\u30ff\u4e00-\u9fff]{8}|[\u0e00-\u0e7f]{20}|\w[，。！？、]")
"""More Chinese, Japanese or Thai than a word has."""


def check_is_list(items: object, name: str, of: str) -> None:
    """Refuses a string, a mapping or a table, which would iterate as characters, keys or column names."""
    if is_path(items) or isinstance(items, bytes | Mapping) or hasattr(items, "columns"):
        raise TypeError(f"{name} is a {type(items).__name__}, where a list of {of} is expected")


def peek(items: Iterable[Any]) -> tuple[Any, Iterator[Any]]:
    """The first item or None, and an iterator over all the items."""
    rest = iter(items)
    head = list(itertools.islice(rest, 1))
    return head[0] if head else None, itertools.chain(head, rest)


def paths_or_sentences(corpus: Any) -> tuple[list[Path], Iterable[Any]]:
    """Returns the corpus's paths or its sentences, with the other empty. A list of texts is an error."""
    if is_path(corpus):
        return [corpus], ()
    check_is_list(corpus, "the corpus", "paths or of token lists")
    first, items = peek(corpus)
    if not is_path(first):
        return [], refuse_table_rows(items, "corpus")
    head = list(itertools.islice(items, HEAD))
    # The majority decides, since a word may happen to name a file, and a path may be mistyped.
    texts = [item for item in head if not _seems_a_path(item)]
    if 2 * len(texts) > len(head):
        raise TypeError(
            f"the corpus is a list of strings where token lists are expected, and {reprlib.repr(texts[0])} names "
            "no file; give each sentence as a list of tokens, such as line.split(), or give paths"
        )
    return [*head, *items], ()


def _seems_a_path(item: object) -> bool:
    if not isinstance(item, str):
        return isinstance(item, os.PathLike)
    return os.path.exists(item) or bool(re.fullmatch(r"\S+\.[a-z][a-z0-9]{1,4}", item))


def refuse_table_rows(
    items: Iterable[Any], name: str, is_token: Callable[[str], bool] = lambda _: False
) -> Iterator[Any]:
    """Yields the texts or `Document`s, and raises if most are a table's rows, with whole texts in place of tokens.

    `is_token` tells the cells that a model has as words, whatever they hold.
    """
    rest = iter(items)
    seen = 0
    rows: list[str] = []
    for item in itertools.islice(rest, HEAD):
        text: Any = item.text if isinstance(item, Document) else item
        if isinstance(text, list | tuple) or getattr(text, "ndim", 0) == 1:
            # Beside other tokens, a name such as "new york" is a token too.
            most_words = 1 if len(text) == 1 else 3
            cells = [cell for cell in itertools.islice(text, 20) if isinstance(cell, str)]
            # One look at all cells together clears most lists.
            if _is_text("".join(cells), most_words):
                texts = (cell for cell in cells if _is_text(cell, most_words) and not is_token(cell))
                rows += itertools.islice(texts, 1)
        seen += 1
        yield item
    if 2 * len(rows) > seen:
        raise TypeError(
            f"the lists in {name} hold whole texts, such as {reprlib.repr(rows[0])}, and each would be taken for "
            "one token; give one column of the table, split each text into tokens, or join the words of a real "
            "token with _"
        )
    yield from rest


def _is_text(cell: str, most_words: int) -> bool:
    return (
        len(cell.split(maxsplit=most_words)) > most_words
        or not cell.isascii()
        and bool(UNSPACED_TEXT.search(cell))
    )
