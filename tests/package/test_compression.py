"""Compressed models."""

import pickle

import numpy as np
import pytest
from conftest import EXACT

import w2v


@pytest.mark.parametrize(("precision", "allowed"), [(None, 0.02), ("f16", 0.001), ("int4", 0.15)])
def test_a_compressed_model_gives_arrays_and_survives_a_file_and_a_pickle(
    model, tmp_path, precision, allowed
):
    small = model.compress(precision)
    small.save(tmp_path / "small.w2v")
    word = model.words[5]
    for same in (small, w2v.load(tmp_path / "small.w2v"), pickle.loads(pickle.dumps(small))):
        assert same.info()["precision"] == (precision or "int8") and same.words == model.words
        assert np.linalg.norm(same.vectors - model.vectors) < allowed * np.linalg.norm(model.vectors)
        assert np.array_equal(same[word], same.vectors[5])
        assert same.similar(word) == w2v.Model(same.words, same.vectors).similar(word)
        assert same.output_vectors is None
        with pytest.raises(w2v.InputError, match="compressed"):
            same.input_vectors  # noqa: B018


def test_a_size_is_a_number_of_bytes_or_has_a_unit(model, tmp_path):
    for size in (9000, "9kB"):
        model.compress(max_size=size).save(tmp_path / "small.w2v")
        assert 7000 < (tmp_path / "small.w2v").stat().st_size <= 9000
    with pytest.raises(w2v.SettingError, match="max_size is"):
        model.compress(max_size=10)
    with pytest.raises(w2v.SettingError, match="f16, int8 or int4"):
        model.compress("int2")


def test_a_compressed_model_of_documents_infers_as_the_whole_one_does(sentences):
    whole = w2v.train_documents(sentences[:300], **EXACT)
    small = pickle.loads(pickle.dumps(whole.compress()))
    assert small.ids == whole.ids
    for ours, theirs in [
        (small.vectors, whole.vectors),
        (small.infer(sentences[0]), whole.infer(sentences[0])),
    ]:
        assert np.linalg.norm(ours - theirs) < 0.05 * np.linalg.norm(theirs)
