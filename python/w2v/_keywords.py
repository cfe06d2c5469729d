"""Keyword arguments as the extension takes them: by name, with their values as text."""

import codecs
import difflib
import functools
import numbers
import os
from collections.abc import Collection, Iterable, Mapping
from typing import Any, TypeGuard

from . import _native
from ._types import Path

GENSIM = {
    "vector_size": "dim",
    "size": "dim",
    "topn": "k",
    "negative": "minus",
    "restrict_vocab": "top_words",
    "workers": "threads",
    "alpha": "lr",
    "iter": "epochs",
    "sg": "arch",
    "dm": "arch",
    "hs": "loss",
    "min_n": "subwords",
    "max_n": "subwords",
    "max_final_vocab": "max_vocab",
    "dbow_words": "train_words",
}
"""gensim's names of options, with ours, for the error that suggests the right one."""

LENGTHS = "tuple[int, int] | str | bool"
"""The type of an option that takes the lengths of n-grams."""

SEPARATORS = {LENGTHS: "-", "Sequence[int]": ","}
"""What stands between the numbers of each type that has several."""


def is_path(value: object) -> TypeGuard[Path]:
    return isinstance(value, str | os.PathLike)


@functools.cache
def options_of(job: str) -> dict[str, str]:
    """Each option, with its type as an annotation would write it."""
    return {name: kind for name, kind in _native.options_of(job).items() if name != "from"}


def check_names(options: Iterable[str], known: Collection[str]) -> None:
    for name in options:
        if name not in known:
            guesses = (
                [GENSIM[name]] if GENSIM.get(name) in known else difflib.get_close_matches(name, known, 1)
            )
            remedy = f"use {guesses[0]}" if guesses else f"there are {', '.join(known)}"
            raise TypeError(f"there is no option {name}; {remedy}")


def keywords_of(job: str, options: Mapping[str, Any]) -> dict[str, str]:
    check_names(options, options_of(job))
    keywords = {}
    for name, value in options.items():
        if value is None:
            continue
        if (kind := options_of(job)[name]) != "bool":
            keywords[name] = _as_text(name, kind, value)
        elif value not in (True, False):
            raise TypeError(f"{name} is {value!r}; give True or False")
        elif value:
            keywords[name] = "true"
    return keywords


def _as_text(name: str, kind: str, value: object) -> str:
    if isinstance(value, bool):
        if kind == "bool | None":
            return "yes" if value else "no"
        if kind == LENGTHS:
            return "3-6" if value else "off"
        raise TypeError(f"{name} is {value}, and is no switch; give it a value, or leave it out")
    if name == "encoding" and isinstance(value, str):
        return _encoding_label(value)
    if is_path(value):
        return os.fsdecode(value)
    if isinstance(value, numbers.Real):
        return str(value)
    if kind in SEPARATORS and isinstance(value, Iterable) and not isinstance(value, bytes | Mapping):
        return SEPARATORS[kind].join(map(str, value))
    raise TypeError(f"{name} is a {type(value).__name__}; give a string, a number or a path")


def _encoding_label(name: str) -> str:
    """The library knows the names of Python's codecs, and not their many aliases."""
    try:
        return codecs.lookup(name).name
    except (LookupError, ValueError):
        # The name may be a label that Python does not know.
        return name
