"""`raw_vectors=False`: adding a share of the output rows to the words' vectors, and taking their mean out.

Training goes on from the rows as they were, so the model keeps what is needed to undo this, in plain values.
"""

from typing import Any

import numpy as np

from ._subwords import adjust_vectors
from ._tables import word_rows


def finish(model: Any, output_share: float) -> None:
    """For the end of the last epoch."""
    if hasattr(model.wv, "adjust_vectors"):
        adjust_vectors(model.wv)
    means = [
        rows.mean(axis=0, dtype=np.float64).astype(np.float32) for rows in (model.wv.vectors, model.syn1neg)
    ]
    model.w2v_finishing = (model.train_count + 1, len(model.wv), output_share, *means)
    _shift(model, 1, *model.w2v_finishing[1:])


def undo(model: Any) -> None:
    finishing = forget(model)
    # If gensim has trained the finished vectors since, they are the input rows now.
    if finishing and finishing[0] == model.train_count:
        _shift(model, -1, *finishing[1:])


def forget(model: Any) -> Any:
    return vars(model).pop("w2v_finishing", None)


def _shift(model: Any, sign: int, words: int, output_share: float, input_mean: Any, output_mean: Any) -> None:
    outputs = output_share * (model.syn1neg[:words] - output_mean)
    if getattr(model.wv, "bucket", 0):
        # A word's own row is only one of the rows whose mean is the word's vector.
        outputs *= np.array([[len(buckets) + 1] for buckets in model.wv.buckets_word[:words]], np.float32)
        model.wv.vectors_ngrams -= sign * input_mean
    word_rows(model)[:words] += sign * (outputs - input_mean)
