"""Runs a command as a whole process, and takes its time and memory. Linux only."""

import argparse
import os
import platform
import re
import subprocess
import sys
import tempfile
import threading
import time
from dataclasses import dataclass
from pathlib import Path

SLOW_BLAS = ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE")
"""Where they are set, these hold OpenBLAS to old kernels and so slow the peers."""


@dataclass
class Measured:
    seconds: float
    peak_mb: float
    """The highest resident size, mapped files included."""
    anonymous_mb: float
    """The highest RssAnon seen, sampled every 20 ms."""
    output: str


def measure(*command: object) -> Measured:
    environment = {name: value for name, value in os.environ.items() if name not in SLOW_BLAS}
    peaks = {"VmHWM": 0, "RssAnon": 0}
    ended = threading.Event()

    def watch(pid: int) -> None:
        while not ended.wait(0.02):
            try:
                status = Path(f"/proc/{pid}/status").read_text()
            except OSError:
                return
            for name, kilobytes in re.findall(r"(VmHWM|RssAnon):\s+(\d+)", status):
                peaks[name] = max(peaks[name], int(kilobytes))

    with tempfile.TemporaryFile("w+", encoding="utf-8") as output:
        began = time.perf_counter()
        with subprocess.Popen([str(part) for part in command], stdout=output, env=environment) as process:
            threading.Thread(target=watch, args=[process.pid]).start()
        seconds = time.perf_counter() - began
        ended.set()
        if process.returncode != 0:
            sys.exit(f"{' '.join(map(str, command))} exited with {process.returncode}")
        output.seek(0)
        return Measured(seconds, peaks["VmHWM"] * 1024 / 1e6, peaks["RssAnon"] * 1024 / 1e6, output.read())


def benchmark_parser(description: str | None, *paths: str) -> argparse.ArgumentParser:
    """A parser for these paths, the binary and the threads."""
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawTextHelpFormatter)
    for name in paths:
        parser.add_argument(name, metavar=name.upper(), type=Path)
    parser.add_argument("--w2v", default="target/release/w2v")
    parser.add_argument("--threads", type=int, default=2)
    return parser


def cpu() -> str:
    info = Path("/proc/cpuinfo").read_text()
    fields = [
        re.search(rf"^{name}\s*: (.*)", info, re.MULTILINE) for name in ("model name", "cpu family", "model")
    ]
    if not all(fields):
        return platform.machine()
    return "{} (family {}, model {})".format(*(field[1] for field in fields if field))


def print_row(*cells: object, header: bool = False) -> None:
    """A row of a Markdown table."""
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)
    if header:
        print_row(*["---"] * len(cells))
