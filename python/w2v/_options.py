"""The options of each kind of training: the command's flags, with `_` for `-`. None leaves one at its default.

A test checks their names and types against the definitions in Rust.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Literal, TypedDict

from ._events import Dialect, LogColumns
from ._types import Documents, Pairs, Path, Sentences

if TYPE_CHECKING:
    from ._model import Model


class Decoding(TypedDict, total=False):
    encoding: str | None
    lossy: bool


class General(Decoding, total=False):
    threads: int | None
    device: str | None
    quiet: bool
    output: Path | None
    epochs: int | None
    lr: float | None
    seed: int | None
    limit: int | None


class Vectors(General, total=False):
    loss: Literal["ns", "hs", "both"] | None
    dim: int | None
    window: int | None
    fixed_window: bool
    negative: int | None
    min_count: int | None
    max_vocab: int | None
    sample: float | None
    ns_exponent: float | None
    decay: float | None
    raw_vectors: bool
    subwords: tuple[int, int] | str | bool | None
    buckets: int | None
    deterministic: bool
    init: Model | Path | None
    freeze: bool
    checkpoint: Path | None
    resume: Path | None
    report: Path | None
    temp_dir: Path | None


class Learning(Vectors, total=False):
    phrases: bool
    phrase_scoring: Literal["mikolov", "npmi"] | None
    phrase_threshold: float | None
    phrase_min_count: int | None
    phrase_passes: int | None
    connectors: Path | Iterable[str] | None
    no_connectors: bool
    tokenizer: Literal["unicode", "whitespace"] | None
    keep_case: bool
    token_separator: str | None


class TrainOptions(Learning, Dialect, total=False):
    arch: Literal["skipgram", "cbow"] | None
    position_weights: bool
    holdout: Path | Sentences | None
    text_column: str | int | None
    plain_text: bool


class SequenceOptions(Vectors, total=False):
    arch: Literal["skipgram", "cbow"] | None
    position_weights: bool
    holdout: Path | None


class ItemOptions(SequenceOptions, LogColumns, total=False):
    pass


class EdgeOptions(Dialect, total=False):
    directed: bool | None
    undirected: bool
    weighted: bool | None
    unweighted: bool
    adjacency: bool
    two_sided: bool
    one_sided: bool
    source_column: str | int | None
    target_column: str | int | None
    weight_column: str | int | None


class GraphOptions(SequenceOptions, EdgeOptions, total=False):
    walks: int | None
    length: int | None
    p: float | None
    q: float | None
    smoothing: int | None


class LinkOptions(Decoding, EdgeOptions, total=False):
    pass


class PhraseReading(Decoding, Dialect, total=False):
    threads: int | None
    quiet: bool
    temp_dir: Path | None
    tokenizer: Literal["unicode", "whitespace"] | None
    keep_case: bool
    token_separator: str | None
    text_column: str | int | None
    plain_text: bool


class DocumentColumns(Decoding, Dialect, total=False):
    text_column: str | int | None
    id_column: str | int | None
    no_ids: bool
    label_column: str | int | None
    label_separator: str | None
    token_separator: str | None


class DocumentOptions(Learning, DocumentColumns, total=False):
    arch: Literal["dbow", "dm"] | None
    train_words: bool
    train_labels: bool
    holdout: Documents | None


class Fitting(General, total=False):
    max_words: int | None
    units: int | None
    patience: int | None
    validation: float | None
    batch: int | None
    dropout: float | None


class ClassifierOptions(Fitting, Dialect, total=False):
    encoder: Literal["mean", "cnn", "lstm", "attention"] | None
    dim: int | None
    subwords: tuple[int, int] | str | bool | None
    multi_label: bool
    max_size: int | str | None
    no_bigrams: bool
    windows: Sequence[int] | None
    one_way: bool
    attention: str | None
    positions: Literal["relative", "absolute", "none"] | None
    blocks: int | None
    heads: int | None
    pooling: Literal["max", "mean", "attention"] | None
    norm: Literal["none", "layer", "batch"] | None
    hidden: int | None
    activation: Literal["tanh", "sigmoid", "relu", "leaky-relu"] | None
    keep_words: int | None
    freeze: bool
    class_weights: str | Mapping[Any, float] | None
    optimizer: Literal["adam", "sgd"] | None
    vector_rate: float | None
    momentum: float | None
    l1: float | None
    l2: float | None
    clip: float | None
    average: float | None
    vector_dropout: float | None
    word_dropout: float | None
    holdout: Path | tuple[Iterable[Any], Iterable[Any]] | None
    text_column: str | int | None
    label_column: str | int | None
    label_separator: str | None


class FilterOptions(Decoding, Dialect, total=False):
    threshold: float | None
    add_columns: bool
    column_prefix: str | None
    skip_existing: bool
    text_column: str | int | None
    plain_text: bool


class PairColumns(Decoding, Dialect, total=False):
    query_column: str | int | None
    document_column: str | int | None
    relevance_column: str | int | None
    no_relevance: bool


class MatcherOptions(Fitting, PairColumns, total=False):
    vectors: Model | Path | None
    holdout: Pairs | None
    tower: Literal["bag", "conv"] | None
    separate: bool
    buckets: int | None
    filters: int | None
    window: int | None
    hidden: Sequence[int] | None
    dim: int | None
    loss: Literal["softmax", "nce", "pair-rank"] | None
    gamma: float | None
    negatives: int | None
    hard_negatives: int | None
