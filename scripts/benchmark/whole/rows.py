"""What a list of rows is made of. Each `Row` is compared with the last `Peer` before it."""

import re
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from ..measure import measure
from .inputs import Inputs

Work = Callable[[Inputs], object]


class Quality(NamedTuple):
    name: str
    score: Callable[[Inputs, Any], float]
    """Scores the result of either tool's work. Higher is better."""


class Peer(NamedTuple):
    name: str
    work: Work
    quality: Quality | None = None


class Row(NamedTuple):
    name: str
    """It starts with the command or the call that it covers."""
    work: Work
    key: bool = False


def command(line: str, key: bool = False) -> Row:
    """The row of a command line, in which `{name}` is an attribute of the inputs."""

    def work(inputs: Inputs) -> object:
        arguments = [part.replace("{", "{0.").format(inputs) for part in line.split()]
        return measure(inputs.binary, *arguments, "--device", "cpu", "--quiet")

    return Row("w2v " + re.sub(r"{(\w+?)(_file)?}", lambda field: field[1].upper(), line), work, key)


def each(call: Callable[..., object], *arguments: Iterable[Any]) -> list[Any]:
    return list(map(call, *arguments))
