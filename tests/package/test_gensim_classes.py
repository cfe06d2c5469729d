"""`w2v.gensim`: gensim's classes, trained by our engine. `scripts/gensim_tests.py` runs gensim's own tests on them."""

import _thread
import collections
import pickle
import threading

import numpy as np
import pytest
from conftest import SAMPLE, assert_learnt
from gensim import models, utils
from gensim.models.callbacks import CallbackAny2Vec
from gensim.models.doc2vec import TaggedDocument

import w2v
from w2v.gensim import Doc2Vec, FastText, Word2Vec

pytestmark = pytest.mark.filterwarnings("error::w2v.W2vWarning")
SMALL = {"vector_size": 24, "sample": 0, "epochs": 2, "workers": 1}


@pytest.fixture
def engine_only(monkeypatch):
    """Fails if gensim trains."""
    for name in ("_train_epoch", "_train_epoch_corpusfile"):
        monkeypatch.delattr(models.Word2Vec, name)


def train(model, corpus, epochs=1, **options):
    return model.train(corpus, total_examples=len(corpus), epochs=epochs, **options)


def loss_by_gensim(model, corpus):
    """At a rate too low to change anything."""
    options = {"epochs": 1, "start_alpha": 1e-9, "end_alpha": 1e-9, "compute_loss": True}
    models.Word2Vec.train(model, corpus, total_examples=len(corpus), **options)
    return model.get_latest_training_loss()


@pytest.mark.parametrize("options", [{"sg": 1}, {"alpha": 0.1}, {"sg": 1, "hs": 1, "negative": 0}])
def test_a_list_and_a_file_learn_the_same_vectors(sentences, engine_only, options):
    model = Word2Vec(sentences, **SMALL, **options)
    assert_learnt(model.wv)
    assert np.array_equal(model.wv.vectors, Word2Vec(corpus_file=str(SAMPLE), **SMALL, **options).wv.vectors)
    assert not np.array_equal(model.wv.vectors, Word2Vec(sentences, seed=2, **SMALL, **options).wv.vectors)


@pytest.mark.parametrize(
    ("kind", "options"),
    [(Word2Vec, {"sg": 1}), (Word2Vec, {"hs": 1}), (Doc2Vec, {}), (FastText, {"bucket": 1000, "max_n": 3})],
)
def test_a_short_run_gives_the_same_from_a_few_rows_as_from_all(engine_only, kind, options):
    """A decay, even one that rounds to nothing, needs a copy of all rows."""
    words = [f"w{number}" for number in range(5000)]
    corpus = [words, words[:8], ["w4999", "unknown", "w3", "w70"]]
    if kind is Doc2Vec:
        corpus = [TaggedDocument(text, [tag]) for tag, text in enumerate(corpus)]
    few = kind(**SMALL, **options, min_count=1)
    few.build_vocab(corpus[:2])
    whole = pickle.loads(pickle.dumps(few))
    whole.decay, before = 1e-30, few.wv.vectors.copy()
    for model in (few, whole):
        train(model, corpus[1:], epochs=2)
    assert not np.array_equal(few.wv.vectors, before)
    assert np.array_equal(few.wv.vectors, whole.wv.vectors) and np.array_equal(few.syn1neg, whole.syn1neg)


def test_a_table_that_is_changed_between_calls_is_followed(engine_only):
    model = Word2Vec([[f"w{number}" for number in range(500)]], **SMALL, min_count=1)
    model.cum_table[:7], model.cum_table[7:] = 0, 2**31 - 1
    before = model.syn1neg.copy()
    train(model, [model.wv.index_to_key[:2]])
    assert list(np.flatnonzero((model.syn1neg != before).any(axis=1))) == [0, 1, 7]


