"""Tests that a worker neither grows nor gives up in an outage or under heavy traffic."""

import os
import signal
import sys
import time
from pathlib import Path
from typing import NamedTuple

import orjson
import pytest
from confluent_kafka import Producer
from kafka.protocol.admin.client_quotas import AlterClientQuotasRequest

from support.drill import open_drill
from support.worker import TIMEOUT_SECONDS, Deployment, eventually

pytestmark = [pytest.mark.skipif(sys.platform != "linux", reason="reads /proc"), pytest.mark.timeout(3600)]

GRACE_SECONDS = 30
SLACK_MEGABYTES = 60
QUOTA_BYTES_PER_SECOND = 250_000
UNCOLLECTED_SOCKETS = (
    100  # those refused since a loop last failed; without a garbage collection, each second of outage adds five
)


class Usage(NamedTuple):
    megabytes: int
    threads: int
    files: int


def usage(worker):
    process = Path(f"/proc/{worker.process.pid}")
    status = dict(line.split(":", 1) for line in (process / "status").read_text().splitlines())
    return Usage(int(status["VmRSS"].split()[0]) >> 10, int(status["Threads"]), len(list((process / "fd").iterdir())))


def min_usage(worker, seconds=2):
    """Returns the minimum of several samples, which leaves out short peaks."""
    samples = [time.sleep(seconds / 20) or usage(worker) for _ in range(20)]
    return Usage(*map(min, zip(*samples, strict=True)))


