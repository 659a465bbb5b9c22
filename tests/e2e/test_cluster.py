"""Tests replication and failover on three brokers. `--long` adds the drill that fails each of them in every way."""

import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from kafka import ConsumerGroupMetadata

from sentally.kafka.patches import commit_with_offsets
from sentally.kafka.topics import create_outputs
from sentally.kafka.transactions import open_transactional_producer, to_commit_offsets
from support.cluster import local_cluster
from support.commands import made_up_reviews, write_rows
from support.drill import open_drill
from support.worker import Deployment, eventually

pytestmark = pytest.mark.xdist_group("cluster")  # one process starts the cluster for all


@pytest.fixture(scope="module")
def running_cluster(tmp_path_factory):
    with local_cluster(tmp_path_factory.mktemp("cluster")) as cluster:
        yield cluster


@pytest.fixture
def cluster(running_cluster):
    running_cluster.start()  # those that the last test stopped
    return running_cluster


def problem_of(worker, cause):
    eventually(lambda: worker.metric("sentally_not_ready", cause=cause), what=cause)
    return worker.get("/readyz")[1]


def test_topics_get_three_replicas_even_while_a_broker_is_frozen(cluster, tmp_path):
    with Deployment(cluster.address, tmp_path, create=False) as system:
        with cluster.frozen(cluster.standby()):
            assert "A worker can run on these topics.\n" in system.cli("topics", "--create")
        assert {system.cluster.require(name).replicas for _, name in system.topics} == {3}
        assert system.cluster.configs(system.topics.labels)["min.insync.replicas"] == "2"


def test_a_log_that_takes_a_write_from_one_replica_is_named_and_fixed(cluster, tmp_path):
    with Deployment(cluster.address, tmp_path) as system:
        system.cluster.create(system.topics.labels, 1, {"cleanup.policy": "compact"})
        create_outputs(system.cluster, system.topics)
        assert "min.insync.replicas=1" in system.cli("topics")
        assert "A worker can run on these topics.\n" in system.cli("topics", "--create")


def test_a_log_with_one_replica_is_reported_and_without_its_leader_no_replica_is_ready(cluster, tmp_path):
    with Deployment(cluster.address, tmp_path) as system:
        as_released = {"num_partitions": 1, "configs": {"cleanup.policy": "compact"}}
        system.admin.create_topics({system.topics.labels: as_released}, wait_for_metadata=True)
        worker = system.worker().ready()
        assert "replication factor of 1: raise it to 3" in system.cli("topics")
        assert "replication factor of 1" in worker.log()
        eventually(lambda: worker.metric("sentally_label_log_unsafe"))

        cluster.leader(system.topics.labels).stop()
        eventually(
            lambda: f"{system.topics.labels} has a partition without a leader" in problem_of(worker, "no_leader")
        )
        cluster.start()
        worker.ready()


def test_a_waiting_teach_survives_the_loss_of_its_coordinator_and_too_few_replicas_are_named(cluster, tmp_path):
    rows = write_rows(
        tmp_path / "rows.jsonl", [row | {"text": f"{row['text']} {n}"} for n, row in enumerate(made_up_reviews())]
    )
    with (
        Deployment(cluster.address, tmp_path, kafka={"session_timeout_seconds": 6}) as system,
        ThreadPoolExecutor() as pool,
    ):
        create_outputs(system.cluster, system.topics)
        system.cluster.configure(system.topics.predictions, {"min.insync.replicas": "3"})
        worker = system.worker().ready()
        assert not worker.metric("sentally_label_log_unsafe")
        system.learner()
        feedback = system.cluster.require(system.topics.feedback)
        system.cluster.configure(system.topics.labels, {"max.message.bytes": "100"})  # holds the learner back
        eventually(lambda: system.cluster.configs(system.topics.labels)["max.message.bytes"] == "100")
        teaching = pool.submit(system.cli, "teach", rows)
        eventually(lambda: teaching.done() or sum(system.cluster.end_offsets(feedback).values()) == 120)

        cluster.coordinator().stop()
        assert "min.insync.replicas=3" in problem_of(worker, "too_few_replicas")
        assert not teaching.done(), teaching.result()
        system.cluster.configure(system.topics.labels, {"max.message.bytes": "1048588"})
        assert "120 learned" in teaching.result()
        cluster.start()
        worker.ready()


def test_a_transactional_producer_follows_a_coordinator_that_has_moved(cluster, tmp_path):
    with Deployment(cluster.address, tmp_path) as system, open_transactional_producer(cluster.kafka, "any") as producer:
        group, (partition,) = system.topics.learner_group, system.cluster.require(system.topics.feedback).partitions
        for offset in (1, 2):
            producer.begin_transaction()
            commit_with_offsets(producer, to_commit_offsets({partition: offset}), ConsumerGroupMetadata(group), 60)
            eventually(lambda offset=offset: system.cluster.committed_offsets(group) == {partition: offset})
            if offset == 1:
                cluster.coordinator().stop()


@pytest.mark.long
@pytest.mark.timeout(3600)
@pytest.mark.parametrize("delivery", ["at-least-once", "exactly-once"])
def test_failovers_under_steady_traffic_lose_nothing(cluster, tmp_path, request, delivery):
    with open_drill(cluster.address, tmp_path, delivery, seed=request.config.option.seed, broker=cluster) as drill:
        drill.begin()
        for fault in drill.failovers():
            began = time.monotonic()
            fault()
            drill.recovered()
            print(f"{fault.__name__} took {time.monotonic() - began:.1f} s")
        repeats = drill.check(exactly_once=delivery == "exactly-once")
        print(f"{len(drill.traffic.texts)} reviews, {repeats} repeats, {len(drill.traffic.newest_labels)} labels")
