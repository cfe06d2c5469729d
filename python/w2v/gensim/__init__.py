"""gensim's own `Word2Vec`, `FastText` and `Doc2Vec`, with their words counted and their vectors trained by w2v.

    from w2v.gensim import Word2Vec  # in place of gensim.models

Every argument has gensim's name, default and meaning. Three keywords are new, and are attributes too:

- `device`: `"auto"`, `"cpu"` or `"cuda"`.
- `decay`: weight decay over each call of `train`, as in `w2v.train`. The default is none.
- `raw_vectors`: with `False`, a share of each word's output row is added to its vector, and the mean is taken out.
"""

from __future__ import annotations

import inspect
from collections import defaultdict
from typing import TYPE_CHECKING, Any

import numpy as np

try:
    from gensim import models
except ModuleNotFoundError as error:
    raise ModuleNotFoundError(
        "w2v.gensim needs gensim: pip install 'w2v[gensim]'", name=error.name
    ) from error

from ..errors import SettingError
from . import _finishing
from ._corpus import Counted, Text, as_tagged, peek_for_strings
from ._run import Run, check_keywords, refuse_used_up
from ._subwords import adjusting_quickly

if TYPE_CHECKING:
    from typing_extensions import Self

    # gensim has no type annotations.
    _Word2Vec: Any
    _FastText: Any
    _Doc2Vec: Any
else:
    _Word2Vec, _FastText, _Doc2Vec = models.Word2Vec, models.FastText, models.Doc2Vec

__all__ = ["Doc2Vec", "FastText", "Word2Vec"]


class Word2Vec(_Word2Vec):  # type: ignore[misc]
    """`gensim.models.Word2Vec`, trained by w2v."""

    _gensim_class: Any = models.Word2Vec

    # A model that gensim saved has none of these attributes.
    device = "auto"
    decay = 0.0
    raw_vectors = True

    def __init__(
        self, *args: Any, device: str = "auto", decay: float = 0.0, raw_vectors: bool = True, **kwargs: Any
    ) -> None:
        self.device, self.decay, self.raw_vectors = device, decay, raw_vectors
        check_keywords(self)
        given = self._by_name(args, kwargs)
        has_corpus = any(given.get(name) is not None for name in ("sentences", "documents", "corpus_file"))
        if given.get("trim_rule") is not None and not has_corpus:
            raise SettingError("a model does not keep its trim_rule; give the rule to build_vocab")
        # The constructor counts a corpus and then trains on it, so it keeps what it has read from one to the other.
        self._counted: Counted | None = None
        try:
            super().__init__(*args, **kwargs)
        finally:
            self.__dict__.pop("_counted", None)

    @classmethod
    def _by_name(cls, args: tuple[Any, ...], kwargs: dict[str, Any]) -> dict[str, Any]:
        """The constructor's arguments."""
        return dict(zip(inspect.signature(cls._gensim_class).parameters, args, strict=False)) | kwargs

    def scan_vocab(
        self, corpus_iterable: Any = None, corpus_file: Any = None, *args: Any, **kwargs: Any
    ) -> tuple[int, int]:
        """Counts the corpus's words into `raw_vocab`, and returns how many words and sentences it has."""
        text = Text.of(corpus_iterable, corpus_file, has_tags=isinstance(self, models.Doc2Vec))
        text, has_strings = peek_for_strings(text)
        # gensim's own count is the one that prunes, and that explains what is wrong with strings for sentences.
        if self.max_vocab_size or has_strings:
            # Peeking has taken a generator's first sentence, which only `text` still has.
            corpus = (text.iterable, None) if text.path is None else (corpus_iterable, corpus_file)
            totals: tuple[int, int] = super().scan_vocab(*corpus, *args, **kwargs)
            return totals
        counted = text.count()
        if text.has_tags:
            self._scan_vocab(as_tagged(counted), progress_per=float("inf"), trim_rule=None)
        self.raw_vocab = defaultdict(int, zip(counted.words, counted.scan.counts(), strict=True))
        if "_counted" in vars(self):
            self._counted = counted
        return counted.scan.totals()

    def make_cum_table(self, domain: int = 2**31 - 1) -> None:
        """gensim's table for drawing negatives, without its loop over the words."""
        counts = self.wv.expandos["count"][: len(self.wv)] if len(self.wv) else np.zeros(0)
        sums = np.cumsum(counts ** float(self.ns_exponent))
        self.cum_table = np.round(sums / sums[-1:] * domain).astype(np.uint32)

    def init_weights(self) -> None:
        """Starts from random vectors."""
        _finishing.forget(self)
        super().init_weights()

    def train(self, *args: Any, **kwargs: Any) -> Any:
        """gensim's `train`, with each epoch run by w2v."""
        check_keywords(self)
        return super().train(*args, w2v_run=Run(self, self.__dict__.pop("_counted", None)), **kwargs)

    # gensim's `train` passes its unknown keywords on to these two. Called on its own, it trains by itself.

    def _train_epoch(self, corpus: Any, w2v_run: Run | None = None, **options: Any) -> Any:
        totals = w2v_run and w2v_run.epoch(corpus, None, **options)
        if not totals:
            totals = super()._train_epoch(corpus, **options)
            if w2v_run and not totals[2]:
                refuse_used_up(Text.of(corpus, None, isinstance(self, models.Doc2Vec)), options)
        return totals

    def _train_epoch_corpusfile(self, path: Any, w2v_run: Run | None = None, **options: Any) -> Any:
        totals = w2v_run and options["total_words"] and w2v_run.epoch(None, path, **options)
        return totals or super()._train_epoch_corpusfile(path, **options)

    def save(self, *args: Any, **kwargs: Any) -> None:
        """gensim's `save`. The file names gensim's class, so it loads without w2v."""
        own = type(self)
        try:
            self.__class__ = vars(own).get("_gensim_class", own)
            own._gensim_class.save(self, *args, **kwargs)
        finally:
            self.__class__ = own

    @classmethod
    def load(cls, *args: Any, **kwargs: Any) -> Self:
        """gensim's `load`. A model that gensim saved comes back as one of these classes too."""
        model: Self = super().load(*args, **kwargs)
        ours = {own._gensim_class: own for own in (Word2Vec, FastText, Doc2Vec)}
        model.__class__ = ours.get(type(model), type(model))
        return model


class FastText(Word2Vec, _FastText):  # type: ignore[misc]
    """`gensim.models.FastText`, trained by w2v."""

    _gensim_class = models.FastText

    def prepare_weights(self, update: bool = False) -> None:
        """gensim's `prepare_weights`."""
        with adjusting_quickly(self.wv):
            super().prepare_weights(update)

    def _clear_post_train(self) -> None:
        with adjusting_quickly(self.wv):
            super()._clear_post_train()


class Doc2Vec(Word2Vec, _Doc2Vec):  # type: ignore[misc]
    """`gensim.models.Doc2Vec`, trained by w2v."""

    _gensim_class = models.Doc2Vec

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        # gensim's constructor documents `dm_mean` and `trim_rule`, and then loses both.
        given = self._by_name(args, kwargs)
        if given.get("dm_mean") is not None:
            kwargs.setdefault("cbow_mean", given["dm_mean"])
        self._trim_rule = given.get("trim_rule")
        try:
            super().__init__(*args, **kwargs)
        finally:
            self.__dict__.pop("_trim_rule", None)

    def build_vocab(self, *args: Any, **kwargs: Any) -> None:
        """gensim's `build_vocab`."""
        if "_trim_rule" in vars(self):
            kwargs["trim_rule"] = self.__dict__.pop("_trim_rule")
        super().build_vocab(*args, **kwargs)
