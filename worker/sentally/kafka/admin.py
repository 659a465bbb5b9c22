"""Asks the cluster about topics and groups. Each request is answered, or raises KafkaError, within seconds."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from kafka import KafkaAdminClient, OffsetSpec, TopicPartition
from kafka.admin import ConfigResource, ConfigResourceType
from kafka.errors import (
    RetriableError,
    TopicAlreadyExistsError,
    TopicAuthorizationFailedError,
    UnknownTopicOrPartitionError,
    for_code,
)

from sentally.errors import BadTopic, NoPermission
from sentally.kafka.clients import REQUEST_SECONDS, call_with_timeout, open_admin
from sentally.settings import Kafka

RETRY_SECONDS = 0.1


@dataclass(frozen=True)
class Topic:
    name: str
    id: str  # differs once the topic is recreated, and between clusters
    partitions: tuple[TopicPartition, ...]
    allowed: frozenset[str]  # the operations that the ACLs let us do; empty if the broker does not say


class Cluster:
    """Wraps the admin client with timeouts, retries and clear errors."""

    def __init__(self, admin: KafkaAdminClient) -> None:
        self._admin: Any = admin

    def describe(self, name: str) -> Topic | None:
        """Returns the topic, or None if there is none. It never creates one, as a consumer's metadata request might."""
        (found,) = _with_retries(lambda: self._admin.describe_topics([name]))
        error = for_code(found["error_code"])
        if error is UnknownTopicOrPartitionError:
            return None
        if error is TopicAuthorizationFailedError:
            raise NoPermission.to("DESCRIBE", f"the topic {name}")
        if found["error_code"]:
            raise error(name)
        partitions = tuple(TopicPartition(name, number) for number in range(len(found["partitions"])))
        return Topic(name, str(found.get("topic_id")), partitions, frozenset(found.get("authorized_operations") or ()))

    def require(self, name: str, *operations: str) -> Topic:
        """Returns the topic. Raises BadTopic if it is missing, and NoPermission if one of the operations is denied."""
        topic = self.describe(name)
        if topic is None:
            raise BadTopic(f"the topic {name} does not exist: check its name, or run `sentally topics --create`")
        for operation in operations:
            if topic.allowed and operation not in topic.allowed:
                raise NoPermission.to(operation, f"the topic {name}")
        return topic

    def create(self, name: str, partitions: int, configs: dict[str, str]) -> None:
        """Creates a topic with the broker's default replication, unless it exists, and waits until it has leaders."""
        try:
            _with_retries(lambda: self._admin.create_topics({name: {"num_partitions": partitions, "configs": configs}}))
        except TopicAlreadyExistsError:
            pass
        except TopicAuthorizationFailedError:
            raise NoPermission.to("CREATE", f"the topic {name}, which does not exist") from None
        _with_retries(lambda: self._admin.wait_for_topics([name]))

    def configs(self, name: str) -> dict[str, str]:
        """Returns the topic's configuration, which is empty without the permission to read it."""
        resource = ConfigResource(ConfigResourceType.TOPIC, name)
        found = _with_retries(lambda: self._admin.describe_configs([resource], config_filter="all"))
        return {key: config["value"] for key, config in found["topic"][name].items()}

    def configure(self, name: str, configs: dict[str, str]) -> None:
        _with_retries(lambda: self._admin.alter_configs([ConfigResource(ConfigResourceType.TOPIC, name, configs)]))

    def end_offsets(self, topic: Topic, *, committed: bool = True) -> dict[TopicPartition, int]:
        """Returns the offsets before any open transaction, or with `committed=False` the high watermarks."""
        return self._offsets(topic, OffsetSpec.LATEST, "read_committed" if committed else "read_uncommitted")

    def beginning_offsets(self, topic: Topic) -> dict[TopicPartition, int]:
        return self._offsets(topic, OffsetSpec.EARLIEST, "read_uncommitted")

    def committed_offsets(self, group: str) -> dict[TopicPartition, int]:
        """Returns a group's committed offsets."""
        found = _with_retries(lambda: self._admin.list_group_offsets(group))[group]
        return {partition: committed.offset for partition, committed in found.items() if committed.offset >= 0}

    def lag(self, group: str, ends: dict[TopicPartition, int]) -> int:
        """Returns how many offsets lie between a group's committed offsets and `ends`."""
        done = self.committed_offsets(group)
        return sum(max(end - done.get(partition, 0), 0) for partition, end in ends.items())

    def has_members(self, group: str) -> bool:
        return bool(_with_retries(lambda: self._admin.describe_groups([group]))[group]["members"])

    def _offsets(self, topic: Topic, spec: OffsetSpec, isolation: str) -> dict[TopicPartition, int]:
        found = _with_retries(
            lambda: self._admin.list_partition_offsets(dict.fromkeys(topic.partitions, spec), isolation)
        )
        return {partition: found[partition].offset for partition in topic.partitions}


@contextmanager
def open_cluster(kafka: Kafka) -> Iterator[Cluster]:
    with open_admin(kafka) as admin:
        yield Cluster(admin)


def _with_retries(request: Callable[[], Any]) -> Any:
    """Retries a request, which the admin client never does, although a new or restarted broker is often not ready."""
    deadline = time.monotonic() + REQUEST_SECONDS
    while True:
        try:
            return call_with_timeout(max(round(deadline - time.monotonic()), 0) + 1, request)
        except RetriableError:
            if time.monotonic() > deadline:
                raise
            time.sleep(RETRY_SECONDS)
