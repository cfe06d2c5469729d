"""fastText's classifiers give in w2v the labels and the probabilities that they give in fastText."""

import gzip
import json
import random
import subprocess
import sys

import pytest

MODELS = {
    "softmax": ("wordNgrams=3", "cutoff=600, qnorm=True, dsub=3"),
    "hs": ("minn=1, maxn=4, wordNgrams=2", "cutoff=900, qnorm=True, qout=True"),
    "ova": ("minn=2, maxn=3", "qnorm=True, qout=True, dsub=4"),
    "ns": ("wordNgrams=2", "cutoff=500"),
}
"""For each loss, the settings of training and of quantising."""

# It runs in a process of its own: with fewer than ten threads, fastText leaves rows as the allocator gave them.
SCRIPT = """
import fasttext, json
texts = json.load(open("texts.json"))
def save(name):
    model.save_model(name)
    # The public `predict` gives wrong arrays with NumPy 2.
    predict = lambda k: [model.f.predict(text + "\\n", k, 0, "strict") for text in texts]
    every = [[(label, chance) for chance, label in row] for row in predict(-1)]
    json.dump([[row[0][1] for row in predict(1)], list(map(dict, every))], open(name + ".json", "w"))
model = fasttext.train_supervised("train", dim=10, bucket=700, lr=0.7, epoch=4, thread=10, verbose=0, loss={!r}, {})
save("model.bin")
model.quantize("train", {})
save("model.ftz")
"""

ODD_TEXTS = [
    "",
    " \t ",
    "never seen",
    "невиданный 未知の語 🙂🙃 nai\u0308ve",
    "w1\u00a0w2\u3000w3 w4\vw5\fw6",
    "__label__l1 w7 __label__other w8",
    "w1 </s> w2 w3",
    "очень" * 30 + " " + "ж" * 20,
    "w3 слово3 " * 400,
]


def line(draw):
    label = int(300 ** draw.random()) - 1
    words = [f"w{label}", f"слово{label % 9}", f"東京{draw.randrange(40)}", f"w{draw.randrange(300)}"]
    return f"__label__l{label}", " ".join(draw.sample(words, 4))


@pytest.fixture(scope="module", params=MODELS)
def folder(request, tmp_path_factory):
    folder, draw = tmp_path_factory.mktemp(request.param), random.Random(1)
    # Quantising the output takes 256 labels.
    lines = [(f"__label__l{label}", f"w{label}") for label in range(260)] + [line(draw) for _ in range(1000)]
    (folder / "train").write_text("".join(f"{label} {text}\n" for label, text in lines), "utf-8")
    texts = ODD_TEXTS + [line(draw)[1] for _ in range(40)]
    (folder / "texts").write_text("".join(text + "\n" for text in texts), "utf-8")
    (folder / "texts.json").write_text(json.dumps(texts))
    script = SCRIPT.format(request.param, *MODELS[request.param])
    subprocess.run([sys.executable, "-c", script], cwd=folder, check=True)
    return folder


@pytest.mark.parametrize("name", ["model.bin", "model.ftz"])
def test_labels_and_probabilities_are_fasttext_s(w2v, folder, name):
    best, every = json.loads((folder / f"{name}.json").read_text())
    ours = w2v("classify", "predict", folder / name, folder / "texts")
    assert [f"__label__{row[0]['label']}" for row in ours] == best and len(set(best)) > 3
    for row, theirs in zip(
        w2v("classify", "predict", folder / name, folder / "texts", "-k", 999), every, strict=True
    ):
        # fastText's search of its tree leaves out the labels below 1e-5.
        assert (
            len(row) >= 260
            and max(abs(one["probability"] - theirs.get(f"__label__{one['label']}", 0)) for one in row) < 1e-4
        )


def test_a_cut_or_damaged_file_is_an_error_and_never_a_crash(binary, w2v, folder):
    whole, draw = (folder / "model.ftz").read_bytes(), random.Random(1)
    (folder / "packed.gz").write_bytes(gzip.compress(whole))
    assert w2v("classify", "test", folder / "packed.gz", folder / "train")["examples"] == 1260
    assert w2v("info", folder / "model.ftz")["kind"] == "classifier"
    for at in [*range(8, 92, 4), *draw.sample(range(len(whole)), 10)]:
        (folder / "bad").write_bytes(
            whole[:at] if at % 8 == 4 else whole[:at] + b"\x7f\x7f" + whole[at + 2 :]
        )
        command = [binary, "classify", "predict", folder / "bad", folder / "texts"]
        done = subprocess.run(command, capture_output=True, text=True, check=False)
        assert (
            done.returncode == 1 and done.stderr.count("error: ") == 1 or done.returncode == 0 and at % 8 != 4
        )


@pytest.mark.parametrize("loss", ["softmax", "ova"])
def test_a_model_s_own_labels_are_neither_cut_nor_merged(w2v, tmp_path, loss):
    labels = ["a", "b", "a,b", "a,c", "1", "1.0", "new\u00a0york", "café", "cafe\u0301"]
    for name, row in [("train", "__label__{} w{}\n"), ("table", "{}\tw{}\n")]:
        rows = "".join(row.format(label, word) for word, label in enumerate(labels))
        (tmp_path / name).write_text(rows * 50, "utf-8")
    settings = f"dim=10, lr=0.5, epoch=30, thread=10, verbose=0, loss={loss!r}"
    script = f"import fasttext; fasttext.train_supervised('train', {settings}).save_model('model.bin')"
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)
    for name in ("train", "table"):
        scores = w2v("classify", "test", tmp_path / "model.bin", tmp_path / name)
        assert scores["accuracy"] == 1 and sorted(scores["labels"]) == sorted(labels)


def test_explain_names_the_word_that_decides(w2v, tmp_path):
    rows = [f"__label__{row % 3} a{row % 7} key{row % 3}! b{row % 11}\n" for row in range(300)]
    (tmp_path / "train").write_text("".join(rows))
    (tmp_path / "texts").write_text("a1 key2! b5\n")
    settings = "dim=10, lr=0.5, epoch=10, thread=10, verbose=0"
    script = f"import fasttext; fasttext.train_supervised('train', {settings}).save_model('model.bin')"
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)
    [[found]] = w2v("classify", "predict", tmp_path / "model.bin", tmp_path / "texts", "--explain", 2)
    assert (found["label"], found["words"][0]["word"]) == ("2", "key2!")
