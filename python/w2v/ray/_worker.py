"""The actor that holds a shard and a replica. The extension does the work; see `src/train/ray`."""

import os
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import _native
from .._model import Model
from .._training import split_options
from .._types import Report
from ._shards import Shard

Message = NDArray[np.uint8]


class Worker:
    """`read` and `begin` are idempotent, so after a failure the driver can call them on every worker.

    A method that returns several objects returns a report first, and then a message for each worker.
    """

    def __init__(self, number: int, workers: int) -> None:
        self.number, self.workers = number, workers
        self.facts: Report | None = None
        self.has_begun = False

    def pid(self) -> int:
        return os.getpid()

    def read(self, shard: Shard, options: Mapping[str, Any], own: Mapping[str, Any]) -> Report:
        if self.facts is None:
            self.shard = _native.Shard(_native.WordTrainer(*split_options("train", {**options, **own})))
            for source in shard:
                source.read(self.shard)
            self.facts = self.shard.facts()
        return self.facts

    def counts(self) -> tuple[Any, ...]:
        parts = [self.shard.counts(part) for part in range(_native.PARTS)]
        return None, *(parts[owner :: self.workers] for owner in range(self.workers))

    def sum(self, *counts: list[Message]) -> list[Message]:
        return [self.shard.sum(part) for part in zip(*counts, strict=True)]

    def begin(self, sums: list[Message], tokens: int, merges: int) -> Report:
        if not self.has_begun:
            self.replica = _native.Replica(self.shard, sums, (self.number, self.workers, tokens, merges))
            self.has_begun = True
        return self.replica.status()

    def train(self, *merged: Message) -> tuple[Any, ...]:
        """Applies the previous round's merged changes, if there are any, and trains the next round."""
        status = self.apply(*merged) if merged else self.replica.status()
        changes, seconds = self.replica.train()
        moved = sum(len(message) for side in (merged, changes) for message in self._of_others(side))
        return {**status, "seconds": seconds, "bytes": moved}, *changes

    def merge(self, *changes: Message) -> Message:
        return self.replica.merge(changes)

    def apply(self, *merged: Message) -> Report:
        self.replica.apply(merged)
        return self.replica.status()

    def state(self) -> Message:
        return self.replica.state()

    def rewind(self, state: Message | None) -> None:
        self.replica.rewind(state)

    def finish(self) -> Model:
        return Model._of(self.replica.finish())

    def _of_others(self, messages: Any) -> list[Message]:
        return [message for owner, message in enumerate(messages) if owner != self.number]
