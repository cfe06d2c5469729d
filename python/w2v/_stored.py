"""What all models share: their file, their report and their pickle."""

from __future__ import annotations

import contextlib
import copy
import json
import time
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from . import _native
from ._keywords import is_path
from ._types import Path, Report
from .errors import FileError

if TYPE_CHECKING:
    from typing_extensions import Self


def check_output(output: Path | None, *inputs: object) -> None:
    """Refuses an `output` that cannot take a `.w2v` file, or is one of the `inputs` that are paths."""
    if output is not None:
        _native.check_output(output, [path for path in inputs if is_path(path)])


@contextlib.contextmanager
def attached_to_errors(model: object) -> Iterator[None]:
    """Gives a `FileError` the `model` that has just been trained, which its caller would otherwise never get."""
    try:
        yield
    except FileError as error:
        error.model, error.args = model, (f"{error}. The trained model is this exception's `model`",)
        raise


InnerT = TypeVar("InnerT", bound="_native._Stored")


class Stored(Generic[InnerT]):
    """A model that never changes. It pickles as the bytes of its file, so later releases can read its pickles."""

    _inner_class: type[InnerT]
    _inner: InnerT
    report: Report | None
    """The losses, times and warnings of its training. A model that came from a file has none."""

    def __init__(self) -> None:
        raise TypeError(f"a {type(self).__name__} comes from training, or from its load")

    @classmethod
    def _of(cls, inner: InnerT, report: Report | None = None) -> Self:
        model = cls.__new__(cls)
        model._inner, model.report = inner, report
        return model

    def save(self, path: Path) -> None:
        """Writes a `.w2v` file. Whatever happens, `path` holds the whole old file or the whole new one.

        A `Model` is exported if the name ends in `.bin`, `.txt`, `.vec`, `.npy` or `.tsv`. Any other name that
        promises another format is refused, and so is a path that holds a file which is no model.
        """
        self._inner.save(path)

    def _write_outputs(self, options: Mapping[str, Any]) -> Self:
        """Writes the files that the options `output` and `report` name."""
        began = time.perf_counter()
        with attached_to_errors(self):
            if options.get("output") is not None:
                self._inner.save_trained(options["output"])
            if self.report and "seconds" in self.report:
                for key in ("save", "total"):
                    self.report["seconds"][key] += time.perf_counter() - began
            if options.get("report") is not None:
                _native.write_text(options["report"], json.dumps(self.report, indent=2) + "\n")
        return self

    def __getstate__(self) -> dict[str, Any]:
        return {"file": self._inner.to_bytes(), "report": self.report}

    def __setstate__(self, state: Mapping[str, Any]) -> None:
        self._inner = self._inner_class.from_bytes(state["file"])
        self.report = state["report"]

    def __copy__(self) -> Self:
        return self._of(self._inner, self.report)

    def __deepcopy__(self, _: object) -> Self:
        # The vectors are shared, because scikit-learn deep-copies an estimator's parameters for every fit.
        return self._of(self._inner, copy.deepcopy(self.report))
