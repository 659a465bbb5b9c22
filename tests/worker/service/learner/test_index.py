import random

import numpy as np
import pytest

from sentally.messages.columns import RECORD
from sentally.messages.spans import Spans
from sentally.service.learner import index as index_module
from sentally.service.learner.index import ReviewIndex, version_at


@pytest.fixture(autouse=True)
def short_runs(monkeypatch):
    monkeypatch.setattr(index_module, "RUN_ROWS", 16)


def add(index, *reviews):
    """Adds reviews, each given as its id, timestamp, partition and offset."""
    rows = np.zeros(len(reviews), RECORD)
    rows[["timestamp", "partition", "offset"]] = [review[1:] for review in reviews]
    index.add(Spans.of([review.encode() for review, *_ in reviews]), rows)
    index.positions |= {partition: offset + 1 for _, _, partition, offset in reviews}


def test_a_review_is_found_as_it_was_at_a_time(tmp_path):
    index = ReviewIndex(tmp_path, "topic")
    add(index, ("r", 100, 0, 5), ("r", 200, 1, 2), ("other", 100, 0, 6), ("r", 300, 0, 9))
    versions, unknown = index.versions(["r", "unknown"])
    assert [version_at(versions, at)[1:3] for at in (50, 100, 299, 300)] == [(0, 5), (0, 5), (1, 2), (0, 9)]
    assert version_at(unknown, 300) is None


@pytest.mark.parametrize("seed", range(3))
def test_the_index_has_what_the_topic_has_through_stops_crashes_and_retention(tmp_path, seed):
    rng, index, start = random.Random(seed), ReviewIndex(tmp_path, "topic"), 0
    topic = [(f"r{rng.randrange(60)}", rng.randrange(50), 0, offset) for offset in range(400)]
    ids = [f"r{n}" for n in range(61)]
    while (position := index.positions.get(0, 0)) < len(topic):
        add(index, *topic[position : position + rng.randint(1, 9)])
        index.prune({0: (start := max(start, position - 100))})
        kept = sorted((at, offset, review) for review, at, _, offset in topic[start : index.positions[0]])
        expected = [[offset for _, offset, its in kept if its == review] for review in ids]
        assert [[it.offset for it in versions] for versions in index.versions(ids)] == expected
        if rng.random() < 0.2:
            index.save() if rng.random() < 0.5 else None
            index = ReviewIndex(tmp_path, "topic")
    assert len(list(tmp_path.iterdir())) < 16


@pytest.mark.parametrize("change", ["source", "reviews-0.index", "reviews.json"])
def test_an_index_of_another_source_or_a_cut_one_starts_over(tmp_path, change):
    (tmp_path / "reviews.db").touch()
    index = ReviewIndex(tmp_path, "topic")
    add(index, ("r", 100, 0, 5))
    index.save()
    assert ReviewIndex(tmp_path, "topic").positions == {0: 6}
    if change != "source":
        (tmp_path / change).write_bytes((tmp_path / change).read_bytes()[:20])
    reopened = ReviewIndex(tmp_path, "recreated topic" if change == "source" else "topic")
    assert (reopened.positions, reopened.versions(["r"]), list(tmp_path.iterdir())) == ({}, [[]], [])
