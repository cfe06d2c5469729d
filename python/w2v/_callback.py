"""The caller's function that sees the model after each epoch."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from ._types import Report

ModelT = TypeVar("ModelT")


@dataclass(frozen=True)
class Epoch(Generic[ModelT]):
    """What a training's `callback` is given. If the callback returns True, training ends with this model."""

    number: int
    """From 1."""
    loss: float
    holdout_loss: float | None
    model: ModelT
    """A copy of the model so far, which may be kept."""


def wrap(
    callback: Callable[[Epoch[ModelT]], object] | None, model_of: Callable[[Any, Report], ModelT]
) -> Callable[[Any, Report], bool] | None:
    """The function that the extension calls, which returns whether to stop."""
    if callback is None:
        return None
    if not callable(callback):
        raise TypeError(f"callback is a {type(callback).__name__}; give a function that takes a w2v.Epoch")

    def call(inner: Any, report: Report) -> bool:
        import numpy as np

        number, last = len(report["epochs"]), report["epochs"][-1]
        answer = callback(Epoch(number, last["loss"], last.get("holdout_loss"), model_of(inner, report)))
        # What a lambda happens to return, such as the count of a write, stops nothing.
        return answer is True or answer is np.True_

    return call
