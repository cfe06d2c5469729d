"""Corpus files from Python: tables, and scripts without spaces."""

import json

import pytest

import w2v

SMALL = {"dim": 2, "epochs": 1, "quiet": True}


@pytest.mark.filterwarnings("ignore")
def test_a_table_is_read_from_its_column_text_and_cut_into_words(tmp_path):
    path = tmp_path / "posts.jsonl"
    path.write_text((json.dumps({"id": 1, "text": "我们在大学学习"}) + "\n") * 9)
    assert set(w2v.train(path, **SMALL).words) == {"我们", "在", "大学", "学习"}


@pytest.mark.filterwarnings("ignore")
def test_another_table_is_refused_unless_it_is_meant_as_plain_text(tmp_path):
    path = tmp_path / "events.csv"
    path.write_text("user,item\n" + "ann,tea\n" * 9)
    for read in w2v.train, w2v.Phrases:
        with pytest.raises(w2v.InputError, match="plain_text"):
            read(path, quiet=True)
    assert set(w2v.train(path, plain_text=True, **SMALL).words) == {"ann", "tea"}
    assert w2v.Phrases(path, plain_text=True, scoring="npmi", quiet=True).counts["ann_tea"] == 9
