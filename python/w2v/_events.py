"""A log of events as the extension takes it: its files, or its cells as text."""

from __future__ import annotations

import itertools
import numbers
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias, TypedDict

from ._inputs import peek
from ._keywords import is_path
from ._types import Path
from .errors import InputError, SettingError

Log: TypeAlias = "Path | Iterable[Path] | Mapping[str, Any] | Iterable[Sequence[Any]] | Any"
"""Files or folders, a data frame, a dict of columns, or rows of `(group, item)` or `(group, item, time)`."""

Chunk: TypeAlias = tuple[list[str], list[str], list[str] | None]

CHUNK_ROWS = 1 << 15


class LogColumns(TypedDict, total=False):
    group_column: str | int | None
    item_column: str | int | None
    time_column: str | int | None
    session_gap: str | float | None
    encoding: str | None
    lossy: bool


class Events(NamedTuple):
    paths: list[Path]
    chunks: Iterable[Chunk]
    integer_ids: bool


def events_of(log: Any, options: Mapping[str, Any]) -> Events:
    if is_path(log):
        return Events([log], (), False)
    if isinstance(log, Mapping) or hasattr(log, "columns"):
        return _events_of_frame(log, options)
    first, rows = peek(log)
    if is_path(first):
        return Events(list(rows), (), False)
    if any(options.get(f"{role}_column") is not None for role in ("group", "item", "time")):
        raise SettingError(
            "rows are (group, item) or (group, item, time), with no names; leave out the columns"
        )
    return _events_of_chunks(_columns_of_rows(rows))


def is_id(value: object) -> bool:
    """Whether a model of integer ids can have it as a word."""
    return isinstance(value, numbers.Integral) and not isinstance(value, bool) and 0 <= int(value) < 2**64


def text_of(cell: Any) -> str:
    """A cell as a CSV file would have it. A missing one is empty."""
    if isinstance(cell, str):
        return cell
    if cell is None or type(cell).__name__ == "NAType" or cell != cell:  # noqa: PLR0124
        return ""
    # pandas turns a column of integers into floats once a cell is missing.
    if isinstance(cell, float) and cell.is_integer():
        return str(int(cell))
    return cell.decode() if isinstance(cell, bytes) else str(cell)


def values_of(column: Any) -> list[Any]:
    """The cells of a column of pandas, Polars, Arrow or NumPy."""
    if getattr(getattr(column, "dtype", None), "kind", "") == "M" and not hasattr(column, "iloc"):
        # NumPy would give nanoseconds as bare integers.
        return [None if cell == "NaT" else cell for cell in column.astype(str).tolist()]
    method = next((name for name in ("to_pylist", "to_list", "tolist") if hasattr(column, name)), None)
    return list(getattr(column, method)() if method else column)


def column_name(frame: Any, role: str, chosen: str | int | None) -> Any:
    """What the frame calls the column of this name in any letter case, or of this number from 1."""
    names = list(frame if isinstance(frame, Mapping) else getattr(frame, "column_names", frame.columns))
    wanted = role if chosen is None else chosen
    found = [name for name in names if name == wanted]
    found = found or [name for name in names if str(name).lower() == str(wanted).lower()]
    if not found and isinstance(wanted, int) and 0 < wanted <= len(names):
        found = [names[wanted - 1]]
    if len(found) != 1:
        fault = "more than one column" if found else "no column"
        raise InputError(f"there is {fault} {wanted!r} among {names[:30]}; name one with {role}_column")
    return found[0]


def _events_of_frame(frame: Any, options: Mapping[str, Any]) -> Events:
    roles = ["group", "item"] + ["time"] * (options.get("time_column") is not None)
    columns = [frame[column_name(frame, role, options.get(f"{role}_column"))] for role in roles]
    if len({len(column) for column in columns}) > 1:
        raise InputError("the log's columns differ in length; give each a cell for every event")
    return _events_of_chunks(
        [values_of(getattr(column, "iloc", column)[start : start + CHUNK_ROWS]) for column in columns]
        for start in range(0, len(columns[0]), CHUNK_ROWS)
    )


def _columns_of_rows(rows: Iterator[Any]) -> Iterator[list[list[Any]]]:
    while chunk := list(itertools.islice(rows, CHUNK_ROWS)):
        widths = {len(row) if isinstance(row, tuple) else 0 for row in chunk}
        if widths not in ({2}, {3}):
            raise TypeError(
                "the log's rows must all be tuples of (group, item), or all of (group, item, time); for lists of "
                "items, give ((number, item) for number, basket in enumerate(baskets) for item in basket)"
            )
        yield [list(column) for column in zip(*chunk, strict=True)]


def _events_of_chunks(chunks: Iterable[list[list[Any]]]) -> Events:
    """The first chunk tells whether the items are integers."""
    first, rest = peek(chunks)
    integer_ids = first is not None and any(map(text_of, first[1])) and _are_ids(first[1])

    def texts(columns: list[list[Any]]) -> Chunk:
        if integer_ids and not _are_ids(columns[1]):
            raise InputError(
                "the first items are integers from 0 up, and later ones are not; give all as strings"
            )
        if any(isinstance(item, list | tuple | set) or getattr(item, "ndim", 0) for item in columns[1][:100]):
            raise TypeError("a cell of the log holds several items; give each its own row, as explode() does")
        groups, items, *times = (list(map(text_of, column)) for column in columns)
        return groups, items, times[0] if times else None

    return Events([], map(texts, rest), integer_ids)


def _are_ids(items: list[Any]) -> bool:
    def fits(item: Any) -> bool:
        is_whole = isinstance(item, float) and item.is_integer()
        return is_id(int(item) if is_whole else item) or not text_of(item)

    return all(map(fits, set(items) if all(type(item) is int for item in items) else items))
