"""Fixtures for the tests of the installed Python package. Without W2V_DATA, those on real data are skipped."""

import os
import signal
from pathlib import Path

import local_ray  # noqa: F401 (before anything imports Ray)
import pytest

import w2v

ROOT = Path(__file__).parents[2]
SAMPLE = ROOT / "corpora/sample.txt"
QUICK = {"dim": 24, "sample": 0, "epochs": 2, "device": "cpu"}
EXACT = {**QUICK, "deterministic": True}


def assert_learnt(model):
    for word, near, far in [
        ("king", "prince", "father"),
        ("dog", "horse", "apple"),
        ("violin", "piano", "train"),
    ]:
        assert model.similarity(word, near) > max(0.9, model.similarity(word, far) + 0.1), word


@pytest.fixture(scope="session")
def sentences():
    return [line.split() for line in SAMPLE.read_text().splitlines()]


@pytest.fixture(scope="session")
def model():
    return w2v.train(SAMPLE, **EXACT)


@pytest.fixture(scope="session")
def data():
    if "W2V_DATA" not in os.environ:
        pytest.skip("W2V_DATA is not set")
    return Path(os.environ["W2V_DATA"])


@pytest.fixture(scope="session", autouse=True)
def ctrl_c_raises() -> None:
    """A shell starts a background job with SIGINT ignored, and the tests of Ctrl-C would then never end."""
    signal.signal(signal.SIGINT, signal.default_int_handler)
