"""Errors and warnings name options as Python does."""

import errno
import inspect
import pickle
import typing

import pytest
from conftest import QUICK, SAMPLE

import w2v
from w2v import _native, _options, _search


def test_errors_spell_options_as_keywords(model, tmp_path):
    with pytest.raises(w2v.InputError, match="at min_count=9 .* lower min_count, or"):
        w2v.train([["a", "b"]], min_count=9)
    with pytest.raises(w2v.SettingError, match='and device="cuda"$'):
        w2v.train(SAMPLE, deterministic=True, device="cuda")
    with pytest.raises(w2v.DeviceError, match='use `device="cpu"`$'):
        w2v.train(SAMPLE, device="cuda:99")
    with pytest.raises(w2v.SettingError, match="add phrases=True$"):
        w2v.train(SAMPLE, phrase_passes=2)
    with pytest.raises(w2v.SettingError, match="give format with one of"):
        model.export(tmp_path / "vectors")
    with pytest.raises(w2v.FileError, match=r"\(temp_dir moves it\)"):
        w2v.train(SAMPLE, temp_dir=tmp_path / "missing")


def test_warnings_and_reports_spell_options_as_keywords(sentences):
    with pytest.warns(w2v.W2vWarning) as caught:
        model = w2v.train(sentences[:20], epochs=1, sample=1e-4)
    shown = [str(warning.message) for warning in caught]
    assert (
        shown == model.report["warnings"]
        and "leave out epochs and sample" in shown[-1]
        and "--" not in "".join(shown)
    )


@pytest.mark.parametrize("word", ["--dim", "a --dim 3 b", 'a" --dim `b', "`a --dim", "a\\"])
def test_a_user_s_quoted_text_is_left_alone(model, word):
    quoted = '"' + word.replace("\\", "\\\\").replace('"', '\\"') + '"'
    with pytest.raises(w2v.UnknownWordError) as caught:
        model[word]
    assert quoted in str(caught.value)


@pytest.mark.parametrize("name", ["--dim", "--min-count.txt", "run--dim 3.txt", 'a 5" disk.txt', "`it`s"])
def test_a_file_s_name_is_left_alone(tmp_path, name):
    (path := tmp_path / name).write_bytes(b"caf\xe9\n")
    with pytest.raises(w2v.InputError, match='encoding="latin1".* with lossy=True$') as caught:
        w2v.train(path, **QUICK)
    assert str(caught.value).startswith(f"{path}, line 1")


def test_every_option_that_a_message_names_is_a_keyword():
    public = [getattr(w2v, name) for name in w2v.__all__]
    methods = [method for owner in public if inspect.isclass(owner) for method in vars(owner).values()]
    functions = filter(inspect.isfunction, public + methods)
    keywords = {name for function in functions for name in inspect.signature(function).parameters}
    for typed in filter(typing.is_typeddict, [*vars(_options).values(), *vars(_search).values()]):
        keywords |= set(typed.__annotations__)
    assert set(_native.keywords_in_messages()) - keywords == set()


def test_a_file_error_has_the_system_s_code_even_after_pickling(tmp_path):
    (tmp_path / "file").touch()
    for path, code in [(tmp_path / "missing", errno.ENOENT), (tmp_path / "file/inside", errno.ENOTDIR)]:
        with pytest.raises(w2v.FileError, match="^cannot read") as caught:
            w2v.load(path)
        again = pickle.loads(pickle.dumps(caught.value))
        assert caught.value.errno == again.errno == code
        assert (type(again), str(again)) == (type(caught.value), str(caught.value))
