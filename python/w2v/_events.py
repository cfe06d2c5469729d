"""A log of events as the extension takes it: its files, or a table of cells as text. Rust chooses the columns."""

from __future__ import annotations

import contextlib
import datetime
import itertools
import numbers
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, TypeAlias, TypedDict

from ._inputs import peek
from ._keywords import is_path
from ._types import Path
from .errors import InputError, SettingError

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

Log: TypeAlias = "Path | Iterable[Path] | Mapping[str, Any] | Iterable[Sequence[Any]] | Any"
"""Files or folders, a data frame, a dict of columns, or rows of `(group, item)` or `(group, item, time)`."""

Numbers: TypeAlias = "NDArray[np.int64] | NDArray[np.float64]"

Cells: TypeAlias = "list[Any] | Numbers"
"""Consecutive cells of a column, as Python holds them."""

Chunk: TypeAlias = "list[Numbers | str | list[str | list[str]]]"
"""Consecutive rows, as the cells of each column that is read. One string holds cells that each end with a zero."""

Columns: TypeAlias = "Iterator[list[Cells]]"
"""A table chunk by chunk."""

CHUNK_ROWS = 1 << 16

PREVIEW_ROWS = 1000
"""How many rows of a data frame tell what its columns hold."""


class Dialect(TypedDict, total=False):
    separator: str | None
    quotes: bool | None
    comment: str | None
    header: bool | None
    decimal_mark: str | None


class LogColumns(Dialect, total=False):
    group_column: str | int | None
    item_column: str | int | None
    item_separator: str | None
    time_column: str | int | None
    date_order: Literal["dmy", "mdy", "ymd"] | None
    session_gap: str | float | None
    encoding: str | None
    lossy: bool


class Frame(NamedTuple):
    names: list[str]
    first_rows: list[list[str]]
    read: Callable[[list[int], list[int]], tuple[Iterator[Chunk], bool]]
    """From the positions of the columns to read, and of those that name items or nodes: the chunks, and whether those
    names are integers."""
    has_times: bool = False
    """Whether the column `time` is read though no option names it."""


def events_of(log: Any, options: Mapping[str, Any]) -> list[Path] | Frame:
    if is_path(log):
        return [log]
    if isinstance(log, Mapping) or hasattr(log, "columns"):
        return frame_of(log)
    first, rows = peek(log)
    if is_path(first):
        return list(rows)
    if any(options.get(f"{role}_column") is not None for role in ("group", "item", "time")):
        raise SettingError(
            "rows are (group, item) or (group, item, time), with no names; leave out the columns"
        )
    start, chunks = peek(_columns_of_rows(rows))
    columns = start or [[], []]
    names = ["group", "item", "time"][: len(columns)]
    return Frame(
        names, _first_rows(columns), lambda _, ids: _as_text(chunks, ids), has_times=len(columns) == 3
    )


def is_id(value: object) -> bool:
    """Whether a model of integer ids can have this value as a word."""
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
    if isinstance(cell, datetime.timedelta):
        return str(cell.total_seconds())
    return cell.decode() if isinstance(cell, bytes) else str(cell)


def values_of(column: Any) -> list[Any]:
    """The cells of a column of pandas, Polars, Arrow or NumPy."""
    if getattr(getattr(column, "dtype", None), "kind", "") == "M" and not hasattr(column, "iloc"):
        # NumPy would give nanoseconds as bare integers.
        return [None if cell == "NaT" else cell for cell in column.astype(str).tolist()]
    if getattr(getattr(column, "dtype", None), "kind", "") == "m":
        import numpy as np

        column = column / np.timedelta64(1, "s")
    if hasattr(column, "iloc"):
        # For strings, this is ten times as fast as `to_list`.
        column = column.to_numpy(dtype=object)
    method = next((name for name in ("to_pylist", "to_list", "tolist") if hasattr(column, name)), None)
    return list(getattr(column, method)() if method else column)


def _cells_of(column: Any, *, are_names: bool) -> Cells:
    """As `values_of`, but numbers stay in an array. So do times until they are text, unless they `are_names`."""
    import numpy as np

    dtype = getattr(column, "dtype", getattr(column, "type", None))
    if isinstance(dtype, np.dtype) and dtype.kind == "M" and not are_names:
        return values_of(np.asarray(column))
    if found := re.match(r"(u?int)\d|float\d|double", str(dtype).lower()):
        array = np.asanyarray(column)
        # Integers with a missing one have become floats or objects, and may have lost digits.
        if type(array) is np.ndarray and array.ndim == 1 and array.dtype.kind in ("iu" if found[1] else "f"):
            if not found[1]:
                return np.ascontiguousarray(array, np.float64)
            if array.max() < 2**63:
                return np.ascontiguousarray(array, np.int64)
    return values_of(column)


