"""The installed package with the CUDA simulator as its driver. Each case is a process, which loads a driver once."""

import os
import subprocess
import sys
import textwrap

import pytest
from conftest import ROOT

import w2v

pytestmark = pytest.mark.skipif(not w2v.BUILT_WITH_CUDA, reason="the package has no CUDA on this system")


@pytest.fixture
def simulate(tmp_path):
    """Runs Python source, and gives the lines of the simulator's log."""

    def run(source):
        log = tmp_path / "log"
        log.write_text("")
        paths = f"{ROOT / 'scripts'}:{ROOT / 'tests/package'}"
        script = "from conftest import *\n" + textwrap.dedent(source)
        subprocess.run(
            [ROOT / "scripts/simulate.sh", sys.executable, "-c", script],
            env={**os.environ, "W2V_SIMULATOR_LOG": str(log), "PYTHONPATH": paths},
            cwd=tmp_path,
            check=True,
        )
        return [line.split() for line in log.read_text().splitlines()]

    return run


def test_a_small_job_on_a_list_leaves_the_driver_alone_and_cuda_uses_it(simulate):
    train = "w2v.train([line.split() for line in open(SAMPLE)], dim=24, sample=0, epochs=2, device={!r})"
    assert simulate(f"assert {train.format('auto')}.report['device'] == 'cpu'") == []
    assert ["cuLaunchKernel", "0"] in simulate(f"assert_learnt({train.format('cuda')})")


def test_ray_s_workers_follow_device_and_move_only_the_rows_that_changed(simulate):
    log = simulate(
        """
        import json, os
        from local_ray import local_cluster

        with local_cluster(num_cpus=2, num_gpus=1):
            assert w2v.ray.train(SAMPLE, dim=24, epochs=1).report["device"] == "cpu"
            assert not open(os.environ["W2V_SIMULATOR_LOG"]).read()

            # Each word occurs twice, so a round changes few of the rows.
            open("rare.txt", "w").write(" ".join(f"w{n}" for n in range(20_000)) * 2)
            options = dict(dim=64, min_count=1, negative=1, window=1, epochs=1, merges=100)
            report = w2v.ray.train("rare.txt", 1, device="cuda", **options).report
            assert report["device"] == "cuda" and report["cluster"]["merges"] >= 8
        """
    )
    model = 2 * 20_000 * 64 * 4
    moved = {way: sum(int(size) for what, size in log if what == way) for way in ("upload", "download")}
    assert model < moved["upload"] < 4.5 * model and model < moved["download"] < 3.5 * model
