"""What people decide about a review reaches the apps."""

import json

from sentally.messages.corrections import source_header
from support.schemas import schema
from support.worker import Deployment, eventually


def test_every_change_of_a_live_label_is_published_once(bootstrap, tmp_path):
    with Deployment(bootstrap, tmp_path) as deployment:
        deployment.worker().ready()
        assert deployment.cluster.configs(deployment.topics.corrections)["cleanup.policy"] == "compact"
        deployment.review({"id": 7, "text": "Sick speaker"})
        for labeler, label in ("desk", "positive"), ("desk", "positive"), ("shop", "positive"), ("bot", "negative"):
            deployment.feedback({"id": 7, "label": label, "labeler": labeler})
            deployment.learned()
        deployment.feedback({"text": "A review that no app has an id for", "label": "negative"})
        deployment.cli("labels", "revoke", "--labeler", "bot", "--yes")
        deployment.cli("labels", "erase", "7", "--yes")
        assert {record.key for record in deployment.records(deployment.topics.corrections)} == {b"7"}
        assert deployment.records(deployment.topics.corrections)[0].headers == [source_header(deployment.topics.labels)]
        published = deployment.read(deployment.topics.corrections)
    for correction in published:
        schema("correction").validate(correction)
    expected = [("positive", "desk"), ("negative", "bot"), ("positive", "shop"), (None, None)]
    assert [(it["label"], it["labeler"]) for it in published] == expected


def test_a_new_learner_publishes_only_where_the_topic_differs_from_the_log(deploy):
    system = deploy()
    topic, worker = system.topics.corrections, system.worker(topics={"corrections": ""}).ready()
    stored = {"unpublished": "negative", "right": "negative", "wrong": "negative", "disputed": "positive", "gone": None}
    system.feedback({"id": "disputed", "text": "hm", "label": "negative", "labeler": "early"})
    system.feedback(*({"id": name, "text": name, "label": label} for name, label in stored.items()))
    system.feedback({"text": "A review that no app has an id for", "label": "negative"})
    system.learned()
    worker.stop()

    system.cluster.create(topic, 2, {"cleanup.policy": "compact"})
    stale = [("right", "positive"), ("right", "negative"), ("wrong", "positive"), ("disputed", "positive")]
    for name, label in (*stale, ("gone", "positive"), ("unknown", "positive"), ("cleared", None)):
        system.send(topic, [{"id": name, "label": label}], key=name.encode())
    system.send(topic, [{"id": "theirs", "label": "negative"}], key=b"theirs", headers=[source_header("other-labels")])
    system.send(topic, [b"not a correction"], key=b"foreign")
    worker.start(topics={"corrections": topic})
    eventually(lambda: "published 4 corrections" in worker.log())
    ours = [json.loads(record.value) for record in system.records(topic) if b"labeled_at" in record.value]
    expected = [("gone", None), ("unknown", None), ("unpublished", "negative"), ("wrong", "negative")]
    assert sorted((it["id"], it["label"]) for it in ours) == expected
