"""Tests clean stops and rebalances, and joins that the broker refuses."""

from kafka import KafkaConsumer

from support.drill import open_drill
from support.worker import eventually


def test_clean_stops_and_rebalances_repeat_nothing_even_at_least_once(bootstrap, tmp_path):
    with open_drill(bootstrap, tmp_path, "at-least-once") as drill:
        drill.begin()
        drill.scale(2)
        drill.recovered()
        drill.replicas.pop(0).stop()  # the learner
        drill.recovered()
        assert drill.check() == 0


def test_a_session_timeout_that_the_broker_refuses_is_named(deploy):
    worker = deploy(kafka={"session_timeout_seconds": 100_000}).worker()
    assert "kafka.session_timeout_seconds is outside the range" in worker.refusal()


def test_a_group_that_another_application_uses_is_named(deploy, bootstrap):
    system = deploy()
    with KafkaConsumer(system.topics.feedback, bootstrap_servers=bootstrap, group_id=system.topics.learner_group) as it:
        eventually(lambda: it.poll(500) or it.assignment())
        assert "another kind of application uses that group" in system.worker().refusal()
