"""Runs a benchmark, on Linux. `python scripts/benchmark NAME --help` gives its method and arguments.

First build w2v with `cargo build --release`, and install the tools that it is compared with, its peers, with
`pip install -r scripts/requirements.txt`.
"""

import argparse
import importlib
import os
import sys
import tempfile
from pathlib import Path

MODULES = ["words", "phrases", "scale", "documents", "items", "graphs", "classifier", "filtering", "matcher"]
MODULES += ["queries", "index", "maps", "launches", "tables", "labels"]
MODULES += ["embed", "ranking", "fasttext_calls"]
BENCHMARKS = {name: name for name in MODULES}
BENCHMARKS |= {"all": "whole", "python": "package", "ray": "cluster", "gensim": "drop_in"}

parser = argparse.ArgumentParser("python scripts/benchmark", description=__doc__)
parser.add_argument("name", metavar="NAME", choices=BENCHMARKS, help="one of %(choices)s")
name = parser.parse_args(sys.argv[1:2]).name

# These variables can restrict OpenBLAS to old kernels, which would slow the peers. It reads them as it loads.
for variable in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"):
    os.environ.pop(variable, None)

# Python put this folder on the path. Its parent holds the package, and local_ray.py.
sys.path[0] = str(Path(__file__).resolve().parents[1])
with tempfile.TemporaryDirectory() as scratch:
    importlib.import_module(f"benchmark.{BENCHMARKS[name]}").main(Path(scratch))
