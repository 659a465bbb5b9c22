import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from kafka import OffsetAndMetadata, TopicPartition

from sentally.errors import NewerFormat
from sentally.kafka.clients import open_admin, open_consumer
from sentally.labeling.queue import open_queue
from support.audit import AuditTopics, audit_reviews
from support.worker import TIMEOUT_SECONDS

GERMAN, ENGLISH = "Das ist ein sehr gutes Gerät und ich mag es", "This is a very good kettle and I like it"


def label_all(queue, labeler, language=None):
    ids = []
    while review := queue.take(labeler, language):
        ids.append(review.id)
        queue.finish(labeler, review, labelled=True)
    return ids


def store(topics, offset, metadata):
    audit = topics.settings.topics.audit
    with open_consumer(topics.settings.kafka, group_id=f"{audit}-labelers") as consumer:
        consumer.commit({TopicPartition(audit, 0): OffsetAndMetadata(offset, metadata, -1)})


@pytest.mark.parametrize("partitions", [1, 3])
def test_labelers_racing_for_the_queue_get_each_review_exactly_once(bootstrap, partitions):
    topics = AuditTopics(bootstrap, partitions)
    topics.offer(*audit_reviews(15))
    all_hold_a_review = threading.Barrier(3, timeout=TIMEOUT_SECONDS)

    def work(labeler):
        with open_queue(topics.settings) as queue:
            queue.take(labeler)
            all_hold_a_review.wait()
            return label_all(queue, labeler)

    with ThreadPoolExecutor() as pool:
        done = list(pool.map(work, ["first", "second", "third"]))

    assert sorted(id_ for ids in done for id_ in ids) == sorted(review["id"] for review in audit_reviews(15))
    assert all(done)


def test_a_review_left_open_holds_nobody_up_and_returns_to_the_queue(bootstrap, monkeypatch):
    topics = AuditTopics(bootstrap)
    topics.offer(*audit_reviews(3))
    with open_queue(topics.settings) as slow, open_queue(topics.settings) as quick:
        assert slow.take("slow").id == "r0"
        assert label_all(quick, "quick") == ["r1", "r2"]
        assert (slow.take("slow").id, slow.waiting) == ("r0", 0)

        now = time.time
        monkeypatch.setattr(time, "time", lambda: now() + topics.settings.audit.hold_seconds + 1)
        assert label_all(quick, "quick") == ["r0"]
        assert slow.take("slow") is None


def test_a_skipped_review_goes_to_somebody_else_until_three_have_skipped_it(bootstrap):
    topics = AuditTopics(bootstrap)
    topics.offer(*audit_reviews(1))
    with open_queue(topics.settings) as queue:
        for labeler in "abc":
            queue.finish(labeler, queue.take(labeler), labelled=False)
            assert queue.take(labeler) is None
        assert queue.take("d") is None


def test_a_share_of_the_reviews_goes_to_exactly_two_labelers(bootstrap):
    topics = AuditTopics(bootstrap, overlap_share=0.3)
    topics.offer(*audit_reviews(20))
    with open_queue(topics.settings) as queue:
        first, second, third = (label_all(queue, labeler) for labeler in "abc")
    assert (len(first), len(set(first)), third) == (20, 20, [])
    assert 2 <= len(second) == len(set(second)) <= 10


def test_a_language_is_taken_out_of_turn_and_the_rest_is_left_for_others(bootstrap):
    topics = AuditTopics(bootstrap)
    topics.offer(*({"id": f"r{n}", "text": GERMAN if n % 3 == 1 else ENGLISH} for n in range(8)))
    with open_queue(topics.settings) as queue:
        assert queue.take("a").id == "r0"  # and it is let go when the language changes
        assert queue.take("a", "ja") is None
        queue.finish("a", queue.take("a", "de"), labelled=True)
        assert queue.take("a", "de").id == "r4"
        assert label_all(queue, "b") == ["r0", "r2", "r3", "r5", "r6", "r7"]
        assert label_all(queue, "a", "de") == ["r4"]


def test_an_undone_review_comes_first_also_after_a_restart(bootstrap):
    topics = AuditTopics(bootstrap, partitions=2)
    topics.offer(*audit_reviews(3))
    with open_queue(topics.settings) as queue:
        queue.finish("me", first := queue.take("me"), labelled=True)
        second = queue.take("me")
        queue.put_back("me", first, labelled=True)

    with open_queue(topics.settings) as queue:
        ids = label_all(queue, "me")
    assert (ids[:2], sorted(ids)) == ([first.id, second.id], ["r0", "r1", "r2"])


def test_a_held_review_lost_to_retention_is_replaced_by_the_oldest_that_is_left(bootstrap):
    topics = AuditTopics(bootstrap)
    topics.offer(*audit_reviews(4))
    with open_queue(topics.settings) as queue, open_admin(topics.settings.kafka) as admin:
        queue.take("me")
        admin.delete_records({TopicPartition(topics.settings.topics.audit, 0): 3})
        assert queue.take("me").id == "r3"
        assert queue.review_at(0, 0) is queue.review_at(0, 4) is queue.review_at(1, 0) is None


def test_records_that_are_not_reviews_are_skipped(bootstrap):
    topics = AuditTopics(bootstrap)
    topics.offer(b"{", None, b"[]", {"id": "no text"}, {"id": "x", "text": 7}, {"id": 7, "text": "fine"})
    with open_queue(topics.settings) as queue:
        review = queue.take("me")
    assert (review.id, review.text, review.audit) == ("7", "fine", False)


def test_the_front_of_the_last_release_is_kept_and_the_state_of_a_later_one_is_refused(bootstrap):
    topics = AuditTopics(bootstrap)
    topics.offer(*audit_reviews(3))
    with open_queue(topics.settings) as queue:
        store(topics, 2, "")
        assert queue.take("me").id == "r2"
        store(topics, 2, '{"format": 3}')
        with pytest.raises(NewerFormat):
            queue.take("me")
