"""Takes the workers through a run, and replaces those that die. It passes on references, and never sees a row."""

import time
import uuid
from typing import Any

import ray
from ray.exceptions import RayActorError, RayError, RayTaskError

from .. import _native
from .._model import Model
from ..errors import Error, InputError
from ._record import Record
from ._shards import Shard
from ._slots import WorkerSlot
from ._worker import Worker

MOST_FAILURES = 4
"""After so many that the run gets no further between, the cause is no accident."""

OURS = {"max_restarts": 0, "max_task_retries": 0, "max_concurrency": 1}
"""Ray's own restarts would give a worker that has lost its replica, and calls must run in order."""

PATIENCE = 20
"""The seconds after which a wait for the cluster is pointed out."""


class Driver:
    def __init__(
        self,
        options: dict[str, Any],
        slots: list[WorkerSlot],
        shards: list[Shard],
        merges: int,
        record: Record,
    ) -> None:
        self.options, self.slots, self.shards = options, slots, shards
        self.merges, self.record = merges, record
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
        actor = ray.remote(Worker).options(**{**actor_options, **OURS, "name": name})
        return actor.remote(number, len(self.slots))

    def replace_the_dead(self, failure: RayError) -> None:
        reached = self.record.status.get("round", 0)
        self.failures = 1 if reached > self.furthest else self.failures + 1
        self.furthest = max(self.furthest, reached)
        if self.failures == MOST_FAILURES:
            raise Error(
                f"workers failed {self.failures} times and got no further, the last time so: {failure}"
            )
        dead = [number for number, worker in enumerate(self.workers) if not _is_alive(worker)]
        if (
            len(dead) == len(self.workers)
            and self.record.has_ended_an_epoch
            and self.options.get("checkpoint")
        ):
            self.options = {**self.options, "resume": self.options["checkpoint"]}
        for number in dead:
            self.record.replaced += 1
            self.record.warn(f"worker {number} died, and is replaced")
            ray.kill(self.workers[number])
            # Its machine may be gone, and the others full.
            self.workers[number] = self.start(number, {**self.slots[number].actor_options, "num_cpus": 0})

    def assemble(self) -> None:
        """Brings every worker to the last merge that any of them has."""
        self.wait_for_slots()
        options, each = ray.put(self.options), zip(self.workers, self.shards, self.slots, strict=True)
        facts = ray.get([worker.read.remote(shard, options, slot.options) for worker, shard, slot in each])
        tokens = [shard["tokens"] for shard in facts]
        if self.tokens not in ([], tokens):
            raise InputError(
                "the corpus changed during the run, so a new worker cannot go on; train it again"
            )
        self.tokens, self.sums = tokens, self.sums or self.count()
        statuses = ray.get(
            [worker.begin.remote(self.sums, sum(tokens), self.merges) for worker in self.workers]
        )
        if all(status["idle"] for status in statuses):
            raise InputError(_native.respell(statuses[0]["idle"]))

        rounds = [status["round"] for status in statuses]
        ahead = rounds.index(max(rounds))
        state = self.workers[ahead].state.remote() if min(rounds) < max(rounds) else None
        states = [state if own < max(rounds) else None for own in rounds]
        ray.get([worker.rewind.remote(state) for worker, state in zip(self.workers, states, strict=True)])
        if not self.record.status:
            self.record.start(facts, statuses)
        self.record.follow(statuses[ahead])

    def wait_for_slots(self) -> None:
        answers = [worker.pid.remote() for worker in self.workers]
        if waiting := ray.wait(answers, num_returns=len(answers), timeout=PATIENCE)[1]:
            asked = self.slots[answers.index(waiting[0])].actor_options
            self.record.warn(
                f"{len(waiting)} of the workers wait for room in the cluster: they ask for {asked}"
            )

    def count(self) -> Any:
        sums = ray.get(self.exchange("counts", [], "sum")[1])
        return ray.put([part for parts in sums for part in parts])

    def exchange(self, send: str, arguments: list[Any], receive: str) -> tuple[list[Any], list[Any]]:
        """Has each worker `send` to all, and `receive` what was sent to it. Gives the reports, and the results."""
        senders = [
            getattr(worker, send).options(num_returns=1 + len(self.workers)) for worker in self.workers
        ]
        reports, *parcels = zip(*(sender.remote(*arguments) for sender in senders), strict=True)
        each = zip(self.workers, parcels, strict=True)
        return list(reports), [getattr(worker, receive).remote(*theirs) for worker, theirs in each]

    def train(self) -> Model:
        merged: list[Any] = []
        for _ in range(self.record.status["round"], self.record.status["rounds"]):
            began = time.perf_counter()
            reports, merged = self.exchange("train", merged, "merge")
            statuses = ray.get(reports)
            self.record.add_round(time.perf_counter() - began, statuses)
        if merged:
            self.record.follow(ray.get([worker.apply.remote(*merged) for worker in self.workers])[0])
        model: Model = ray.get(self.workers[0].finish.remote())
        model.report = self.record.report(self.tokens)
        return model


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
