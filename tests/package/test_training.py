import io
import itertools
import json
import os
import pty
import re
import signal
import subprocess
import sys
import threading
import time
import types
import typing
import warnings
from collections import UserDict

import numpy as np
import pytest
from conftest import EXACT, QUICK, SAMPLE, assert_learnt

import w2v
from w2v import _options
from w2v._keywords import options_of

COMMAND = os.path.join(os.path.dirname(sys.executable), "w2v")


def test_the_installed_command_and_python_write_the_same_bytes(tmp_path):
    flags = "--dim 24 --sample 0 --epochs 2 --deterministic --arch cbow --subwords 3-4 --ns-exponent -0.5"
    subprocess.run([COMMAND, "train", SAMPLE, "-o", tmp_path / "a", *flags.split()], check=True)
    options = {"arch": "cbow", "subwords": (3, 4), "ns_exponent": -0.5, "window": None}
    model = w2v.train(SAMPLE, **EXACT, **options, output=tmp_path / "b", report=tmp_path / "report.json")
    assert (tmp_path / "a").read_bytes() == (tmp_path / "b").read_bytes()
    assert json.loads((tmp_path / "report.json").read_text()) == model.report

    failed = subprocess.run([COMMAND, "similar", tmp_path / "a", "-k", "0"], capture_output=True, check=False)
    assert failed.returncode == 2 and b"Traceback" not in failed.stderr


@pytest.mark.parametrize(
    ("command", "typed", "others"),
    [
        ("train", _options.TrainOptions, set()),
        ("docs train", _options.DocumentOptions, {"position_weights"}),
        ("items train", _options.ItemOptions, set()),
        ("graph train", _options.GraphOptions, set()),
        ("classify train", _options.ClassifierOptions, {"vectors"}),
        ("match train", _options.MatcherOptions, set()),
    ],
)
def test_every_flag_of_the_command_is_a_typed_option(command, typed, others):
    text = subprocess.run(
        [COMMAND, *command.split(), "--help"], capture_output=True, text=True, check=True
    ).stdout
    flags = {
        flag.replace("-", "_") for flag in re.findall(r"^ +(?:-\w, )?--([a-z0-9-]+)", text, re.MULTILINE)
    }
    assert (
        flags - {"help", "json", "csv", "from"}
        == set(typed.__annotations__) | others
        == set(options_of(command))
    )


WIDER = {"init", "vectors", "holdout", "connectors", "class_weights", "session_gap"}
"""The options that take a model, a collection or a number in Python, beside what the flag takes."""


def members(annotation):
    return set(typing.get_args(annotation | None)) - {type(None)}


@pytest.mark.parametrize(
    ("job", "typed"),
    [
        ("train", _options.TrainOptions),
        ("train", _options.PhraseReading),
        ("docs train", _options.DocumentOptions),
        ("docs infer", _options.DocumentColumns),
        ("items train", _options.ItemOptions),
        ("graph train", _options.GraphOptions),
        ("classify train", _options.ClassifierOptions),
        ("classify filter", _options.FilterOptions),
        ("match train", _options.MatcherOptions),
    ],
)
def test_every_keyword_has_the_type_of_its_definition(job, typed):
    # These aliases are strings at run time, so classes stand in for them.
    names = {
        "Model": w2v.Model,
        "Path": os.PathLike,
        "Pairs": os.PathLike | list,
        "Documents": os.PathLike | list,
    }
    for name, annotation in typing.get_type_hints(typed, localns=names).items():
        defined = eval(options_of(job)[name], {**vars(_options), **names})
        # A column has a name or a number.
        defined = members(defined | int if name.endswith("_column") else defined)
        if name in WIDER:
            assert members(annotation) >= defined, name
        else:
            assert members(annotation) == defined, name


def test_token_lists_of_any_kind_give_the_vectors_of_their_file(sentences, model):
    once = ((token for token in sentence) for sentence in sentences)
    for corpus in [
        sentences,
        once,
        [np.array(sentence) for sentence in sentences],
        [SAMPLE],
        iter([str(SAMPLE)]),
    ]:
        trained = w2v.train(corpus, **EXACT)
        assert trained.words == model.words and np.array_equal(trained.vectors, model.vectors)
    assert_learnt(model)


