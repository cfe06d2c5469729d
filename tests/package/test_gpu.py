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


def test_work_on_a_second_gpu_leaves_the_caller_s_context_current(simulate):
    log = simulate(
        """
        import ctypes, gc, os

        os.environ["W2V_SIMULATOR_DEVICES"] = "2"
        cuda, theirs, current = ctypes.CDLL("libcuda.so.1"), ctypes.c_void_p(), ctypes.c_void_p()
        cuda.cuDevicePrimaryCtxRetain(ctypes.byref(theirs), 0)
        cuda.cuCtxSetCurrent(theirs)

        def assert_is_theirs():
            cuda.cuCtxGetCurrent(ctypes.byref(current))
            assert current.value == theirs.value

        pairs = [("money back", "Returns are free"), ("delivery time", "We ship within two days")]
        w2v.train_matcher(pairs, buckets=64, units=8, dim=8, epochs=1, device="cuda:1", output="m.w2v")
        matcher = w2v.Matcher.load("m.w2v", device="cuda:1")
        assert_is_theirs()
        matcher.encode(["free delivery"])
        assert_is_theirs()
        del matcher
        gc.collect()
        assert_is_theirs()
        """
    )
    theirs, *ours = (line[1] for line in log if line[0] == "device")
    assert (theirs, set(ours)) == ("0", {"1"})
    assert ["cuLaunchKernel", "0"] in log and ["cuMemFree_v2", "0"] in log
    assert ["cuCtxSynchronize", "0"] not in log


def test_a_matcher_and_a_model_of_documents_load_onto_the_gpu(simulate):
    log = simulate(
        """
        import numpy

        pairs = [("money back", "Returns are free"), ("delivery time", "We ship within two days")]
        matcher = w2v.train_matcher(pairs, buckets=64, units=8, dim=8, epochs=1, device="cuda", output="m.w2v")
        assert matcher.report["device"] == "cuda"
        found = w2v.Matcher.load("m.w2v", device="cuda").encode(["free delivery"])
        assert numpy.allclose(found, matcher.encode(["free delivery"]), atol=1e-5)

        options = dict(dim=8, min_count=1, sample=0, epochs=20, lr=0.025)
        documents = w2v.train_documents(["a b c", "c d e"], **options, output="d.w2v")
        found = w2v.DocumentModel.load("d.w2v", device="cuda").infer("a b")
        assert found.any() and numpy.allclose(found, documents.infer("a b"), atol=1e-5)
        """
    )
    kernels = [name for name, _ in log]
    assert "skipgram" in kernels and "normalize" in kernels[kernels.index("publish") :]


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


def test_gensim_s_classes_train_on_the_gpu(simulate):
    log = simulate(
        """
        from gensim.models.doc2vec import TaggedDocument
        from w2v.gensim import Doc2Vec, FastText

        texts = [[f"{'ab'[n % 2] * 4}{(n + at * at) % 9}" for at in range(20)] for n in range(40)]
        options = dict(vector_size=16, sample=0, epochs=3, alpha=0.1, device="cuda")
        words = FastText(texts, sg=1, hs=1, negative=0, bucket=999, **options).wv
        assert words.similarity("aaaa1", "aaaa2") > words.similarity("aaaa1", "bbbb1") + 0.3
        tags = Doc2Vec([TaggedDocument(text, [n]) for n, text in enumerate(texts)], dm=0, **options | {"epochs": 9}).dv
        assert all(tag % 2 == 0 for tag, _ in tags.most_similar(0, topn=5))
        """
    )
    assert ["cuLaunchKernel", "0"] in log
