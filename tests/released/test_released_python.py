"""The names and signatures of the installed Python package."""

import importlib
import inspect
import pkgutil
import re
from collections.abc import Iterator
from functools import partial
from typing import Any

import pytest
from listing import HERE, check, released, requires

import w2v


def is_ours(value: object) -> bool:
    return getattr(value, "__module__", "").startswith("w2v")


def exports() -> Iterator[tuple[str, Any]]:
    yield "w2v.__version__", w2v.__version__
    for module in map(importlib.import_module, ["w2v", "w2v.errors", "w2v.ray"]):
        defined = [name for name, value in vars(module).items() if name[0] != "_" and is_ours(value)]
        for name in getattr(module, "__all__", defined):
            yield f"{module.__name__}.{name}", getattr(module, name)


def options_of(annotation: object) -> list[str]:
    """The keys of `Unpack[Name]`. Its module may import Name only for type checkers, so all are searched."""
    names = re.findall(r"Unpack\[.*?(\w+)\W*\]", str(annotation))
    paths = [found.name for found in pkgutil.walk_packages(w2v.__path__, "w2v.") if "__" not in found.name]
    modules = [vars(importlib.import_module(path)) for path in paths]
    return [
        key for name in names for module in modules if name in module for key in module[name].__annotations__
    ]


def describe_call(path: str, function: Any, skip: int = 0) -> Iterator[str]:
    needed = []
    for place, parameter in enumerate(list(inspect.signature(function).parameters.values())[skip:]):
        if parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
            yield f"{path} takes any {'keyword' if parameter.kind == parameter.VAR_KEYWORD else 'positional'}"
            yield from (f"{path} keyword {key}" for key in options_of(parameter.annotation))
            continue
        # Python passes the arguments of a dunder by position.
        has_name = parameter.kind != parameter.POSITIONAL_ONLY and not path.endswith("__")
        name = parameter.name if has_name else "_"
        yield from [f"{path} keyword {name}"] if has_name else []
        yield from [f"{path} positional {place} {name}"] if parameter.kind != parameter.KEYWORD_ONLY else []
        if parameter.default is parameter.empty:
            needed.append(name if has_name else str(place))
        else:
            yield f"{path} default {name}={parameter.default!r}"
    yield requires(path, needed)


def describe_class(path: str, cls: Any) -> Iterator[str]:
    bases = {base.__name__: base for base in cls.__mro__[:-1] if base.__module__ == "builtins"}
    bases |= {name: base for name, base in exports() if name != path and isinstance(base, type)}
    yield from (f"{path} is a {name}" for name, base in bases.items() if issubclass(cls, base))
    yield from [] if issubclass(cls, BaseException) else describe_call(path, cls)
    yield from [f"{path} unpacks as {' '.join(cls._fields)}"] if issubclass(cls, tuple) else []
    ours = filter(is_ours, cls.__mro__)
    for name in {name for base in ours for name in [*vars(base), *inspect.get_annotations(base)]}:
        member = getattr(cls, name, None)
        if not name.startswith("_") and not callable(member):
            yield f"{path}.{name} is an attribute"
        elif re.fullmatch(r"[^_].*|__(?!init_|new_).*__", name) and inspect.isroutine(member):
            is_static = isinstance(inspect.getattr_static(cls, name), staticmethod | classmethod)
            yield f"{path}.{name} is a {'class ' * is_static}method"
            yield from describe_call(f"{path}.{name}", member, skip=0 if is_static else 1)


def test_the_package_keeps_its_names_and_signatures(pytestconfig: pytest.Config) -> None:
    lines = set()
    for path, value in exports():
        describe = describe_class if isinstance(value, type) else describe_call
        lines |= {path, *(describe(path, value) if callable(value) else [])}
    check("python.txt", lines, pytestconfig)


@pytest.mark.filterwarnings("ignore::w2v.W2vWarning")
def test_each_option_is_accepted_at_run_time() -> None:
    def call(path: str, function: Any, *arguments: object, **given: object) -> Any:
        """Passes None for each released keyword that `**options` takes, and is not `given`."""
        keywords = {line.split()[2] for line in released("python.txt") if line.startswith(f"{path} keyword ")}
        assert keywords, path
        options = dict.fromkeys(keywords - set(inspect.signature(function).parameters))
        return function(*arguments, **options | given)

    texts = (HERE.parent.parent / "corpora/sample.txt").read_text().splitlines()[:200]
    pairs = list(zip(texts[:20], texts[20:40], strict=True))
    train = partial(call, epochs=1, threads=1, device="cpu", quiet=True)

    model = train("w2v.train", w2v.train, [text.split() for text in texts], dim=8)
    call("w2v.Model.similar", model.similar, model.words[0])
    call("w2v.Model.similar_batch", model.similar_batch, model.words[:2])
    call("w2v.Model.analogy", model.analogy, *model.words[:3])
    documents = train("w2v.train_documents", w2v.train_documents, texts, dim=8)
    call("w2v.DocumentModel.infer_batch", documents.infer_batch, texts[:2])
    classifier = train("w2v.Classifier", w2v.Classifier, model).fit(texts[:20], ["a", "b"] * 10)
    assert classifier.set_params(**classifier.get_params()).vectors is model
    matcher = train("w2v.train_matcher", w2v.train_matcher, pairs, dim=8, units=8, buckets=256)
    call("w2v.Matcher.test", matcher.test, pairs)
