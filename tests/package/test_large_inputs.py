"""Ctrl-C, memory limits and forks."""

import multiprocessing
import os
import random
import re
import signal
import subprocess
import sys
import textwrap
import time
import types

import pytest
from conftest import QUICK, SAMPLE

import w2v

pytestmark = pytest.mark.filterwarnings("ignore::w2v.W2vWarning")
on_linux = pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")

LINES = SAMPLE.read_text().splitlines()


@pytest.fixture(scope="module")
def saved(model, tmp_path_factory):
    """A folder with a model of each kind."""
    folder, texts = tmp_path_factory.mktemp("models"), LINES[:200]
    model.save(folder / "words")
    model.export(folder / "words.txt")
    w2v.train_documents(texts, **QUICK | {"dim": 300, "epochs": 20}, output=folder / "documents")
    w2v.Classifier(model, encoder="cnn", epochs=1, output=folder / "classifier").fit(texts, "ab" * 100)
    w2v.train_matcher(
        zip(texts, LINES[200:], strict=False), tower="conv", epochs=1, output=folder / "matcher"
    )
    texts, labels = random.Random(1).choices(LINES, k=4000), range(4000)
    w2v.Classifier(model, epochs=1, hidden=8, validation=0, output=folder / "many-labels").fit(texts, labels)
    return folder


def load_all(folder):
    return types.SimpleNamespace(
        words=w2v.load(folder / "words"),
        documents=w2v.DocumentModel.load(folder / "documents"),
        classifier=w2v.Classifier.load(folder / "classifier"),
        matcher=w2v.Matcher.load(folder / "matcher"),
    )


LONG_CALLS = {
    "predict": lambda m, texts: m.classifier.predict(texts),
    "predict_proba": lambda m, texts: m.classifier.predict_proba(texts),
    "Classifier.test": lambda m, texts: m.classifier.test(texts, ["a"] * len(texts)),
    "infer_batch": lambda m, texts: m.documents.infer_batch(texts, epochs=2),
    "encode": lambda m, texts: m.matcher.encode(texts),
    "index": lambda m, texts: m.matcher.index(texts),
    "rank_batch": lambda m, texts: m.matcher.index(texts[:2]).rank_batch(texts),
    "Matcher.test": lambda m, texts: m.matcher.test(zip(texts, texts, strict=True)),
}


def threads_alive():
    return set(os.listdir("/proc/self/task"))


@on_linux
@pytest.mark.parametrize("name", LONG_CALLS)
def test_ctrl_c_raises_while_the_work_is_still_running(saved, name):
    models = load_all(saved)
    texts = [" ".join(LINES[n % 8000 : n % 8000 + 8]) + f" {n}" for n in range(20_000)]
    # This starts the shared threads, so that any later thread is the work's own.
    models.classifier.predict(texts[:500])
    idle = threads_alive()

    def press_ctrl_c_during_the_work(*_):
        if threads_alive() - idle:
            signal.setitimer(signal.ITIMER_REAL, 0)
            raise KeyboardInterrupt

    previous = signal.signal(signal.SIGALRM, press_ctrl_c_during_the_work)
    try:
        with pytest.raises(KeyboardInterrupt):
            signal.setitimer(signal.ITIMER_REAL, 0.01, 0.01)
            LONG_CALLS[name](models, texts)
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, previous)
    while threads_alive() - idle:
        time.sleep(0.01)
    LONG_CALLS[name](models, texts[:20])


def run_with_spare_memory(saved, megabytes, setup, call):
    """What `call` raises in a new process, whose address space may grow by `megabytes` after `setup`."""
    source = f"""
        import itertools, re, resource, warnings, numpy as np, w2v
        warnings.simplefilter("ignore")
        words, documents = w2v.load("words"), w2v.DocumentModel.load("documents")
        classifier, matcher = w2v.Classifier.load("many-labels"), w2v.Matcher.load("matcher")
        # Threads take address space by the core, so they are started before the limit is set.
        classifier.predict(["king"] * 500)
        {setup}
        size = int(re.search(r"VmSize:\\s+(\\d+)", open("/proc/self/status").read())[1]) * 1024
        resource.setrlimit(resource.RLIMIT_AS, (size + {megabytes} * 10**6,) * 2)
        try:
            {call}
        except w2v.LimitError as error:
            print(error)
    """
    command = [sys.executable, "-c", textwrap.dedent(source)]
    return subprocess.run(command, cwd=saved, check=True, stdout=subprocess.PIPE, text=True).stdout


@on_linux
@pytest.mark.parametrize(
    ("setup", "call"),
    [
        ("texts = ['king'] * 1_500_000", "matcher.encode(texts)"),
        ("texts = ['king'] * 1_500_000", "matcher.index(texts)"),
        ("index = matcher.index(['king'] * 2000)", "index.rank_batch(['king'] * 50_000, 2000)"),
        ("", "matcher.encode(itertools.repeat('king'))"),
        ("", "matcher.test(itertools.repeat(('king ' * 999, 'queen')))"),
        ("", "documents.infer_batch(['king'] * 500_000)"),
        ("", "documents.infer(itertools.repeat('king'))"),
        ("", "classifier.predict_proba(['king'] * 100_000)"),
        ("", "classifier.predict(['king ' * 10_000] * 100_000)"),
        ("", "w2v.Classifier(words).fit(['king ' * 10_000] * 100_000, [0, 1] * 50_000)"),
        ("", "w2v.train([['a', 'b']], holdout=itertools.repeat(['a', 'b']))"),
        ("", "words.similar_batch(['king'] * 100_000, 1000)"),
        ("", "documents.documents[['0'] * 1_000_000]"),
        ("", "documents.infer('a ' * 20_000_000)"),
        ("", "w2v.train_matcher([('a', 'b'), ('c', 'd')], buckets=400_000)"),
        ("matrix = np.zeros((10_000, 5_000), 'f4')", "w2v.Model(range(10_000), matrix)"),
    ],
)
def test_an_input_that_does_not_fit_is_an_error_that_gives_a_size(saved, setup, call):
    assert re.search(r"needs .*[\d.]+ [MG]B of memory", run_with_spare_memory(saved, 100, setup, call))


@on_linux
def test_predict_takes_no_memory_for_each_text_and_label(saved):
    # The table of probabilities would take 320 MB.
    call = "print(len(classifier.predict(['king'] * 20_000)))"
    assert run_with_spare_memory(saved, 100, "", call) == "20000\n"


def use_every_model(folder):
    models = load_all(folder)
    with pytest.raises(w2v.UnknownWordError, match="king"):
        models.words["kinng"]
    return [
        w2v.load(folder / "words.txt").similar_batch(models.words.words),
        models.words.vectors.tolist(),
        models.classifier.predict(LINES[:500]).tolist(),
        models.documents.infer_batch(LINES[:50]).tolist(),
        models.matcher.index(LINES[:500]).rank_batch(LINES[:50], blend=True),
    ]


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_a_forked_child_can_do_all_that_its_parent_has_used_threads_for(saved):
    expected = use_every_model(saved)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(use_every_model, [saved]).get(120) == expected
