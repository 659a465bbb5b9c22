"""Tests the label log's settings on real Kafka."""

import time

import pytest

from sentally.kafka import topics
from sentally.kafka.topics import COMPACT_WITHIN_A_DAY, HOUR_MS, RETAIN_FOREVER, check, create_outputs
from support.label_commands import run
from support.worker import Deployment, eventually

AS_RELEASED = RETAIN_FOREVER | {"max.compaction.lag.ms": str(12 * HOUR_MS)}


@pytest.fixture
def system(bootstrap, tmp_path):
    with Deployment(bootstrap, tmp_path) as system:
        yield system


@pytest.mark.parametrize("existing", [None, AS_RELEASED, RETAIN_FOREVER], ids=["new", "released", "plain"])
def test_one_append_to_a_quiet_log_lets_the_cleaner_remove_a_replaced_text(system, existing):
    """The broker goes by the records' timestamps. So much is clean already that only age can start the cleaner."""
    name, now = system.topics.labels, int(time.time() * 1000)
    if existing:
        system.cluster.create(name, 1, existing)
    create_outputs(system.cluster, system.topics)
    assert check(system.cluster, system.topics) == []

    def write(hours_ago, *records):
        for key, value in records:
            system.send(name, [value], key=key, timestamp_ms=now - int(hours_ago * HOUR_MS))

    def has_left(value):
        return lambda: value not in [record.value for record in system.records(name)]

    write(40, (b"large", bytes(100_000)), (b"early", b"replaced"), (b"early", b""))
    write(13, (b"key", b"retracted text"), (b"key", b""))
    eventually(has_left(b"replaced"))
    assert not has_left(b"retracted text")()
    write(6.5, (b"any", b""))
    eventually(has_left(b"retracted text"))


def test_a_limit_that_somebody_set_on_the_log_stays_and_its_effect_is_named(system):
    week = {"max.compaction.lag.ms": str(7 * 24 * HOUR_MS)}
    system.cluster.create(system.topics.labels, 1, RETAIN_FOREVER | week)
    create_outputs(system.cluster, system.topics)
    assert week.items() <= system.cluster.configs(system.topics.labels).items()
    (risk,) = check(system.cluster, system.topics)
    assert "may stay over a day" in risk


@pytest.mark.parametrize("records", [[], [b"{}"]])
def test_corrections_that_would_expire_are_compacted_while_empty_and_else_named(system, records):
    system.cluster.create(name := system.topics.corrections, 1, {})
    system.send(name, records)
    said = run(system, "topics", "--create")
    assert system.cluster.configs(name)["cleanup.policy"] == ("delete" if records else "compact")
    assert ("deletes corrections" in said) == bool(records)


def test_no_name_is_cut(system):
    name = f"{system.topics.audit}-{'long' * 50}"
    assert name in run(system, "topics", "--create", topics={"audit": name})
    system.admin.delete_topics([name])


def test_a_cluster_that_refuses_our_limits_still_gets_a_log_that_keeps_its_labels(system, monkeypatch):
    monkeypatch.setattr(topics, "COMPACT_WITHIN_A_DAY", COMPACT_WITHIN_A_DAY | {"max.compaction.lag.ms": 0})
    create_outputs(system.cluster, system.topics)
    assert RETAIN_FOREVER.items() <= system.cluster.configs(system.topics.labels).items()
    assert len(check(system.cluster, system.topics)) == 1
