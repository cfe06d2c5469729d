"""Words and their vectors."""

from __future__ import annotations

import functools
import numbers
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import TYPE_CHECKING, Any, Literal, overload

from . import _native
from ._events import Log, LogColumns, events_of, text_of
from ._inputs import check_is_list, refuse_table_rows
from ._keywords import is_path, keywords_of
from ._lists import ReadOnlyList
from ._progress import Progress, warn
from ._search import Query, SearchOptions, check_count, floats_of, is_word, search_options, terms_of, words_of
from ._stored import Stored
from ._types import Floats, Path, Report, Text, Word
from .errors import SettingError, UnknownWordError

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import ArrayLike, NDArray
    from typing_extensions import Unpack

Hits = list[tuple[Word, float]]
Precision = Literal["f16", "int8", "int4"]
WordPairs = Path | Mapping[Any, Any] | Iterable[tuple[Word, Word]]
Basket = str | int | Iterable[str | int]


class Model(Stored[_native.Embeddings]):
    """Words and their vectors, as `train` and `load` give them. It never changes, so threads can share it.

    A word is looked up as typed, and then as the model's tokenizer would spell it, so `Paris` finds `paris`.
    An unknown one raises `UnknownWordError`, which is a `KeyError`, and suggests the nearest spellings.
    """

    _inner_class = _native.Embeddings

    def __init__(self, words: Iterable[str] | Iterable[int], vectors: ArrayLike) -> None:
        """Copies `vectors`, which has a row for each of `words`."""
        self._inner, self.report = _embeddings_of(words, vectors, None, []), None

    @functools.cached_property
    def words(self) -> list[Word]:
        """A read-only list of the words, in the order of the rows. After training, the commonest come first."""
        words = self._inner.words()
        return ReadOnlyList(map(int, words) if self._inner.integer_ids() else words)

    @property
    def vectors(self) -> Floats:
        """A row for each word, as a read-only view that is cheap to ask for and outlives the model.

        FAISS and PyTorch write to arrays in spite of that flag. Such a write changes the array that they were
        given, and neither the model nor the next array that this returns.

        A compressed model decodes all its rows at the first use. Lookups and searches do not need that.
        """
        vectors: Floats = self._view("vectors", "float32", -1, self.dim)
        return vectors

    @property
    def input_vectors(self) -> Floats:
        """The input rows as they were trained, whose dot products with `output_vectors` are the scores."""
        vectors: Floats = self._view("input_vectors", "float32", -1, self.dim)
        return vectors

    @property
    def output_vectors(self) -> Floats | None:
        """The output (context) vectors of negative sampling, if the model has them."""
        vectors: Floats | None = self._view("output_vectors", "float32", -1, self.dim)
        return vectors

    @property
    def counts(self) -> NDArray[np.uint64] | None:
        """How often each word occurred in training, where the model knows."""
        counts: NDArray[np.uint64] | None = self._view("counts", "uint64", -1)
        return counts

    @property
    def dim(self) -> int:
        """The number of values in a vector."""
        return self._inner.dim()

    def info(self) -> Report:
        """What `w2v info --json` prints, such as the settings that it was trained with."""
        return self._inner.info()

    def __len__(self) -> int:
        return len(self._inner)

    def __iter__(self) -> Iterator[Word]:
        return iter(self.words)

    def __contains__(self, word: object) -> bool:
        """Whether the word has a vector. With subwords, most unseen words do."""
        if isinstance(word, str):
            return word in self._inner
        return is_word(word) and self._inner.integer_ids() and self._spell(word) in self._inner

    def __getitem__(self, word: str | int | Iterable[str | int]) -> Floats:
        """A copy of a word's vector, or for several words a matrix."""
        if type(word) is str:
            return self._inner.vector(word)
        if is_word(word):
            return self._inner.vector(self._spell(word))
        check_is_list(word, "the key", "words")
        return self._inner.lookup(words_of(word, self._spell))

    def __repr__(self) -> str:
        return f"<w2v.Model: {len(self):,} words, {self.dim} dimensions>"

    def get(self, word: str | int) -> Floats | None:
        """A copy of the word's vector, if it has one."""
        return self._inner.vector(self._spell(word)) if word in self else None

    def index(self, word: str | int) -> int:
        """The word's row in `vectors`. An unseen word has none, even if subwords give it a vector."""
        row = self._inner.find(word if type(word) is str else self._spell(word))
        if row is None:
            raise UnknownWordError(f"{word!r} is not in the model's vocabulary, so it has no row")
        return row

    @overload
    def similar(
        self, query: Query, k: int = 10, *, minus: Query = (), **options: Unpack[SearchOptions]
    ) -> Hits: ...
    @overload
    def similar(
        self, query: Query, k: None, *, minus: Query = (), **options: Unpack[SearchOptions]
    ) -> Floats: ...
    def similar(
        self, query: Query, k: int | None = 10, *, minus: Query = (), **options: Unpack[SearchOptions]
    ) -> Any:
        """The `k` nearest words with their scores, nearest first, and without the query's own.

        `query` and `minus` are each a word, a vector, or a list of those:

            model.similar(["king", "woman"], minus="man")

        The options are those of `w2v similar`: `threshold`, `exact`, `metric`, `method`, `top_words`, `candidates`,
        `exclude` and `device`. `rows` is as `candidates`, with row numbers or a mask.

        `k=None` gives an array of all scores, in the order of `words`, or of the `candidates` or `rows`.
        """
        is_one_word = type(query) is str and type(minus) is tuple and not minus
        terms = query if is_one_word else (terms_of(query, self._spell), terms_of(minus, self._spell))
        return self._search([terms], k, options)[0]

    @overload
    def similar_batch(
        self, queries: Iterable[Query], k: int = 10, **options: Unpack[SearchOptions]
    ) -> list[Hits]: ...
    @overload
    def similar_batch(
        self, queries: Iterable[Query], k: None, **options: Unpack[SearchOptions]
    ) -> Floats: ...
    def similar_batch(
        self, queries: Iterable[Query], k: int | None = 10, **options: Unpack[SearchOptions]
    ) -> Any:
        """What `similar` gives for each query, many times faster than a loop. `k=None` gives a row of scores each.

        With `skip_unknown=True`, a query with an unknown word is no error. It gets `[]`, or a row of NaN.
        """
        check_is_list(queries, "queries", "queries")
        terms = [query if type(query) is str else (terms_of(query, self._spell), []) for query in queries]
        return self._search(terms, k, options)

    def analogy(self, a: Word, b: Word, c: Word, k: int = 10, **options: Unpack[SearchOptions]) -> Hits:
        """The best answers to "`a` is to `b` as `c` is to what?"."""
        return self.similar([b, c], k, minus=a, **options)

    def similarity(self, a: str | int, b: str | int) -> float:
        """The cosine of two words' vectors."""
        return self._inner.similarity(self._spell(a), self._spell(b))

    def recommend(
        self,
        basket: Basket,
        k: int = 10,
        *,
        candidates: Basket | None = None,
        sharpness: float | None = None,
        repeats: bool = False,
    ) -> Hits:
        """The `k` items that go best with a basket, or follow a history, as `w2v items recommend` gives them.

        A history has its oldest item first. Its own items are left out, unless `repeats` is true. Items that the model
        lacks are skipped with a warning. If all are, that is an `UnknownWordError`.
        """
        items = words_of(basket, text_of)
        if items and all(self._inner.find(item) is None for item in items):
            # This error suggests the nearest spellings. A model with subwords gives none.
            self._inner.vector(items[0])
            raise UnknownWordError("no item of the basket is in the model's vocabulary; check the spelling")
        return self._recommend([items], k, _scoring(candidates, sharpness, repeats))[0]

    def recommend_batch(
        self,
        baskets: Iterable[Basket],
        k: int = 10,
        *,
        candidates: Basket | None = None,
        sharpness: float | None = None,
        repeats: bool = False,
    ) -> list[Hits]:
        """What `recommend` gives for each basket, faster than a loop. One with no known item gets `[]`."""
        check_is_list(baskets, "baskets", "baskets")
        lists = [words_of(basket, text_of) for basket in baskets]
        return self._recommend(lists, k, _scoring(candidates, sharpness, repeats))

    def _recommend(self, lists: list[list[str]], k: int, scoring: _native._Scoring) -> list[Hits]:
        check_count("k", k or 0)
        found = _native.recommend(self._inner, lists, k, scoring)
        if unknown := [items[at] for items, (_, places) in zip(lists, found, strict=True) for at in places]:
            warn(
                [f"skipped {len(unknown)} of {sum(map(len, lists))} items as unknown, such as {unknown[0]!r}"]
            )
        word = int if self._inner.integer_ids() else str
        return [[(word(item), score) for item, score in hits] for hits, _ in found]

    def score_items(
        self,
        log: Log,
        k: int = 20,
        *,
        candidates: Basket | None = None,
        sharpness: float | None = None,
        repeats: bool = False,
        **columns: Unpack[LogColumns],
    ) -> Report:
        """`hit_rate`, `recall`, `mrr` and the baselines, as `w2v items test` gives them. `log` is as for `train_items`."""
        check_count("k", k or 0)
        keywords, scoring = keywords_of("items test", columns), _scoring(candidates, sharpness, repeats)
        scores = _native.score_items(
            self._inner, events_of(log, columns), keywords, k, scoring, Progress(True)
        )
        warn(scores.pop("warnings"))
        return scores

    def doesnt_match(self, words: Iterable[str] | Iterable[int]) -> Word:
        """The word that goes least with the others: that with the lowest cosine to the mean of their directions."""
        check_is_list(words, "words", "words")
        word = self._inner.doesnt_match(words_of(words, self._spell))
        return int(word) if self._inner.integer_ids() else word

    def tokenize(self, text: str) -> list[str]:
        """The tokens of `text` under the model's tokenizer, with the model's phrases joined."""
        return self._inner.tokenize(text)

    def text_vector(self, text: str) -> Floats:
        """The mean of the vectors of a text's tokens. Unknown ones are left out, and it is an error if all are."""
        return self._inner.text_vector(text)

    def text_vectors(
        self,
        texts: Iterable[Text] | Iterable[Iterable[int]],
        weighting: Literal["mean", "idf", "sif", "fasttext"] = "mean",
        *,
        a: float | None = None,
    ) -> Floats:
        """A row for each string or token list, on all cores. One with no known token gets zeros, and a warning.

        `"idf"` is the best for comparing texts, and gives the vectors of `w2v embed`, which have length 1.
        Under `"sif"` a word with the share `p` of the corpus counts `a / (a + p)`, where `a` is 0.001 by default.
        `"fasttext"` gives what `get_sentence_vector` gives for an unsupervised fastText model.
        """
        import numpy as np

        check_is_list(texts, "texts", "texts or token lists")
        if weighting not in ("mean", "idf", "sif", "fasttext") or weighting != "sif" and a is not None:
            raise SettingError(
                f'weighting is {weighting!r}; use "mean", "idf", "fasttext", or "sif", which alone takes `a`'
            )
        spelled: Iterable[Any] = refuse_table_rows(
            texts, "texts", lambda cell: self._inner.find(cell) is not None
        )
        if self._inner.integer_ids():
            spelled = (text if isinstance(text, str) else words_of(text, self._spell) for text in spelled)
        vectors = self._inner.text_vectors(spelled, weighting, a)
        empty = np.flatnonzero(~vectors.any(axis=1))
        if len(empty):
            counts = f"{len(empty)} of {len(vectors)} texts"
            warn([f"{counts} had no known word, and got a vector of zeros; the first is texts[{empty[0]}]"])
        return vectors

    def score_analogies(
        self, path: Path, *, top_words: int = 30000, method: Literal["add", "mul"] = "add"
    ) -> Report:
        """`accuracy`, `answered`, `skipped` and `sections`, on lines such as `man king woman queen`."""
        return self._inner.score_analogies(
            path, search_options({"top_words": top_words, "method": method}, str)
        )

    def score_pairs(self, path: Path) -> Report:
        """`spearman`, `pearson`, `answered` and `skipped`, on lines such as `tiger cat 7.35`."""
        scores = self._inner.score_pairs(path)
        warn(scores.pop("warnings"))
        return scores

    def export(
        self,
        path: Path,
        format: Literal[
            "word2vec-text",
            "word2vec-binary",
            "glove",
            "fasttext",
            "npy",
            "parquet",
            "projector",
            "model2vec",
            "w2v",
        ]
        | None = None,
        *,
        output_vectors: bool = False,
        top_words: int | None = None,
        replace_spaces: bool = False,
        weighting: Literal["idf", "mean", "sif", "fasttext"] | None = None,
        words_only: bool = False,
    ) -> None:
        """Writes the vectors for another program, as `w2v export` does. By default the name tells the format.

        `"model2vec"` is a folder for model2vec and sentence-transformers. Only it takes `weighting`, and `words_only`, which
        leaves out the subwords and phrases that it cannot hold.
        """
        check_count("top_words", top_words)
        self._inner.export(path, format, output_vectors, top_words, replace_spaces, (weighting, words_only))

    def compress(
        self,
        precision: Precision | None = None,
        max_size: int | str | None = None,
        *,
        top_words: int | None = None,
    ) -> Model:
        """A small copy, as `w2v compress` makes. It is looked up and searched as it is stored.

        `precision` is `"int8"` by default. `max_size` is the most that the saved file may take, in bytes or such as
        `"25MB"`. To fit, it may choose `"int4"` unless `precision` is given, and it leaves out n-grams and rare words.
        `info()` tells what it chose.
        """
        check_count("top_words", top_words)
        size = None if max_size is None else str(max_size)
        return Model._of(self._inner.compress((precision, size, top_words)))

    def with_index(self, recall: float = 0.95, *, seed: int = 1, quiet: bool = False) -> Model:
        """The same model with an index, as `w2v index` adds it. Searches by cosine are then approximate, and faster.

        They find at least the share `recall` of the true ten nearest, on average, unless `exact=True` makes them find all.
        `info()["index"]["reached"]` is the share that sample queries found.
        """
        with Progress(quiet, "steps", "indexing") as progress:
            inner = self._inner.with_index(recall, seed, progress)
        return Model._of(inner, self.report)

    def align_to(self, old: Model, pairs: WordPairs | None = None, *, top_words: int | None = None) -> Model:
        """This model, rotated into the space of `old`, as `w2v align` makes it.

        It aligns by the 5,000 commonest shared words, or the `top_words` commonest. For two languages, `pairs` is a file,
        a dict or a list of `(a word of old, a word of this model)`.
        """
        inner, warnings = self._inner.align_to(_alignment(old, pairs, top_words))
        warn(warnings)
        return Model._of(inner)

    def changes_from(
        self, old: Model, pairs: WordPairs | None = None, *, top_words: int | None = None
    ) -> Hits:
        """Each shared word with its cosine after `align_to`, corrected for its counts. The one that moved most comes first."""
        changes, warnings = self._inner.changes_from(_alignment(old, pairs, top_words))
        warn(warnings)
        word = int if self._inner.integer_ids() else str
        return [(word(text), cosine) for text, cosine in changes]

    def to_gensim(self) -> Any:
        """A copy as gensim's `KeyedVectors`, with the counts. It has no subwords, and normalises no query."""
        from gensim.models import KeyedVectors

        keyed = KeyedVectors(self.dim)
        keyed.index_to_key = list(self.words)
        keyed.key_to_index = dict(zip(self.words, range(len(self)), strict=True))
        keyed.vectors = self._inner.copy_of_vectors()
        keyed.next_index = len(self)
        if self.counts is not None:
            keyed.expandos["count"] = self.counts.astype("int64")
        return keyed

    @staticmethod
    def from_gensim(model: Any) -> Model:
        """A copy of gensim's `KeyedVectors`, or of the words of a `Word2Vec`, `FastText` or `Doc2Vec`.

        A whole model gives its output vectors too, so that `train(init=...)` can continue its training.
        `FastText` gives its n-grams.
        """
        keyed = getattr(model, "wv", model)
        if not hasattr(keyed, "index_to_key"):
            raise TypeError(
                f"a {type(model).__name__} is no model of gensim 4; give KeyedVectors or a Word2Vec"
            )
        counts = keyed.expandos["count"].tolist() if "count" in keyed.expandos else []
        # gensim invents descending counts for vectors that it reads from a file.
        if len(counts) != len(keyed) or counts == list(range(len(keyed), 0, -1)):
            counts = []
        output = getattr(model, "syn1neg", None)
        output = output if getattr(output, "shape", None) == keyed.vectors.shape else None
        inner = _embeddings_of(keyed.index_to_key, keyed.vectors, output, counts)
        if getattr(keyed, "bucket", 0) and keyed.max_n >= max(keyed.min_n, 1):
            inner = inner.with_ngrams(keyed.min_n, keyed.max_n, floats_of(keyed.vectors_ngrams))
        return Model._of(inner)

    @functools.cached_property
    def _array_file(self) -> Callable[[str], _native.ArrayFile | None]:
        return functools.cache(self._inner.array)

    def _view(self, name: str, dtype: str, *shape: int) -> Any:
        import numpy as np

        file = self._array_file(name)
        return None if file is None else file.view().view(np.dtype(dtype)).reshape(shape)

    def _spell(self, word: Any) -> str:
        if isinstance(word, str):
            return word
        if is_word(word) and self._inner.integer_ids():
            return str(int(word))
        raise TypeError(f"{word!r} is no word; give a str, or for a row use model.vectors[row]")

    def _search(self, queries: list[Any], k: int | None, options: Mapping[str, Any]) -> Any:
        """Each query is a word, or its lists of positive and of negative terms."""
        given = search_options(options, self._spell, len(self)) if options else None
        if k is None:
            return self._inner.scores(queries, given)
        check_count("k", k)
        return self._inner.search(queries, k, given)


