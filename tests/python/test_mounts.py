"""Outputs under a bind mount, as in a container. The test is in Python because it must skip itself at run time."""

import shutil
import subprocess

import pytest


def test_an_output_that_is_a_bind_mount_is_refused_until_its_folder_is_mounted(binary, w2v, tmp_path):
    if not shutil.which("unshare") or subprocess.run(["unshare", "-rm", "true"], check=False).returncode:
        pytest.skip("this system allows no mount namespace")
    (tmp_path / "text").write_text("a b a b")
    (tmp_path / "host").mkdir()
    (tmp_path / "mounted").mkdir()
    (tmp_path / "mounted/model").touch()
    model = tmp_path / "host/model"
    w2v("train", tmp_path / "text", "--min-count", 1, "--dim", 2, "--epochs", 1, "-o", model)

    def train_after(mount):
        script = f'mount --bind {mount} && "$0" train text --min-count 1 --dim 3 --epochs 1 -o mounted/model'
        command = ["unshare", "-rm", "sh", "-c", script, binary]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)

    said = train_after("host/model mounted/model").stderr
    assert said.startswith("error:") and "mount the folder" in said, said
    assert w2v("info", model)["dim"] == 2
    assert train_after("host mounted").returncode == 0
    assert w2v("info", model)["dim"] == 3
