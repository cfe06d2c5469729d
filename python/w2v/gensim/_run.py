"""One call of `train`, whose epochs gensim asks for one by one."""

from __future__ import annotations

import math
import os
import time
from typing import Any

import numpy as np
from gensim.models import Doc2Vec
from gensim.models.word2vec import MAX_WORDS_IN_BATCH

from .. import _native
from .._keywords import keywords_of
from .._progress import Progress, log
from .._training import Objects
from ..errors import DivergedError, InputError, SettingError
from . import _finishing
from ._added import add_missing_rows, trainable_words
from ._corpus import Counted, Text
from ._schedule import Schedule
from ._tables import Tables, locks, tag_rows, word_rows

MAX_NEGATIVES = 1000

EPOCH_OPTIONS = {
    *("total_examples", "total_words", "queue_factor", "report_delay", "callbacks"),
    *("offsets", "start_doctags"),
}
"""What gensim's `train` gives an epoch, beside the keywords that it does not know."""


def check_keywords(model: Any) -> None:
    """Refuses wrong values of our own keywords."""
    _native.WordTrainer(keywords_of("train", {"device": model.device, "decay": model.decay}), Objects())
    if not model.raw_vectors and isinstance(model, Doc2Vec):
        raise SettingError("infer_vector needs the words' rows as they were trained; leave out raw_vectors")


def _refuse_unknown(options: dict[str, Any]) -> None:
    for name in sorted(options.keys() - EPOCH_OPTIONS):
        remedy = f"; set the model's {name}" if name in ("device", "decay", "raw_vectors") else ""
        raise TypeError(f"train() got an unexpected keyword argument {name!r}{remedy}")


def refuse_used_up(text: Text, options: dict[str, Any]) -> None:
    """For a pass that gave nothing. That is no fault in an empty list, or where the caller expects nothing."""
    if text.is_lazy() and (options["total_examples"] or options["total_words"]):
        raise InputError(
            "the corpus gave no sentence, as an iterator does once it has been read; give a list, or an iterable "
            "that can be run again"
        )


def _obstacle(model: Any) -> str | None:
    """What the model has that the engine lacks."""
    obstacles = {
        "dm_concat": not model.sg and getattr(model, "dm_concat", False),
        "cbow_mean=0": not model.sg and not model.cbow_mean,
        "lockf values other than 0 and 1": any(np.any((lock != 0) & (lock != 1)) for lock in locks(model)),
        "a vocabulary of one word": len(model.wv) < 2,
        "a window below 1": model.window < 1 and (not model.sg or getattr(model, "dbow_words", True)),
        f"negative outside 0 to {MAX_NEGATIVES}": not 0 <= model.negative <= MAX_NEGATIVES,
        "vectors that are not float32": word_rows(model).dtype != np.float32,
    }
    return next((name for name, is_there in obstacles.items() if is_there), None)


class _Progress(Progress):
    """gensim shows no bar. It gives each warning once, though the engine may be called for every epoch."""

    def __init__(self) -> None:
        super().__init__(quiet=True)
        self._warned: set[str] = set()

    def warn(self, message: str) -> None:
        if message not in self._warned:
            self._warned.add(message)
            super().warn(message)


