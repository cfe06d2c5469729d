"""Coordinates the workers and replaces those that die. It passes object references, and never holds weights."""

import time
import uuid
from typing import Any

import ray
from ray.exceptions import RayError, RayTaskError

from .._model import Model
from ..errors import Error, InputError
from ._reporter import Reporter
from ._shards import Shard
from ._slots import WorkerSlot, avoid_machines_without_cpus
from ._worker import Worker

MAX_FAILURES = 4
"""The run is given up after this many failures with no progress between them."""

FIXED_ACTOR_OPTIONS = {"max_restarts": 0, "max_task_retries": 0, "max_concurrency": 1}
"""A worker that Ray restarted would have lost its replica, and a worker's calls must run in order."""

WAIT_WARNING_SECONDS = 20
"""How long the workers may wait for resources before the user is warned."""


class Driver:
    def __init__(
        self,
        options: dict[str, Any],
        slots: list[WorkerSlot],
        shards: list[Shard],
        merges: int | None,
        reporter: Reporter,
    ) -> None:
        self.options = options
        self.slots = slots
        self.shards = shards
        self.merges = merges
        self.reporter = reporter
        self.workers: list[Any] = []
        self.tokens: list[int] = []
        self.sums: ray.ObjectRef[Any] | None = None
        self.failures = self.furthest = 0

    def run(self) -> Model:
        try:
            for number, slot in enumerate(self.slots):
                self.workers.append(self.start(number, slot.actor_options))
            while True:
                try:
                    self.synchronize()
                    return self.train()
                except RayError as error:
                    failure = _cause_of(error)
                if not isinstance(failure, RayError):
                    raise failure
                self.replace_dead_workers(failure)
        finally:
            for worker in self.workers:
                ray.kill(worker)

    def start(self, number: int, actor_options: dict[str, Any]) -> Any:
        name = f"w2v-worker-{number}-{uuid.uuid4().hex[:8]}"
        actor = ray.remote(Worker).options(
            **{**avoid_machines_without_cpus(actor_options), **FIXED_ACTOR_OPTIONS, "name": name}
        )
        return actor.remote(number, len(self.slots))

    def replace_dead_workers(self, failure: RayError) -> None:
        reached = self.reporter.status.get("round", 0)
        self.failures = 1 if reached > self.furthest else self.failures + 1
        self.furthest = max(self.furthest, reached)
        if self.failures == MAX_FAILURES:
            raise Error(
                f"workers failed {self.failures} times without progress; the last failure was: {failure}"
            )
        dead = [number for number, worker in enumerate(self.workers) if not _is_alive(worker)]
        for number in dead:
            self.reporter.replaced += 1
            self.reporter.warn(f"worker {number} died, and is replaced")
            ray.kill(self.workers[number])
            # The replacement reserves no CPUs, because its machine may be gone and the others fully reserved.
            self.workers[number] = self.start(number, {**self.slots[number].actor_options, "num_cpus": 0})

    def synchronize(self) -> None:
        """Brings every worker to the last merge that any of them has."""
        self.wait_for_workers()
        options, each = ray.put(self.options), zip(self.workers, self.shards, self.slots, strict=True)
        facts = ray.get([worker.read.remote(shard, options, slot.options) for worker, shard, slot in each])
        tokens = [shard["tokens"] for shard in facts]
        if self.tokens not in ([], tokens):
            raise InputError(
                "the corpus changed during the run, so a new worker cannot go on; train it again"
            )
        self.sums = self.sums or self.count()
        self.tokens = tokens
        merges = self.merges or default_merges(tokens)
        statuses = ray.get([worker.begin.remote(self.sums, sum(tokens), merges) for worker in self.workers])
        if all(status["idle"] for status in statuses):
            raise InputError(statuses[0]["idle"])

        rounds = [status["round"] for status in statuses]
        ahead = rounds.index(max(rounds))
        state = self.workers[ahead].state.remote() if min(rounds) < max(rounds) else None
        states = [state if own < max(rounds) else None for own in rounds]
        ray.get([worker.rewind.remote(state) for worker, state in zip(self.workers, states, strict=True)])
        if not self.reporter.status:
            self.reporter.start(facts, statuses)
        self.reporter.update(statuses[ahead])

    def wait_for_workers(self) -> None:
        answers = [worker.pid.remote() for worker in self.workers]
        if waiting := ray.wait(answers, num_returns=len(answers), timeout=WAIT_WARNING_SECONDS)[1]:
            asked = self.slots[answers.index(waiting[0])].actor_options
            self.reporter.warn(
                f"{len(waiting)} of the workers wait for resources in the cluster: they ask for {asked}"
            )

    def count(self) -> Any:
        sums = ray.get(self.exchange("counts", [], "sum")[1])
        return ray.put([part for parts in sums for part in parts])

    def exchange(self, send: str, arguments: list[Any], receive: str) -> tuple[list[Any], list[Any]]:
        """An all-to-all exchange through two methods of the workers. Returns their reports and their results."""
        senders = [
            getattr(worker, send).options(num_returns=1 + len(self.workers)) for worker in self.workers
        ]
        reports, *messages = zip(*(sender.remote(*arguments) for sender in senders), strict=True)
        each = zip(self.workers, messages, strict=True)
        return list(reports), [getattr(worker, receive).remote(*theirs) for worker, theirs in each]

    def train(self) -> Model:
        merged: list[Any] = []
        for _ in range(self.reporter.status["round"], self.reporter.status["rounds"]):
            began = time.perf_counter()
            reports, merged = self.exchange("train", merged, "merge")
            statuses = ray.get(reports)
            self.reporter.add_round(time.perf_counter() - began, statuses)
        if merged:
            self.reporter.update(ray.get([worker.apply.remote(*merged) for worker in self.workers])[0])
        model: Model = ray.get(self.workers[0].finish.remote())
        model.report = self.reporter.report(self.tokens)
        return model


def default_merges(tokens: list[int]) -> int:
    """The merges of an epoch, for shards of so many tokens.

    A merge takes as long as training on a few hundred thousand words, so it is cheap once in a million. Workers that do
    not merge drift apart, and the more there are, the sooner that costs quality.
    """
    workers = len(tokens)
    return min(64, max(8, 2 * workers**2, sum(tokens) // workers // 1_000_000))


def _cause_of(error: BaseException) -> BaseException:
    """The original error: a task that is given a failed task's result fails with that error as its cause."""
    while isinstance(error, RayTaskError) and error.cause is not None:
        error = error.cause
    return error


def _is_alive(worker: Any) -> bool:
    try:
        ray.get(worker.pid.remote())
    except RayError:
        # Not only RayActorError: a worker that Ray's memory monitor has killed gives OutOfMemoryError.
        return False
    return True
