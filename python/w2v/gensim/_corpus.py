"""Passes over a corpus in any of the forms that gensim takes."""

from __future__ import annotations

import itertools
import os
from collections.abc import Collection, Iterable, Iterator, Sized
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from gensim.models.doc2vec import TaggedDocument, TaggedLineDocument
from gensim.models.word2vec import MAX_WORDS_IN_BATCH, LineSentence
from smart_open.compression import get_supported_extensions

from .. import _native
from .._keywords import is_path
from .._types import Path


@dataclass
class Counted:
    """What one pass found."""

    scan: _native.Scan
    words: list[Any]
    documents: Iterable[tuple[int, Any]]
    """Each document's length and tags, if the corpus has tags."""

    def stream(self, wv: Any, words: int) -> _native.Stream:
        """The corpus as rows of `wv`, without those after the first so many `words`."""
        rows = map(wv.key_to_index.get, self.words, itertools.repeat(-1))
        return self.scan.stream(np.fromiter(rows, np.int64, len(self.words)), words)


@dataclass
class Text:
    """A plain file, which the extension reads itself, or else an iterable."""

    iterable: Any
    path: Path | None
    has_tags: bool
    longest: int | None
    """The length of the sentences that a file's lines are cut into."""

    @classmethod
    def of(cls, iterable: Any, path: Any, has_tags: bool) -> Text:
        reader = TaggedLineDocument if has_tags else LineSentence
        iterable = iterable if path is None else reader(path)
        if (
            type(iterable) is reader
            and getattr(iterable, "limit", None) is None
            and _is_plain(iterable.source)
        ):
            longest = None if has_tags else getattr(iterable, "max_sentence_length", MAX_WORDS_IN_BATCH)
            return cls(None, iterable.source, has_tags, longest)
        return cls(iterable, None, has_tags, None)

    def is_constant(self) -> bool:
        """Whether every pass is sure to be the same, unless a callback changes the corpus."""
        return self.path is not None or isinstance(self.iterable, list | tuple | np.ndarray)

    def is_lazy(self) -> bool:
        """Whether reading the corpus may use it up."""
        return self.path is None and not isinstance(self.iterable, Sized)

    def count(self, vocabulary: Collection[Any] | None = None) -> Counted:
        """With a `vocabulary`, other words may be left out."""
        scan, documents = _native.Scan(vocabulary), []

        def words_of(document: Any) -> Any:
            documents.append((len(document.words), tuple(document.tags)))
            return document.words

        if self.path is None:
            scan.read(map(words_of, self.iterable) if self.has_tags else self.iterable)
        else:
            scan.read_file(self.path, self.longest)
            # gensim keeps the lengths only for tags that are no integers.
            documents += [(0, (line,)) for line in range(scan.totals()[1] if self.has_tags else 0)]
        return Counted(scan, scan.words(), documents)


def _is_plain(source: Any) -> bool:
    if not is_path(source) or not os.path.isfile(source):
        return False
    return os.path.splitext(source)[1].lower() not in get_supported_extensions()


def peek_for_strings(text: Text) -> tuple[Text, bool]:
    """The text for one pass, and whether it starts with a string in place of a list of tokens."""
    if text.path is not None:
        return text, False
    rest = iter(text.iterable)
    head = list(itertools.islice(rest, 1))
    has_strings = any(isinstance(item.words if text.has_tags else item, str) for item in head)
    return replace(text, iterable=itertools.chain(head, rest)), has_strings


class _CountedWords:
    """Stands for words that have been counted already."""

    def __init__(self, length: int) -> None:
        self.length = length

    def __len__(self) -> int:
        return self.length

    def __iter__(self) -> Iterator[str]:
        return iter(())


def as_tagged(counted: Counted) -> Iterator[Any]:
    """The documents for gensim to collect their tags from."""
    return (TaggedDocument(_CountedWords(length), tags) for length, tags in counted.documents)
