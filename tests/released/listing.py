"""A listing is a file with a line for each thing that released programs may rely on."""

from collections.abc import Iterable
from pathlib import Path

import pytest

HERE = Path(__file__).parent


def released(name: str) -> list[str]:
    return (HERE / name).read_text().splitlines()


def requires(subject: str, names: Iterable[str]) -> str:
    """The line for all that a caller must supply. Its list may shrink, and may not grow."""
    return " ".join([subject, "requires:", *sorted(names)])


def is_kept(line: str, current: set[str]) -> bool:
    subject, marker, _ = line.partition(" requires:")
    if not marker:
        return line in current
    return any(now.startswith(subject + marker) and set(now.split()) <= set(line.split()) for now in current)


def check(name: str, current: set[str], config: pytest.Config) -> None:
    if lost := [line for line in released(name) if not is_kept(line, current)]:
        added = sorted(current.difference(released(name)))
        changes = [f"- {line}" for line in lost] + [f"+ {line}" for line in added]
        pytest.fail("\n".join([f"{name} has lost the lines marked -", *changes]), pytrace=False)
    if config.getoption("rewrite"):
        (HERE / name).write_text("".join(f"{line}\n" for line in sorted(current)))
