"""The vectors of documents (paragraph vectors)."""

from __future__ import annotations

import functools
import itertools
import os
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from typing import TYPE_CHECKING, Any, TypeAlias

from . import _native
from ._callback import Epoch, wrap
from ._inputs import peek, refuse_table_rows
from ._keywords import is_path, keywords_of
from ._model import Model, Precision
from ._progress import Progress, warn
from ._search import SearchOptions, check_count, is_word, words_of
from ._stored import Stored
from ._training import split_options
from ._types import Document, Documents, Floats, Path, Text
from .errors import InputError, SettingError

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from ._options import DocumentColumns, DocumentOptions


Item: TypeAlias = tuple[Any, Any]
"""One of the caller's documents, after its key or its position."""
Row: TypeAlias = tuple[str, Any, list[str]]
"""A document as the extension takes it."""


def train_documents(
    documents: Documents,
    *,
    callback: Callable[[Epoch[DocumentModel]], object] | None = None,
    **options: Unpack[DocumentOptions],
) -> DocumentModel:
    """Learns a vector for each document.

    `documents` is a file, a mapping or pandas Series from ids to texts, or an iterable of texts, token lists,
    `Document`s or gensim's `TaggedDocument`s. An item with no id gets its position, from 0. The
    `TaggedDocument`s of a list or a Series may share their first tag, which then has one vector for all of them.

    The options are the flags of `w2v docs train`. They and `callback` work as in `train`.
    """
    keywords, objects = split_options("docs train", options)
    objects.callback = wrap(callback, DocumentModel._of)
    if objects.holdout is not None:
        objects.holdout = _file_or_rows(objects.holdout, "holdout", named=False)[1]
    file, rows = _file_or_rows(documents, "documents", named=True)
    _check_separator(file, options)
    first, rows = peek(rows)
    if first and not isinstance(first[1], str) and objects.model is None and not options.get("tokenizer"):
        # The documents are token lists, so texts for inference should be split at white space too.
        keywords["tokenizer"] = "whitespace"
    with Progress(options.get("quiet")) as progress:
        inner = _native.DocumentModel.train(file, rows, keywords, objects, progress)
    return DocumentModel._of(inner, inner.report())._write_outputs(options)


def _check_separator(file: Path | None, options: Mapping[str, Any]) -> None:
    if file is None and options.get("token_separator"):
        raise SettingError("token_separator is for files; give each text as a list of tokens")


def _file_or_rows(documents: Any, name: str, named: bool) -> tuple[Path | None, Iterator[Row]]:
    """Only `named` documents, which are those to be trained, keep their ids and labels."""
    if is_path(documents):
        return documents, iter(())
    if hasattr(documents, "columns"):
        raise TypeError(f"{name} is a table; give its column of texts, whose index gives the ids")
    items = documents.items() if hasattr(documents, "items") else _numbered(documents, name)
    first, items = peek(items)
    if named and first and _is_tagged(first[1]):
        items = _join_shared_tags(items) if isinstance(documents, Collection) else _refuse_shared_tags(items)
    return None, _rows(refuse_table_rows(itertools.starmap(_document, items), name), name, named)


def _is_tagged(item: object) -> bool:
    """Whether it is one of gensim's `TaggedDocument`s, or looks like one."""
    return hasattr(item, "words") and hasattr(item, "tags")


def _document(id: Any, item: Any) -> Document:
    """`id` is the item's key or position, which counts only if the item has no id of its own."""
    if _is_tagged(item):
        tags = words_of(item.tags, _name) or [id]
        return Document(tags[0], item.words, tags[1:])
    return item if isinstance(item, Document) else Document(id, item)


def _numbered(documents: Iterable[Any], name: str) -> Iterator[Item]:
    for index, item in enumerate(documents):
        if isinstance(item, tuple) and not isinstance(item, Document) and not _is_tagged(item):
            raise TypeError(
                f"{name}[{index}] is a tuple, which could be tokens or an id with a text; "
                "give a list of tokens, or w2v.Document(id, text)"
            )
        if index == 0 and isinstance(item, str) and "." in item and os.path.isfile(item):
            raise TypeError(
                f"{name}[0] names a file, where a text is expected; give one path, or the files' texts"
            )
        yield index, item


def _join_shared_tags(items: Iterable[Item]) -> Iterator[Item]:
    """Makes one document of the `TaggedDocument`s with the same first tag, at the position of the first of them."""
    groups: dict[object, list[Item]] = {}
    for place, (id, item) in enumerate(items):
        groups.setdefault(str(_document(id, item).id) if _is_tagged(item) else place, []).append((id, item))
    for group in groups.values():
        if len(group) == 1:
            yield group[0]
            continue
        tags, texts, labels = zip(*itertools.starmap(_document, group), strict=True)
        text = "\n".join(texts) if isinstance(texts[0], str) else [word for text in texts for word in text]
        yield tags[0], Document(tags[0], text, list(itertools.chain(*labels)))


def _refuse_shared_tags(items: Iterable[Item]) -> Iterator[Item]:
    """A stream may not fit in memory, so its documents cannot be joined."""
    seen = set()
    for id, item in items:
        if _is_tagged(item):
            if (tag := _document(id, item).id) in seen:
                raise InputError(
                    f"several documents have the tag {tag!r}; for one vector a tag, give list(documents), "
                    "or w2v.Document(id, text, labels) with train_labels=True"
                )
            seen.add(tag)
        yield id, item


