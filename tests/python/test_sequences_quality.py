"""Item and node vectors reach their floors on real data, with default flags."""

from benchmark.graphs import f1_scores, read_lists
from benchmark.items import COLUMNS


def test_baskets_of_a_later_month_are_finished(w2v, data, tmp_path):
    w2v("items", "train", data / "items/retail.train.csv.xz", *COLUMNS, "-o", tmp_path / "model")
    scores = w2v("items", "test", tmp_path / "model", data / "items/retail.test.csv.xz", *COLUMNS)
    assert scores["hit_rate"] >= 0.41


def test_a_paper_s_citations_tell_its_subject(w2v, data, tmp_path):
    w2v("graph", "train", data / "graphs/cora.edges", "-o", tmp_path / "model")
    w2v("export", tmp_path / "model", "-o", tmp_path / "vectors.bin")
    micro, macro = f1_scores(tmp_path / "vectors.bin", read_lists(data / "graphs/cora.labels"))
    assert micro >= 81.5
    assert macro >= 80.3
