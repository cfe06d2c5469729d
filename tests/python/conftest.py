"""Fixtures for the tests that hold w2v against its peers.

W2V names the binary. W2V_DATA names the folder of real data sets, and without it their tests are skipped.
"""

import json
import os
import subprocess
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pytest


@pytest.fixture(scope="session")
def binary() -> str:
    if "W2V" not in os.environ:
        pytest.exit("set W2V to the w2v binary, such as target/release/w2v", returncode=2)
    return str(Path(os.environ["W2V"]).resolve())


@pytest.fixture(scope="session")
def w2v(binary: str) -> Callable[..., Any]:
    """Runs a command with --json, and gives what it prints."""

    def run(*arguments: object) -> Any:
        done = subprocess.run([binary, "--json", *map(str, arguments)], capture_output=True, check=False)
        assert done.returncode == 0, done.stderr.decode()
        return json.loads(done.stdout)

    return run


@pytest.fixture(scope="session")
def data() -> Path:
    if "W2V_DATA" not in os.environ:
        pytest.skip("W2V_DATA is not set")
    return Path(os.environ["W2V_DATA"])
