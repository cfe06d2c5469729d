"""Learns word vectors from text, and searches, classifies and matches with them.

    model = w2v.train("corpus.txt", dim=128)  # or any iterable of token lists
    model.similar("king", k=10)
    model.save("corpus.w2v")

`load` opens vectors from w2v, word2vec, GloVe or fastText. `train_documents`, `train_items`, `train_graph`,
`Classifier` and `train_matcher` do the other jobs of the `w2v` command, and `w2v.ray.train` trains on a cluster.
`w2v.gensim` has gensim's classes, trained by w2v, and `w2v.fasttext` has fastText's calls for using a model.
"""

import importlib
from typing import TYPE_CHECKING

from . import _native
from ._callback import Epoch
from ._classifier import Classifier
from ._documents import DocumentModel, train_documents
from ._links import LinkPredictor
from ._matcher import Index, Matcher, score_ranking, train_matcher
from ._model import Model, from_gensim, load
from ._phrases import Phrases
from ._sequences import train_graph, train_items
from ._training import train
from ._types import Document
from .errors import (
    DeviceError,
    DivergedError,
    Error,
    FileError,
    InputError,
    LimitError,
    MissingFileError,
    SettingError,
    UnknownWordError,
    W2vWarning,
)

__version__: str = _native.VERSION

BUILT_WITH_CUDA: bool = _native.CUDA
"""Whether this build can use NVIDIA GPUs."""

__all__ = [
    "BUILT_WITH_CUDA",
    "Classifier",
    "DeviceError",
    "DivergedError",
    "Document",
    "DocumentModel",
    "Epoch",
    "Error",
    "FileError",
    "Index",
    "InputError",
    "LimitError",
    "LinkPredictor",
    "Matcher",
    "MissingFileError",
    "Model",
    "Phrases",
    "SettingError",
    "UnknownWordError",
    "W2vWarning",
    "from_gensim",
    "load",
    "score_ranking",
    "train",
    "train_documents",
    "train_graph",
    "train_items",
    "train_matcher",
]

# A pickle finds its class through `__module__`, so that must not name a private module, which may be renamed.
for _class in (Classifier, Document, DocumentModel, Epoch, Index, LinkPredictor, Matcher, Model, Phrases):
    _class.__module__ = __name__

if TYPE_CHECKING:
    from . import fasttext as fasttext
    from . import gensim as gensim
    from . import ray as ray
else:

    def __getattr__(name: str) -> object:
        # Ray and gensim are optional, and each takes a second to import. fastText's calls import NumPy.
        if name in ("fasttext", "gensim", "ray"):
            return importlib.import_module(f".{name}", __name__)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
