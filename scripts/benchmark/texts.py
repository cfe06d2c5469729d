"""Reads, cuts and writes the benchmarks' text."""

import gzip
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, TypeVar

from numpy.typing import NDArray

T = TypeVar("T")
Rows = list[list[str]]
SENTENCE = 1000
"""The most words in a line or a list that a peer gets, since gensim drops the rest of a long one."""


def chunks(items: Sequence[T], size: int) -> list[Sequence[T]]:
    return [items[start : start + size] for start in range(0, len(items), size)]


def fold(corpus: Path, scratch: Path) -> tuple[Path, int]:
    """A copy of the corpus with at most SENTENCE words a line, and the number of its words."""
    folded, total = scratch / "folded.txt", 0
    with corpus.open(encoding="utf-8") as lines, folded.open("w", encoding="utf-8") as out:
        for words in map(str.split, lines):
            out.writelines(" ".join(sentence) + "\n" for sentence in chunks(words, SENTENCE))
            total += len(words)
    return folded, total


def read_rows(path: Path) -> Rows:
    """The rows of a tab-separated file, which may be gzipped."""
    data = path.read_bytes()
    text = (gzip.decompress(data) if path.suffix == ".gz" else data).decode()
    return [line.split("\t") for line in text.split("\n") if line]


def write_rows(path: Path, rows: Iterable[Sequence[str]]) -> Path:
    path.write_text("".join("\t".join(row) + "\n" for row in rows), encoding="utf-8")
    return path


def write_numbers(path: Path, header: str, blocks: Iterable[NDArray[Any]]) -> None:
    """Writes CSV with two columns, from arrays whose values are rounded down."""
    with path.open("w", encoding="utf-8") as file:
        print(header, file=file)
        for block in blocks:
            file.write("%d,%d\n" * len(block) % tuple(block.astype(int).ravel().tolist()))
