"""Parquet files that pyarrow writes are read as their twins are, and filtered with their schema."""

import datetime
import gzip
import subprocess
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

ROWS = 700
TEXTS = [f"{['purr', 'bark', 'bark'][row % 3]} é{row % 5}" for row in range(ROWS)]
LABELS = ["cat" if text.startswith("purr") else "dog" for text in TEXTS]


@pytest.fixture(scope="module")
def model(w2v, tmp_path_factory):
    folder = tmp_path_factory.mktemp("model")
    (folder / "train").write_text("".join(f"{a}\t{b}\n" for a, b in zip(LABELS, TEXTS, strict=True)), "utf-8")
    w2v("classify", "train", folder / "train", "-o", folder / "model", "--epochs", 3)
    return folder / "model"


@pytest.fixture
def error(binary):
    def run(*arguments):
        done = subprocess.run([binary, *map(str, arguments)], capture_output=True, text=True, check=False)
        assert done.returncode in (1, 2)
        return done.stderr

    return run


@pytest.mark.parametrize("compression", ["none", "snappy", "gzip", "zstd", "lz4", "brotli"])
def test_a_parquet_file_gives_the_classifier_of_its_tsv(w2v, model, tmp_path, compression):
    columns = {"Label": pa.array(LABELS).dictionary_encode(), "other": [[[1]]] * ROWS, "text": TEXTS}
    version = "2.0" if compression == "zstd" else "1.0"
    path = tmp_path / "table"
    pq.write_table(pa.table(columns), path, 300, compression=compression, data_page_version=version)
    if compression == "none":
        path.write_bytes(gzip.compress(path.read_bytes()))
    w2v("classify", "train", path, "-o", tmp_path / "model", "--epochs", 3)
    assert (tmp_path / "model").read_bytes() == model.read_bytes()
    assert [row[0]["label"] for row in w2v("classify", "predict", model, path)] == LABELS


def test_lists_nested_columns_and_every_kind_of_value_are_read_as_text(binary, w2v, tmp_path):
    def cells(column, name="x"):
        pq.write_table(pa.table({"x": column}), tmp_path / "t.parquet")
        command = [
            binary,
            "tokenize",
            tmp_path / "t.parquet",
            "--text-column",
            name,
            "--tokenizer",
            "whitespace",
        ]
        return subprocess.run(command, capture_output=True, text=True, check=True).stdout.splitlines()

    assert cells([["a", None, "b"], None, [], ["c"]]) == ["a b", "c"]
    assert cells([{"title": "a", "n": 1}, None, {"title": "b", "n": 2}], "x.title") == ["a", "b"]
    assert cells(pa.array([2**64 - 1], pa.uint64())) == [str(2**64 - 1)]
    assert cells([Decimal("-0.05"), Decimal("12.50")]) == ["-0.05", "12.50"]
    assert cells([1.5, float("nan"), 2.0]) + cells([True]) == ["1.5", "2", "true"]
    assert cells([datetime.date(1969, 12, 31)]) == ["1969-12-31"]
    assert cells(pa.array([86_401 * 10**9], pa.timestamp("ns"))) == ["1970-01-02T00:00:01"]

    pq.write_table(pa.table({"query": TEXTS, "document": LABELS, "text": TEXTS}), tmp_path / "t.parquet")
    quick = ["-o", tmp_path / "model", "--epochs", 1, "--dim", 8]
    assert w2v("docs", "train", tmp_path / "t.parquet", *quick)["documents"] == ROWS
    assert w2v("match", "train", tmp_path / "t.parquet", *quick, "--buckets", 64, "--units", 8)["epochs"]


def test_faults_are_named(error, model, tmp_path):
    path, train = (
        tmp_path / "t.parquet",
        ["classify", "train", tmp_path / "t.parquet", "-o", tmp_path / "model"],
    )
    pq.write_table(pa.table({"label": ["a", None], "body": [b"a", b"\xff"], "deep": [[[1]]] * 2}), path)
    assert 'no column "text"; its columns are "label", "body"' in error(*train)
    assert "row 2: the text is not UTF-8" in error(*train, "--text-column", "body")
    assert "row 2: the label is empty" in error(*train, "--text-column", "body", "--lossy")
    assert "neither text nor a list" in error(*train, "--text-column", 3, "--label-column", 1)
    assert "is a Parquet table" in error("train", path, "-o", tmp_path / "model")
    assert "promises csv" in error("classify", "filter", model, path, "-o", tmp_path / "out.csv")
    path.write_bytes(path.read_bytes()[:-20])
    assert "cut-off or damaged Parquet" in error(*train)


