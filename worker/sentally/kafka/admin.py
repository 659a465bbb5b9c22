"""Asks the cluster about topics and groups. A request outlasts a failover, and then raises KafkaError."""

import math
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, TypeVar

from kafka import KafkaAdminClient, OffsetSpec, TopicPartition
from kafka.admin import ConfigResource, ConfigResourceType
from kafka.errors import (
    InvalidReplicationFactorError,
    KafkaTimeoutError,
    LeaderNotAvailableError,
    NotCoordinatorError,
    PolicyViolationError,
    RetriableError,
    TopicAlreadyExistsError,
    TopicAuthorizationFailedError,
    UnknownBrokerIdError,
    UnknownTopicOrPartitionError,
    for_code,
)

from sentally.errors import BadTopic, NoPermission
from sentally.kafka.clients import REQUEST_SECONDS, call_with_timeout, open_admin
from sentally.kafka.patches import forget_routes
from sentally.settings import Kafka

T = TypeVar("T")

RETRY_SECONDS = 0.1
FIRST_TRY_SECONDS = 2
FAILOVER_SECONDS = 30  # by default, a cluster takes over 9 s to notice a dead broker
CREATE_SECONDS = 90  # brokers wait 30 s for a frozen controller before they turn to its successor
PROPAGATION_SECONDS = 2  # for every broker to learn of a change
REPLICAS = 3
_SET_ON_TOPIC = "DYNAMIC_TOPIC_CONFIG"


@dataclass(frozen=True)
class Topic:
    name: str
    id: str  # differs once the topic is recreated, and between clusters
    partitions: tuple[TopicPartition, ...]
    allowed: frozenset[str]  # the operations that the ACLs let us do; empty if the broker does not say
    # A failover changes these, and the topic is still the same. The first two are those of its weakest partition.
    replicas: int = field(default=1, compare=False)
    in_sync: int = field(default=1, compare=False)
    has_leaders: bool = field(default=True, compare=False)


