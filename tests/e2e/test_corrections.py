"""What people decide about a review reaches the apps."""

from support.schemas import schema
from support.worker import Deployment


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
        published = deployment.read(deployment.topics.corrections)
    for correction in published:
        schema("correction").validate(correction)
    expected = [("positive", "desk"), ("negative", "bot"), ("positive", "shop"), (None, None)]
    assert [(it["label"], it["labeler"]) for it in published] == expected
