import copy
import ctypes
import gc
import pickle
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from conftest import ROOT

import w2v


def test_vectors_are_a_read_only_view_that_keeps_the_model_alive(model, tmp_path):
    model.save(tmp_path / "model.w2v")
    opened = w2v.load(tmp_path / "model.w2v")
    vectors = opened.vectors
    assert not vectors.flags.owndata
    with pytest.raises(ValueError, match="read-only"):
        vectors[0, 0] = 1
    with pytest.raises(ValueError, match="WRITEABLE"):
        vectors.setflags(write=True)
    del opened
    gc.collect()
    assert vectors.dtype == np.float32 and np.array_equal(vectors, model.vectors)


@pytest.mark.parametrize("origin", ["memory", "file", "replaced file", "text file"])
def test_a_write_past_the_read_only_flag_changes_only_that_array(model, origin, tmp_path):
    path = tmp_path / ("model.txt" if origin == "text file" else "model.w2v")
    original = w2v.Model(map(str, range(3000)), np.random.default_rng(1).normal(size=(3000, 100)))
    original.export(path)
    opened = original if origin == "memory" else w2v.load(path)
    if origin == "replaced file":
        model.save(path)
    file, before = path.read_bytes(), (opened[opened.words], opened.similar("7"), pickle.dumps(opened))

    # As FAISS and PyTorch do it.
    vectors, other = opened.vectors, opened.vectors
    ctypes.memset(vectors.ctypes.data, 0, vectors.nbytes)
    assert (
        not vectors.any() and np.array_equal(other, before[0]) and np.array_equal(opened.vectors, before[0])
    )
    assert (opened.similar("7"), pickle.dumps(opened), path.read_bytes()) == (*before[1:], file)
    if sys.platform == "linux":
        maps = Path("/proc/self/maps").read_text()
        assert (str(path) in re.search(f"{vectors.ctypes.data >> 12:x}000-.*", maps)[0]) == (origin == "file")


def test_output_vectors_and_counts_are_safe_from_writes_too(model):
    for name in ["output_vectors", "counts"]:
        array = getattr(model, name)
        before = array.copy()
        ctypes.memset(array.ctypes.data, 0, array.nbytes)
        assert before.any() and np.array_equal(getattr(model, name), before)


def test_more_rows_can_be_kept_than_a_process_may_have_mappings(model):
    rows = [model.vectors[1] for _ in range(70_000)]
    assert np.array_equal(rows[-1], model[model.words[1]])


def test_lookups(model):
    row = model.words.index("king")
    assert model.index("King") == row and np.array_equal(model["KING"], model.vectors[row])
    assert np.array_equal(model[["king", "king"]], model.vectors[[row, row]]) and model[[]].shape == (0, 24)
    assert len(model) == len(list(model)) == len(model.counts) and model.get("zzz") is None and 0 not in model
    assert np.allclose(model.text_vector("King, queen!"), model[["king", "queen"]].mean(axis=0))
    with pytest.raises(KeyError, match=r'"kinng".*king'):
        model["kinng"]
    with pytest.raises(KeyError, match="no row"):
        model.index("zzz")
    with pytest.raises(TypeError, match="read-only"):
        model.words.sort()
    assert type(copy.copy(model.words)) is list
    with pytest.raises(TypeError, match="no word"):
        model[0]


@pytest.mark.parametrize("length", [7, 1000, 150_000])
def test_a_text_has_the_vector_of_its_tokens_whether_or_not_its_words_are_cached(model, length):
    tokens = np.random.default_rng(1).choice(model.words, length).tolist()
    first, again = model.text_vectors([" ".join(tokens)] * 2)
    assert np.array_equal(first, again) and np.array_equal(first, model.text_vectors([tokens])[0])
    assert np.allclose(first, model[tokens].mean(axis=0, dtype=float), atol=1e-6)


