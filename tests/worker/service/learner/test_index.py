from sentally.service.learner.index import ReviewIndex


def test_a_review_is_found_as_it_was_at_a_time_until_retention_takes_it(tmp_path):
    index = ReviewIndex(tmp_path / "reviews.db", "topic")
    index.add([(0, 5, 100, "r"), (1, 2, 200, "r"), (0, 9, 300, "r"), (0, 6, 100, "other")], {0: 10, 1: 3})
    assert [index.find("r", at) for at in (50, 100, 299, 300)] == [(0, 5), (0, 5), (1, 2), (0, 9)]
    assert index.find("unknown", 300) is None
    index.prune(0, 7)
    assert (index.find("other", 300), index.find("r", 300)) == (None, (0, 9))


def test_an_index_is_kept_only_for_the_same_source(tmp_path):
    ReviewIndex(tmp_path / "reviews.db", "topic").add([(0, 5, 100, "r")], {0: 6})
    assert ReviewIndex(tmp_path / "reviews.db", "topic").positions() == {0: 6}
    recreated = ReviewIndex(tmp_path / "reviews.db", "recreated topic")
    assert (recreated.positions(), recreated.find("r", 100)) == ({}, None)
