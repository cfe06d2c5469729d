"""Warnings, and the progress of training: a bar in a terminal or a notebook, and a log line for each epoch."""

from __future__ import annotations

import logging
import sys
import warnings
from collections.abc import Iterable
from typing import TYPE_CHECKING, NoReturn

from .errors import W2vWarning

if TYPE_CHECKING:
    from tqdm import tqdm
    from typing_extensions import Self

log = logging.getLogger("w2v")


def warn(messages: Iterable[str | None]) -> None:
    """Issues each message as a warning, attributed to the nearest caller outside this package and gensim."""
    frame, level = sys._getframe(), 1
    while frame.f_back and frame.f_globals.get("__name__", "").partition(".")[0] in ("w2v", "gensim"):
        frame, level = frame.f_back, level + 1
    for message in filter(None, messages):
        warnings.warn(message, W2vWarning, stacklevel=level)


def _is_interactive() -> bool:
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    return hasattr(shell, "kernel") or bool(sys.stderr and sys.stderr.isatty())


class Progress:
    """The extension calls these methods, on the thread that started training."""

    def __init__(self, quiet: object, unit: str = "words", stage: str = "training") -> None:
        self._shown = not quiet and _is_interactive()
        self._unit = unit
        self._stage = stage
        self._bar: tqdm[NoReturn] | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._bar is not None:
            self._bar.close()
            self._bar = None

    def read(self, words: int) -> None:
        self._show("reading", words, None)

    def advance(self, done: int, total: int) -> None:
        self._show(self._stage, done, total)

    def note(self, line: str) -> None:
        log.info("%s", line)
        if self._shown:
            from tqdm import tqdm

            tqdm.write(line, file=sys.stderr)

    def warn(self, message: str) -> None:
        if self._bar is not None:
            self._bar.clear()
        warn([message])

    def _show(self, stage: str, done: int, total: int | None) -> None:
        if not self._shown:
            return
        if self._bar is None or self._bar.total != total or done < self._bar.n:
            # The plain text bar, because tqdm's notebook widget needs an extension.
            from tqdm import tqdm

            self.__exit__()
            unit = " " + self._unit
            self._bar = tqdm(desc=stage, initial=done, total=total, unit=unit, unit_scale=True, leave=False)
        self._bar.update(done - self._bar.n)