def clusters(seed, tokens, count, size, length):
    """Sentences that each draw from one of `count` clusters of `size` words. A word's cluster is its first letter."""
    draw = np.random.default_rng(seed)
    return [
        [f"{chr(97 + cluster)}{word}" for word in draw.integers(size, size=length)]
        for cluster in draw.integers(count, size=tokens // length)
    ]


def test_a_small_corpus_teaches_as_much_as_in_gensim():
    def right_neighbours(kind, seed):
        wv = kind(clusters(seed, 5000, 10, 50, 10), sg=1, seed=seed).wv
        return np.mean([wv.most_similar(word, topn=1)[0][0][0] == word[0] for word in wv.index_to_key])

    ours, theirs = (
        np.mean([right_neighbours(kind, seed) for seed in range(3)]) for kind in (Word2Vec, models.Word2Vec)
    )
    assert 0.7 < theirs < 0.95 and ours >= theirs


@pytest.mark.parametrize("batch_words", [10_000, 2000])
@pytest.mark.parametrize("share", [0.1, 1, 10])
@pytest.mark.parametrize(("total", "size"), [("total_examples", 930), ("total_words", 9300)])
def test_the_rates_add_up_to_gensim_s_whatever_total_is_given(total, size, share, batch_words):
    def moved(kind):
        """With equal input rows that are locked, the output rows move in proportion to the sum of the rates."""
        model = kind(**SMALL, alpha=1e-4, min_alpha=1e-6, batch_words=batch_words)
        model.build_vocab(corpus)
        model.wv.vectors[:], model.wv.vectors_lockf[:] = 0.01, 0
        model.train(corpus, epochs=2, **{total: int(size * share)})
        return model.syn1neg.sum()

    corpus = clusters(1, 9300, 10, 20, 10)
    # gensim's table of the sigmoid reads low, which accounts for 2%.
    assert moved(Word2Vec) == pytest.approx(moved(models.Word2Vec), rel=0.05)


def test_a_rate_that_one_pass_cannot_bear_is_spread_over_several(engine_only, caplog):
    corpus = [["common"] * 9 + words for words in clusters(1, 200, 2, 3, 1)]
    with caplog.at_level("INFO", "w2v"):
        model = Word2Vec(corpus, negative=10, alpha=0.025, **SMALL)
    assert "passes in an epoch: 4" in caplog.text and model.predict_output_word(["common"])[0][0] == "common"


@pytest.mark.parametrize("options", [{}, {"sg": 1, "hs": 1}])
@pytest.mark.parametrize("kind", [Word2Vec, FastText])
def test_training_goes_on_after_vectors_are_added(sentences, engine_only, kind, options):
    options = SMALL | options | {"sample": 0.1} | ({"bucket": 99_999} if kind is FastText else {})
    model, given = kind(sentences[:200], **options), np.linspace(-1, 1, 48, dtype=np.float32).reshape(2, 24)
    with pytest.warns(UserWarning, match="Adding single vectors"):
        model.wv.add_vector("ж", given[0])
    model.wv.add_vectors(["щ"], given[1:])
    corpus, king = [["ж", *words, "щ"] for words in sentences[:200]], model.wv["king"].copy()
    train(model, corpus)
    np.testing.assert_allclose(model.wv["ж", "щ"], given, atol=1e-5)
    assert not np.array_equal(model.wv["king"], king)
    model.build_vocab(corpus, update=True)
    train(model, corpus)
    assert np.abs(model.wv["ж", "щ"] - given).max(axis=1).min() > 1e-3


@pytest.mark.parametrize("dm", [0, 1])
def test_a_repeated_tag_counts_each_time(dm):
    def moved(kind):
        model = kind(**SMALL, dm=dm, alpha=1e-4)
        model.build_vocab(documents)
        model.syn1neg[:], before = 0.01, model.dv.vectors.copy()
        train(model, documents)
        return (model.dv.vectors - before).sum(axis=1)

    documents = [TaggedDocument(words, ["once", *["thrice"] * 3]) for words in clusters(1, 1000, 10, 10, 10)]
    once, thrice = moved(Doc2Vec)
    assert thrice == pytest.approx(3 * once, rel=0.01)
    assert [once, thrice] == pytest.approx(moved(models.Doc2Vec), rel=0.05)


def test_doc2vec_applies_dm_mean_and_trim_rule(sentences):
    def rule(word, count, min_count):
        return utils.RULE_DISCARD if word == "king" else utils.RULE_DEFAULT

    documents = [TaggedDocument(words, [number]) for number, words in enumerate(sentences[:200])]
    assert "king" in Doc2Vec(documents, **SMALL).wv
    assert "king" not in Doc2Vec(documents, trim_rule=rule, **SMALL).wv
    with pytest.warns(w2v.W2vWarning, match="gensim trains"):
        summed = Doc2Vec(documents, dm_mean=0, **SMALL)
    assert np.array_equal(summed.dv.vectors, models.Doc2Vec(documents, cbow_mean=0, **SMALL).dv.vectors)
    for kind in (Word2Vec, FastText, Doc2Vec):
        with pytest.raises(w2v.SettingError, match="give the rule to build_vocab"):
            kind(trim_rule=rule)
    model = Doc2Vec()
    model.build_vocab(documents, trim_rule=rule)
    assert "king" not in model.wv


def test_the_vocabulary_and_its_tables_are_gensim_s(sentences, tmp_path):
    def rule(word, count, min_count):
        return utils.RULE_DISCARD if word == "king" else utils.RULE_DEFAULT

    path = tmp_path / "odd.txt"
    path.write_bytes(("\ufeffa\xa0b\x1cc\rd\r\n\n" + "x y " * 6000 + "\n" + "z" * 5000).encode())
    odd = [[1, "1", "", "\ud800", (2, 3), "a b"], [], [1, (2, 3), np.str_("a b")]]
    for options, corpus in [
        ({"max_final_vocab": 60}, {"corpus_iterable": sentences[:500], "trim_rule": rule}),
        ({"max_vocab_size": 90, "sorted_vocab": 0}, {"corpus_iterable": sentences[:500]}),
        ({"min_count": 1, "ns_exponent": -0.5}, {"corpus_file": str(path)}),
        ({"min_count": 1}, {"corpus_iterable": odd}),
    ]:
        ours, theirs = Word2Vec(**options), models.Word2Vec(**options)
        for model in (ours, theirs):
            model.build_vocab(**corpus, keep_raw_vocab=True)
        for name in ("raw_vocab", "corpus_count", "corpus_total_words"):
            assert getattr(ours, name) == getattr(theirs, name)
        assert ours.wv.index_to_key == theirs.wv.index_to_key
        np.testing.assert_allclose(ours.cum_table, theirs.cum_table, atol=1, rtol=0)
    train(ours, odd)
    path.write_bytes(b"a b\nc \xff\n")
    with pytest.raises(ValueError, match="line 2: the text is not UTF-8"):
        Word2Vec(corpus_file=str(path))


def test_a_generator_keeps_its_first_sentence_when_gensim_counts():
    corpus = [["first", "words"], ["other", "words"]]
    documents = [TaggedDocument(words, [number]) for number, words in enumerate(corpus)]
    for kind, items in [(Word2Vec, corpus), (Doc2Vec, documents)]:
        model = kind(max_vocab_size=9, min_count=1)
        model.build_vocab(item for item in items)
        assert model.corpus_count == 2 and "first" in model.wv


def test_train_refuses_unknown_keywords_and_read_only_vectors(sentences, tmp_path):
    corpus, path = sentences[:100], str(tmp_path / "model")
    model = Word2Vec(corpus, **SMALL)
    with pytest.raises(TypeError, match="'alpha'"):
        train(model, corpus, alpha=0.01)
    with pytest.raises(TypeError, match="set the model's device"):
        train(model, corpus, device="cuda")
    model.save(path, sep_limit=0)
    with pytest.raises(w2v.InputError, match="read-only.*mmap"):
        train(Word2Vec.load(path, mmap="r"), corpus)


def test_none_is_the_default_of_device_and_decay(sentences):
    unset = Word2Vec(sentences[:100], device=None, decay=None, **SMALL)
    assert np.array_equal(unset.wv.vectors, Word2Vec(sentences[:100], **SMALL).wv.vectors)


@pytest.mark.parametrize("options", [{"sg": 1}, {"hs": 1, "negative": 0}, {"hs": 1, "sorted_vocab": 0}])
def test_gensim_finds_the_loss_that_training_reached(sentences, options):
    """So the output rows, and the tree's nodes, mean to gensim what they meant to the engine."""
    corpus = sentences[:1500]
    model = Word2Vec(**SMALL, **options)
    model.build_vocab(corpus)
    untrained = loss_by_gensim(model, corpus)
    train(model, corpus, 3, start_alpha=0.05, end_alpha=0.001)
    train(model, corpus, start_alpha=1e-9, end_alpha=1e-9, compute_loss=True)
    ours = model.get_latest_training_loss()
    assert ours < 0.85 * untrained and loss_by_gensim(model, corpus) == pytest.approx(ours, rel=0.03)


def test_new_words_are_learnt_while_locked_rows_stay(sentences, engine_only):
    model = Word2Vec([words for words in sentences if "king" not in words], sg=1, **SMALL)
    old = model.wv.vectors.copy()
    model.build_vocab(sentences, update=True)
    model.wv.vectors_lockf = np.float32(np.arange(len(model.wv)) >= len(old))
    assert train(model, sentences, 2) == (2 * model.corpus_total_words,) * 2
    assert np.array_equal(model.wv.vectors[: len(old)], old) and model.wv.similarity("king", "prince") > 0.9
    assert len(model.predict_output_word(["king"], topn=3)) == 3


def test_callbacks_see_each_epoch_and_their_changes_count(sentences, engine_only):
    class Watch(CallbackAny2Vec):
        def on_epoch_end(self, model):
            seen.append((model.get_latest_training_loss(), pickle.loads(pickle.dumps(model)).wv.vectors))
            if len(seen) == 2:
                model.wv.vectors_lockf[:] = 0

    seen = []
    model = Word2Vec(sentences[:1500], **SMALL | {"epochs": 3}, compute_loss=True, callbacks=[Watch()])
    losses, vectors = zip(*seen, strict=True)
    assert 0 < losses[1] - losses[0] < losses[0] and model.min_alpha_yet_reached == pytest.approx(0.0001)
    assert not np.array_equal(vectors[0], vectors[1]) and np.array_equal(vectors[1], vectors[2])


def test_an_iterable_is_read_until_two_passes_are_the_same(sentences, engine_only):
    class Corpus:
        def __init__(self, step):
            self.passes, self.step = 0, step

        def __iter__(self):
            self.passes += 1
            return iter(sentences[self.passes * self.step :][:300])

    for step, passes in [(0, 2), (1, 5)]:
        corpus = Corpus(step)
        Word2Vec(corpus, **SMALL | {"epochs": 4})
        assert corpus.passes == passes


def test_an_iterator_serves_every_epoch_and_a_used_up_one_is_refused(sentences):
    corpus = sentences[:300]
    model = Word2Vec(iter(corpus), **SMALL)
    assert np.array_equal(model.wv.vectors, Word2Vec(collections.deque(corpus), **SMALL).wv.vectors)
    with pytest.raises(w2v.InputError, match="gave no sentence.*give a list"):
        model.train(iter(()), total_examples=len(corpus), epochs=1)
    with pytest.warns(w2v.W2vWarning, match="gensim trains"), pytest.raises(w2v.InputError, match="a list"):
        Word2Vec(iter(corpus), cbow_mean=0, **SMALL)
    assert train(model, []) == (0, 0)


def test_the_constructor_gives_what_build_vocab_and_train_give(sentences, engine_only):
    for corpus in (sentences[:300], collections.deque(sentences[:300])):
        model = Word2Vec(**SMALL)
        model.build_vocab(corpus)
        train(model, corpus, SMALL["epochs"])
        assert np.array_equal(model.wv.vectors, Word2Vec(corpus, **SMALL).wv.vectors)


def test_fasttext_s_n_grams_are_learnt_and_can_be_locked(sentences, engine_only):
    model = FastText(sentences, sg=1, bucket=50_000, **SMALL)
    assert model.wv.similarity("violins", "piano") > model.wv.similarity("violins", "horse") + 0.1
    vectors = model.wv.vectors
    model.wv.adjust_vectors()
    np.testing.assert_allclose(vectors, model.wv.vectors, atol=1e-7)
    own, ngrams = model.wv.vectors_vocab.copy(), model.wv.vectors_ngrams.copy()
    model.wv.vectors_ngrams_lockf = np.float32([0, 1])
    train(model, sentences[:500])
    changed = np.flatnonzero((model.wv.vectors_ngrams != ngrams).any(axis=1))
    assert len(changed) > 100 and set(changed) <= {
        row for rows in model.wv.buckets_word for row in rows if row % 2
    }
    assert not np.array_equal(model.wv.vectors_vocab, own)


@pytest.mark.parametrize("options", [{"dm": 0}, {"dm": 0, "dbow_words": 1}, {"alpha": 0.1}])
def test_gensim_infers_documents_near_their_tags(engine_only, options):
    draw = np.random.default_rng(1)
    texts = [[f"t{n % 4}w{word}" for word in draw.integers(30, size=40)] for n in range(80)]
    documents = [TaggedDocument(text, [n, f"topic{n % 4}"]) for n, text in enumerate(texts)]
    model = Doc2Vec(
        [*documents, TaggedDocument([], [80]), TaggedDocument(texts[0], [])],
        **SMALL | {"epochs": 20},
        **options,
    )
    assert model.dv.index_to_key[80:] == [80, "topic0", "topic1", "topic2", "topic3"]
    assert model.dv.get_vecattr("topic1", "word_count") == 800
    for topic in range(4):
        nearest = model.dv.most_similar(model.infer_vector(texts[topic]), topn=5)
        assert all(tag == f"topic{topic}" or tag % 4 == topic for tag, _ in nearest)


def test_a_file_s_lines_are_its_documents_also_after_empty_ones(sentences, tmp_path, engine_only):
    texts = [[], *sentences[:50], [], *sentences[50:100]]
    (tmp_path / "text").write_text("\n".join(map(" ".join, texts)))
    listed = Doc2Vec([TaggedDocument(text, [line]) for line, text in enumerate(texts)], **SMALL)
    assert np.array_equal(listed.dv.vectors, Doc2Vec(corpus_file=str(tmp_path / "text"), **SMALL).dv.vectors)


def test_what_the_engine_lacks_is_trained_by_gensim_with_one_warning(sentences):
    corpus = sentences[:200]
    documents = [TaggedDocument(words, [number]) for number, words in enumerate(corpus)]
    for name, text, option in [
        ("Word2Vec", corpus, {"cbow_mean": 0}),
        ("Doc2Vec", documents, {"dm_concat": 1}),
    ]:
        with pytest.warns(w2v.W2vWarning, match=f"{next(iter(option))}.*gensim trains") as caught:
            model = getattr(w2v.gensim, name)(text, **SMALL, **option)
        assert len(caught) == 1 and caught[0].filename == __file__
        assert np.array_equal(model.wv.vectors, getattr(models, name)(text, **SMALL, **option).wv.vectors)
    model = Word2Vec(corpus, **SMALL)
    model.wv.vectors_lockf[:] = 0.5
    with pytest.warns(w2v.W2vWarning, match="lockf"):
        train(model, corpus)
    with pytest.warns(w2v.W2vWarning, match="alpha"):
        Word2Vec(corpus, sg=1, alpha=50, **SMALL)
    for wrong in [
        {"device": "tpu"},
        {"decay": -1},
        {"workers": -1},
        {"decay": 1, "cbow_mean": 0},
        {"raw_vectors": False, "cbow_mean": 0},
        {"raw_vectors": False, "hs": 1, "negative": 0},
    ]:
        with pytest.raises(w2v.SettingError, match=next(iter(wrong))):
            Word2Vec(corpus, **wrong)


@pytest.mark.parametrize(("kind", "options"), [(Word2Vec, {}), (FastText, {"bucket": 999})])
def test_decay_and_finishing_are_off_unless_asked_for(sentences, kind, options):
    corpus, options = sentences[:1500], SMALL | options
    raw, finished = kind(corpus, **options), kind(corpus, raw_vectors=False, **options)
    summed = raw.wv.vectors + raw.syn1neg
    np.testing.assert_allclose(finished.wv.vectors, summed - summed.mean(axis=0), atol=1e-4)
    decayed = kind(corpus, decay=2, **options)
    assert np.linalg.norm(decayed.wv.vectors) < 0.8 * np.linalg.norm(raw.wv.vectors)
    by_epoch = kind(corpus, decay=2, callbacks=[CallbackAny2Vec()], **options)
    assert np.linalg.norm(by_epoch.wv.vectors) == pytest.approx(np.linalg.norm(decayed.wv.vectors), rel=0.05)
    # Training goes on from the rows as they were.
    finished.raw_vectors = True
    train(raw, corpus[:100]), train(finished, corpus[:100])
    np.testing.assert_allclose(finished.wv.vectors, raw.wv.vectors, atol=1e-3)


@pytest.mark.parametrize("name", ["Word2Vec", "FastText", "Doc2Vec"])
def test_a_saved_model_needs_no_w2v_and_loads_as_either_class(sentences, tmp_path, name):
    ours, theirs, path = getattr(w2v.gensim, name), getattr(models, name), tmp_path / "model"
    corpus = [TaggedDocument(words, [0]) if name == "Doc2Vec" else words for words in sentences[:200]]
    model = ours(corpus, **SMALL, **({"bucket": 99} if name == "FastText" else {}))
    model.save(str(path))
    assert type(model) is ours and b"w2v.gensim" not in path.read_bytes()
    for kind in (ours, theirs):
        loaded = kind.load(str(path))
        assert type(loaded) is kind and np.allclose(loaded.wv.vectors, model.wv.vectors)
        train(loaded, corpus)
        assert not np.allclose(loaded.wv.vectors, model.wv.vectors)


def test_ctrl_c_leaves_the_model_as_far_as_it_came(sentences):
    model = Word2Vec(**SMALL)
    model.build_vocab(sentences)
    threading.Timer(0.7, _thread.interrupt_main).start()
    with pytest.raises(KeyboardInterrupt):
        train(model, sentences, 10_000)
    assert model.syn1neg.any()
