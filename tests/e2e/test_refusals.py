"""A worker that cannot do its job exits with a message that names the cause."""

import socket

import pytest

from sentally.kafka.topics import create_outputs
from support.worker import eventually


def test_a_missing_input_topic_is_named_and_can_be_created(deploy):
    system = deploy(create=False)
    assert f"{system.topics.reviews} does not exist" in system.worker().refusal()
    assert system.cluster.describe(system.topics.reviews) is None
    assert "A worker can run" in system.cli("topics", "--create", "--partitions", 3)
    assert len(system.cluster.require(system.topics.predictions).partitions) == 3


def test_a_port_in_use_is_named(deploy):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert f"{port} (http.port): Address already in use" in deploy().worker(http={"port": port}).refusal()


@pytest.mark.parametrize(
    ("partitions", "configs", "cause"),
    [
        (2, {"cleanup.policy": "compact"}, "has 2 partitions"),
        (1, {"cleanup.policy": "compact,delete"}, "would delete labels"),
        (1, {"cleanup.policy": "compact", "max.message.bytes": "10000"}, "max.message.bytes"),
    ],
)
def test_a_label_log_that_would_lose_labels_is_refused(deploy, partitions, configs, cause):
    system = deploy()
    system.cluster.create(system.topics.labels, partitions, configs)
    assert cause in system.worker().refusal()


def test_a_label_record_from_a_newer_release_is_refused(deploy):
    system = deploy()
    create_outputs(system.cluster, system.topics)
    system.send(system.topics.labels, [{"format": 2}], key=b"any")
    assert "from a newer release" in system.worker().refusal()


def test_a_recreated_label_log_is_refused_and_the_state_restores_it(deploy):
    system = deploy()
    worker = system.worker().ready()
    system.feedback({"id": "r", "text": "worth keeping", "label": "positive"})
    before = system.learned()
    assert "in use" in system.worker(state={"dir": worker.state_dir}).refusal()

    system.admin.delete_topics([system.topics.labels])
    eventually(lambda: not system.cluster.describe(system.topics.labels))
    system.cluster.create(system.topics.labels, 1, {})  # as a broker would on demand
    assert system.topics.labels in worker.refusal()
    system.cli("topics", "--create")
    assert "it was recreated" in worker.start().refusal()

    system.cli("labels", "export", "--state-dir", worker.state_dir, "saved.jsonl")
    system.cli("labels", "restore", "saved.jsonl")
    system.worker().ready()
    assert system.learned()["model_fingerprint"] == before["model_fingerprint"]


def test_feedback_lost_to_retention_is_logged_and_counted(deploy):
    system = deploy()
    worker = system.worker().ready()
    system.feedback({"text": "read", "label": "positive"})
    system.learned()
    worker.stop()
    *_, last = system.feedback(*({"text": f"unread {n}", "label": "negative"} for n in range(5)))
    system.admin.delete_records({last.topic_partition: last.offset})

    worker.start().ready()
    assert system.learned()["labels"] == {"positive": 1, "negative": 1}
    assert worker.metric("sentally_lost_records_total", topic=system.topics.feedback) == 4
    assert "deleted before they were read" in worker.log()
