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


def _machines() -> dict[str, dict[str, float]]:
    """The resources of each live node, by its id."""
    return {node["NodeID"]: node["Resources"] for node in ray.nodes() if node["Alive"]}  # type: ignore[no-untyped-call]


def avoid_machines_without_cpus(actor_options: dict[str, Any]) -> dict[str, Any]:
    """A head node is given no CPUs to keep work off it, but a worker that reserves none would fit there."""
    machines = _machines()
    avoided = [id for id, resources in machines.items() if not resources.get("CPU")]
    is_placed = any(map(actor_options.get, ["num_cpus", "num_gpus", "resources", "label_selector"]))
    if is_placed or actor_options["scheduling_strategy"] != "SPREAD" or len(avoided) in (0, len(machines)):
        return actor_options
    return {**actor_options, "label_selector": {"ray.io/node-id": f"!in({','.join(avoided)})"}}


def worker_slots(
    workers: int | None, options: Mapping[str, Any], actor_options: Mapping[str, Any]
) -> list[WorkerSlot]:
    machines = _machines().values()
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
    # If other jobs have reserved CPUs, the workers reserve none: they could wait until those jobs end.
    is_busy = ray.available_resources().get("CPU", 0) < sum(cores)
    slots = []
    for worker in range(workers):
        asked = {
            "num_cpus": 0 if is_busy else min(threads, share),
            "num_gpus": int(worker < gpus),
            "scheduling_strategy": "SPREAD",
        }
        asked |= actor_options
        # In a cluster whose machines differ, one with a GPU may have fewer CPUs than a worker's share.
        if asked["num_gpus"] and "num_cpus" not in actor_options:
            asked["num_cpus"] = 0
        has_gpu = asked["num_gpus"] and gpus > 0 or device == "cuda"
        slots.append(WorkerSlot({"threads": threads, "device": device if has_gpu else "cpu"}, asked))
    return slots


def share_of_cores(cores: list[int], workers: int) -> float:
    """The most CPUs that each worker can reserve so that all fit. `cores` has each machine's number."""
    if not any(cores):
        # An autoscaling cluster has no CPUs until some are asked for.
        return 1
    for share in range(max(cores), 0, -1):
        if sum(count // share for count in cores) >= workers:
            return share
    # Ray counts resources in ten-thousandths.
    return math.floor(10_000 / math.ceil(workers / sum(cores))) / 10_000
