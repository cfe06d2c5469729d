"""Times the commands, the installed Python package's calls and the crate's, each beside a peer or a yardstick.

Each row runs on a small input and on one a hundred times as large. Those that matter most run once more at a usual size,
which --quick leaves alone, and their names start with `key:`. All inputs are drawn from --seed: texts, baskets and edges
fall into 20 topics, which the quality figures look for. Those figures compare two tools, and say little about real data.

The ratio is the peer's time over w2v's, on all the cores that this process may use. The quickest run counts. A row that
says `singly` is 100 calls, or 10,000 look-ups. A command is timed as a whole process. Its peer is timed as a call, plus
the start of a bare Python. The benchmark fails if a command or a Python call has no row, but for `w2v.ray.train`: see
`ray`. Rust has a row for each job and not for each of its variants. Those rows first build `benches/calls.rs` with cargo.
"""

import inspect
import re
import sys
import time
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import w2v
from w2v.fasttext import FastTextModel

from ..harness import CORES, Table, parser_for
from ..measure import Measured, cpu, measure, timed
from . import tasks, words
from .inputs import KEY, SMALL, Inputs
from .rows import Peer, Quality, Row, RustCall, Work

UNTIMED = {
    "get_params",
    "set_params",
    "get_metadata_routing",
    "set_score_request",
    "get_dimension",
    "with_blend_weight",
}
"""These calls only read or set a field."""
FULL = 4
"""How many times larger the inputs are without --quick."""


@dataclass
class Result:
    seconds: float
    is_process: bool
    quality: str


def run(work: Work, quality: Quality | None, inputs: Inputs, least: float) -> Result:
    """Repeats the work for `least` seconds, and at least twice if it takes under one. Making inputs is not counted."""
    time.sleep(0.05)  # The threads of the tool that ran last go on spinning for a while.
    times: list[float] = []
    spent = 0.0
    while spent < (1 if len(times) < 2 else least):
        inputs.begin()
        seconds, result = timed(work, inputs)
        if isinstance(result, RustCall):
            return Result(result.seconds(least), False, "not scored")
        times.append(result.seconds if isinstance(result, Measured) else seconds - inputs.making)
        spent += times[-1]
    score = f"{quality.score(inputs, result):.3f}" if quality else ""
    return Result(min(times), isinstance(result, Measured), score)


def rows_and_peers() -> Iterator[tuple[Row, Peer]]:
    for entry in [*words.ROWS, *tasks.ROWS]:
        if isinstance(entry, Peer):
            peer = entry
        else:
            yield entry, peer


def subcommands(binary: str, *path: str) -> Iterator[str]:
    listing = measure(binary, *path, "--help").output.partition("\nCommands:\n")[2].partition("\n\n")[0]
    for name in re.findall(r"^  (?!help )(\S+)", listing, re.MULTILINE):
        yield from subcommands(binary, *path, name)
    if not listing:
        yield " ".join(["w2v", *path])


def public_calls() -> Iterator[str]:
    for owner in [*(getattr(w2v, name) for name in w2v.__all__), FastTextModel]:
        if inspect.isfunction(owner):
            yield owner.__qualname__
        elif inspect.isclass(owner) and not issubclass(owner, BaseException | tuple | w2v.Epoch):
            for name, member in inspect.getmembers(owner):
                is_call = inspect.isfunction(member) or inspect.ismethod(member)
                if is_call and not name.startswith("_") and name not in UNTIMED:
                    yield f"{owner.__name__}.{name}"


def without_rows(binary: str) -> list[str]:
    names = [row.name for row, _ in rows_and_peers()]
    wanted = [*subcommands(binary), *public_calls()]
    return [call for call in wanted if not any(re.match(rf"{re.escape(call)}\b", name) for name in names)]


def main(scratch: Path) -> None:
    parser = parser_for(__doc__)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--quick", action="store_true", help=f"inputs {FULL} times smaller, and fewer runs")
    parser.add_argument("--only", default="", metavar="PATTERN", help="a regular expression, such as ^key:")
    parser.add_argument(
        "--scale", type=float, default=1, help="multiplies each input's size, down to a floor"
    )
    args = parser.parse_args(sys.argv[2:])
    warnings.simplefilter("ignore", w2v.W2vWarning)
    faults = [f"{call} has no row" for call in without_rows(args.w2v)]
    scale, least = (args.scale, 0.05) if args.quick else (FULL * args.scale, 1)
    start = min(measure(sys.executable, "-c", "").seconds for _ in range(5))
    lines: list[tuple[float, str, str, float, float, str]] = []
    for form, sizes in [
        ("key: {}", KEY.times(args.scale)),
        ("{} (small)", SMALL.times(scale)),
        ("{} (large)", SMALL.times(100 * scale)),
    ]:
        inputs = Inputs(sizes, args.seed, args.w2v, scratch)
        peers: dict[Peer, Result] = {}
        for row, peer in rows_and_peers():
            name = form.format(row.name)
            if not re.search(args.only, name) or (name.startswith("key:") and not row.key):
                continue
            try:
                if peer not in peers:
                    peers[peer] = run(peer.work, peer.quality, inputs, least)
                ours, theirs = run(row.work, peer.quality, inputs, least), peers[peer]
            except (Exception, SystemExit) as error:  # noqa: BLE001 (the other rows still count)
                faults.append(f"{name} failed: {error!r}")
                print(faults[-1], file=sys.stderr)
                continue
            seconds = theirs.seconds + start * (ours.is_process and not theirs.is_process)
            ratio = seconds / ours.seconds
            quality = f"{peer.quality.name}: {ours.quality}, {theirs.quality}" if peer.quality else ""
            lines.append((ratio, name, peer.name, 1000 * ours.seconds, 1000 * seconds, quality))
            print("{:8.2f}  {}; {}; {:,.3f} and {:,.3f} ms  {}".format(*lines[-1]), file=sys.stderr)

    print(f"Seed {args.seed}; scale {scale:g}; {CORES} cores of {cpu()}")
    times = ["w2v, ms {:,.3f}", "Peer, ms {:,.3f}"]
    table = Table("Ratio {:.2f}", "Call", "Peer or yardstick", *times, "Quality: w2v's, the peer's")
    for line in sorted(lines):
        table.row(*line)
    if faults or not lines:
        sys.exit("\n".join(faults) or f"no row's name matches {args.only}")
