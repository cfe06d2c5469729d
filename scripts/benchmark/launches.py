"""Counts what a training step of each default network asks of a GPU. Run it under scripts/simulate.sh.

Each figure is the mean of the first two steps, on TREC-6 in batches of 32 or on titles and leads in batches of 256.
The kernels' bytes are their loads and stores of global memory, whether or not a cache would serve them.
"""

import os
import random
import sys
from pathlib import Path

from .harness import Harness, Table, parser_for
from .texts import read_rows, write_rows

STEPS = 2


def counts(log: Path) -> list[float]:
    """A step's launches, copies to the GPU, their kB, and the kernels' MB."""
    lines = [(what, int(size)) for what, size in map(str.split, log.read_text().splitlines())]
    names = [what for what, _ in lines]
    # The steps come after the optimiser's state is cleared, and before their losses are read. Only then does the
    # simulator run them, and log each kernel by its name.
    end = names.index("download")
    start = max(place for place in range(end) if names[place] == "cuMemsetD8Async")
    last_update = max(place for place, name in enumerate(names) if name == "update")
    uploads = [size for what, size in lines[start:end] if what == "upload"]
    traffic = sum(size for what, size in lines[: last_update + 1] if what not in ("upload", "download"))
    figures = [names[start:end].count("cuLaunchKernel"), len(uploads), sum(uploads) / 1e3, traffic / 1e6]
    return [figure / STEPS for figure in figures]


def main(scratch: Path) -> None:
    parser = parser_for(__doc__, "data", "model", "--threads")
    harness, log = Harness(parser, scratch), scratch / "log"
    args = harness.args
    args.device = "cuda"
    # As many multiprocessors as an H100 has, since they decide the size of a product's tiles.
    os.environ.update(W2V_SIMULATOR_LOG=str(log), W2V_SIMULATOR_MULTIPROCESSORS="132")
    table = Table("network", "launches {:.0f}", "copies {:.0f}", "sent, kB {:,.1f}", "kernels, MB {:,.1f}")
    for kind, file, batch, choices, flags in [
        (
            "classify",
            "classify/trec6.train.tsv",
            32,
            "mean cnn lstm attention",
            ["--vectors", args.model, "--encoder"],
        ),
        ("match", "pairs/wiki-title-lead.train.tsv.gz", 256, "bag conv", ["--tower"]),
    ]:
        rows = write_rows(
            scratch / "train.tsv", random.Random(1).sample(read_rows(args.data / file), STEPS * batch)
        )
        for choice in choices.split():
            log.write_text("")
            harness.train(rows, *flags, choice, "--batch", batch, "--epochs", 1, "--validation", 0, kind=kind)
            if not log.read_text():
                sys.exit("the driver is not the simulator; run this under scripts/simulate.sh")
            table.row(choice, *counts(log))
