"""The subcommands, positionals, flags and values of the binary that W2V names."""

import itertools
import os
import re
import subprocess
from collections.abc import Iterator

import pytest
from listing import check, released, requires


def help_of(*arguments: str) -> subprocess.CompletedProcess[str]:
    """The arguments before `-h` are parsed, so a wrong one fails, and nothing is run."""
    return subprocess.run([os.environ["W2V"], *arguments, "-h"], capture_output=True, text=True, check=False)


def describe(*command: str) -> Iterator[str]:
    text, name = help_of(*command).stdout, " ".join(["w2v", *command])
    flags = re.findall(r"^(?:  (-\w)(?:, )?| {6}(?=--))(--[\w-]+)?( \[?<)?", text, re.MULTILINE)
    for short, long, value in flags:
        yield from [f"{name} {short} is {long}"] if short and long else []
        # An optional value gives both lines.
        yield from [f"{name} {long or short}"] if value != " <" else []
        yield from [f"{name} {long or short} VALUE"] if value else []

    usage = re.sub(r"(--[\w-]+) <.*?>", r"\1", re.findall(r"^Usage: .*", text, re.MULTILINE)[0])
    words = re.sub(r"<--\S+", "one-of-several-flags", usage).replace("[OPTIONS]", "").split()
    needed = [word for word in words if word.startswith(("--", "one-of"))]
    for place, word in enumerate((word for word in words if word[0] in "<["), 1):
        yield f"{name} positional {place}"
        yield from [f"{name} positional {place} repeats"] if word.endswith("...") else []
        needed += [str(place)] if word[0] == "<" else []
    yield requires(name, needed)

    commands = text.partition("\nCommands:\n")[2].partition("\n\n")[0]
    for subcommand in re.findall(r"^  (?!help )(\S+)", commands, re.MULTILINE):
        yield from describe(*command, subcommand)


def is_hidden_flag(line: str) -> bool:
    """Whether the line is of a flag that still parses, as one does that was renamed and kept as an alias."""
    if not (flag := re.fullmatch(r"w2v ([a-z ]*--[\w-]+)( VALUE)?", line)):
        return False
    done = help_of(*flag[1].split())
    return "a value is required" in done.stderr if flag[2] else done.returncode == 0


def test_the_command_keeps_its_arguments(pytestconfig: pytest.Config) -> None:
    shown = set(describe())
    hidden = {line for line in released("command.txt") if line not in shown and is_hidden_flag(line)}
    check("command.txt", shown | hidden, pytestconfig)


def test_the_command_keeps_its_aliases_and_values() -> None:
    assert help_of("train", "--arch", "nonsense").returncode != 0, "-h no longer checks the values before it"
    lines = [line.split() for line in released("spellings.txt") if line and not line.startswith("#")]
    calls = [call for words in lines for call in itertools.product(*(word.split("|") for word in words))]
    refused = [" ".join(call) for call in calls if help_of(*call).returncode != 0]
    assert not refused, "\n".join(refused)