def frame_of(frame: Any, *, mixes_ids: bool = False) -> Frame:
    """A data frame, or a dict of columns. If it `mixes_ids`, integers and strings may both be names, and become strings."""
    names = list(frame if isinstance(frame, Mapping) else getattr(frame, "column_names", frame.columns))

    def column(at: int) -> Any:
        return (
            frame.iloc[:, at].iloc
            if hasattr(frame, "iloc")
            else getattr(frame[names[at]], "iloc", frame[names[at]])
        )

    def read(positions: list[int], ids: list[int]) -> tuple[Iterator[Chunk], bool]:
        lengths = {len(column(at)[:]) for at in positions}
        if len(lengths) > 1:
            raise InputError("the columns differ in length; give each a cell for every row")
        starts = range(0, lengths.pop(), CHUNK_ROWS)

        def chunks(positions: list[int]) -> Columns:
            return (
                [_cells_of(column(at)[start : start + CHUNK_ROWS], are_names=at in ids) for at in positions]
                for start in starts
            )

        if mixes_ids:
            return _as_text(chunks(positions), [])[0], all(
                _are_ids(cells) for chunk in chunks(ids) for cells in chunk
            )
        return _as_text(chunks(positions), [positions.index(at) for at in ids])

    start = [values_of(column(at)[:PREVIEW_ROWS]) for at in range(len(names))]
    return Frame([str(name) for name in names], _first_rows(start), read)


def _is_list(cell: Any) -> bool:
    return isinstance(cell, list | tuple | set) or getattr(cell, "ndim", 0) > 0


def _first_rows(columns: Sequence[Cells]) -> list[list[str]]:
    """A list is shown as empty, since its items need no cutting."""
    rows = itertools.islice(zip(*columns, strict=False), PREVIEW_ROWS)
    return [["[]" if _is_list(cell) else text_of(cell) for cell in row] for row in rows]


def _columns_of_rows(rows: Iterator[Any]) -> Columns:
    widths: set[int] = set()
    while chunk := list(itertools.islice(rows, CHUNK_ROWS)):
        widths |= {len(row) if isinstance(row, tuple) else 0 for row in chunk}
        if widths not in ({2}, {3}):
            raise TypeError(
                "the log's rows must all be tuples of (group, item), or all of (group, item, time); for lists of "
                "items, give ((number, item) for number, basket in enumerate(baskets) for item in basket)"
            )
        yield [list(column) for column in zip(*chunk, strict=True)]


def _as_text(chunks: Columns, ids: list[int]) -> tuple[Iterator[Chunk], bool]:
    """The chunks as text, and whether the columns at `ids` hold integers, which the first chunk tells."""
    first, rest = peek(chunks)
    integer_ids = first is not None and all(
        _are_ids(first[at]) and any(_is_list(cell) or text_of(cell) for cell in first[at]) for at in ids
    )

    def converted(columns: list[Cells]) -> Chunk:
        if integer_ids and not all(_are_ids(columns[at]) for at in ids):
            raise InputError(
                "the first items are integers from 0 up, and later ones are not; give all as strings"
            )
        return list(map(_column_of_chunk, columns))

    return map(converted, rest), integer_ids


def _column_of_chunk(cells: Cells) -> Numbers | str | list[str | list[str]]:
    if not isinstance(cells, list):
        return cells
    with contextlib.suppress(TypeError):
        joined = "\0".join(cells) + "\0"
        if joined.count("\0") == len(cells):
            return joined
    if set(map(type, cells)) <= {int, str}:
        return list(map(str, cells))
    return [list(map(text_of, cell)) if _is_list(cell) else text_of(cell) for cell in cells]


def _are_ids(items: Cells) -> bool:
    if not isinstance(items, list):
        import numpy as np

        present = items[~np.isnan(items)]
        return bool(np.all((present >= 0) & (present < 2.0**64) & (present == np.round(present))))

    def fits(item: Any) -> bool:
        if _is_list(item):
            return all(map(fits, item))
        is_whole = isinstance(item, float) and item.is_integer()
        return is_id(int(item) if is_whole else item) or not text_of(item)

    return all(map(fits, set(items) if all(type(item) is int for item in items) else items))
