"""On three nodes that share nothing but a bridge and the corpus's folder."""

import json
import os
import secrets
import shutil
import site
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
from conftest import EXACT, SAMPLE, assert_learnt

import w2v

UNSHARE = ["unshare", "--map-root-user", "--net", "--pid", "--kill-child", "--mount-proc"]
PROBE = ["sh", "-c", "ip link add bridge0 type bridge && ip link add cable0 master bridge0 type veth"]


def test_a_run_that_loses_a_whole_node_gives_the_same_model(tmp_path):
    if not shutil.which("unshare") or subprocess.run([*UNSHARE, *PROBE], check=False).returncode:
        pytest.skip("needs network namespaces and `ip`")
    lines = SAMPLE.read_text().splitlines(keepends=True)
    for part in range(3):
        (tmp_path / f"{part}.txt").write_text("".join(lines[part::3]))
    # pytest's folders have names too long for Ray's sockets.
    with tempfile.TemporaryDirectory() as home, tempfile.TemporaryDirectory() as own:
        # Without this file, Ray queries the cloud providers' metadata addresses.
        Path(home, "ray_bootstrap_config.yaml").write_text("cluster_name: local\n")
        environment = os.environ | {
            "HOME": home,
            "PYTHONUSERBASE": site.getuserbase(),
            "TMPDIR": own,
            "RAY_USAGE_STATS_ENABLED": "0",
            # local_ray turns this off. Ray now looks for a route to the outside, and the namespaces have none.
            "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "1",
            "RAY_AUTH_TOKEN": secrets.token_hex(32),
            # By default Ray takes about a minute to give a node up.
            "RAY_health_check_period_ms": "500",
            "RAY_health_check_timeout_ms": "3000",
        }
        script = [sys.executable, Path(__file__).with_name("ray_hosts.py"), tmp_path, json.dumps(EXACT)]
        subprocess.run([*UNSHARE, *script], env=environment, check=True, timeout=300)
    assert_learnt(w2v.load(tmp_path / "model.w2v"))
