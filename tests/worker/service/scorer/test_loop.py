"""Tests scorers in threads, on real Kafka."""

import threading
import time
from collections import Counter
from contextlib import ExitStack, contextmanager

import orjson
import pytest
from kafka import TopicPartition
from kafka.partitioner.default import murmur2
from prometheus_client import REGISTRY

from sentally.kafka import clients, transactions
from sentally.kafka.batches.writer import send
from sentally.kafka.topics import create_outputs
from sentally.labellog.served import ServedModel
from sentally.messages.spans import Spans
from sentally.service.scorer import sender
from sentally.service.scorer.delivery import ExactlyOnce
from sentally.service.scorer.loop import Scorer
from sentally.service.scorer.rescore import rescore
from sentally.service.scorer.scoring import ChunkScorer
from sentally_model import Model
from support.segments import flip, lengthen, overwrite_batch
from support.worker import TIMEOUT_SECONDS, Deployment, eventually

SERVED = ServedModel(Model(), version=5)
DELIVERIES = ("at-least-once", "exactly-once")


@pytest.fixture
def deploy(bootstrap, tmp_path, caplog):
    def deploy(**sections):
        sections["kafka"] = {"session_timeout_seconds": TIMEOUT_SECONDS} | sections.get("kafka", {})  # no eviction
        deployment = stack.enter_context(Deployment(bootstrap, tmp_path, **sections))
        create_outputs(deployment.cluster, deployment.topics)
        return deployment

    with ExitStack() as stack:
        yield deploy
    assert not [record for record in caplog.get_records("call") if "internal error" in record.message]


@contextmanager
def scoring(deployment):
    scorer = Scorer(deployment.settings, SERVED)
    scorer.start()
    try:
        yield scorer
    finally:
        scorer.stopping.set()
        assert scorer.join(TIMEOUT_SECONDS)
    assert not scorer.fatal


def metric(name, **labels):
    samples = (sample for family in REGISTRY.collect() for sample in family.samples)
    return sum(it.value for it in samples if it.name == f"sentally_{name}" and labels.items() <= it.labels.items())


def send_reviews(deployment, ids):
    keys = Spans.of([b"product%d" % (number % 20) for number in ids])
    values = Spans.of([orjson.dumps({"id": number, "text": "It is great"}) for number in ids])
    transactions.wait_for_acks(send(deployment.producer, deployment.topics.reviews, keys, values))


def committed_offsets(deployment):
    return deployment.cluster.committed_offsets(deployment.settings.kafka.group)


def committed(deployment):
    return sum(committed_offsets(deployment).values())


def predicted_ids(deployment):
    deployment.drained(deployment.settings.kafka.group, deployment.topics.reviews)
    return [prediction["id"] for prediction in deployment.read(deployment.topics.predictions)]


def test_reviews_become_predictions_dead_letters_audit_messages_and_metrics(deploy):
    deployment = deploy(audit={"sample_share": 1})
    expected = [
        ("reviews_total", {"outcome": "scored"}, 3),
        ("reviews_total", {"outcome": "skipped"}, 1),
        ("reviews_total", {"outcome": "refused"}, 1),
        ("dead_letters_total", {"topic": deployment.topics.reviews, "reason": "invalid_json"}, 1),
        ("predictions_total", {"label": "positive"}, 1),
        ("uncertain_predictions_total", {}, 1),
        ("words_total", {}, 6),
        ("unknown_words_total", {}, 2),
        ("audit_reviews_total", {"kind": "sample"}, 3),
        ("confidence_count", {}, 2),
        ("prediction_delay_seconds_bucket", {"le": "300.0"}, 0),
        ("prediction_delay_seconds_bucket", {"le": "1800.0"}, 3),
    ]
    before = [metric(name, **labels) for name, labels, _ in expected]
    texts = ("great lovely", "awful horrible", "zxqv blorf")
    reviews = ({"id": text, "text": text} for text in texts)
    deployment.review(*reviews, b"{", None, key=b"k", timestamp_ms=int(time.time() - 400) * 1000)
    with scoring(deployment):
        assert predicted_ids(deployment) == list(texts)
    assert [
        (name, labels, metric(name, **labels) - old) for (name, labels, _), old in zip(expected, before, strict=True)
    ] == expected
    assert [message["text"] for message in deployment.read(deployment.topics.audit)] == list(texts)
    assert [letter["original"] for letter in deployment.read(deployment.topics.dead_letters)] == ["{"]


