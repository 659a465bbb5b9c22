import pytest

from sentally.messages.review_ratings import RatingReader
from sentally.settings import Settings

N, P = "negative", "positive"


def reader(out_of=5, labels=(N, P)):
    return RatingReader(Settings.model_validate({"reviews": {"rating_out_of": out_of}, "model": {"labels": labels}}))


def test_every_usual_spelling_is_read_and_the_rest_is_no_rating():
    read = {5: P, "1": N, 4.5: P, "★★": N, "8/10": P, 3: None, 0: None, None: None, "NEG": N, "n/a": None}
    assert reader().read([*read, True, [5], {"a": 1}]) == [*read.values(), P, None, None]
    assert reader(labels=("bad", "neutral", "good")).read([1, 3, 5, False]) == ["bad", "neutral", "good", "bad"]
    assert reader(10).read([4, 5, 7, "10"]) == [N, None, P, P]


@pytest.mark.parametrize("scale", [[0, 1], [2, 4, 8, 9, 10], [20, 80, 100]])
def test_another_scale_teaches_nothing_and_is_named_once(scale, caplog):
    ratings = reader()
    assert set(ratings.read(scale * 100) + ratings.read(scale)) == {None}
    assert caplog.text.count("reviews.rating_out_of") == 1