from_gensim = Model.from_gensim


def _scoring(candidates: Basket | None, sharpness: float | None, repeats: bool) -> _native._Scoring:
    return None if candidates is None else words_of(candidates, text_of), sharpness, repeats


def _alignment(old: Model, pairs: Any, top_words: int | None) -> tuple[_native.Embeddings, Any, int | None]:
    check_count("top_words", top_words)
    if pairs is not None and not is_path(pairs):
        pairs = pairs.items() if isinstance(pairs, Mapping) else pairs
        check_is_list(pairs, "pairs", "pairs of words")
        pairs = [() if isinstance(pair, str) else tuple(map(text_of, pair)) for pair in pairs]
        if any(len(pair) != 2 for pair in pairs):
            raise TypeError(
                "pairs holds something that is no pair; give (a word of old, a word of this model)"
            )
    return model_of(old, "old", None)._inner, pairs, top_words


def _embeddings_of(
    words: Iterable[Any], vectors: ArrayLike, output: ArrayLike | None, counts: list[int]
) -> _native.Embeddings:
    check_is_list(words, "words", "words")
    words, vectors = list(words), floats_of(vectors)
    output = None if output is None else floats_of(output)
    are_ids = all(isinstance(word, numbers.Integral) and 0 <= int(word) < 2**64 for word in words)
    return _native.Embeddings(
        [str(int(word)) for word in words] if are_ids else words, vectors, output, counts, are_ids
    )