def test_searches_agree_with_numpy(model):
    units = model.vectors / np.linalg.norm(model.vectors, axis=1, keepdims=True)
    king, man, woman = (units[model.index(word)] for word in ("king", "man", "woman"))
    order = [model.words[row] for row in np.argsort(-units @ (king - man + woman))]
    expected = [word for word in order if word not in ("king", "man", "woman")][:3]
    assert [word for word, _ in model.analogy("man", "king", "woman", k=3)] == expected
    assert model.similar(["king", model["woman"]], 3, minus="man", exclude="woman") == model.analogy(
        "man", "king", "woman", k=3
    )
    for vector in (model["king"], model["king"].tolist(), model["king"].astype("f8"), model[["king"]]):
        assert model.similar(vector, 1) == [("king", pytest.approx(1))]
    assert model.similar_batch(["king", "dog"], 2) == [model.similar("king", 2), model.similar("dog", 2)]
    assert model.similar("king", candidates=["dog"], metric="dot") == [
        ("dog", pytest.approx(model["king"] @ model["dog"], rel=1e-5))
    ]
    for query, options in [
        ({"king": 1.0}, {}),
        ([("king", -1.0)], {}),
        ("king", {"topn": 3}),
        ("king", {"k": 2.0}),
    ]:
        with pytest.raises(TypeError, match="is a dict|no weights|use k|whole number"):
            model.similar(query, **options)
    with pytest.raises(w2v.SettingError, match="has 2 finite values"):
        model.similar([1.0, 2.0])


def test_a_model_is_made_from_any_matrix_and_exported(tmp_path):
    made = w2v.Model(["a", "b c", "é"], np.asfortranarray(np.arange(6).reshape(3, 2)))
    assert made["b c"].tolist() == [2, 3]
    records = np.array([("a", [1, 2]), ("b", [3, 4])], dtype=[("word", "S5"), ("vector", "f4", 2)])
    assert w2v.Model(["a", "b"], records["vector"]).vectors.tolist() == [[1, 2], [3, 4]]
    made.export(tmp_path / "vectors.bin", replace_spaces=True)
    assert w2v.load(tmp_path / "vectors.bin").words == ["a", "b_c", "é"]
    for words, vectors in [(["a", "a"], np.eye(2)), (["a"], np.eye(2)), (["a"], [[np.nan]]), (["a"], [1.0])]:
        with pytest.raises(w2v.InputError):
            w2v.Model(words, vectors)


def test_scores_are_the_command_s(model, tmp_path):
    (tmp_path / "analogies").write_text(": one\nman king woman queen\nman king woman zzz\n")
    (tmp_path / "pairs").write_text("king prince 9\nking apple 1\ndog horse 8\n")
    analogies = model.score_analogies(tmp_path / "analogies")
    right = model.analogy("man", "king", "woman", 1)[0][0] == "queen"
    assert (analogies["accuracy"], analogies["skipped"], list(analogies["sections"])) == (right, 1, ["one"])
    assert model.score_pairs(tmp_path / "pairs")["spearman"] >= 0.5


def test_a_model_pickles_whole_and_copies_share_its_memory(model):
    again = pickle.loads(pickle.dumps(model))
    assert again.words == model.words and again.report == model.report
    assert np.array_equal(again.output_vectors, model.output_vectors) and np.array_equal(
        again["King"], model["king"]
    )
    assert copy.deepcopy(model)._inner is model._inner


def test_the_pickles_of_the_first_release_open():
    model, documents, classifier, index = pickle.loads(
        (ROOT / "tests/fixtures/version-1.pickle").read_bytes()
    )
    assert model["b"].tolist() == [0, 1]
    assert documents.ids == ["x", "y"]
    assert classifier.predict(["a", "b"]).tolist() == [7, 8]
    assert index.rank("dog", 1, blend=True)[0][0] == 1


@pytest.mark.parametrize(
    ("word", "encodings"),
    [
        (
            "café",
            "utf-8-sig utf_8 U8 latin_1 iso8859_15 iso8859_16 cp1252 mac_roman utf_16 utf_16_le UTF-16BE",
        ),
        ("слово", "cp1251 cp866 koi8_r mac_cyrillic iso8859_5"),
        ("日本", "cp932 sjis shift_jis euc_jp iso2022_jp gbk cp936 gb18030 big5 cp950 big5hkscs"),
        ("한국", "cp949 euc_kr"),
        ("ไทย", "cp874 tis_620"),
    ],
)
@pytest.mark.filterwarnings("ignore::w2v.W2vWarning")
def test_python_s_names_of_encodings_are_understood(word, encodings, tmp_path):
    for encoding in encodings.split():
        (tmp_path / "corpus").write_text(f"{word} other\n" * 9, encoding)
        trained = w2v.train(tmp_path / "corpus", encoding=encoding, tokenizer="whitespace", dim=2, epochs=1)
        assert word in trained.words, encoding


