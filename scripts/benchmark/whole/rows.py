"""What a list of rows is made of. Each `Row` is compared with the last `Peer` before it."""

import functools
import json
import re
from collections.abc import Callable, Iterable
from pathlib import Path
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


class RustCall(NamedTuple):
    """A call that `benches/calls.rs` makes, with the files that it is given."""

    name: str
    files: list[Path]

    def seconds(self, least: float) -> float:
        """The quickest run's, of those that fill `least` seconds."""
        return float(measure(rust_program(), least, self.name, *self.files).output)


@functools.cache
def rust_program() -> str:
    manifest = Path(__file__).parents[3] / "Cargo.toml"
    flags = ["--quiet", "--release", "--bench", "calls", "--message-format", "json"]
    messages = map(
        json.loads, measure("cargo", "build", "--manifest-path", manifest, *flags).output.splitlines()
    )
    return str(next(each["executable"] for each in messages if each.get("target", {}).get("name") == "calls"))


def rust(call: str, *files: str) -> Row:
    """The row of a call in Rust. Each of `files` names an attribute of the inputs."""
    return Row(f"Rust's {call}", lambda inputs: RustCall(call, [getattr(inputs, file) for file in files]))


def each(call: Callable[..., object], *arguments: Iterable[Any]) -> list[Any]:
    return list(map(call, *arguments))
