import gc
import pickle

import numpy as np
import pytest

import w2v


@pytest.fixture(scope="module")
def royals():
    return w2v.Model(["man", "woman", "king", "queen"], [[4, 0, 0], [0, 4, 0], [4, 0, 3], [0, 4, 3]])


def test_a_threshold_leaves_out_what_scores_worse(royals):
    assert [word for word, _ in royals.similar("king", threshold=0.3, exact=True)] == ["man", "queen"]
    assert royals.similar("king", threshold=3, metric="euclidean") == [("man", 3)]
    assert royals.similar_batch(["king", "man"], threshold=0.9) == [[], []]
    with pytest.raises(w2v.SettingError, match="threshold can leave none out"):
        royals.similar("king", k=None, threshold=0.5)
    with pytest.raises(TypeError, match="give a number"):
        royals.similar("king", threshold="0.5")


def test_a_batch_goes_on_past_an_unknown_word_if_it_is_asked_to(royals):
    with pytest.raises(w2v.UnknownWordError):
        royals.similar_batch(["kinng", "man"])
    assert royals.similar_batch(["kinng", "man"], skip_unknown=True) == [[], royals.similar("man")]
    scores = royals.similar_batch(["kinng", "man"], k=None, skip_unknown=True)
    assert np.isnan(scores[0]).all() and np.array_equal(scores[1], royals.similar("man", k=None))


def test_an_unknown_word_has_a_message_wherever_it_is_read(royals):
    with pytest.raises(KeyError) as caught:
        royals["kinng"]
    error = caught.value
    for message in [str(error), repr(error), error.args[0], str(pickle.loads(pickle.dumps(error)))]:
        assert 'did you mean "king"?' in message
    error.args = ("another",)
    assert str(error) == "another"


def test_one_query_finds_what_a_batch_does_however_often_it_is_asked():
    vectors = np.random.default_rng(1).normal(size=(9000, 128))
    model = w2v.Model(range(9000), vectors)
    batch = model.similar_batch(range(50))
    assert [model.similar(id) for id in range(50)] == batch
    assert [model.similar(vectors[id], 11)[1:] for id in range(5)] == batch[:5]
    assert all(type(id) is int for id, _ in batch[0]) and gc.isenabled()


@pytest.mark.filterwarnings("ignore:the corpus is too small")
def test_documents_take_the_options_of_a_search():
    texts = {"a": "red red green", "b": "green blue blue", "c": "red blue green"}
    docs = w2v.train_documents(texts, min_count=1, dim=8, epochs=2, quiet=True)
    nearest, other = docs.similar("a")
    assert docs.similar("a", threshold=nearest[1]) == [nearest]
    assert docs.similar("a", exclude=nearest[0]) == [other]
    with pytest.raises(w2v.UnknownWordError, match="no document has the id"):
        docs.similar("z")