def test_the_iterator_runs_on_the_calling_thread(sentences):
    threads = set()
    w2v.train((threads.add(threading.get_ident()) or sentence for sentence in sentences), **QUICK)
    assert threads == {threading.get_ident()}


def test_integer_tokens_make_a_model_of_ids():
    baskets = [[], *([900 + n % 4, np.uint64(2**64 - 1 - n % 4)] for n in range(30_000))]
    model = w2v.train(baskets, **QUICK)
    assert sorted(model.words)[:2] == [900, 901] and 2**64 - 1 in model and 7 not in model
    assert {word for word, _ in model.similar(900, k=99)} == set(model.words) - {900}


@pytest.mark.parametrize(
    ("corpus", "message"),
    [
        (["the cat sat", "the dog ran"], "list of strings where token lists are expected"),
        (["the", "cat", "."], "list of strings where token lists are expected"),
        (iter(["the cat sat\n"] * 500), "list of strings where token lists are expected"),
        (np.array(["the cat sat"]), "list of strings where token lists are expected"),
        ([["a", "b"], "the cat"], r"corpus\[1\] is 'the cat', of type str; a list of tokens"),
        ([b"the cat"], r"corpus\[0\] is b'the cat'"),
        ([["a"], float("nan")], r"corpus\[1\] is nan"),
        ([["a", None]], r"corpus\[0\]\[1\] is None"),
        ([["a"], [1]], r"corpus\[1\]\[0\] is 1"),
        ([[1, -1]], r"corpus\[0\]\[1\] is -1"),
        ([[["a", "b"]]], r"corpus\[0\]\[0\] is \['a', 'b'\]"),
        ([UserDict(tokens=["a"])], r"corpus\[0\] is"),
        ([io.StringIO("a b")], r"corpus\[0\] is"),
        ({"d1": ["a", "b"]}, "the corpus is a dict"),
    ],
)
def test_what_is_no_list_of_tokens_is_refused(corpus, message):
    with pytest.raises(TypeError, match=message):
        w2v.train(corpus)


@pytest.mark.parametrize("after", [0, 10, 200_000])
def test_an_exception_in_the_iterator_comes_through_unchanged(sentences, after, tmp_path):
    error = ZeroDivisionError("mine")

    def corpus():
        yield from itertools.islice(itertools.cycle(sentences), after)
        raise error

    with pytest.raises(ZeroDivisionError) as caught:
        w2v.train(corpus(), checkpoint=tmp_path / "checkpoint", output=tmp_path / "model")
    assert caught.value is error and caught.traceback[-1].name == "corpus" and not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("options", "kind", "message"),
    [
        ({"dim": 0}, w2v.SettingError, "^dim is 0"),
        ({"dim": 1.5}, w2v.SettingError, '^dim: "1.5" is not a whole number'),
        ({"arch": "sg"}, ValueError, "use skipgram or cbow"),
        ({"vector_size": 8}, TypeError, "no option vector_size; use dim"),
        ({"mincount": 8}, TypeError, "use min_count"),
        ({"freeze": "no"}, TypeError, "True or False"),
        ({"checkpoint": b"state"}, TypeError, "is a bytes"),
        ({"dim": [8]}, TypeError, "is a list"),
        ({"negative": True}, TypeError, "no switch"),
        ({"device": "cuda:99"}, w2v.DeviceError, "(?i)cuda|gpu"),
        ({"output": "/nowhere/model.w2v"}, OSError, "nowhere"),
        ({"init": "nothing.w2v"}, FileNotFoundError, "cannot read nothing.w2v"),
        ({"connectors": ["of"]}, w2v.SettingError, "phrases=True"),
    ],
)
def test_a_bad_option_is_refused_before_a_generator_is_touched(options, kind, message):
    corpus = iter([["first"]])
    with pytest.raises(kind, match=message):
        w2v.train(corpus, **options)
    assert next(corpus) == ["first"]