class Cluster:
    """Wraps the admin client with timeouts, retries and clear errors."""

    def __init__(self, admin: KafkaAdminClient, seconds: float = FAILOVER_SECONDS) -> None:
        """`seconds` is how long a request is retried, once the cluster has answered a first one."""
        self._admin: Any = admin
        self._seconds, self._has_answered = seconds, False

    def count_brokers(self) -> int:
        """Returns how many brokers are running."""
        return len(self._ask(self._admin.describe_cluster)["brokers"])

    def describe(self, name: str) -> Topic | None:
        """Returns the topic, or None if there is none. It never creates one, as a consumer's metadata request might."""
        (found,) = self._ask(lambda: self._admin.describe_topics([name]))
        error = for_code(found["error_code"])
        if error is UnknownTopicOrPartitionError:
            return None
        if error is TopicAuthorizationFailedError:
            raise NoPermission.to("DESCRIBE", f"the topic {name}")
        if found["error_code"]:
            raise error(name)
        partitions = found["partitions"]
        return Topic(
            name,
            str(found.get("topic_id")),
            tuple(TopicPartition(name, number) for number in range(len(partitions))),
            frozenset(found.get("authorized_operations") or ()),
            replicas=min(len(it["replica_nodes"]) for it in partitions),
            in_sync=min(len(it["isr_nodes"]) for it in partitions),
            has_leaders=all(it["leader_id"] >= 0 for it in partitions),
        )

    def require(self, name: str, *operations: str) -> Topic:
        """Returns the topic. Raises BadTopic if it is missing, and NoPermission if one of the operations is denied."""
        topic = once_propagated(lambda: self.describe(name))
        if topic is None:
            raise BadTopic(f"the topic {name} does not exist: check its name, or run `sentally topics --create`")
        for operation in operations:
            if topic.allowed and operation not in topic.allowed:
                raise NoPermission.to(operation, f"the topic {name}")
        return topic

    def replicas_for(self, name: str) -> int:
        """Returns how many replicas a new topic gets: three, or all the brokers if there are fewer.

        The cluster's default holds if it is higher, or if a policy allows nothing else; -1 then stands for one that the
        cluster does not tell. The controller is asked, since it also counts a broker that is just restarting.
        """
        default = self._validate(name, -1)
        for replicas in range(REPLICAS, max(default or 0, 0), -1):
            if self._validate(name, replicas):
                return replicas
        return default or -1

    def create(self, name: str, partitions: int, configs: dict[str, str]) -> None:
        """Creates a topic with `replicas_for` it, unless it exists, and waits until it has leaders."""
        layout = {"num_partitions": partitions, "replication_factor": self.replicas_for(name), "configs": configs}
        self._create(name, layout)
        self._ask(lambda: self._admin.wait_for_topics([name]))

    def configs(self, name: str, *, own: bool = False) -> dict[str, str]:
        """Returns the topic's configuration, or only what is set on the topic. It is empty without permission."""
        resource = ConfigResource(ConfigResourceType.TOPIC, name)
        found = self._ask(lambda: self._admin.describe_configs([resource], config_filter="all"))["topic"][name]
        return {key: it["value"] for key, it in found.items() if not own or it["config_source"] == _SET_ON_TOPIC}

    def configure(self, name: str, configs: dict[str, str]) -> bool:
        """Changes these settings of a topic, and returns whether the cluster allowed it."""
        resource = ConfigResource(ConfigResourceType.TOPIC, name, configs)
        return bool(
            self._ask(lambda: self._admin.alter_configs([resource], raise_on_unknown=False))["topic"][name] == "OK"
        )

    def end_offsets(self, topic: Topic, *, committed: bool = True) -> dict[TopicPartition, int]:
        """Returns the offsets before any open transaction, or with `committed=False` the high watermarks."""
        return self._offsets(topic, OffsetSpec.LATEST, "read_committed" if committed else "read_uncommitted")

    def beginning_offsets(self, topic: Topic) -> dict[TopicPartition, int]:
        return self._offsets(topic, OffsetSpec.EARLIEST, "read_uncommitted")

    def committed_offsets(self, group: str) -> dict[TopicPartition, int]:
        """Returns a group's committed offsets."""
        found = self._ask(lambda: self._admin.list_group_offsets(group))[group]
        return {partition: committed.offset for partition, committed in found.items() if committed.offset >= 0}

    def lag(self, group: str, ends: dict[TopicPartition, int]) -> int:
        """Returns how many offsets lie between a group's committed offsets and `ends`."""
        done = self.committed_offsets(group)
        return sum(max(end - done.get(partition, 0), 0) for partition, end in ends.items())

    def has_members(self, group: str) -> bool:
        def ask() -> bool:
            described = self._admin.describe_groups([group])[group]
            if "Coordinator" in (described["error"] or ""):  # it has moved or is loading, which raises no error
                raise NotCoordinatorError(group)
            return bool(described["members"])

        return self._ask(ask)

    def _validate(self, name: str, replicas: int) -> int | None:
        """Returns how many replicas the topic would get, -1 if the cluster does not tell, or None if it refuses."""
        try:
            created = self._create(name, {"num_partitions": 1, "replication_factor": replicas}, validate_only=True)
        except (InvalidReplicationFactorError, PolicyViolationError):
            return None
        return created.get("replication_factor") or -1

    def _create(self, name: str, layout: dict[str, Any], **options: bool) -> dict[str, int]:
        try:
            return dict(
                self._ask(lambda: self._admin.create_topics({name: layout}, **options), CREATE_SECONDS)["topics"][0]
            )
        except TopicAlreadyExistsError:
            return {}
        except TopicAuthorizationFailedError:
            raise NoPermission.to("CREATE", f"the topic {name}, which does not exist") from None

    def _offsets(self, topic: Topic, spec: OffsetSpec, isolation: str) -> dict[TopicPartition, int]:
        try:
            found = self._ask(
                lambda: self._admin.list_partition_offsets(dict.fromkeys(topic.partitions, spec), isolation)
            )
        except UnknownBrokerIdError:
            raise LeaderNotAvailableError(f"the topic {topic.name} has a partition without a leader") from None
        return {partition: found[partition].offset for partition in topic.partitions}

    def _ask(self, request: Callable[[], T], seconds: float | None = None) -> T:
        """Retries a request, which the admin client never does. Early tries are short, as another broker may answer."""
        seconds = seconds or self._seconds if self._has_answered else min(self._seconds, REQUEST_SECONDS)
        deadline, timeout = time.monotonic() + seconds, FIRST_TRY_SECONDS
        while True:
            try:
                answer = call_with_timeout(timeout, request)
            except (RetriableError, UnknownBrokerIdError) as error:  # the latter if a partition has no leader
                forget_routes(self._admin)
                left, is_silent = deadline - time.monotonic(), isinstance(error, KafkaTimeoutError)
                if left < 0:
                    raise (
                        KafkaTimeoutError(f"Kafka did not answer in {seconds:g} s") if is_silent else error
                    ) from None
                if is_silent:
                    timeout = min(2 * timeout, REQUEST_SECONDS, math.ceil(left))
                time.sleep(RETRY_SECONDS)
            else:
                self._has_answered = True
                return answer


@contextmanager
def open_cluster(kafka: Kafka, seconds: float = FAILOVER_SECONDS) -> Iterator[Cluster]:
    with open_admin(kafka) as admin:
        yield Cluster(admin, seconds)


def once_propagated(ask: Callable[[], T]) -> T:
    """Returns the first true answer, or the last. A broker may lag a moment behind the one that was asked before."""
    deadline = time.monotonic() + PROPAGATION_SECONDS
    while not (answer := ask()) and time.monotonic() < deadline:
        time.sleep(RETRY_SECONDS)
    return answer
