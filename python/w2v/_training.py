"""Training word vectors on one machine."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from . import _native
from ._callback import Epoch, wrap
from ._inputs import paths_or_sentences
from ._keywords import is_path, keywords_of
from ._model import Model, model_of
from ._progress import Progress
from ._types import Path, Sentences
from .errors import SettingError

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from ._options import TrainOptions


def train(
    corpus: Path | Iterable[Path] | Sentences,
    *,
    callback: Callable[[Epoch[Model]], object] | None = None,
    **options: Unpack[TrainOptions],
) -> Model:
    """Learns word vectors.

    `corpus` is a file or a folder, a list of those, or any iterable of token lists. An iterable is run once, so
    a generator will do. Its tokens are used unchanged, and may be integer ids in place of strings.

    The options are the flags of `w2v train` with `_` for `-`, and have the same defaults:

        w2v.train("corpus.txt", arch="cbow", dim=300, min_count=10, subwords=(3, 6), device="cpu")

    `init` may also be a `Model`, `holdout` token lists, and `connectors` a list of words. Training releases the
    GIL, shows its progress in a terminal or a notebook unless `quiet`, and stops on Ctrl-C.

    `callback` is given an `Epoch` after each one, with the loss and the model so far. It returns True to stop there.
    """
    keywords, objects = split_options("train", options)
    objects.callback = wrap(callback, Model._of)
    trainer = _native.WordTrainer(keywords, objects)
    if not (is_path(corpus) or isinstance(corpus, list | tuple)):
        # The outputs are checked before a generator is started.
        trainer.files([])
    paths, sentences = paths_or_sentences(corpus)
    trainer.files(paths)
    with Progress(options.get("quiet")) as progress:
        if paths:
            trained = trainer.train_files(paths, progress)
        else:
            refuse_tokenizer_options(options)
            trained = trainer.train_tokens(sentences, progress)
    return Model._of(*trained)._write_outputs(options)


@dataclass
class Objects:
    """The options whose values are Python objects, and the files that any of them were loaded from."""

    model: Model | None = None
    connectors: list[str] | None = None
    holdout: Any = None
    callback: Callable[..., bool] | None = None
    files: list[Path] = field(default_factory=list)

    @property
    def init(self) -> _native.Embeddings | None:
        return None if self.model is None else self.model._inner


def split_options(job: str, options: Mapping[str, Any]) -> tuple[dict[str, str], Objects]:
    """Separates the options that the extension takes as text from those that it takes as objects."""
    rest = dict(options)
    objects = Objects()
    init = rest.pop("init", None)
    if not is_path(rest.get("holdout")):
        objects.holdout = rest.pop("holdout", None)
    if rest.get("connectors") is not None and not is_path(rest["connectors"]):
        objects.connectors = list(rest.pop("connectors"))
    keywords = keywords_of(job, rest)
    if init is not None:
        objects.model = model_of(init, "init", rest.get("limit"))
        objects.files = [init] if is_path(init) else []
    return keywords, objects


def refuse_tokenizer_options(options: Mapping[str, Any]) -> None:
    if options.get("tokenizer") == "unicode" or options.get("text_column") is not None:
        raise SettingError("token lists are taken as they stand; leave out tokenizer and text_column")
    if options.get("token_separator"):
        raise SettingError("token lists are already cut; leave out token_separator")
