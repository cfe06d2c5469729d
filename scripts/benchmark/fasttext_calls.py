"""Times the installed package's `w2v.fasttext` against fastText, with one text a call and the same model files.

fastText trains each model on banking77. Its `predict` fails under NumPy 2, so it is timed with `np.array(..., copy=False)`
replaced by `np.asarray`, and `f.predict`, the C++ call inside it, is timed too. The times are those of the calling thread,
and the quickest of the runs counts.
"""

import time
import types
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from w2v import fasttext as ours

from .harness import RATIO, Harness, Table, parser_for
from .texts import read_rows

MODELS: dict[str, dict[str, Any]] = {
    "words": {},
    "word pairs, ova": {"wordNgrams": 2, "loss": "ova"},
    "n-grams, hs, 16 dimensions": {"minn": 2, "maxn": 4, "loss": "hs", "dim": 16},
}


def microseconds(call: Callable[[str], object], texts: list[str], runs: int) -> float:
    times = []
    for _ in range(runs):
        began = time.thread_time()
        for text in texts:
            call(text)
        times.append(time.thread_time() - began)
    return 1e6 * min(times) / len(texts)


def compare(table: Table, name: str, path: Path, texts: list[str], runs: int) -> None:
    import fasttext

    model, peer = ours.load_model(path), fasttext.load_model(str(path))
    words = [text.split()[-1] for text in texts]
    calls: list[tuple[str, list[str], Callable[[str], Any], Callable[[str], Any]]] = [
        ("predict", texts, model.predict, peer.predict),
        (
            "predict, against f.predict",
            texts,
            model.predict,
            lambda text: peer.f.predict(text + "\n", 1, 0.0, "strict"),
        ),
        ("get_sentence_vector", texts, model.get_sentence_vector, peer.get_sentence_vector),
        ("get_word_vector", words, model.get_word_vector, peer.get_word_vector),
    ]
    same = np.mean([model.predict(text)[0] == peer.predict(text)[0] for text in texts])
    for call, inputs, our_call, their_call in calls:
        our_time, their_time = (microseconds(one, inputs, runs) for one in (our_call, their_call))
        table.row(name, call, our_time, their_time, their_time / our_time, 100 * float(same))


def main(scratch: Path) -> None:
    args = Harness(parser_for(__doc__, "data", "--runs"), scratch).args
    import fasttext

    fasttext.FastText.np = types.SimpleNamespace(array=lambda values, copy=True: np.asarray(values))
    training = scratch / "train.txt"
    rows = read_rows(args.data / "classify/banking77.train.tsv.gz")
    training.write_text(
        "".join(f"__label__{label} {text}\n" for label, text in sorted(rows, key=lambda row: row[1])), "utf-8"
    )
    texts = [text for _, text in read_rows(args.data / "classify/banking77.test.tsv.gz")]
    table = Table("Model", "Call", "w2v, µs {:.2f}", "fastText, µs {:.2f}", RATIO, "Same label, % {:.1f}")
    for name, options in MODELS.items():
        # With fewer than ten threads, fastText leaves rows as the allocator gave them.
        trained = fasttext.train_supervised(
            str(training), lr=0.5, bucket=100_000, thread=10, verbose=0, **options
        )
        trained.save_model(str(scratch / "model.bin"))
        compare(table, name, scratch / "model.bin", texts, args.runs)
