"""Checks for what iterates as if it were text or tokens, and is something else."""

import itertools
import os
import re
import reprlib
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from ._keywords import is_path
from ._progress import warn
from ._types import Path

HEAD = 100
"""How many items are looked at."""


def check_is_list(items: object, name: str, of: str) -> None:
    """A string would give its characters, a mapping its keys, and a table its columns' names."""
    if is_path(items) or isinstance(items, bytes | Mapping) or hasattr(items, "columns"):
        raise TypeError(f"{name} is a {type(items).__name__}, where a list of {of} is expected")


def peek(items: Iterable[Any]) -> tuple[Any, Iterator[Any]]:
    """The first item or None, and all of them."""
    rest = iter(items)
    head = list(itertools.islice(rest, 1))
    return head[0] if head else None, itertools.chain(head, rest)


def paths_or_sentences(corpus: Any) -> tuple[list[Path], Iterable[Any]]:
    """Tells a list of paths from one of sentences, and from one of strings, which is a mistake."""
    if is_path(corpus):
        return [corpus], ()
    check_is_list(corpus, "the corpus", "paths or of token lists")
    first, items = peek(corpus)
    if not is_path(first):
        return [], noticing_rows(items, "corpus")
    head = list(itertools.islice(items, HEAD))
    # A word may happen to name a file, and a path may have a typing error.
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


def noticing_rows(texts: Iterable[Any], name: str) -> Iterator[Any]:
    """`texts`, with a warning if the first seem to be rows of a table, whose cells would pass for tokens."""

    def head() -> Iterator[Any]:
        seen = rows = 0
        for text in itertools.islice(rest, HEAD):
            is_list = isinstance(text, list | tuple) or getattr(text, "ndim", 0) == 1
            cells = itertools.islice(text, 20) if is_list else ()
            seen, rows = seen + 1, rows + any(isinstance(cell, str) and cell.count(" ") > 2 for cell in cells)
            yield text
        if 2 * rows > seen:
            warn(
                [f"the lists in {name} hold whole texts, each taken as one token; give one column of a table"]
            )

    rest = iter(texts)
    return itertools.chain(head(), rest)
