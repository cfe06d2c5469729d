"""Static models, against the `model2vec` package."""

import json
import pickle
import random
import shutil

import numpy as np
import pytest
from conftest import EXACT, ROOT, SAMPLE
from model2vec import StaticModel
from safetensors.numpy import load_file, save_file
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers

import w2v

pytestmark = pytest.mark.filterwarnings("ignore:.*(no known word|too small)")

LETTERS = "abcdeghiklmnoprstuwy"
WORDS = ["the", "king", "queen", "play", "dog", "cat", "cafe", "piano"]
ODD_TEXTS = [
    "",
    "The King's dog plays, doesn't it?",
    "Café\tCAFE\u0301\u00a0cat\r\nking\x0bdog\x00s",
    "zzz ☃ 東京",
    "a[MASK]b [UNK] [mask] (cat) cat_dog <\u0338",
    "new york " + "uncharacteristically " * 3,
    "king " * 40 + "dog " * 600,
    "é" * 15 + " " * 2000 + "dog",
    "cat, " * 90 + "unpredictable " * 9 + "dog " * 30,
    "«king»—dog、cat\u3000東a京 한국어 İK\u212aß c\u00adat\u200b do\U0001d165\u0301g ≠cat ≮ \ufffd!",
    "a" * 100 + " " + "a" * 101 + " " + "é" * 100,
    "x" * 63 + " cat" + "!" * 70,
]


def texts():
    choose = random.Random(1)
    parts = [*WORDS, *LETTERS, *" " * 20, *".,'[]\t\nZÉ☃\u0301", "[MASK]", "new york"]
    return ODD_TEXTS + ["".join(choose.choices(parts, k=choose.randrange(60))) for _ in range(300)]


def numbered(tokens):
    return {token: number for number, token in enumerate(tokens)}


def word_piece():
    tokens = ["[PAD]", "[UNK]", "[MASK]", *WORDS, *LETTERS, *(f"##{letter}" for letter in LETTERS), *".,'[!"]
    tokenizer = Tokenizer(models.WordPiece(numbered(tokens), unk_token="[UNK]"))
    tokenizer.normalizer = normalizers.BertNormalizer()
    tokenizer.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
    tokenizer.add_special_tokens(["[PAD]", "[UNK]", "[MASK]"])
    return tokenizer


def with_a_phrase():
    tokenizer = word_piece()
    tokenizer.add_tokens(["new york"])
    return tokenizer


def with_case():
    tokenizer = word_piece()
    tokenizer.normalizer = normalizers.BertNormalizer(False, False, False, False)
    return tokenizer


def word_level():
    tokenizer = Tokenizer(models.WordLevel(numbered([*WORDS, ".", ".,", "?"]), unk_token="?"))
    tokenizer.normalizer = normalizers.Sequence([normalizers.NFKC(), normalizers.Lowercase()])
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    return tokenizer


def unigram():
    pieces = ["<unk>", "▁", *(f"▁{word}" for word in WORDS), *LETTERS]
    tokenizer = Tokenizer(models.Unigram([(piece, -1.0 - 0.01 * at) for at, piece in enumerate(pieces)], 0))
    tokenizer.pre_tokenizer = pre_tokenizers.Metaspace()
    return tokenizer


def byte_pairs():
    tokens = [*sorted(pre_tokenizers.ByteLevel.alphabet()), "ca", "cat", "Ġcat"]
    tokenizer = Tokenizer(models.BPE(numbered(tokens), [("c", "a"), ("ca", "t"), ("Ġ", "cat")]))
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    return tokenizer


def save(folder, tokenizer=word_piece, dtype="float32", weights=False, mapping=False, **settings):
    tokenizer = tokenizer()
    tokens = tokenizer.get_vocab_size()
    numbers = np.random.default_rng(1)
    rows = numbers.uniform(-1, 1, (7 if mapping else tokens, 21))
    StaticModel(
        (rows * 127 if dtype == "int8" else rows).astype(dtype),
        tokenizer,
        weights=numbers.uniform(0, 1, tokens) if weights else None,
        token_mapping=numbers.integers(0, 7, tokens) if mapping else None,
        **{"normalize": True, **settings},
    ).save_pretrained(folder)
    return folder


def theirs(folder, texts):
    model = StaticModel.from_pretrained(folder)
    # The package would round the vectors of a float16 model to float16.
    if model.embedding.dtype == np.float16:
        model.embedding = model.embedding.astype(np.float32)
    return model.encode(texts)


def assert_close(ours, theirs):
    np.testing.assert_allclose(ours, theirs, rtol=0, atol=1e-5)