def test_filter_keeps_the_schema_and_every_value(w2v, model, tmp_path):
    # More rows than one chunk has.
    rows = pa.array(range(100 * ROWS))
    few = pa.table(
        {
            "text": pa.array(
                [None if row == 1 else text for row, text in enumerate(TEXTS)], pa.large_string()
            ),
            "kind": pa.array(LABELS).dictionary_encode(),
            "nested": [[{"a": [row, None], "b": None}, None] if row % 4 else [] for row in range(ROWS)],
            "map": pa.array(
                [[("k", row / 3)] if row % 2 else None for row in range(ROWS)],
                pa.map_(pa.string(), pa.float32()),
            ),
            "time": pa.array(range(ROWS), pa.timestamp("us", "Asia/Tokyo")),
            "money": [Decimal(row) / 100 for row in range(ROWS)],
            "flag": [row % 7 == 0 for row in range(ROWS)],
            "nothing": pa.nulls(ROWS),
        }
    )
    table = pa.concat_tables([few] * 100).append_column(pa.field("row", pa.int64(), False), rows)
    path, out = tmp_path / "in.parquet.gzip", tmp_path / "out.parquet.gzip"
    pq.write_table(table.replace_schema_metadata({"source": "test"}), path, 30_001, compression="zstd")
    table, answers = pq.read_table(path), [row[0] for row in w2v("classify", "predict", model, path)]
    kept = [answer for answer in answers if answer["label"] == "cat"]
    expected = table.filter([answer["label"] == "cat" for answer in answers])

    assert w2v("classify", "filter", model, path, "-o", out, "--keep", "cat")["kept"] == len(kept) > 20_000
    ours = pq.read_table(out)
    assert ours.schema.equals(table.schema, check_metadata=True) and ours.to_pylist() == expected.to_pylist()
    assert pq.ParquetFile(out).metadata.row_group(0).column(0).compression == "ZSTD"

    w2v("classify", "filter", model, path, "-o", out, "--keep", "cat", "--add-columns")
    ours = pq.read_table(out)
    assert ours["row"] == expected["row"] and ours["label"].unique().to_pylist() == ["cat"]
    assert ours["score"].to_pylist() == pytest.approx([answer["probability"] for answer in kept])

    w2v("classify", "filter", model, path, "-o", out, "--threshold", 1)
    assert pq.read_table(out).schema == table.schema and pq.read_table(out).num_rows < 10


def test_filter_packs_what_came_packed_and_adds_no_second_column_of_one_name(w2v, error, model, tmp_path):
    table, path, out = pa.table({"text": ["purr"], "score": [{"a": 1}]}), tmp_path / "in", tmp_path / "out.gz"
    pq.write_table(table, path)
    path.write_bytes(gzip.compress(path.read_bytes()))
    w2v("classify", "filter", model, path, "-o", out)
    assert pq.read_table(pa.BufferReader(gzip.decompress(out.read_bytes()))) == table
    assert 'a column "score" already' in error("classify", "filter", model, path, "-o", out, "--add-columns")


def test_damage_that_makes_the_parquet_crate_panic_gives_one_message(error, model, tmp_path):
    path, plain = tmp_path / "t.parquet", {"compression": "none", "use_dictionary": False}
    pq.write_table(
        pa.table({"text": ["purr", "bark"]}), path, column_encoding="DELTA_LENGTH_BYTE_ARRAY", **plain
    )
    # These bytes are the widths of the packed lengths.
    path.write_bytes(path.read_bytes().replace(b"\0\0\0\0purrbark", b"\x20\0\0\0purrbark"))
    [message] = error("classify", "predict", model, path, "--quiet").splitlines()
    assert "damaged Parquet" in message
