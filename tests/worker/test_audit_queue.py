import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from kafka import OffsetAndMetadata, TopicPartition

from sentally.errors import NewerFormat
from sentally.kafka.clients import open_admin, open_consumer
from sentally.labeling.queue import open_queue
from support.audit import AuditTopics, audit_reviews
from support.worker import TIMEOUT_SECONDS, eventually


def next_review(queue):
    return eventually(queue.current, what="the queue gives a review")


@pytest.mark.parametrize("partitions", [1, 3])
def test_labelers_racing_for_the_queue_get_each_review_exactly_once(bootstrap, partitions):
    topics = AuditTopics(bootstrap, partitions)
    topics.offer(*audit_reviews(15))
    done, all_hold_a_review = [], threading.Barrier(3, timeout=TIMEOUT_SECONDS)

    def work(labeler):
        with open_queue(topics.settings, labeler) as queue:
            next_review(queue)
            all_hold_a_review.wait()
            while eventually(lambda: queue.current() or len(done) >= 15) is not True:
                done.append((labeler, queue.current().id))
                queue.finish()

    with ThreadPoolExecutor() as pool:
        list(pool.map(work, ["first", "second", "third"]))

    assert sorted(id_ for _, id_ in done) == sorted(review["id"] for review in audit_reviews(15))
    assert len({labeler for labeler, _ in done}) == 3


def test_a_labeler_who_pauses_keeps_their_review_and_holds_nobody_up(bootstrap):
    topics = AuditTopics(bootstrap)
    topics.offer(*audit_reviews(4))
    with open_queue(topics.settings, "slow") as slow, open_queue(topics.settings, "quick") as quick:
        assert next_review(slow).id == "r0"
        for expected in ("r1", "r2"):
            assert next_review(quick).id == expected
            quick.finish()
        assert slow.current().id == "r0"
        slow.finish()
        assert next_review(slow).id == "r3"
        eventually(lambda: quick.waiting() == 0)  # a transaction's offsets show just after its commit
        assert quick.current() is None


def test_held_reviews_come_back_in_order_after_a_restart(bootstrap):
    topics = AuditTopics(bootstrap, partitions=2)
    topics.offer(*audit_reviews(3))
    with open_queue(topics.settings, "me") as queue:
        first = next_review(queue)
        queue.finish()
        second = next_review(queue)
        queue.put_back(first)

    with open_queue(topics.settings, "me") as queue:
        for held in (first, second):
            assert queue.current() == held
            queue.finish()
        assert {first.id, second.id, next_review(queue).id} == {"r0", "r1", "r2"}


def test_a_held_review_lost_to_retention_is_replaced_by_the_oldest_that_is_left(bootstrap):
    topics = AuditTopics(bootstrap)
    topics.offer(*audit_reviews(4))
    with open_queue(topics.settings, "me") as queue:
        next_review(queue)
    with open_admin(topics.settings.kafka) as admin:
        admin.delete_records({TopicPartition(topics.settings.topics.audit, 0): 3})

    with open_queue(topics.settings, "me") as queue:
        assert next_review(queue).id == "r3"


def test_records_that_are_not_reviews_are_skipped(bootstrap):
    topics = AuditTopics(bootstrap)
    topics.offer(b"{", None, b"[]", {"id": "no text"}, {"id": "x", "text": 7}, {"id": 7, "text": "fine"})
    with open_queue(topics.settings, "me") as queue:
        review = next_review(queue)
    assert (review.id, review.text, review.audit) == ("7", "fine", False)


def test_a_place_stored_by_a_later_release_is_refused(bootstrap):
    topics = AuditTopics(bootstrap)
    audit = topics.settings.topics.audit
    with open_consumer(topics.settings.kafka, group_id=f"{audit}-labelers-me") as consumer:
        consumer.commit({TopicPartition(audit, 0): OffsetAndMetadata(0, '{"format": 2}', -1)})

    with open_queue(topics.settings, "me") as queue, pytest.raises(NewerFormat):
        queue.current()
