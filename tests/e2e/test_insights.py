"""Tests `sentally insights` on the reviews topic."""

import json

from sentally import clock
from sentally.kafka.transactions import wait_for_acks
from sentally.offline.insights.periods import DAY
from support.complaints import planted, steady
from support.label_commands import failure, run


def send(system, rows):
    """Sends each review with its time as the record's."""
    topic = system.topics.reviews
    wait_for_acks([system.producer.send(topic, json.dumps(it).encode(), timestamp_ms=it["created_at"]) for it in rows])


def insights(system, *flags):
    printed = run(system, "insights", *flags, "--json")
    return json.loads(printed[printed.index("{") :])


def test_a_rise_is_found_on_the_topic_before_any_worker_has_run(deploy):
    system, now = deploy(create=False), clock.now()
    system.cluster.create(system.topics.reviews, 2, {"retention.ms": "-1"})
    assert insights(system, "--since", "7d")["reviews"] == 0
    rows = steady(1500, days=6, end=now) + steady(1500, seed=1, days=5, end=now - 8 * DAY) + planted(end=now)
    send(system, sorted(rows, key=lambda row: row["created_at"]))
    system.review(b"not json")

    found = insights(system, "--since", "7d")
    assert (found["reviews"], found["period"]["before"]["reviews"], sum(found["skipped"].values())) == (1530, 1500, 1)
    assert [(rise["group"], rise["count"], rise["before"]) for rise in found["rising"]] == [("p7", 30, 0)]
    assert len(found["groups"]["product_id"]) == 20
    assert "colour" in failure(system, "insights", "--since", "7d", "--by", "colour")


def test_labels_outrank_the_model_and_an_erased_review_is_left_out(deploy):
    system = deploy()
    system.worker().ready()
    system.review(
        *({"id": f"r{number}", "text": f"The zip is awful, {number}"} for number in range(3)),
        {"id": "gone", "text": "The zip is awful at nine Zorbly Road"},
        {"id": "ironic", "text": "Great, just great"},
    )
    system.feedback({"id": "ironic", "text": "Great, just great", "label": "negative"})
    system.learned()
    run(system, "labels", "erase", "gone", "--yes")

    found = insights(system, "--since", "1h")
    assert (found["reviews"], found["negative"], found["corrected"], found["skipped"]) == (4, 4, 1, {"erased": 1})
    assert found["complaints"][0]["examples"]
    assert "Zorbly" not in json.dumps(found)
