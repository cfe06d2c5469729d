"""How many workers there are, and what each asks of the cluster."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import ray

from .. import _native
from ..errors import DeviceError, SettingError


@dataclass(frozen=True)
class WorkerSlot:
    options: dict[str, Any]
    """The worker's own `threads` and `device`."""
    actor_options: dict[str, Any]


def worker_slots(
    workers: int | None, options: Mapping[str, Any], actor_options: Mapping[str, Any]
) -> list[WorkerSlot]:
    machines = [node["Resources"] for node in ray.nodes() if node["Alive"]]  # type: ignore[no-untyped-call]
    cores = [int(machine.get("CPU", 0)) for machine in machines]
    gpus = sum(int(machine.get("GPU", 0)) for machine in machines)
    device = options.get("device") or "auto"
    if device not in ("auto", "cpu", "cuda"):
        raise SettingError(f"device is {device!r}, but Ray chooses each worker's GPU; use auto, cpu or cuda")
    if device == "cpu" or device == "auto" and (options.get("deterministic") or not _native.CUDA):
        gpus = 0
    workers = workers or gpus or max(1, sum(map(bool, cores)))
    if device == "cuda" and gpus < workers and "num_gpus" not in actor_options:
        raise DeviceError(f"the cluster has {gpus} GPUs for {workers} workers; use fewer, or device='auto'")

    share = share_of_cores(cores, workers)
    threads = options.get("threads") or max(1, int(actor_options.get("num_cpus", share)))
    # Where others hold cores, a reservation could wait for as long as they do.
    is_busy = ray.available_resources().get("CPU", 0) < sum(cores)
    slots = []
    for worker in range(workers):
        asked = {
            "num_cpus": 0 if is_busy else min(threads, share),
            "num_gpus": int(worker < gpus),
            "scheduling_strategy": "SPREAD",
        }
        asked |= actor_options
        # In a cluster whose machines differ, one with a GPU may have fewer cores than its share.
        if asked["num_gpus"] and "num_cpus" not in actor_options:
            asked["num_cpus"] = 0
        has_gpu = asked["num_gpus"] and gpus > 0 or device == "cuda"
        slots.append(WorkerSlot({"threads": threads, "device": device if has_gpu else "cpu"}, asked))
    return slots


def share_of_cores(cores: list[int], workers: int) -> float:
    """The most that each worker can reserve on machines with so many `cores`, for all to fit."""
    if not any(cores):
        # The cluster has yet to grow.
        return 1
    for share in range(max(cores), 0, -1):
        if sum(count // share for count in cores) >= workers:
            return share
    # Ray counts in ten-thousandths.
    return math.floor(10_000 / math.ceil(workers / sum(cores))) / 10_000