def _rows(documents: Iterable[Document], name: str, named: bool) -> Iterator[Row]:
    are_strings = set()
    for index, (id, text, labels) in enumerate(documents):
        if isinstance(text, str | list) and text:
            are_strings.add(isinstance(text, str))
        if named and len(are_strings) > 1:
            raise TypeError(
                f"{name}[{index}] mixes strings and token lists, which may spell one word in two ways; give one kind"
            )
        yield (_name(id), text, words_of(labels, _name)) if named else (str(index), text, [])


def _name(name: object) -> str:
    if not is_word(name):
        raise TypeError(f"{name!r} is no id or label; give a str or an int")
    return str(name)


def _warn_of_blanks(blank: int, texts: int) -> None:
    warn([f"{blank} of the {texts} texts have no known word, and get vectors of zeros"])


class DocumentModel(Stored[_native.DocumentModel]):
    """The vectors of documents, and all that is needed to infer more. `train_documents` makes one."""

    _inner_class = _native.DocumentModel

    @classmethod
    def load(cls, path: Path, *, device: str = "auto") -> DocumentModel:
        """Opens a file that `save` or `w2v docs train` wrote. With `device="cuda"`, it infers on a GPU."""
        return cls._of(_native.DocumentModel.open(path, device))

    @functools.cached_property
    def documents(self) -> Model:
        """The trained documents, in the order of the input, with their ids for words."""
        return Model._of(self._inner.tables()[0])

    @functools.cached_property
    def labels(self) -> Model | None:
        """The labels' vectors, under `train_labels`."""
        table = self._inner.tables()[1]
        return None if table is None else Model._of(table)

    @functools.cached_property
    def words(self) -> Model | None:
        """The word vectors, unless DBOW was trained without `train_words`."""
        table = self._inner.tables()[2]
        return None if table is None else Model._of(table)

    @property
    def ids(self) -> list[str]:
        """A read-only list of the documents' ids, in the order of the input."""
        return self.documents.words

    @property
    def vectors(self) -> Floats:
        """A row for each of `ids`: a read-only view, like `Model.vectors`."""
        return self.documents.vectors

    def __len__(self) -> int:
        return len(self.documents)

    def __iter__(self) -> Iterator[str]:
        return iter(self.ids)

    def __contains__(self, id: str | int) -> bool:
        return _name(id) in self.documents

    def __getitem__(self, id: str | int) -> Floats:
        """A copy of a trained document's vector."""
        return self._inner.vector(_name(id))

    def __repr__(self) -> str:
        return f"<w2v.DocumentModel: {len(self):,} documents, {self.documents.dim} dimensions>"

    def compress(
        self, precision: Precision | None = None, max_size: int | str | None = None
    ) -> DocumentModel:
        """A small copy, as `Model.compress` makes. It keeps every document and word, and still infers."""
        size = None if max_size is None else str(max_size)
        return DocumentModel._of(self._inner.compress((precision, size, None)))

    def infer(self, text: Text, *, epochs: int | None = None) -> Floats:
        """The vector of one text or one list of tokens. It is all zeros if no word is known, with a warning.

        The same words always give the same vector. By default `epochs` is the same as in training.
        """
        check_count("epochs", epochs)
        [text] = refuse_table_rows([text], "texts")
        vector, is_blank = self._inner.infer_one(text, epochs)
        if is_blank:
            _warn_of_blanks(1, 1)
        return vector

    def infer_batch(
        self, texts: Documents, *, epochs: int | None = None, **columns: Unpack[DocumentColumns]
    ) -> Floats:
        """A row for each text, inferred on all cores. `texts` is anything that `train_documents` takes."""
        check_count("epochs", epochs)
        file, rows = _file_or_rows(texts, "texts", named=False)
        _check_separator(file, columns)
        vectors, warnings = self._inner.infer(file, rows, keywords_of("docs infer", columns), epochs)
        warn(warnings)
        if blank := len(vectors) - int(vectors.any(axis=1).sum()):
            _warn_of_blanks(blank, len(vectors))
        return vectors

    def with_index(self, recall: float = 0.95, *, seed: int = 1, quiet: bool = False) -> DocumentModel:
        """The same model with an index of its documents, and of its words if it has them. See `Model.with_index`."""
        with Progress(quiet, "steps", "indexing") as progress:
            inner = self._inner.with_index(recall, seed, progress)
        return DocumentModel._of(inner, self.report)

    def similar(
        self, id: str | int, k: int = 10, **options: Unpack[SearchOptions]
    ) -> list[tuple[str, float]]:
        """The ids of the `k` documents nearest to a trained one, with their cosines.

        The options are those of `Model.similar`. For the near-duplicates of every document, call
        `docs.documents.similar_batch(docs.ids, threshold=0.95)`.
        """
        name = _name(id)
        if self.documents._inner.find(name) is None:
            # This raises the error for an unknown id.
            self._inner.vector(name)
        return self.documents.similar(name, k, **options)

    def similar_to_text(
        self, text: Text, k: int = 10, **options: Unpack[SearchOptions]
    ) -> list[tuple[str, float]]:
        """As `similar`, for the vector that is inferred for a text."""
        return self.documents.similar(self.infer(text), k, **options)
