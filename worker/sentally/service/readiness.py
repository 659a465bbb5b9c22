"""Names the reasons why a replica is not ready, and tells a reader that is stuck from one that has nothing to do."""

from collections.abc import Mapping
from enum import StrEnum
from typing import NamedTuple

from kafka import TopicPartition

STALL_SECONDS = 20  # longer than a failover, and than any healthy commit


class Cause(StrEnum):
    """Labels the metric `sentally_not_ready`."""

    STARTING = "starting"
    STOPPING = "stopping"
    STALE_MODEL = "stale_model"
    OUTAGE = "outage"
    SCHEMA_REGISTRY = "schema_registry"
    MISSING_TOPIC = "missing_topic"
    NO_LEADER = "no_leader"
    TOO_FEW_REPLICAS = "too_few_replicas"
    SCORER_STALLED = "scorer_stalled"
    LEARNER_STALLED = "learner_stalled"
    FOLLOWER_STALLED = "follower_stalled"


class Problem(NamedTuple):
    cause: Cause
    message: str


class ProgressWatch:
    """Notices when records wait for a reader, and none of its offsets moves."""

    def __init__(self) -> None:
        self._done: dict[TopicPartition, int] = {}
        self._waiting_since: float | None = None

    def is_stalled(self, done: Mapping[TopicPartition, int], ends: Mapping[TopicPartition, int], now: float) -> bool:
        """Takes the reader's offsets, and the ends of the partitions that it is responsible for."""
        ours = {partition: done.get(partition, 0) for partition in ends}
        if all(ours[partition] >= end for partition, end in ends.items()):
            self._waiting_since = None
        elif ours != self._done or self._waiting_since is None:
            self._waiting_since = now
        self._done = ours
        return self._waiting_since is not None and now - self._waiting_since > STALL_SECONDS
