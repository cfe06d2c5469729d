"""Parquet files that pyarrow writes are read as their twins are, and filtered with their schema."""

import datetime
import gzip
import subprocess
import uuid
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from polars.testing import assert_frame_equal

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
    assert cells(pa.array([1000], pa.timestamp("ms", "Asia/Tokyo"))) == ["1970-01-01T00:00:01Z"]
    assert cells([datetime.time(10, 1, 2, 500_000)]) == ["10:01:02.500"]
    assert cells(pa.array([61_000], pa.time32("ms"))) == ["00:01:01"]
    wide = "-" + "9" * 60 + ".25"
    assert cells(pa.array([Decimal(wide)], pa.decimal256(70, 2))) == [wide]
    assert cells(pa.array([1.5, float("nan"), -2], pa.float32()).cast(pa.float16())) == ["1.5", "-2"]
    assert cells([[{"aid": 1, "ts": 5}, {"aid": 2, "ts": 6}]], "x.aid") == ["1 2"]

    pq.write_table(pa.table({"query": TEXTS, "document": LABELS, "text": TEXTS}), tmp_path / "t.parquet")
    quick = ["-o", tmp_path / "model", "--epochs", 1, "--dim", 8]
    assert w2v("docs", "train", tmp_path / "t.parquet", *quick)["documents"] == ROWS
    assert w2v("match", "train", tmp_path / "t.parquet", *quick, "--buckets", 64, "--units", 8)["epochs"]


def test_a_data_set_s_folders_give_columns_and_its_other_files_no_rows(w2v, model, tmp_path):
    labels = [f"{label}/ é" for label in LABELS]
    pq.write_to_dataset(pa.table({"label": labels, "text": TEXTS}), tmp_path / "set", ["label"])
    for leftover in ["_temporary/0", "_old"]:
        (tmp_path / "set" / leftover).mkdir(parents=True)
        pq.write_table(pa.table({"label": labels, "text": TEXTS}), tmp_path / "set" / leftover / "a.parquet")
    (tmp_path / "set/README.md").write_text("# purr\n")
    (tmp_path / "set/LICENSE").write_text("purr\n")
    w2v("classify", "train", tmp_path / "set", "-o", tmp_path / "model", "--epochs", 3)
    (tmp_path / "asked").write_text("purr\nbark\n")
    answers = w2v("classify", "predict", tmp_path / "model", tmp_path / "asked")
    assert [row[0]["label"] for row in answers] == ["cat/ é", "dog/ é"]
    assert w2v("classify", "filter", model, tmp_path / "set", "-o", tmp_path / "out")["rows"] == ROWS


def test_a_column_of_decimals_holds_ids_as_in_a_text_table(w2v, tmp_path):
    items = [Decimal("1.00"), Decimal("2.00")]
    pq.write_table(pa.table({"group": [7, 7], "item": items}), tmp_path / "log.parquet")
    w2v("items", "train", tmp_path / "log.parquet", "-o", tmp_path / "model", "--min-count", 1)
    assert w2v("items", "recommend", tmp_path / "model", 1)[0]["item"] == "2"


def test_a_session_gap_is_measured_in_the_column_s_own_kind_of_time(w2v, error, tmp_path):
    path = tmp_path / "log.parquet"
    train = ["items", "train", path, "-o", tmp_path / "model", "--min-count", 1, "--time-column", "time"]
    for kind in [pa.time64("us"), pa.timestamp("us"), *map(pa.duration, ["s", "ms", "us", "ns"])]:
        times = pa.array(
            [0, 60 * 10**6, 7200 * 10**6], pa.duration("us") if pa.types.is_duration(kind) else kind
        )
        nested = [{"a": 1, "b": [2]}] * 3
        pq.write_table(
            pa.table({"more": nested, "group": [1] * 3, "item": list("abc"), "time": times.cast(kind)}), path
        )
        assert w2v(*train, "--session-gap", "61s")["epochs"]
        assert "no group" in error(*train, "--session-gap", "59s")
        assert "needs a unit" in error(*train, "--session-gap", 1_800_000)


@pytest.mark.parametrize(
    ("cell", "options", "says"),
    [
        (lambda: pa.array(["a" * 300_000_000]), {}, "the limit is 256 MiB for a page"),
        (lambda: pa.array(["a" * 70_000_000]), {}, "a cell has 70.0 MB"),
        (lambda: pa.array([np.zeros(9_000_000, "int32")]), {}, "the pages of a list"),
        (lambda: pa.array([np.zeros(9_000_000, "int32")]), {"use_dictionary": False}, "the pages of a list"),
    ],
)
def test_a_small_file_with_a_huge_row_is_refused_with_that_row(error, model, tmp_path, cell, options, says):
    huge = cell()
    small = pa.array(["a"] * 2) if huge.type == pa.string() else pa.array([[1]] * 2, huge.type)
    path = tmp_path / "t.parquet"
    pq.write_table(
        pa.table({"text": pa.concat_arrays([small, huge])}), path, 2, compression="zstd", **options
    )
    for command in [["tokenize", path], ["classify", "filter", model, path, "-o", tmp_path / "out.parquet"]]:
        message = error(*command)
        assert "t.parquet, row 3: " in message and says in message


