"""Collocations, apart from any model."""

from __future__ import annotations

import functools
from collections.abc import Iterable, Iterator, Mapping
from types import MappingProxyType
from typing import TYPE_CHECKING, Literal

from . import _native
from ._inputs import check_is_list, paths_or_sentences
from ._keywords import check_names
from ._options import PhraseReading
from ._progress import Progress
from ._stored import Stored
from ._training import refuse_tokenizer_options, split_options
from ._types import Path, Text
from .errors import SettingError

if TYPE_CHECKING:
    from typing_extensions import Unpack


class Phrases(Stored[_native.Phrases]):
    """The collocations of a corpus, which it joins in any text. It never changes, so threads can share it.

    phrases = w2v.Phrases(sentences, scoring="npmi")
    phrases.apply(["in", "new", "york"])  # ["in", "new_york"]
    """

    _inner_class = _native.Phrases

    def __init__(
        self,
        corpus: Path | Iterable[Path] | Iterable[Iterable[str]],
        *,
        scoring: Literal["mikolov", "npmi"] | None = None,
        threshold: float | None = None,
        min_count: int | None = None,
        passes: int | None = None,
        connectors: Path | Iterable[str] | None = None,
        **options: Unpack[PhraseReading],
    ) -> None:
        """Finds the phrases in a corpus as `train` takes it. The options are those of `w2v phrases`."""
        check_names(
            options,
            ["scoring", "threshold", "min_count", "passes", "connectors", *PhraseReading.__annotations__],
        )
        own = {"scoring": scoring, "threshold": threshold, "min_count": min_count, "passes": passes}
        flags = {f"phrase_{name}": value for name, value in own.items()}
        try:
            trainer = _native.WordTrainer(
                *split_options("train", {**options, **flags, "phrases": True, "connectors": connectors})
            )
        except (SettingError, TypeError) as error:
            # Here the keywords lack the prefix that they have in `train`.
            error.args = (str(error).removeprefix("phrase_"),)
            raise
        paths, sentences = paths_or_sentences(corpus)
        if not paths:
            refuse_tokenizer_options(options)
        with Progress(options.get("quiet")) as progress:
            self._inner = _native.Phrases.find(trainer, paths, sentences, progress)
        self.report = None

    @classmethod
    def load(cls, path: Path) -> Phrases:
        """Opens a file that `save` or `w2v phrases --save` wrote."""
        return cls._of(_native.Phrases.open(path))

    @functools.cached_property
    def scores(self) -> Mapping[str, float]:
        """Each phrase, such as `new_york`, with its score: pass by pass, the highest first."""
        return MappingProxyType({phrase: score for phrase, _, score in self._inner.found()})

    @functools.cached_property
    def counts(self) -> Mapping[str, int]:
        """Each phrase, with how often its words stood together."""
        return MappingProxyType({phrase: count for phrase, count, _ in self._inner.found()})

    def apply(self, text: Text) -> list[str]:
        """A sentence's tokens with their phrases joined. A string is first cut as the corpus was."""
        return self._inner.apply(text, 0)

    def apply_all(self, texts: Iterable[Text]) -> Iterator[list[str]]:
        """What `apply` gives for each sentence, as they are needed. `w2v.train` takes that as its corpus."""
        check_is_list(texts, "texts", "texts or token lists")
        return (self._inner.apply(text, index) for index, text in enumerate(texts))

    def __len__(self) -> int:
        return len(self.scores)

    def __iter__(self) -> Iterator[str]:
        return iter(self.scores)

    def __contains__(self, phrase: object) -> bool:
        return phrase in self.scores

    def __repr__(self) -> str:
        return f"<w2v.Phrases: {len(self):,} phrases>"
