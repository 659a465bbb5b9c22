"""Finds Kafka for the tests: a given address, else a container, else the local broker."""

import os
from contextlib import closing, contextmanager

from sentally.broker import LocalBroker

TEST_PROPERTIES = {
    "auto.create.topics.enable": "false",
    "log.cleaner.backoff.ms": 200,
    "log.initial.task.delay.ms": 1000,
    "log.retention.check.interval.ms": 1000,
    "group.min.session.timeout.ms": 1000,
    "transaction.abort.timed.out.transaction.cleanup.interval.ms": 1000,
}
LOCAL_BROKERS = {}  # by address, for the tests that need a broker's files


@contextmanager
def kafka_for_tests(data_dir):
    """Gives the address of a running broker."""
    if address := os.environ.get("SENTALLY_TEST_KAFKA"):
        yield address
    elif docker_answers():
        with kafka_container() as container:
            yield container.get_bootstrap_server()
    else:
        with LocalBroker(data_dir, properties=TEST_PROPERTIES) as broker:
            LOCAL_BROKERS[broker.address] = broker
            yield broker.address


def docker_answers():
    import docker

    try:
        with closing(docker.from_env(timeout=3)) as client:
            return client.ping()
    except (docker.errors.DockerException, OSError):
        return False


def kafka_container():
    from testcontainers.community.kafka import KafkaContainer

    container = KafkaContainer().with_kraft()
    one_node = {"transaction.state.log.replication.factor": 1, "transaction.state.log.min.isr": 1}
    for name, value in (TEST_PROPERTIES | one_node).items():
        container.with_env("KAFKA_" + name.upper().replace(".", "_"), str(value))
    return container
