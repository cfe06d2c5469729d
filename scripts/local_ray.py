"""A Ray cluster for tests and benchmarks, which contacts nothing beyond loopback."""

import contextlib
import logging
import os
import site
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from unittest import mock

# Ray reads these as it is imported. The first keeps it from connecting to a public address to find its own.
os.environ |= {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0", "RAY_USAGE_STATS_ENABLED": "0"}

import ray


@contextlib.contextmanager
def local_cluster(**resources: Any) -> Iterator[None]:
    with tempfile.TemporaryDirectory() as home:
        # Without this file, Ray queries the cloud providers' metadata addresses, even with usage statistics off.
        (Path(home) / "ray_bootstrap_config.yaml").write_text("cluster_name: local\n")
        with mock.patch.dict(os.environ, HOME=home, PYTHONUSERBASE=site.getuserbase()):
            ray.init(
                address="local",
                _node_ip_address="127.0.0.1",
                include_dashboard=False,
                logging_level=logging.ERROR,
                **resources,
            )
            try:
                yield
            finally:
                ray.shutdown()