@pytest.mark.parametrize("delivery", DELIVERIES)
def test_scorers_that_join_and_stop_under_load_repeat_nothing_and_keep_the_order_of_each_key(deploy, delivery):
    deployment, sent, enough = deploy(partitions=4, kafka={"delivery": delivery}), [0], threading.Event()
    failures = metric("loop_failures_total", loop="scorer")

    def stream():
        while not enough.wait(0.01):
            send_reviews(deployment, range(sent[0], sent[0] + 20))
            sent[0] += 20

    def works_with(members):
        group = deployment.settings.kafka.group
        state = lambda: deployment.admin.describe_groups([group])[group]  # noqa: E731
        eventually(lambda: (now := state())["group_state"] == "Stable" and len(now["members"]) == members)
        goal = sent[0] + 100
        eventually(lambda: committed(deployment) >= goal)

    (streaming := threading.Thread(target=stream, daemon=True)).start()
    with scoring(deployment):
        works_with(1)
        with scoring(deployment):
            works_with(2)
        works_with(1)
    enough.set()
    streaming.join()
    with scoring(deployment):
        ids = predicted_ids(deployment)
    assert sorted(ids, key=lambda number: number % 20) == sorted(range(sent[0]), key=lambda number: number % 20)
    assert metric("loop_failures_total", loop="scorer") == failures


def test_a_failure_before_the_commit_repeats_predictions_unless_delivery_is_exactly_once(deploy, monkeypatch):
    drain, copies = sender.BoundedSender.drain, {}

    def fail_once(self):
        chunk_stats, _ = drained = drain(self)
        if not any(len(stats.timestamps) for stats in chunk_stats):
            return drained
        monkeypatch.setattr(sender.BoundedSender, "drain", drain)
        raise OSError("the connection is lost")

    for delivery in DELIVERIES:
        deployment = deploy(partitions=1, kafka={"delivery": delivery})
        send_reviews(deployment, range(10))
        monkeypatch.setattr(sender.BoundedSender, "drain", fail_once)
        with scoring(deployment):
            copies[delivery] = Counter(predicted_ids(deployment))
    assert copies == {"at-least-once": dict.fromkeys(range(10), 2), "exactly-once": dict.fromkeys(range(10), 1)}


def test_behind_a_topic_that_takes_nothing_it_stops_reading_and_commits_nothing(deploy, monkeypatch):
    monkeypatch.setattr(sender, "MAX_BYTES_IN_FLIGHT", 20_000)
    monkeypatch.setattr("sentally.service.scorer.scoring.CHUNK_RECORDS", 100)
    deployment, offsets, awaited, score = deploy(partitions=1), set(), [], ChunkScorer.score

    def note_offsets(self, records):
        offsets.update(records.rows["offset"].tolist())
        return score(self, records)

    monkeypatch.setattr(ChunkScorer, "score", note_offsets)
    send_reviews(deployment, [0])
    with scoring(deployment):
        eventually(lambda: committed(deployment) == 1)
        monkeypatch.setattr(
            sender, "wait_for_acks", lambda sent: awaited.extend(sent) or transactions.wait_for_acks(sent)
        )
        failures = metric("loop_failures_total", loop="scorer")
        deployment.admin.delete_topics([deployment.topics.predictions])
        eventually(lambda: not deployment.cluster.describe(deployment.topics.predictions))
        send_reviews(deployment, range(1, 3000))
        # It cannot send at all if its producer has already learned that the topic is gone.
        eventually(lambda: awaited or metric("loop_failures_total", loop="scorer") > failures)
        assert (0 < max(offsets) < 400, committed(deployment)) == (True, 1)
        create_outputs(deployment.cluster, deployment.topics)
        assert set(predicted_ids(deployment)) == set(range(1, 3000))


