"""Names for the types that the package's signatures share. NumPy is not imported until an array is needed."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

Path: TypeAlias = str | os.PathLike[str]
Floats: TypeAlias = "NDArray[np.float32]"
Report: TypeAlias = dict[str, Any]
Text: TypeAlias = str | Iterable[str]
"""A string for the tokenizer to split, or a list of tokens."""
Sentences: TypeAlias = Iterable[Iterable[str]] | Iterable[Iterable[int]]
Word: TypeAlias = str | Any
"""A `str`, but an `int` in a model that was trained on integers."""
Pairs: TypeAlias = "Path | Iterable[tuple[str, str] | tuple[str, str, float]]"


class Document(NamedTuple):
    """A text or a list of tokens, with its id and any labels. Integer ids and labels become strings."""

    id: str | int
    text: Text
    labels: str | int | Iterable[str | int] = ()


Documents: TypeAlias = "Path | Mapping[Any, Text] | Iterable[Document | Text]"