@pytest.mark.parametrize("writer", [pa.ipc.new_file, pa.ipc.new_stream])
def test_an_arrow_file_is_read_once_it_is_written_as_its_refusal_says(w2v, error, model, tmp_path, writer):
    table = pa.table({"label": LABELS, "text": TEXTS})
    with writer(tmp_path / "data", table.schema) as file:
        file.write_table(table)
    assert "pyarrow.parquet.write_table" in error("classify", "test", model, tmp_path / "data")
    pq.write_table(table, tmp_path / "data")
    assert w2v("classify", "test", model, tmp_path / "data")["accuracy"] == 1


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
    assert 'no column "text"' in error("train", path, "-o", tmp_path / "model")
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
    table, answers = pq.read_table(path), w2v("classify", "predict", model, path)
    is_cat = [any(answer["label"] == "cat" for answer in row) for row in answers]
    kept = [row[0] for row, is_kept in zip(answers, is_cat, strict=True) if is_kept]
    expected = table.filter(is_cat)

    assert w2v("classify", "filter", model, path, "-o", out, "--keep", "cat")["kept"] == len(kept) > 20_000
    ours = pq.read_table(out)
    assert ours.schema.equals(table.schema, check_metadata=True) and ours.to_pylist() == expected.to_pylist()
    assert pq.ParquetFile(out).metadata.row_group(0).column(0).compression == "ZSTD"

    w2v("classify", "filter", model, path, "-o", out, "--keep", "cat", "--add-columns")
    ours = pq.read_table(out)
    assert (
        ours.schema.types[:-2] == table.schema.types
        and ours["kind"].to_pylist() == expected["kind"].to_pylist()
    )
    assert ours["row"] == expected["row"] and ours["label"].unique().to_pylist() == ["cat"]
    assert ours["score"].to_pylist() == pytest.approx([answer["probability"] for answer in kept])

    w2v("classify", "filter", model, path, "-o", out, "--threshold", 1)
    assert pq.read_table(out).schema == table.schema and pq.read_table(out).num_rows < 10


FOUR = ["bark", "purr", "bark", "purr"]
ADDED = ["label", "score"]


@pytest.mark.parametrize("flags", [[], ["--add-columns"]])
@pytest.mark.parametrize(
    ("index", "column"),
    [
        (pd.RangeIndex(100, 104, name="id"), "id"),
        (pd.RangeIndex(4, name="id"), "id"),
        (pd.RangeIndex(9, -2, -3), "__index_level_0__"),
        (pd.RangeIndex(100, 104, name="text"), "__index_level_0__"),
        (pd.Index([5, 7, 8, 20], name="id"), "id"),
    ],
)
def test_kept_rows_keep_pandas_ids(w2v, model, tmp_path, index, column, flags):
    frame, path, out = pd.DataFrame({"text": FOUR}, index), tmp_path / "in", tmp_path / "out"
    frame.attrs = {"mean": float("nan")}
    frame.to_parquet(path, row_group_size=3)
    w2v("classify", "filter", model, path, "-o", out, "--keep", "cat", *flags)
    pd.testing.assert_frame_equal(pd.read_parquet(out)[["text"]], frame.iloc[[1, 3]])
    assert list(pd.read_parquet(out)) == ["text", *ADDED[: 2 * len(flags)]]
    assert (
        pl.read_parquet(out)[column].to_list() == pq.read_table(out)[column].to_pylist() == list(index[1::2])
    )


def test_kept_rows_keep_every_level_of_an_index(w2v, model, tmp_path):
    frame, path, out = pd.DataFrame({"text": FOUR, "site": list("abab")}), tmp_path / "in", tmp_path / "out"
    frame = frame.set_index("site", append=True).set_index(pd.RangeIndex(7, 11, name="id"), append=True)
    frame.to_parquet(path)
    w2v("classify", "filter", model, path, "-o", out, "--keep", "cat")
    pd.testing.assert_frame_equal(pd.read_parquet(out), frame.iloc[[1, 3]])


def test_an_index_becomes_a_column_only_where_ids_would_be_lost(w2v, model, tmp_path):
    frame, path, out = pd.DataFrame({"text": FOUR}), tmp_path / "in", tmp_path / "out"
    frame.to_parquet(path)
    w2v("classify", "filter", model, path, "-o", out, "--keep", "cat")
    assert pq.read_schema(out).equals(pq.read_schema(path), check_metadata=True)

    frame.set_axis(pd.RangeIndex(100, 104, name="id")).to_parquet(path)
    w2v("classify", "filter", model, path, "-o", out, "--add-columns")
    assert list(pd.read_parquet(out).index) == [100, 101, 102, 103]
    assert pl.read_parquet(out).columns == ["text", *ADDED]

    # This range is of two rows, so it does not belong to these four, nor to the two that are kept.
    stale = pa.Table.from_pandas(frame[2:])
    pq.write_table(pa.concat_tables([stale, stale]), path)
    w2v("classify", "filter", model, path, "-o", out, "--keep", "cat")
    assert list(pd.read_parquet(out).index) == [0, 1]


