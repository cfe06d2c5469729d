"""Trains word vectors across the machines of a Ray cluster. It needs `pip install "w2v[ray]"`."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterable, Iterator, Mapping
from typing import TYPE_CHECKING, Any

try:
    import ray
except ModuleNotFoundError as missing:
    raise ModuleNotFoundError('w2v.ray needs Ray; run pip install "w2v[ray]"', name=missing.name) from missing

from .. import _native
from .._inputs import paths_or_sentences
from .._keywords import is_path
from .._model import Model
from .._progress import Progress
from .._search import check_count
from .._training import refuse_tokenizer_options, split_options
from .._types import Path
from ..errors import InputError
from ._driver import Driver
from ._reporter import Reporter
from ._shards import shard_dataset, shard_files, text_column
from ._slots import worker_slots

if TYPE_CHECKING:
    from ray.data import Dataset
    from typing_extensions import Unpack

    from .._options import TrainOptions

__all__ = ["train"]

PATH_OPTIONS = ("holdout", "checkpoint", "resume", "temp_dir")
"""The options that name files which workers open."""


def train(
    corpus: Path | Iterable[Path] | Dataset,
    workers: int | None = None,
    *,
    merges: int | None = None,
    actor_options: Mapping[str, Any] | None = None,
    **options: Unpack[TrainOptions],
) -> Model:
    """Learns word vectors on several workers, each of which trains on its own shard of the corpus.

    It joins the cluster that is running, or else starts a local one for the call. A worker that dies is
    replaced, and the run goes on from the last merge.

    `corpus` is files or folders, which every machine must find at the same paths, or a `ray.data.Dataset` with
    a column of texts or of token lists. The default for `workers` is one for each GPU that can be used, or else
    for each machine. `merges` is how often in an epoch the workers merge their changes: by default 8 to 64,
    and more for more workers or more text. `actor_options` go to Ray with each worker.

    The other options are those of `w2v.train`, except `phrases`. `threads` is the number for each worker.
    """
    check_count("workers", workers)
    check_count("merges", merges)
    # Paths are made absolute, because the workers have a different working directory.
    given: dict[str, Any] = dict(options)
    given |= {name: os.path.abspath(given[name]) for name in PATH_OPTIONS if is_path(given.get(name))}
    if given.get("holdout") is not None and not is_path(given["holdout"]):
        # Every worker needs the held-out text, so a generator is run to its end here.
        given["holdout"] = [
            list(tokens) if isinstance(tokens, Iterator) else tokens for tokens in given["holdout"]
        ]
    # The options are checked for the CPU, because the driver's machine need not have a GPU.
    keywords, objects = split_options("train", {**given, "device": "cpu"})
    trainer = _native.WordTrainer(keywords, objects)
    # Making an empty shard raises an error now for options that the workers would refuse.
    _native.Shard(trainer)

    dataset: Any = corpus if hasattr(corpus, "to_arrow_refs") else None
    paths = [] if dataset is not None else paths_or_sentences(corpus)[0]
    if dataset is None and (not paths or any("://" in str(path) for path in paths)):
        raise TypeError(
            "workers read their own shards; give paths, or a Dataset such as ray.data.read_text gives"
        )
    files = [os.path.abspath(file) for file in trainer.files(paths)]
    for file in [*files, *filter(is_path, [given.get("holdout")])]:
        if not (os.path.isfile(file) or os.path.isdir(file)):
            raise InputError(
                f"{file} can be read only once, and workers may need it again; save it as a file"
            )

    with _cluster(), Progress(given.get("quiet")) as progress:
        slots = worker_slots(workers, given, actor_options or {})
        if dataset is None:
            shards = shard_files(files, len(slots))
        else:
            dataset = dataset.materialize()
            column, has_tokens = text_column(dataset, given.pop("text_column", None))
            if has_tokens:
                refuse_tokenizer_options(given)
                given["tokenizer"] = "whitespace"
            shards = shard_dataset(dataset, column, len(slots))
        model = Driver({**given, "init": objects.model}, slots, shards, merges, Reporter(progress)).run()
    return model._write_outputs(options)


@contextlib.contextmanager
def _cluster() -> Iterator[None]:
    if ray.is_initialized():
        yield
        return
    ray.init(include_dashboard=False)
    try:
        yield
    finally:
        ray.shutdown()