def load(
    path: Path,
    format: Literal[
        "w2v", "word2vec-text", "word2vec-binary", "glove", "fasttext-binary", "projector", "model2vec"
    ]
    | None = None,
    *,
    encoding: str | None = None,
    lossy: bool = False,
    limit: int | None = None,
) -> Model:
    """Opens word vectors: `.w2v`, word2vec text or binary, GloVe, fastText's `.vec` or `.bin`, or a model2vec folder.

    The content tells the format, and the file may be compressed. A plain `.w2v` file is mapped, so it opens at
    once. Of any other, `limit` reads only the first words. `DocumentModel`, `Classifier` and `Matcher` each have a
    `load` of their own.
    """
    keywords = keywords_of("load", {"encoding": encoding, "lossy": lossy, "limit": limit})
    inner, warnings = _native.Embeddings.open(path, keywords | ({"from": format} if format else {}))
    warn(warnings)
    return Model._of(inner)


def model_of(vectors: object, name: str, limit: int | None) -> Model:
    """The model that the option `name` gives, as a `Model` or as a path."""
    if is_path(vectors):
        return load(vectors, limit=limit)
    if not isinstance(vectors, Model):
        raise TypeError(
            f"{name} is a {type(vectors).__name__}; give a w2v.Model, its path, or from_gensim(...)"
        )
    return vectors