def test_a_filtered_folder_reads_back_as_one_table(w2v, model, tmp_path):
    frame, parts, out = pd.DataFrame({"text": FOUR * 20_000}), tmp_path / "in", tmp_path / "out"
    parts.mkdir()
    frame[:4].to_parquet(parts / "0.parquet")
    frame[4:].to_parquet(parts / "1.parquet")
    w2v("classify", "filter", model, parts, "-o", out, "--keep", "cat")
    assert list(pd.read_parquet(out).index) == list(frame.index[1::2])
    assert pl.read_parquet(out).shape == pq.read_table(out).shape == (40_000, 2)


def write_with_pyarrow(path):
    numbers, ids = [1, None, 3, 4], [uuid.UUID(int=number).bytes for number in range(4)]
    columns = {
        "text": pa.array(FOUR, pa.large_string()),
        "wait": pa.array(numbers, pa.duration("ms")),
        "time": pa.array(numbers, pa.timestamp("s", "Asia/Tokyo")),
        "day": pa.array([0, 86_400_000, None, 0], pa.date64()),
        "view": pa.array(FOUR, pa.string_view()),
        "pair": pa.array([[1.0, 2.0]] * 4, pa.list_(pa.float32(), 2)),
        "waits": pa.array([[{"a": 1}]] * 4, pa.large_list(pa.struct({"a": pa.duration("ns")}))),
        "kind": pa.DictionaryArray.from_arrays([0, 2, 1, None], ["a", "b", "c"], ordered=True),
        "key": pa.array(ids, pa.uuid()),
    }
    pq.write_table(pa.table(columns, metadata={"source": "test"}), path)


def write_with_pandas(path):
    columns = {
        "text": FOUR,
        "wait": pd.to_timedelta([1, 2, 3, 4], "s"),
        "time": pd.date_range("2020", periods=4, tz="Europe/Paris"),
        "month": pd.period_range("2020-01", periods=4, freq="M"),
        "span": pd.interval_range(0, 4),
        "count": pd.array([1, None, 3, 4], "Int32"),
        "size": pd.Categorical(["low", "high", "mid", "low"], ["low", "mid", "high", "huge"], ordered=True),
    }
    pd.DataFrame(columns).to_parquet(path, row_group_size=3)


def write_with_polars(path):
    columns = {
        "text": FOUR,
        "wait": pl.Series([1, 2, 3, 4], dtype=pl.Duration("ns")),
        "size": pl.Series(["low", "high", "mid", "low"], dtype=pl.Enum(["low", "mid", "high"])),
        "kind": pl.Series(["b", "a", "b", None], dtype=pl.Categorical),
        "pair": pl.Series([[1, 2]] * 4, dtype=pl.Array(pl.Int8, 2)),
    }
    pl.DataFrame(columns).write_parquet(path)


@pytest.mark.parametrize("flags", [[], ["--add-columns"]])
@pytest.mark.parametrize("write", [write_with_pyarrow, write_with_pandas, write_with_polars])
def test_kept_rows_read_back_the_same_in_each_library(w2v, model, tmp_path, write, flags):
    path, out, added = tmp_path / "in", tmp_path / "out", ADDED[: 2 * len(flags)]
    write(path)
    w2v("classify", "filter", model, path, "-o", out, "--keep", "cat", *flags)
    table, ours = pq.read_table(path), pq.read_table(out).drop_columns(added)
    assert (
        ours.schema.equals(table.schema, check_metadata=True) and ours.to_pylist() == table.to_pylist()[1::2]
    )
    assert_frame_equal(pl.read_parquet(out).drop(added), pl.read_parquet(path)[1::2])
    expected = pd.read_parquet(path)[1::2].reset_index(drop=True)
    pd.testing.assert_frame_equal(pd.read_parquet(out).drop(columns=added), expected)


def test_a_text_with_no_known_word_gets_nulls_beside_columns_named_by_numbers(w2v, model, tmp_path):
    path, out = tmp_path / "in", tmp_path / "out"
    pd.DataFrame({7: ["purr", None]}).to_parquet(path)
    assert (
        w2v("classify", "filter", model, path, "-o", out, "--add-columns", "--text-column", 1)["unjudged"]
        == 1
    )
    assert pl.read_parquet(out)["label"].to_list() == ["cat", None]
    assert list(pd.read_parquet(out)["score"].isna()) == [False, True]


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
