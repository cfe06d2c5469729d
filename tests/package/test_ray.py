"""On a real local cluster, on loopback."""

import contextlib
import itertools
import lzma
import os
import signal
import time

import numpy as np
import pytest
import ray
from conftest import EXACT, QUICK, SAMPLE, assert_learnt
from local_ray import local_cluster

import w2v
from w2v._progress import Progress
from w2v.ray._driver import default_merges
from w2v.ray._slots import avoid_machines_without_cpus, share_of_cores


@pytest.fixture(scope="module", autouse=True)
def cluster():
    with local_cluster(num_cpus=2):
        assert ray.util.get_node_ip_address() == "127.0.0.1"
        yield


@pytest.fixture(scope="module")
def parts(tmp_path_factory):
    folder, lines = tmp_path_factory.mktemp("parts"), SAMPLE.read_text().splitlines(keepends=True)
    for part in range(3):
        # `split` is too rare in any one part, and common enough in all.
        (folder / f"{part}.txt").write_text("".join(lines[part::3]) + "the split split\n")
    return folder


@pytest.fixture(scope="module")
def undisturbed(parts):
    return w2v.ray.train(parts, 3, **EXACT)


@contextlib.contextmanager
def killing(plan):
    """Kills the planned workers of this cluster when progress has been shown so many times."""
    calls, advance = itertools.count(), Progress.advance

    def kill(*arguments):
        for number in plan.get(next(calls), ()):
            (name,) = [
                name for name in ray.util.list_named_actors() if name.startswith(f"w2v-worker-{number}-")
            ]
            os.kill(ray.get(ray.get_actor(name).pid.remote()), signal.SIGKILL)
        advance(*arguments)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Progress, "advance", kill)
        yield


def test_the_counts_of_all_shards_make_one_vocabulary(parts, undisturbed):
    alone = w2v.train(parts, **EXACT)
    assert (
        "split" in alone
        and undisturbed.words == alone.words
        and np.array_equal(undisturbed.counts, alone.counts)
    )
    assert undisturbed.report["corpus_words"] == alone.report["corpus_words"]
    assert undisturbed.report["epochs"][1]["loss"] == pytest.approx(
        alone.report["epochs"][1]["loss"], rel=0.03
    )
    assert_learnt(undisturbed)


def test_killed_workers_are_replaced_and_nothing_is_skipped_or_trained_twice(parts, undisturbed):
    with killing({5: [0], 16: [1, 2]}), pytest.warns(w2v.W2vWarning, match="died, and is replaced"):
        model = w2v.ray.train(parts, 3, **EXACT)
    assert model.report["cluster"]["replaced"] == 3 and model.report["epochs"] == undisturbed.report["epochs"]
    assert np.array_equal(model.vectors, undisturbed.vectors)
    assert_learnt(model)


def test_a_worker_that_ray_kills_for_memory_is_replaced(parts, undisturbed, monkeypatch):
    def get(*arguments, get=ray.get, **options):
        """Ray reports such a death with this error in place of the usual one, on every later call too."""
        try:
            return get(*arguments, **options)
        except ray.exceptions.RayActorError:
            raise ray.exceptions.OutOfMemoryError("the node was low on memory") from None

    monkeypatch.setattr(ray, "get", get)
    with killing({5: [1]}), pytest.warns(w2v.W2vWarning, match="worker 1 died"):
        model = w2v.ray.train(parts, 3, **EXACT)
    assert np.array_equal(model.vectors, undisturbed.vectors)


def test_workers_that_reserve_no_cpus_keep_off_a_machine_that_has_none(parts, monkeypatch):
    (real,), options = ray.nodes(), {"num_cpus": 0, "num_gpus": 0, "scheduling_strategy": "SPREAD"}
    other = {**real, "NodeID": ray.NodeID.from_random().hex()}

    monkeypatch.setattr(ray, "nodes", lambda: [real, {**other, "Resources": {}}])
    selector = avoid_machines_without_cpus(options)["label_selector"]
    assert selector == {"ray.io/node-id": f"!in({other['NodeID']})"}
    for placed in [{"num_gpus": 1}, {"resources": {"disk": 1}}]:
        assert avoid_machines_without_cpus(options | placed) == options | placed
    with killing({5: [1]}), pytest.warns(w2v.W2vWarning, match="worker 1 died"):
        assert_learnt(w2v.ray.train(parts, 2, actor_options={"num_cpus": 0}, **QUICK))


def test_with_no_worker_left_the_run_goes_on_from_its_checkpoint(parts, undisturbed, tmp_path):
    last = undisturbed.report["cluster"]["merges"] - 2
    with killing({last: [0, 1, 2]}), pytest.warns(w2v.W2vWarning) as caught:
        model = w2v.ray.train(parts, 3, **EXACT, checkpoint=tmp_path / "checkpoint")
    assert "goes back to epoch 2" in str(caught[-1].message)
    assert np.array_equal(model.vectors, undisturbed.vectors)


def test_more_workers_and_more_text_get_more_merges():
    shards = [[10], [10**6] * 2, [10**6] * 4, [10**6] * 9, [20 * 10**6] * 2, [10**9] * 2]
    assert [default_merges(tokens) for tokens in shards] == [8, 8, 32, 64, 20, 64]