def flood(system, numbers, words=10):
    options = {"bootstrap.servers": system.settings.kafka.bootstrap_servers[0], "compression.type": "lz4"}
    producer = Producer(options | {"linger.ms": 50, "queue.buffering.max.messages": len(numbers)})
    text = "not bad at all " * (words // 4)
    for number in numbers:
        producer.produce(system.topics.reviews, orjson.dumps({"id": number, "text": f"{text} word{number}"}))
    assert producer.flush(TIMEOUT_SECONDS) == 0


def throttle_writes(system, bytes_per_second):
    """Sets a produce quota through a raw request, as the admin client has no call for it."""
    entry = AlterClientQuotasRequest.EntryData
    client = entry.EntityData(entity_type="client-id", entity_name="sentally")
    quota = entry.OpData(key="producer_byte_rate", value=float(bytes_per_second), remove=False)
    request = AlterClientQuotasRequest(entries=[entry(entity=[client], ops=[quota])], validate_only=False)

    async def send():
        return await system.admin._manager.send(request)

    assert system.admin._manager.run(send).entries[0].error_code == 0


def assert_live_but_not_ready(worker):
    eventually(lambda: worker.status()["problem"] == "Kafka does not answer")
    assert (worker.get("/healthz")[0], worker.get("/readyz")[0]) == (200, 503)


def test_behind_a_frozen_broker_memory_stays_flat_and_sigterm_ends_in_time(own_broker, tmp_path):
    """A quota keeps the backlog from being scored before the freeze, however fast the machine is."""
    warm_up, reviews = 200_000, 1_200_000
    with Deployment(own_broker.address, tmp_path) as system:
        worker = system.worker().ready()
        system.learner()
        flood(system, range(warm_up))
        system.drained(system.settings.kafka.group, system.topics.reviews)
        before, predictions = usage(worker), system.cluster.require(system.topics.predictions)  # all tables exist now
        throttle_writes(system, QUOTA_BYTES_PER_SECOND)
        flood(system, range(warm_up, reviews))
        eventually(lambda: sum(system.cluster.end_offsets(predictions).values()) > warm_up)
        os.kill(own_broker.pid, signal.SIGSTOP)
        try:
            assert_live_but_not_ready(worker)
            assert worker.metric("sentally_predictions_total") < reviews / 2, "the quota had no effect"
            assert usage(worker).megabytes < before.megabytes + SLACK_MEGABYTES
            worker.send_signal(signal.SIGTERM)
            assert worker.exit_status(GRACE_SECONDS) == 0
        finally:
            os.kill(own_broker.pid, signal.SIGCONT)


@pytest.mark.long
@pytest.mark.parametrize("delivery", ["at-least-once", "exactly-once"])
def test_behind_a_slow_broker_memory_stays_flat_and_scoring_goes_on(own_broker, tmp_path, delivery):
    """Reviews can be read hundreds of times faster than their predictions can be written."""
    with Deployment(own_broker.address, tmp_path, kafka={"delivery": delivery}) as system:
        flood(system, range(1_000_000))
        throttle_writes(system, QUOTA_BYTES_PER_SECOND)
        worker, megabytes = system.worker().ready(), []
        system.learner()
        for goal in (40_000, 70_000, 100_000, 130_000):
            eventually(lambda goal=goal: worker.metric("sentally_predictions_total") > goal, what="scoring goes on")
            megabytes.append(usage(worker).megabytes)
        print(f"MB {megabytes}")
        assert worker.metric("sentally_predictions_total") < 500_000, "the quota had no effect"
        assert max(megabytes) < megabytes[0] + SLACK_MEGABYTES


@pytest.mark.long
@pytest.mark.parametrize("delivery", ["at-least-once", "exactly-once"])
@pytest.mark.parametrize("frozen", [True, False], ids=["frozen", "gone"])
def test_long_outages_leak_nothing(own_broker, tmp_path, delivery, frozen):
    """Every outage outlasts the clients' timeouts, and the last one the time after which a loop counts as stalled."""
    with open_drill(own_broker.address, tmp_path, delivery) as drill:
        drill.begin()
        (worker,), after = drill.replicas, []
        for seconds in (25, 25, 130):
            os.kill(own_broker.pid, signal.SIGSTOP)  # first, so that requests are under way when it dies
            time.sleep(1)
            if not frozen:
                own_broker.kill()
            time.sleep(seconds)
            assert_live_but_not_ready(worker)
            during = min_usage(worker)
            os.kill(own_broker.pid, signal.SIGCONT) if frozen else own_broker.start()
            drill.recovered()
            after.append(min_usage(worker))
            print(f"{'frozen' if frozen else 'gone'} for {seconds} s: {during}, then {after[-1]}")
            assert during.megabytes < after[0].megabytes + SLACK_MEGABYTES
            assert during.threads <= after[0].threads + 4
            assert during.files < after[0].files + UNCOLLECTED_SOCKETS
        drill.check(exactly_once=delivery == "exactly-once")
        assert after[-1].megabytes < after[0].megabytes + SLACK_MEGABYTES
        assert after[-1].threads <= after[0].threads + 1
        assert after[-1].files < after[0].files + UNCOLLECTED_SOCKETS


@pytest.mark.long
def test_memory_stays_flat_over_ten_million_reviews(own_broker, tmp_path):
    """Each has an id and a word of its own, so that nothing kept per review or per word could hide."""
    step = 1_000_000
    with Deployment(own_broker.address, tmp_path) as system:
        worker, megabytes = system.worker().ready(), []
        for first in range(0, 10 * step, step):
            flood(system, range(first, first + step))
            system.drained(system.settings.kafka.group, system.topics.reviews)
            megabytes.append(usage(worker).megabytes)
        print(f"MB after each million: {megabytes}")
        assert eventually(lambda: worker.metric("sentally_predictions_total") == 10 * step)
        assert max(megabytes) < megabytes[1] + SLACK_MEGABYTES / 2


def test_feedback_that_decompresses_past_the_cap_is_refused_unread_and_learning_goes_on(deploy, bootstrap):
    system = deploy()
    worker = system.worker().ready()
    system.feedback({"text": "before", "label": "positive"})
    system.learned()
    before = usage(worker)

    sizes = dict.fromkeys(["message.max.bytes", "batch.size"], 200 << 20)
    producer = Producer({"bootstrap.servers": bootstrap, "compression.type": "zstd", "linger.ms": 60_000} | sizes)
    for _ in range(150):
        producer.produce(system.topics.feedback, b" " * 900_000, partition=0)
    producer.list_topics(system.topics.feedback, 60)
    assert producer.flush(TIMEOUT_SECONDS) == 0
    system.feedback({"text": "after", "label": "positive"})

    assert system.learned()["labels"] == {"negative": 0, "positive": 2}
    assert [it["reason"] for it in system.read(system.topics.dead_letters)] == ["too_large"]
    assert usage(worker).megabytes < before.megabytes + SLACK_MEGABYTES
