"""Which worker reads what. A shard is a list of sources, and can be read again by a worker's replacement."""

from __future__ import annotations

import heapq
import os
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import ray

from .. import _native
from ..errors import InputError, SettingError

ROWS = 20_000
"""How many rows of a table become Python objects at once."""


@dataclass
class Files:
    """Whole files, or of the 2 MiB blocks of their text one in every `shares`."""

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
        for start in range(0, len(table), ROWS):
            texts = table.column(self.column).slice(start, ROWS).to_pylist()
            # A missing text is an empty one, as in a file.
            shard.read_texts(["" if text is None else text for text in texts], self.column)


Shard = Sequence[Files | Block]


def deal_files(files: list[str], workers: int) -> list[Shard]:
    """Shards of about equal size. A file that is larger than that is shared."""
    sizes = [max(1, os.path.getsize(file)) for file in files]
    pieces, even = [], sum(sizes) / workers
    for file, size in zip(files, sizes, strict=True):
        # Rounded up, but for a file that is only a little too large.
        shares = max(1, int(size / even + 0.8))
        pieces += [(size / shares, Files([file], share, shares)) for share in range(shares)]
    shards: list[Shard] = []
    for hand in _deal(pieces, workers):
        whole = sorted(files.paths[0] for files in hand if files.shares == 1)
        shards.append([Files(whole)] * bool(whole) + [files for files in hand if files.shares > 1])
    return shards


def _deal(pieces: list[tuple[float, Files]], workers: int) -> list[list[Files]]:
    hands: list[list[Files]] = [[] for _ in range(workers)]
    loads = [(0.0, worker) for worker in range(workers)]
    for size, piece in sorted(pieces, key=lambda piece: -piece[0]):
        load, worker = loads[0]
        heapq.heapreplace(loads, (load + size, worker))
        hands[worker].append(piece)
    return hands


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


def deal_blocks(dataset: Any, column: str, workers: int) -> list[Shard]:
    """The same number of rows for each worker."""
    ends = [dataset.count() * worker // workers for worker in range(1, workers)]
    parts = dataset.split_at_indices(ends) if ends else [dataset]
    return [[Block(table, column) for table in part.to_arrow_refs()] for part in parts]
