#!/usr/bin/env python3
"""Installs a wheel where there is no compiler, and runs the README's Python example and the command with it."""

import argparse
import os
import shutil
import subprocess
import tempfile
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
CHECKS = """
assert "prince" in dict(model.similar("king"))

# Saving must replace a file that is mapped, and leave the open model whole.
opened = w2v.load("corpus.w2v")
w2v.train("corpus.txt", dim=16).save("corpus.w2v")
assert w2v.load("corpus.w2v").vectors.shape[1] == 16
assert (opened.vectors == model.vectors).all()
"""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("wheel", type=Path)
    wheel = parser.parse_args().wheel.resolve()
    example = (ROOT / "README.md").read_text(encoding="utf-8").split("```python\n")[1].split("```")[0]

    with tempfile.TemporaryDirectory() as scratch:
        venv.create(Path(scratch, "env"), with_pip=True)
        programs = Path(scratch, "env", "Scripts" if os.name == "nt" else "bin")
        shutil.copy(ROOT / "corpora/sample.txt", Path(scratch, "corpus.txt"))

        def run(program: str, *arguments: str) -> None:
            environment = {**os.environ, "PATH": str(programs)}
            subprocess.run([programs / program, *arguments], cwd=scratch, env=environment, check=True)

        run("python", "-m", "pip", "install", "--quiet", "--only-binary", ":all:", str(wheel))
        run("python", "-c", example + CHECKS)
        run("w2v", "similar", "corpus.w2v", "king")


if __name__ == "__main__":
    main()