def unit(vectors):
    return vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-12)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return save(tmp_path_factory.mktemp("static"))


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"tokenizer": with_a_phrase},
        {"tokenizer": with_case},
        {"tokenizer": word_level},
        {"tokenizer": unigram},
        {"tokenizer": byte_pairs},
        {"dtype": "float16"},
        {"dtype": "float64"},
        {"dtype": "int8"},
        {"dtype": "int8", "weights": True, "mapping": True},
        {"weights": True, "normalize": False},
        {"max_length": 5},
        {"max_length": None},
    ],
    ids=str,
)
def test_texts_get_the_vectors_that_model2vec_gives(tmp_path, settings):
    model = w2v.load(save(tmp_path, **settings))
    # The second time, the words are in the cache.
    for _ in range(2):
        assert_close(model.text_vectors(texts()), theirs(tmp_path, texts()))


@pytest.mark.parametrize("inner", ["", "0_StaticEmbedding"])
def test_the_folders_of_sentence_transformers_open(folder, tmp_path, inner):
    (tmp_path / inner).mkdir(exist_ok=True)
    rows = load_file(folder / "model.safetensors")["embeddings"]
    save_file({"embedding.weight": rows}, tmp_path / inner / "model.safetensors")
    shutil.copy(folder / "tokenizer.json", tmp_path / inner)
    (tmp_path / "config_sentence_transformers.json").write_text("{}")
    modules = [{"path": inner, "type": "sentence_transformers.models.StaticEmbedding"}]
    (tmp_path / "modules.json").write_text(json.dumps(modules))
    assert_close(w2v.load(tmp_path).text_vectors(texts()), theirs(tmp_path, texts()))

    modules.append({"path": "1_Normalize", "type": "sentence_transformers.models.Normalize"})
    (tmp_path / "modules.json").write_text(json.dumps(modules))
    assert_close(w2v.load(tmp_path).text_vectors(texts()), theirs(folder, texts()))


def test_words_are_looked_up_and_cut_by_the_model_s_tokenizer(folder):
    model = w2v.load(folder)
    assert model.tokenize("Plays, CAFÉ") == ["play", "##s", ",", "cafe"]
    assert_close(model["CAFÉ"], model["cafe"])
    assert_close(model["plays"], theirs(folder, "plays"))
    assert_close(model.text_vectors([["play", "##s"], ["Plays"]]), theirs(folder, ["plays"] * 2))
    assert "☃" not in model
    assert not {"play", "##s"} & {word for word, _ in model.similar("plays")}


def test_every_copy_of_a_static_model_keeps_its_tokenizer(folder, tmp_path):
    model = w2v.load(folder)
    expected = theirs(folder, texts())
    model.save(tmp_path / "static.w2v")
    model.export(tmp_path / "again", "model2vec")
    for copy in [w2v.load(tmp_path / "static.w2v"), pickle.loads(pickle.dumps(model))]:
        assert_close(copy.text_vectors(texts()), expected)
    assert_close(theirs(tmp_path / "again", texts()), expected)
    model.compress().save(tmp_path / "small.w2v")
    np.testing.assert_allclose(w2v.load(tmp_path / "small.w2v").text_vectors(texts()), expected, atol=0.01)


def test_a_classifier_keeps_the_tokenizer_of_its_vectors(tmp_path):
    vectors = save(tmp_path / "static")
    examples = [f"{word}{ending}" for word in WORDS[:6] for ending in "sd"] * 10
    labels = [example[-1] for example in examples]
    w2v.Classifier(vectors=vectors, device="cpu").fit(examples, labels).save(tmp_path / "endings.w2v")
    shutil.rmtree(vectors)
    assert list(w2v.Classifier.load(tmp_path / "endings.w2v").predict(["Pianos", "cafed"])) == ["s", "d"]


def test_the_stored_static_models_still_mean_the_same(folder):
    fixtures = ROOT / "tests/fixtures"
    assert_close(w2v.load(fixtures / "static-5.w2v").text_vectors(texts()), theirs(folder, texts()))
    classifier = w2v.Classifier.load(fixtures / "classifier-5-static.w2v")
    assert list(classifier.predict(["Pianos", "cafed"])) == ["s", "d"]


def test_jobs_that_need_whole_words_refuse_a_static_model(folder):
    with pytest.raises(ValueError, match="init needs the vectors of words"):
        w2v.train(SAMPLE, init=folder)
    with pytest.raises(ValueError, match="vectors needs the vectors of words"):
        w2v.train_matcher([("a cat", "a dog"), ("a king", "a queen")] * 10, vectors=folder)
    with pytest.raises(ValueError, match="static model"):
        w2v.load(folder).text_vectors(["a cat"], weighting="sif")


def replace(name, old, new):
    return lambda folder: (folder / name).write_text((folder / name).read_text().replace(old, new))


def cut_short(name):
    return lambda folder: (folder / name).write_bytes((folder / name).read_bytes()[:-9])