def test_a_dataset_of_texts_or_of_tokens(sentences, model):
    texts = ray.data.from_items([{"id": 0, "text": " ".join(tokens).upper()} for tokens in sentences])
    tokens = ray.data.from_items([{"words": tokens} for tokens in [None, *sentences]])
    for dataset, workers in [(texts, 2), (tokens, 1)]:
        trained = w2v.ray.train(dataset, workers, **QUICK)
        assert trained.words == model.words and np.array_equal(trained.counts, model.counts)
        assert_learnt(trained)
    with pytest.raises(w2v.SettingError, match="no column 'body'; give text_column, one of id, text"):
        w2v.ray.train(texts, text_column="body")


def test_one_file_is_shared_and_the_options_of_a_run_apply(model, sentences, tmp_path):
    (corpus := tmp_path / "corpus.txt").write_text(SAMPLE.read_text() * 9 + "the zorblax\n" * 5)
    options = {"init": model, "freeze": True, "subwords": (3, 3), "loss": "both", "epochs": 1, "merges": 4}
    grown = w2v.ray.train(corpus, 2, holdout=iter(sentences[:50]), output=tmp_path / "model", **options)
    shards = grown.report["cluster"]["shard_words"]
    assert min(shards) > 0 and sum(shards) == len(corpus.read_text().split())
    assert np.array_equal(grown["king"], model["king"]) and "zorblax" in w2v.load(tmp_path / "model").words
    assert grown.report["epochs"][0]["holdout_loss"] > 0


def test_position_weights_and_decay_train_as_on_one_machine(parts):
    options = {**QUICK, "position_weights": True, "window": 3}
    cluster, alone = w2v.ray.train(parts, 2, **options), w2v.train(parts, **options)
    assert_learnt(cluster)
    lengths = [np.linalg.norm(model.input_vectors) for model in (cluster, alone)]
    assert 0.7 < lengths[0] / lengths[1] < 1.3
    assert np.abs(cluster.vectors.mean(0)).max() < 1e-5 < np.abs(cluster.input_vectors.mean(0)).max()


def test_errors_come_from_the_workers_as_they_are(tmp_path):
    (corpus := tmp_path / "corpus.txt").write_bytes(b"caf\xe9\n")
    with pytest.raises(w2v.InputError, match='line 1.*encoding="latin1"') as caught:
        w2v.ray.train(corpus, 1)
    assert type(caught.value) is w2v.InputError
    os.mkfifo(tmp_path / "pipe")
    with pytest.raises(w2v.InputError, match="only once"):
        w2v.ray.train(tmp_path / "pipe")
    with pytest.raises(w2v.SettingError, match="w2v phrases"):
        w2v.ray.train(SAMPLE, phrases=True)
    with pytest.raises(TypeError, match="give paths, or a Dataset"):
        w2v.ray.train([["a", "b"]])


@pytest.mark.filterwarnings("ignore::w2v.W2vWarning")
def test_a_cluster_whose_cores_are_taken_and_a_dataset_of_arrays():
    dataset = ray.data.from_numpy(np.array([["a", "b", "c"]] * 40))
    taken = ray.util.placement_group([{"CPU": 1}])
    ray.get(taken.ready())
    while ray.available_resources().get("CPU") != 1:
        time.sleep(0.05)
    assert w2v.ray.train(dataset, 2, epochs=1).words == ["a", "b", "c"]
    ray.util.remove_placement_group(taken)


def test_workers_reserve_no_more_cores_than_fit():
    cases = [([8, 8], 2), ([8, 8], 3), ([16, 4, 0], 2), ([2], 4), ([1], 3)]
    assert [share_of_cores(*case) for case in cases] == [8, 4, 8, 0.5, 0.3333]


def test_wiki8_on_four_workers_reaches_the_floor_though_one_is_killed(data, tmp_path):
    text = lzma.decompress((data / "wiki8.xz").read_bytes())
    cuts = [0, *(text.index(b" ", len(text) * part // 4) for part in (1, 2, 3)), len(text)]
    for part, (start, end) in enumerate(itertools.pairwise(cuts)):
        (tmp_path / f"{part}.txt").write_bytes(text[start:end])
    with killing({100: [2]}), pytest.warns(w2v.W2vWarning, match="worker 2 died"):
        model = w2v.ray.train(tmp_path, 4, device="cpu")
    assert model.score_analogies(data / "eval/questions-words.txt")["accuracy"] >= 0.36


def test_a_classifier_labels_a_dataset(tmp_path):
    w2v.Classifier(lr=0.05, output=tmp_path / "model").fit(["purr", "bark"] * 60, ["cat", "dog"] * 60)

    class Label:
        def __init__(self, path):
            self.classifier = w2v.Classifier.load(path)

        def __call__(self, batch):
            return {**batch, "label": self.classifier.predict(batch["text"])}

    rows = ray.data.from_items([{"text": "bark"}, {"text": "purr"}], override_num_blocks=1)
    pool = ray.data.ActorPoolStrategy(size=1)
    labelled = rows.map_batches(Label, fn_constructor_args=[tmp_path / "model"], compute=pool)
    assert [row["label"] for row in labelled.take_all()] == ["dog", "cat"]
