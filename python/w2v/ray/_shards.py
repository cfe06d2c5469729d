"""Divides the corpus among the workers. A shard is a list of sources, and can be read again by a worker's replacement."""

from __future__ import annotations

import heapq
import os
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import ray

from .. import _native
from ..errors import InputError, SettingError

ROWS_AT_ONCE = 20_000
"""How many rows of a table become Python objects at once."""


@dataclass
class Files:
    """Whole files. If `shares` is above 1, only every `shares`-th block of 2 MiB, starting at block `share`."""

    paths: list[str]
    share: int = 0
    shares: int = 1

    def read(self, shard: _native.Shard) -> None:
        shard.read_files(self.paths, self.share, self.shares)


@dataclass
class Block:
    """A column of an Arrow table in Ray's object store."""

    table: ray.ObjectRef[Any]
    column: str

    def read(self, shard: _native.Shard) -> None:
        table = ray.get(self.table)
        for start in range(0, len(table), ROWS_AT_ONCE):
            texts = table.column(self.column).slice(start, ROWS_AT_ONCE).to_pylist()
            # A missing text is an empty one, as in a file.
            shard.read_texts(["" if text is None else text for text in texts], self.column)


Shard = Sequence[Files | Block]


def shard_files(files: list[str], workers: int) -> list[Shard]:
    """Shards of about equal size. A file that is larger than a shard is split between workers."""
    sizes = [max(1, os.path.getsize(file)) for file in files]
    pieces, even = [], sum(sizes) / workers
    for file, size in zip(files, sizes, strict=True):
        # Rounded up, unless the file is only a little larger than a whole number of shards.
        shares = max(1, int(size / even + 0.8))
        pieces += [(size / shares, Files([file], share, shares)) for share in range(shares)]
    shards: list[Shard] = []
    for assigned in _balance(pieces, workers):
        whole = sorted(files.paths[0] for files in assigned if files.shares == 1)
        shards.append([Files(whole)] * bool(whole) + [files for files in assigned if files.shares > 1])
    return shards


def _balance(pieces: list[tuple[float, Files]], workers: int) -> list[list[Files]]:
    """Gives each piece, from the largest down, to the worker that has the least so far."""
    shards: list[list[Files]] = [[] for _ in range(workers)]
    loads = [(0.0, worker) for worker in range(workers)]
    for size, piece in sorted(pieces, key=lambda piece: -piece[0]):
        load, worker = loads[0]
        heapq.heapreplace(loads, (load + size, worker))
        shards[worker].append(piece)
    return shards


def text_column(dataset: Any, name: object) -> tuple[str, bool]:
    """The column to train on, and whether it holds token lists."""
    if dataset.count() == 0:
        raise InputError("the dataset has 0 words: it is empty")
    names = dataset.columns()
    column = str(name) if name is not None else names[0] if len(names) == 1 else "text"
    if column not in names:
        raise SettingError(
            f"the dataset has no column {column!r}; give text_column, one of {', '.join(names)}"
        )
    first = next((row[column] for row in dataset.iter_rows() if row[column] is not None), "")
    return column, not isinstance(first, str)


def shard_dataset(dataset: Any, column: str, workers: int) -> list[Shard]:
    """Shards with the same number of rows each."""
    ends = [dataset.count() * worker // workers for worker in range(1, workers)]
    parts = dataset.split_at_indices(ends) if ends else [dataset]
    return [[Block(table, column) for table in part.to_arrow_refs()] for part in parts]
