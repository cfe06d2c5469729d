"""Takes the workers through a run, and replaces those that die. It passes on references, and never sees a row."""

import collections
import time
import uuid
from dataclasses import dataclass
from typing import Any

import ray
from ray.exceptions import RayActorError, RayError, RayTaskError

from .._model import Model
from .._progress import Progress
from .._types import Report
from ..errors import Error, InputError
from ._places import Seat
from ._shards import Shard
from ._worker import Worker

MOST_FAILURES = 4
"""After so many with no merge between them, the cause is no accident."""

OURS = {"max_restarts": 0, "max_task_retries": 0, "max_concurrency": 1}
"""Ray's own restarts would give a worker that has lost its replica, and calls must run in order."""

PATIENCE = 20
"""The seconds after which a wait for the cluster is pointed out."""


@dataclass
class Totals:
    """Of the rounds that were trained."""

    rounds: int = 0
    words: int = 0
    seconds: float = 0.0
    merging: float = 0.0
    bytes: int = 0


class Driver:
    def __init__(
        self, options: dict[str, Any], seats: list[Seat], shards: list[Shard], merges: int, progress: Progress
    ) -> None:
        self.options, self.seats, self.shards = options, seats, shards
        self.merges, self.progress = merges, progress
        self.workers: list[Any] = []
        self.tokens: list[int] | None = None
        self.sums: ray.ObjectRef[Any] | None = None
        self.status: Report | None = None
        self.began, self.read_seconds = time.perf_counter(), 0.0
        self.totals, self.failures, self.replaced = Totals(), 0, 0
        self.warnings: list[str] = []
        self.has_checkpoint = False

    def run(self) -> Model:
        try:
            self.workers.extend(
                self.start(number, seat.actor_options) for number, seat in enumerate(self.seats)
            )
            while True:
                try:
                    self.assemble()
                    return self.train()
                except RayError as error:
                    failure = _cause_of(error)
                if not isinstance(failure, RayError):
                    raise failure
                self.replace_the_dead(failure)
        finally:
            for worker in self.workers:
                ray.kill(worker)

    def start(self, number: int, actor_options: dict[str, Any]) -> Any:
        name = f"w2v-worker-{number}-{uuid.uuid4().hex[:8]}"
        return (
            ray.remote(Worker)
            .options(**{**actor_options, **OURS, "name": name})
            .remote(number, len(self.seats))
        )

    def replace_the_dead(self, failure: RayError) -> None:
        self.failures += 1
        if self.failures == MOST_FAILURES:
            raise Error(
                f"workers failed {self.failures} times with no merge between, the last time so: {failure}"
            )
        dead = [number for number, worker in enumerate(self.workers) if not _is_alive(worker)]
        if len(dead) == len(self.workers) and self.has_checkpoint:
            self.options = {**self.options, "resume": self.options["checkpoint"]}
        for number in dead:
            self.warn(f"worker {number} died, and is replaced", once=False)
            ray.kill(self.workers[number])
            # Its machine may be gone, and the others full.
            self.workers[number] = self.start(number, {**self.seats[number].actor_options, "num_cpus": 0})
        self.replaced += len(dead)

    def assemble(self) -> None:
        """Brings every worker to the last merge that any of them has."""
        self.wait_for_seats()
        options = ray.put(self.options)
        places = zip(self.workers, self.shards, self.seats, strict=True)
        facts = ray.get([worker.read.remote(shard, options, seat.options) for worker, shard, seat in places])
        tokens = [shard["tokens"] for shard in facts]
        if self.tokens not in (None, tokens):
            raise InputError(
                "the corpus changed during the run, so a new worker cannot go on; train it again"
            )
        self.tokens = tokens
        self.sums = self.sums or self.count()
        statuses = ray.get(
            [worker.begin.remote(self.sums, sum(tokens), self.merges) for worker in self.workers]
        )
        if all(status["idle"] for status in statuses):
            raise InputError(statuses[0]["idle"])

        ahead, status = max(zip(self.workers, statuses, strict=True), key=lambda pair: pair[1]["round"])
        behind = [other["round"] < status["round"] for other in statuses]
        state = ahead.state.remote() if any(behind) else None
        lagging = zip(self.workers, behind, strict=True)
        ray.get([worker.rewind.remote(state if lags else None) for worker, lags in lagging])

        if self.status is None:
            self.announce(facts, statuses)
            self.status = status
        elif status["round"] < self.status["round"]:
            self.warn(
                f"no worker was left, so the run goes back to epoch {len(status['epochs']) + 1}", once=False
            )
        self.follow(status)

    def wait_for_seats(self) -> None:
        answers = [worker.pid.remote() for worker in self.workers]
        if waiting := ray.wait(answers, num_returns=len(answers), timeout=PATIENCE)[1]:
            asked = self.seats[answers.index(waiting[0])].actor_options
            self.warn(
                f"{len(waiting)} of the workers wait for the cluster to have room for {asked}; see actor_options"
            )

    def count(self) -> Any:
        counts = [
            worker.counts.options(num_returns=1 + len(self.workers)).remote()[1:] for worker in self.workers
        ]
        sums = ray.get(self.each_owner("sum", counts))
        return ray.put([part for parts in sums for part in parts])

    def each_owner(self, method: str, sent: list[list[Any]]) -> list[Any]:
        """Gives each worker what all have `sent` to it."""
        return [
            getattr(worker, method).remote(*theirs)
            for worker, theirs in zip(self.workers, zip(*sent, strict=True), strict=True)
        ]

    def train(self) -> Model:
        assert self.status is not None
        merged: list[Any] = []
        for _ in range(self.status["round"], self.status["rounds"]):
            began = time.perf_counter()
            sent = [
                worker.train.options(num_returns=1 + len(self.workers)).remote(*merged)
                for worker in self.workers
            ]
            merged = self.each_owner("merge", [theirs[1:] for theirs in sent])
            statuses = ray.get([theirs[0] for theirs in sent])
            seconds = time.perf_counter() - began
            self.totals.rounds += 1
            self.totals.seconds += seconds
            self.totals.merging += seconds - max(status["seconds"] for status in statuses)
            self.totals.bytes += sum(status["bytes"] for status in statuses)
            self.follow(statuses[0])
        if merged:
            self.follow(ray.get([worker.apply.remote(*merged) for worker in self.workers])[0])
        model: Model = ray.get(self.workers[0].finish.remote())
        model.report = self.report(self.status)
        return model

    def announce(self, facts: list[Report], statuses: list[Report]) -> None:
        self.read_seconds, report = time.perf_counter() - self.began, statuses[0]["report"]
        for source in [*facts, report]:
            for warning in source["warnings"]:
                self.warn(warning)
        if idle := sum(bool(status["idle"]) for status in statuses):
            self.warn(f"{idle} of the {len(statuses)} workers have nothing to train on; use fewer")
        devices = collections.Counter(status["device"] for status in statuses)
        self.progress.note(
            f"{report['corpus_words']:,} words, {report['vocabulary']:,} in the vocabulary; training on "
            + ", ".join(f"{count} × {device}" for device, count in devices.items())
        )

    def follow(self, status: Report) -> None:
        """Shows what has happened since the last status."""
        assert self.status is not None
        before, self.status = self.status, status
        if status["round"] > before["round"]:
            self.failures = 0
        self.totals.words += status["words"] - before["words"]
        self.progress.advance(status["words"], status["total"])
        for number, epoch in list(enumerate(status["epochs"], 1))[len(before["epochs"]) :]:
            self.has_checkpoint = self.options.get("checkpoint") is not None
            holdout = f"  holdout loss {epoch['holdout_loss']:.4f}" if "holdout_loss" in epoch else ""
            self.progress.note(f"epoch {number}/{status['of']}  loss {epoch['loss']:.4f}{holdout}")

    def warn(self, message: str, once: bool = True) -> None:
        if not (once and message in self.warnings):
            self.warnings.append(message)
            self.progress.warn(message)

    def report(self, status: Report) -> Report:
        totals, rounds = self.totals, max(1, self.totals.rounds)
        total = time.perf_counter() - self.began
        return {
            **status["report"],
            "seconds": {"read": self.read_seconds, "train": totals.seconds, "save": 0.0, "total": total},
            "words_per_second": totals.words / (totals.seconds or 1.0),
            "epochs": status["epochs"],
            "warnings": self.warnings,
            "cluster": {
                "workers": len(self.workers),
                "replaced": self.replaced,
                "shard_words": self.tokens,
                "merges": totals.rounds,
                "bytes_per_merge": totals.bytes / rounds,
                "seconds_per_merge": totals.merging / rounds,
            },
        }


def _cause_of(error: BaseException) -> BaseException:
    """A task that was given a failed task's result fails too."""
    while isinstance(error, RayTaskError) and error.cause is not None:
        error = error.cause
    return error


def _is_alive(worker: Any) -> bool:
    try:
        ray.get(worker.pid.remote())
    except RayActorError:
        return False
    return True