def test_a_poll_that_takes_longer_than_its_round_is_committed_in_parts(deploy, monkeypatch):
    monkeypatch.setattr("sentally.service.scorer.scoring.CHUNK_RECORDS", 10)
    deployment, score = deploy(partitions=1, kafka={"delivery": "exactly-once"}), ChunkScorer.score
    may_finish = threading.Event()

    def score_slowly(self, records):
        if 10 in records.rows["offset"]:
            time.sleep(3 * ExactlyOnce.round_seconds)
        if 20 in records.rows["offset"]:
            may_finish.wait(2 * TIMEOUT_SECONDS)
        return score(self, records)

    monkeypatch.setattr(ChunkScorer, "score", score_slowly)
    send_reviews(deployment, range(30))  # in one batch, and so in one poll
    with scoring(deployment):
        try:
            eventually(lambda: committed(deployment) == 20)
        finally:
            may_finish.set()
        assert predicted_ids(deployment) == list(range(30))


def test_added_partitions_are_read_and_written(deploy, monkeypatch):
    monkeypatch.setattr(clients, "METADATA_SECONDS", 0.2)
    deployment, producers = deploy(partitions=1), []
    monkeypatch.setattr(sender, "send", lambda producer, *rest: producers.append(producer) or send(producer, *rest))
    topics, key = deployment.topics, next(k for k in (b"a", b"b", b"c", b"d") if (murmur2(k) & 0x7FFFFFFF) % 3)
    with scoring(deployment):
        deployment.review({"id": "old", "text": "fine"}, key=key)
        assert predicted_ids(deployment) == ["old"]
        deployment.admin.create_partitions({topics.reviews: 2, topics.predictions: 3})
        eventually(lambda: len(deployment.producer.partitions_for(topics.reviews)) == 2)
        eventually(lambda: len(producers[-1].partitions_for(topics.predictions)) == 3)
        deployment.review({"id": "new", "text": "fine"}, key=key, partition=1)
        assert predicted_ids(deployment) == ["old", "new"]
        eventually(
            lambda: REGISTRY.get_sample_value("sentally_lag_records", {"topic": topics.reviews, "partition": "1"}) == 0
        )
    assert deployment.records(topics.predictions)[1].partition == (murmur2(key) & 0x7FFFFFFF) % 3


def test_reviews_lost_to_retention_are_logged_and_counted_once_even_if_the_group_never_had_any(deploy, caplog):
    deployment = deploy(partitions=1, kafka={"delivery": "exactly-once"})
    partition = TopicPartition(deployment.topics.reviews, 0)
    with scoring(deployment):
        eventually(lambda: committed_offsets(deployment) == {partition: 0})
    send_reviews(deployment, range(5))
    deployment.admin.delete_records({partition: 5})
    with scoring(deployment):
        eventually(lambda: committed_offsets(deployment) == {partition: 5})
    send_reviews(deployment, range(5, 8))
    with scoring(deployment):
        assert predicted_ids(deployment) == [5, 6, 7]
    assert metric("lost_records_total", topic=deployment.topics.reviews) == 5
    assert "5 records" in caplog.text


@pytest.mark.parametrize("damage", [flip(80), lengthen(1 << 20)], ids=["a record", "its length"])
def test_a_batch_damaged_on_the_brokers_disk_becomes_a_dead_letter_and_scoring_goes_on(deploy, bootstrap, damage):
    deployment = deploy(partitions=1)
    for first in (0, 10, 20):
        send_reviews(deployment, range(first, first + 10))
    overwrite_batch(bootstrap, deployment.topics.reviews, 15, damage)
    with scoring(deployment):
        assert predicted_ids(deployment) == [*range(10), *range(20, 30)]
    [letter] = deployment.read(deployment.topics.dead_letters)
    assert (letter["reason"], letter["offset"], letter["last_offset"]) == ("corrupt_batch", 10, 19)


def test_rescoring_answers_stock_records_and_leaves_the_audit_topic_alone(deploy):
    deployment = deploy(partitions=1, audit={"sample_share": 1})
    deployment.review({"text": "great"}, b"[]", None, key=b"k")
    counts = rescore(deployment.settings, SERVED, deployment.producer, deployment.records(deployment.topics.reviews))
    assert counts == {"scored": 1, "skipped": 1, "refused": 1}
    assert [it["id"] for it in deployment.read(deployment.topics.predictions)] == [f"{deployment.topics.reviews}-0-0"]
    assert (len(deployment.read(deployment.topics.dead_letters)), deployment.read(deployment.topics.audit)) == (1, [])
