#!/usr/bin/env python3
"""Runs gensim's own tests of Word2Vec, FastText and Doc2Vec with the classes of `w2v.gensim` in place of gensim's.

    pip install '.[gensim]' pytest testfixtures
    scripts/gensim_tests.py --baseline passes.txt

The tests are first run with gensim's classes, unless the baseline file has that result already. It lists each test that
passes with those and not with ours, and fails if they are more than 5%. It takes several minutes.
"""

import argparse
import importlib
import subprocess
import sys
import tempfile
import types
from pathlib import Path
from typing import Any

CLASSES = {"word2vec": "Word2Vec", "fasttext": "FastText", "doc2vec": "Doc2Vec"}
LEAST_SHARE = 0.95


class Passes:
    """A pytest plugin that writes the name of each test that passes."""

    def __init__(self, path: Path) -> None:
        self.file = path.open("w", buffering=1)

    def pytest_runtest_logreport(self, report: Any) -> None:
        if report.when == "call" and report.passed:
            print(report.nodeid.rpartition("test/")[2], file=self.file)


class Replacement:
    """A pytest plugin that gives the test modules our classes.

    gensim's own modules must keep theirs, since they call `super(Word2Vec, self)`. So the tests get copies of those.
    """

    def pytest_collection_finish(self) -> None:
        import w2v.gensim

        ours = {}
        for module_name, name in CLASSES.items():
            module, own = importlib.import_module(f"gensim.models.{module_name}"), getattr(w2v.gensim, name)
            ours[id(getattr(module, name))] = own
            ours[id(module)] = types.SimpleNamespace(**{**vars(module), name: own})
        for module_name in CLASSES:
            names = vars(sys.modules[f"gensim.test.test_{module_name}"])
            replaced = {name: ours[id(value)] for name, value in names.items() if id(value) in ours}
            assert replaced, f"test_{module_name} no longer names a class or a module to replace"
            names.update(replaced)


def run_here(classes: str, passes: Path, pytest_arguments: list[str]) -> bool:
    """Whether the tests ran to their end, passing or not."""
    import pytest

    package = Path(importlib.import_module("gensim").__path__[0])
    files = [str(package / "test" / f"test_{module}.py") for module in CLASSES]
    options = ["-q", "--tb=short", "--disable-warnings", "-p", "no:cacheprovider", f"--rootdir={package}"]
    # test_fasttext.py imports this class, whose tests would then count twice.
    options.append("--deselect=test/test_fasttext.py::TestWord2VecModel")
    plugins: list[object] = [Passes(passes), Replacement()] if classes == "w2v" else [Passes(passes)]
    outcome = pytest.main([*options, *files, *pytest_arguments], plugins=plugins)
    return outcome in (pytest.ExitCode.OK, pytest.ExitCode.TESTS_FAILED)


def run(classes: str, passes: Path, pytest_arguments: list[str]) -> None:
    subprocess.run([sys.executable, __file__, "--only", classes, str(passes), *pytest_arguments], check=True)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--baseline", type=Path, help="the file that keeps what passes with gensim's classes")
    parser.add_argument("--only", nargs=2, metavar=("gensim|w2v", "FILE"), help="run one side, into FILE")
    arguments, for_pytest = parser.parse_known_args()
    if arguments.only:
        return int(not run_here(arguments.only[0], Path(arguments.only[1]), for_pytest))
    with tempfile.TemporaryDirectory() as folder:
        theirs, ours = Path(folder, "gensim"), Path(folder, "w2v")
        baseline = arguments.baseline or theirs
        if not baseline.exists():
            # A run that is broken off must leave no baseline.
            run("gensim", theirs, for_pytest)
            baseline.write_text(theirs.read_text())
        run("w2v", ours, for_pytest)
        expected = set(baseline.read_text().splitlines())
        failed = sorted(expected - set(ours.read_text().splitlines()))
    print(*(f"fails with w2v's classes: {test}" for test in failed), sep="\n")
    print(
        f"{len(expected) - len(failed)} of the {len(expected)} tests that pass with gensim's classes pass with w2v's"
    )
    return int(not expected or len(failed) > (1 - LEAST_SHARE) * len(expected))


if __name__ == "__main__":
    sys.exit(main())