def test_load_takes_python_s_names_of_encodings_and_the_command_s(tmp_path):
    (path := tmp_path / "vectors.txt").write_text("日本 1 2\nb 3 4\n", "cp932")
    assert w2v.load(path, encoding="cp932").words == w2v.load(path, encoding="x-sjis").words == ["日本", "b"]
    with pytest.raises(w2v.SettingError, match='"cp437"'):
        w2v.load(path, encoding="cp437")


def test_to_and_from_gensim(model, sentences):
    from gensim.models import Word2Vec

    keyed = model.to_gensim()
    assert [word for word, _ in keyed.most_similar("king", topn=3)] == [
        word for word, _ in model.similar("king", 3)
    ]
    assert keyed.get_vecattr("king", "count") == model.counts[model.index("king")]
    back = w2v.from_gensim(keyed)
    assert back.words == model.words and np.array_equal(back.vectors, model.vectors)
    assert np.array_equal(back.counts, model.counts)
    keyed.add_vectors(["zzz"], [np.ones(24)])
    assert keyed["zzz"].sum() == 24

    theirs = Word2Vec(sentences[:500], vector_size=8, epochs=1)
    ours = w2v.from_gensim(theirs)
    assert np.array_equal(ours.output_vectors, theirs.syn1neg) and ours.counts[0] == theirs.wv.get_vecattr(
        0, "count"
    )


def test_importing_the_package_imports_nothing_heavy():
    code = "import sys, w2v; print({'numpy', 'ray', 'tqdm', 'sklearn', 'gensim'} & set(sys.modules))"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, check=True).stdout == b"set()\n"


def test_a_limit_reads_only_the_first_words(tmp_path):
    (path := tmp_path / "vectors.txt").write_text("4 2\ndog 0.9 0.1\ncat 0.8 0.2\npiano 0.1 0.9\n")
    with pytest.raises(w2v.InputError, match="limit=3"):
        w2v.load(path)
    assert w2v.load(path, limit=2).words == ["dog", "cat"]
    assert w2v.train([["dog", "cat"]] * 9999, init=path, limit=2, sample=0, epochs=50).words == ["dog", "cat"]


def test_save_writes_what_the_name_promises_and_replaces_only_models(tmp_path):
    model, corpus = w2v.Model(["a", "b"], [[1, 2], [3, 4]]), tmp_path / "corpus.txt"
    model.save(tmp_path / "vectors.bin")
    assert w2v.load(tmp_path / "vectors.bin").info()["format"] == "word2vec-binary"
    corpus.write_text("some words\n")
    with pytest.raises(w2v.SettingError, match="another sort of file"):
        model.save(corpus)
    assert corpus.read_text() == "some words\n"
    with pytest.raises(w2v.SettingError, match="end the name in .w2v"):
        model.save(tmp_path / "model.pkl")
    with pytest.raises(w2v.SettingError, match="end the name in .w2v"):
        w2v.Classifier(output=tmp_path / "new.bin").fit(["a", "b"], ["x", "y"])


@pytest.mark.parametrize("row", [["good film"], ["liked", "it is a good film"], ["这部电影非常好看我很喜欢"]])
def test_rows_of_a_table_are_no_token_lists(row):
    model, rows = w2v.Model(["good", "new york"], [[1, 2], [3, 4]]), [row] * 200
    for call in (model.text_vectors, w2v.train, w2v.train_documents):
        with pytest.raises(TypeError, match="one column"):
            call(rows)
    assert model.text_vectors([["new york"]]).tolist() == [[3, 4]]


def test_fasttext_s_weighting_averages_directions_and_cuts_only_at_spaces():
    model = w2v.Model(["a", "b", "zero"], [[3, 0], [0, 5], [0, 0]])
    assert model.text_vectors(["a b zero", "a b,"], "fasttext").tolist() == [[0.5, 0.5], [1, 0]]


def test_gensim_s_n_grams_come_along():
    from gensim.models import FastText

    theirs = FastText([["cats", "dogs"]] * 9, vector_size=4, min_count=1, bucket=99, workers=1)
    words = ["cats", "unseen", "кошки"]
    np.testing.assert_allclose(w2v.from_gensim(theirs)[words], theirs.wv[words], atol=1e-6)


def test_a_classifier_refuses_rows_of_one_text():
    texts, labels = ["good film", "bad film"] * 9, ["liked", "disliked"] * 9
    rows, classifier = [[text] for text in texts], w2v.Classifier(epochs=1).fit(texts, labels)
    for call in (classifier.score, classifier.fit):
        with pytest.raises(TypeError, match="one column"):
            call(rows, labels)
    with pytest.raises(TypeError, match="one column"):
        classifier.predict(rows)