def test_failures_carry_the_command_s_messages(tmp_path):
    with pytest.raises(w2v.DivergedError, match="training diverged"):
        w2v.train(SAMPLE, lr=1000, **QUICK)
    with pytest.raises(w2v.InputError, match="has 0 words"):
        w2v.train([])
    with pytest.raises(w2v.InputError, match=r"corpus\[0\]\[0\] holds a lone surrogate"):
        w2v.train([["caf\udce9"]])
    with pytest.raises(w2v.MissingFileError, match="typo.txt"):
        w2v.train([str(SAMPLE), "typo.txt"])
    (corpus := tmp_path / "corpus.txt").write_text("a b\n")
    with pytest.raises(w2v.SettingError, match="is an input too"):
        w2v.train(corpus, output=corpus)
    with pytest.warns(w2v.W2vWarning, match="too small") as caught:
        w2v.train(corpus, min_count=1)
    assert caught[0].filename == __file__


def test_an_exception_from_a_sentence_comes_through_too():
    class Sentence:
        def __iter__(self):
            raise TypeError("mine")

    with pytest.raises(TypeError, match="^mine$"):
        w2v.train([["a"], Sentence()])


def test_rows_of_a_table_and_ids_beside_words_are_refused(model):
    with pytest.raises(TypeError, match="hold whole texts"):
        w2v.train([["label", "text"], *[["liked", "it is a good film"]] * 9])
    with pytest.raises(w2v.SettingError, match="tokens are integers"):
        w2v.train([[1, 2]] * 9, init=model)
    with pytest.raises(w2v.MissingFileError):
        w2v.train(["typo.txt"])


def test_a_model_that_cannot_be_saved_is_not_lost(sentences, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (folder := tmp_path / "models").mkdir()

    def corpus():
        yield from sentences
        folder.rmdir()

    with pytest.raises(w2v.FileError, match="exception's `model`") as caught:
        w2v.train(corpus(), output=folder / "model", **QUICK)
    assert_learnt(caught.value.model)
    (rescued,) = tmp_path.iterdir()
    assert rescued.name in str(caught.value)
    assert np.array_equal(w2v.load(rescued).vectors, caught.value.model.vectors)


def test_options_may_be_objects(model, sentences):
    more = [["king", "of", "zorblax"], *sentences[:20]] * 300
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        grown = w2v.train(more, init=model, freeze=True, holdout=iter(sentences[:99]), sample=0)
        joined = w2v.train(more, phrases=True, phrase_scoring="npmi", connectors=["of"], **QUICK)
    assert np.array_equal(grown["king"], model["king"]) and "zorblax" in grown
    assert grown.report["epochs"][0]["holdout_loss"] > 0
    assert "king_of_zorblax" in joined.words


def test_other_threads_run_and_ctrl_c_stops_training_with_a_checkpoint(tmp_path):
    checkpoint = tmp_path / "checkpoint"

    def interrupt():
        while not checkpoint.exists():
            time.sleep(0.01)
        signal.raise_signal(signal.SIGINT)

    threading.Thread(target=interrupt, daemon=True).start()
    with pytest.raises(KeyboardInterrupt):
        w2v.train(SAMPLE, **QUICK | {"epochs": 10**6}, checkpoint=checkpoint)
    assert w2v.load(checkpoint).info()["kind"] == "checkpoint"


def test_progress_shows_on_a_terminal_unless_quiet():
    def shown(options):
        ours, theirs = pty.openpty()
        code = f"import w2v; w2v.train({str(SAMPLE)!r}, dim=8, sample=0, {options})"
        subprocess.run(
            [sys.executable, "-c", code],
            stderr=theirs,
            env=os.environ | {"TQDM_NCOLS": "80", "TQDM_NROWS": "24"},
            check=True,
        )
        os.write(theirs, b"end")
        text = b""
        while not text.endswith(b"end"):
            text += os.read(ours, 1 << 16)
        return text

    assert re.search(rb"training: +\d+%.*epoch 5/5  loss", shown(""), re.DOTALL)
    assert shown("quiet=True") == b"end"


def test_progress_shows_in_a_notebook_and_otherwise_goes_to_the_log(monkeypatch, capsys, caplog):
    with caplog.at_level("INFO", "w2v"):
        w2v.train(SAMPLE, **QUICK)
    assert "epoch 2/2" in caplog.text and capsys.readouterr().err == ""
    shell = types.SimpleNamespace(kernel=object())
    monkeypatch.setitem(sys.modules, "IPython", types.SimpleNamespace(get_ipython=lambda: shell))
    w2v.train(SAMPLE, **QUICK)
    assert re.search(r"training: .*epoch 2/2", capsys.readouterr().err, re.DOTALL)