def tensors(make):
    return lambda folder: save_file(
        make(load_file(folder / "model.safetensors")["embeddings"]), folder / "model.safetensors"
    )


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (cut_short("tokenizer.json"), "tokenizer.json is damaged: it is not the JSON of a tokenizer"),
        (replace("tokenizer.json", "BertNormalizer", "Future"), "w2v does not know: .*Future"),
        (replace("tokenizer.json", '"king":4', '"king":400'), "no token, or more than one, has the id 4"),
        (
            replace("tokenizer.json", '"unk_token":"[UNK]"', '"unk_token":"<unk>"'),
            "tokenizer.json is damaged",
        ),
        (lambda folder: (folder / "tokenizer.json").unlink(), "has no tokenizer.json"),
        (cut_short("config.json"), "config.json is damaged"),
        (replace("modules.json", "Normalize", "Dense"), "it has a Dense module"),
        (cut_short("model.safetensors"), "not a whole safetensors file"),
        (
            tensors(lambda rows: {"embeddings": rows[1:]}),
            "has 55 rows, and the tokenizer.json beside it has 56",
        ),
        (tensors(lambda rows: {"embeddings": rows, "weights": np.ones(3)}), "has 3 weights"),
        (tensors(lambda rows: {"embeddings": rows[:5], "mapping": np.arange(56)}), "token 5 to row 5"),
        (tensors(lambda rows: {"embeddings": rows * np.nan}), "not finite"),
        (tensors(lambda rows: {"pooler": rows}), "no tensor called embeddings"),
    ],
)
def test_a_damaged_folder_is_a_clear_error(folder, tmp_path, damage, message):
    shutil.copytree(folder, tmp_path, dirs_exist_ok=True)
    damage(tmp_path)
    with pytest.raises(ValueError, match=message):
        w2v.load(tmp_path)


PROSE = [
    "Don’t pay $3,000.50 for the U.S. e-mail<br />of C++17, C# or a_b!",
    "CAFE\u0301 İzmir ΟΔΟΣ wa\u00adter ❤\ufe0f 👍🏽 🇫🇷 n°1 2nd 10:30 'quoted'...",
    "Привет, мир: می\u200cرود हिन्दी 한국어 [UNK]",
    "the " * 600 + "water " * 600,
]


@pytest.mark.parametrize("rules", [{}, {"keep_case": True}, {"tokenizer": "whitespace"}], ids=str)
@pytest.mark.parametrize("weighting", [None, "mean"])
def test_an_export_gives_model2vec_our_tokens_and_vectors(tmp_path, rules, weighting):
    (tmp_path / "corpus.txt").write_text("\n".join(PROSE * 5))
    model = w2v.train(tmp_path / "corpus.txt", **rules, **EXACT)
    model.export(tmp_path / "static", "model2vec", weighting=weighting)
    exported = StaticModel.from_pretrained(tmp_path / "static")
    tokens = [[exported.tokens[id] for id in ids] for ids in exported.tokenize(PROSE)]
    assert tokens == [model.tokenize(text) for text in PROSE]

    texts = [*PROSE, "unseen water 1999", "unseen"]
    ours = unit(model.text_vectors(texts, weighting=weighting or "idf"))
    assert_close(exported.encode(texts), ours)
    assert_close(w2v.load(tmp_path / "static").text_vectors(texts), ours)


def test_an_export_refuses_what_the_format_cannot_hold(tmp_path):
    (tmp_path / "chinese.txt").write_text("我们喜欢学习中文\n" * 50)
    for model, message in [
        (w2v.load(ROOT / "tests/fixtures/version-1.w2v"), "cannot hold the subwords"),
        (w2v.train(SAMPLE, phrases=True, **EXACT), "cannot hold the model's phrases"),
        (w2v.train(tmp_path / "chinese.txt", **EXACT), "no tokenizer that finds 4 of the 4 words"),
    ]:
        with pytest.raises(ValueError, match=message + ".*words_only=True"):
            model.export(tmp_path / "static", "model2vec")
        assert not (tmp_path / "static").exists()
        model.export(tmp_path / "static", "model2vec", weighting="mean", words_only=True)
        assert len(StaticModel.from_pretrained(tmp_path / "static").tokens) == len(model) + 1
        shutil.rmtree(tmp_path / "static")


def test_an_export_replaces_only_an_earlier_export(model, tmp_path):
    model.export(tmp_path / "static", "model2vec")
    model.export(tmp_path / "static", "model2vec", top_words=3, weighting="mean")
    assert len(w2v.load(tmp_path / "static")) == 4
    assert [path.name for path in tmp_path.iterdir()] == ["static"]

    (tmp_path / "static/notes.txt").write_text("mine")
    with pytest.raises(ValueError, match="holds other files"):
        model.export(tmp_path / "static", "model2vec")
    with pytest.raises(ValueError, match="is not a folder"):
        model.export(tmp_path / "static/notes.txt", "model2vec")
