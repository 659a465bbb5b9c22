"""Lets Kafka compact a replaced text out of a label log that has gone quiet."""

import math
import time

from sentally import clock
from sentally.kafka.admin import Cluster
from sentally.labellog.replica import Replica

CONFIG_SECONDS = 300
APPENDS_PER_SEGMENT = 4
CLOCK_MARGIN = 1.1
_UNLIMITED = 2**63 - 1


def _segment_age(configs: dict[str, str]) -> int | None:
    """Returns the age past which a broker closes the log's active segment, if the configuration could be read."""
    limits = (int(configs[name]) for name in ("segment.ms", "max.compaction.lag.ms") if name in configs)
    return min(limits, default=None)


def milliseconds_until_compacted(configs: dict[str, str]) -> int | None:
    """Returns about how long a replaced text stays in a log of this configuration, or None if nothing limits that."""
    lag, age = int(configs.get("max.compaction.lag.ms", _UNLIMITED)), _segment_age(configs)
    if "compact" not in configs.get("cleanup.policy", "") or lag == _UNLIMITED or not age:
        return None
    return max(lag, round(age * (CLOCK_MARGIN + 1 / APPENDS_PER_SEGMENT)))


class SegmentRoller:
    """Says when the log needs a record for no other reason than to close its active segment.

    The broker never compacts that segment, and closes it only on an append that finds it too old. Its age is not known
    here, so records follow at intervals until one is surely late enough. The times come from the log, so that a new
    learner goes on where the last one stopped.
    """

    def __init__(self, cluster: Cluster, topic: str, replica: Replica) -> None:
        self._cluster, self._topic, self._replica = cluster, topic, replica
        self._max_age: int | None = None
        self._asked_at = -math.inf

    @property
    def due(self) -> bool:
        appended_at, replaced_at = self._replica.appended_at, self._replica.replaced_text_at
        if not replaced_at or not (max_age := self._current_max_age()):
            return False
        may_be_active = appended_at <= replaced_at + CLOCK_MARGIN * max_age
        return may_be_active and clock.now() >= appended_at + max_age / APPENDS_PER_SEGMENT

    def _current_max_age(self) -> int | None:
        if time.monotonic() > self._asked_at + CONFIG_SECONDS:
            self._max_age, self._asked_at = _segment_age(self._cluster.configs(self._topic)), time.monotonic()
        return self._max_age