class Run:
    """While nothing can change between epochs, the engine trains all that are left at once."""

    def __init__(self, model: Any, counted: Counted | None) -> None:
        self.model = model
        self.progress = _Progress()
        self.has_diverged = False
        self.stream: _native.Stream | None = None
        self.tags: _native.Lists | None = None
        self.totals = (0, 0)
        self.is_settled = False
        self.trained: list[tuple[float, int, float]] = []
        """The loss, the kept words and the seconds of each epoch that gensim has yet to ask for."""
        self.counted = counted
        """The pass that the constructor made for the vocabulary."""

    def epoch(self, iterable: Any, path: Any, cur_epoch: int, **options: Any) -> tuple[int, int, int] | None:
        """The numbers of kept words, of all words and of jobs, or None if gensim must train this epoch."""
        model = self.model
        if cur_epoch == 0:
            _refuse_unknown(options)
            _finishing.undo(model)
        if not self.trained:
            add_missing_rows(model)
            too_high = f"an alpha as high as {model.alpha} on this corpus"
            if obstacle := too_high if self.has_diverged else _obstacle(model):
                self._leave_to_gensim(obstacle)
                return None
            try:
                text = Text.of(iterable, path, isinstance(model, Doc2Vec))
                self._train(text, path is not None, cur_epoch, options)
            except DivergedError:
                self.has_diverged = True
                return self.epoch(iterable, path, cur_epoch, **options)
        (loss, kept, seconds), (words, examples) = self.trained.pop(0), self.totals
        model.running_training_loss += loss if model.compute_loss else 0
        model.total_train_time += seconds
        expected = options["total_examples"], options["total_words"]
        model._log_epoch_end(
            cur_epoch, examples, expected[0], words, expected[1], kept, seconds, path is not None
        )
        return kept, words, 1

    def _leave_to_gensim(self, obstacle: str) -> None:
        model = self.model
        keywords = {
            "decay": model.decay,
            "raw_vectors": not model.raw_vectors,
            "device": str(model.device).startswith("cuda"),
        }
        if given := " and ".join(name for name, is_given in keywords.items() if is_given):
            raise SettingError(
                f"w2v cannot train with {obstacle}, and gensim cannot apply {given}; leave out {given}"
            )
        self.progress.warn(f"w2v cannot train with {obstacle}, so gensim trains this model")

    def _read(self, text: Text, has_callbacks: bool) -> _native.Stream:
        """An iterable may give other sentences on every pass, so it is read until two passes in a row are the same."""
        is_constant = text.path is not None or text.is_constant() and not has_callbacks
        if self.counted is not None:
            self._take(self.counted)
            self.counted, self.is_settled = None, is_constant
        if self.stream is None or not self.is_settled:
            counted = text.count(self.model.wv.key_to_index)
            # An iterator gives its sentences only once, so that pass serves every epoch.
            is_used_up = self.stream is not None and not counted.scan.totals()[1] and text.is_lazy()
            is_same = is_used_up or self._take(counted)
            self.is_settled = is_constant or is_same and not has_callbacks
        assert self.stream is not None
        return self.stream

    def _take(self, counted: Counted) -> bool:
        """Keeps a pass, and says whether it is the same as the one before."""
        stream, tags = self.stream, self.tags
        self.stream = counted.stream(self.model.wv, trainable_words(self.model))
        self.totals = counted.scan.totals()
        self.tags = tag_rows(self.model, counted.documents) if isinstance(self.model, Doc2Vec) else None
        return stream is not None and stream.is_same_as(self.stream) and tags == self.tags

    def _train(self, text: Text, is_file: bool, first: int, options: dict[str, Any]) -> None:
        model = self.model
        began = time.perf_counter()
        has_callbacks = bool(options["callbacks"])
        stream = self._read(text, has_callbacks)
        tables = Tables(model, self.tags)
        if model.decay and len(tables.frozen):
            raise SettingError(
                "decay would shrink the rows that lockf holds still; set the model's decay to 0"
            )
        if not model.raw_vectors and not model.negative:
            raise SettingError("raw_vectors=False needs the output rows of negative sampling; leave it out")
        words, examples = self.totals
        if not examples:
            refuse_used_up(text, options)
        # Only the constructor can know an iterable to be settled in the first epoch, and it must give what `train` gives.
        is_alone = has_callbacks or not self.is_settled or first == 0 and not text.is_constant()
        epochs = range(first, first + 1 if is_alone else model.epochs)
        job_words = MAX_WORDS_IN_BATCH if is_file else model.batch_words
        schedule = Schedule(model, epochs, words, examples, job_words, options)
        try:
            facts = stream.train(
                tables, self._keywords(math.ceil(1 / schedule.step)), schedule, self.progress
            )
        finally:
            tables.write_back(model)
        log.info("trained on %s; passes in an epoch: %d", facts["device"], facts["passes"])
        if not model.raw_vectors and epochs.stop == model.epochs:
            _finishing.finish(model, facts["output_share"])
        seconds = (time.perf_counter() - began) / len(epochs)
        self.trained = [(loss, round(facts["centres"]), seconds) for loss in facts["losses"]]

    def _keywords(self, jobs: int) -> dict[str, str]:
        model = self.model
        if model.workers < 1:
            raise SettingError(f"workers is {model.workers}, at which gensim trains nothing; use 1 or more")
        cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
        options = {
            "arch": "skipgram" if model.sg else "cbow",
            "loss": "both" if model.hs and model.negative else "hs" if model.hs else "ns",
            "dim": model.vector_size,
            "window": max(model.window, 1),
            "fixed_window": not model.shrink_windows,
            "negative": model.negative,
            "epochs": model.epochs,
            "decay": model.decay or 0,
            "subwords": bool(getattr(model.wv, "bucket", 0)),
            "seed": int.from_bytes(model.random.bytes(8), "little"),
            # As in gensim, a job is one thread's. Threads lose each other's updates to a small vocabulary.
            "threads": min(model.workers, jobs, cores or model.workers),
            # One worker is how gensim's users ask for the same vectors on every run, which a GPU does not give.
            "device": "cpu" if model.device in ("auto", None) and model.workers == 1 else model.device,
        }
        return keywords_of("train", options)
