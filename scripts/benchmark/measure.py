"""Measures the time of a call, or the time and memory of a whole process."""

import json
import platform
import re
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

T = TypeVar("T")


@dataclass(order=True)
class Measured:
    seconds: float
    peak_mb: float
    """The highest resident size, mapped files included."""
    anonymous_mb: float
    """The highest RssAnon seen, sampled every 20 ms."""
    output: str

    def json(self) -> Any:
        return json.loads(self.output)

    def against(self, base: "Measured") -> tuple[float, float]:
        """The seconds, and their ratio to those of `base`."""
        return self.seconds, self.seconds / base.seconds


def timed(work: Callable[..., T], *arguments: object, **options: object) -> tuple[float, T]:
    """The seconds that the call takes, and its result."""
    began = time.perf_counter()
    result = work(*arguments, **options)
    return time.perf_counter() - began, result


def memory_mb(pid: int) -> dict[str, float]:
    status = Path(f"/proc/{pid}/status").read_text()
    return {name: int(size) * 1024 / 1e6 for name, size in re.findall(r"(VmHWM|RssAnon):\s+(\d+)", status)}


def measure(*command: object) -> Measured:
    arguments = [str(part) for part in command]
    peaks = {"VmHWM": 0.0, "RssAnon": 0.0}
    ended = threading.Event()

    def watch(pid: int) -> None:
        with suppress(OSError):  # The process may end at any moment.
            while not ended.wait(0.02):
                for name, size in memory_mb(pid).items():
                    peaks[name] = max(peaks[name], size)

    with tempfile.TemporaryFile("w+", encoding="utf-8") as output:
        began = time.perf_counter()
        with subprocess.Popen(arguments, stdout=output) as process:
            threading.Thread(target=watch, args=[process.pid], daemon=True).start()
        seconds = time.perf_counter() - began
        ended.set()
        if process.returncode != 0:
            sys.exit(f"{' '.join(arguments)} exited with {process.returncode}")
        output.seek(0)
        return Measured(seconds, peaks["VmHWM"], peaks["RssAnon"], output.read())


def cpu() -> str:
    fields = dict(re.findall(r"^(.+?)\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.MULTILINE))
    try:
        return "{model name} (family {cpu family}, model {model})".format_map(fields)
    except KeyError:
        return platform.machine()
