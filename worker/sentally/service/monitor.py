"""Watches the cluster and the loops' progress from outside, since consumers report nothing in an outage."""

import logging
import math
import time
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator
from typing import NamedTuple

from kafka import TopicPartition
from kafka.errors import AuthorizationError, KafkaError

from sentally import metrics
from sentally.errors import BadState, BadTopic
from sentally.kafka.admin import Cluster, Topic, open_cluster
from sentally.kafka.topics import why_unsafe
from sentally.service.follower.loop import Follower
from sentally.service.readiness import STALL_SECONDS, Cause, Problem, ProgressWatch
from sentally.service.scorer.loop import Scorer
from sentally.service.supervision import Loop
from sentally.settings import Settings

log = logging.getLogger(__name__)

CHECK_SECONDS = 2
CONFIG_SECONDS = 10
ANSWER_SECONDS = 3  # under OUTAGE_SECONDS, so that one silent broker is told from an outage
OUTAGE_SECONDS = 6


class _Reader(NamedTuple):
    """Describes a loop whose progress is watched. Without a group, that is the follower's position."""

    cause: Cause
    loop: Loop
    topics: list[Topic]
    partitions: Collection[TopicPartition]  # those that it reads now, as far as that is known here
    group: str | None


class Monitor(Loop):
    """Asks about the topics and offsets every few seconds, and stops the worker if the label log is replaced."""

    def __init__(
        self, settings: Settings, follower: Follower, learner: Loop, scorer: Callable[[], Scorer | None]
    ) -> None:
        super().__init__()
        self._settings, self._follower, self._learner, self._scorer = settings, follower, learner, scorer
        self._label_log_id: str | None = None
        self._last_answer, self._configs_read_at = time.monotonic(), -math.inf
        self._min_in_sync: dict[str, int] = {}
        self._watches = defaultdict[Cause, ProgressWatch](ProgressWatch)
        self._problem: Problem | None = None

    @property
    def in_outage(self) -> bool:
        return time.monotonic() - self._last_answer > OUTAGE_SECONDS

    @property
    def problem(self) -> Problem | None:
        """Returns why this replica's work is not getting done, if it is not."""
        return Problem(Cause.OUTAGE, "Kafka does not answer") if self.in_outage else self._problem

    def run(self) -> None:
        self._watches.clear()  # time in an outage does not count as a stall
        with open_cluster(self._settings.kafka, ANSWER_SECONDS) as cluster:
            while self.running():
                problem = next(self._problems(cluster), None)
                if problem and problem.cause not in self._watches:
                    self._watches.clear()
                if problem and (not self._problem or problem.cause != self._problem.cause):
                    log.warning("not ready: %s", problem.message)
                self._problem, self._last_answer = problem, time.monotonic()
                self.stopping.wait(CHECK_SECONDS)

    def _problems(self, cluster: Cluster) -> Iterator[Problem]:
        """Yields causes before their effects. Only the first is of use, as the later checks rely on the earlier."""
        names = self._settings.topics
        inputs = {*names.review_topics, *self._settings.feedback_topics}
        ours = {name for _, name in names.by_role} - {names.corrections}
        found = {name: cluster.describe(name) for name in inputs | ours}
        self._last_answer = time.monotonic()
        topics = {name: topic for name, topic in found.items() if topic}
        for name in topics.keys() & inputs:
            metrics.PARTITIONS.labels(name).set(len(topics[name].partitions))
        if names.labels in topics:
            self._check_label_log(topics[names.labels])
        for name in found.keys() - topics.keys():
            yield Problem(Cause.MISSING_TOPIC, f"the topic {name} is gone")
        if time.monotonic() - self._configs_read_at > CONFIG_SECONDS:
            self._read_configs(cluster, {name: topics[name] for name in topics.keys() - inputs})
        for name, topic in topics.items():
            if not topic.has_leaders:
                yield Problem(Cause.NO_LEADER, f"the topic {name} has a partition without a leader")
            if topic.in_sync < (needed := min(self._min_in_sync.get(name, 1), topic.replicas)):
                replicas = f"{topic.in_sync} replicas in sync, and min.insync.replicas={needed}"
                yield Problem(Cause.TOO_FEW_REPLICAS, f"nothing can be written to {name}, which has {replicas}")
        yield from filter(None, (self._stall(cluster, reader) for reader in self._readers(topics)))

    def _check_label_log(self, topic: Topic) -> None:
        self._label_log_id = self._label_log_id or topic.id
        if topic.id != self._label_log_id:
            raise BadState(
                f"the label log {topic.name} was recreated; the state folder still has any labels of the old"
            )
        if len(topic.partitions) > 1:
            raise BadTopic(f"the label log {topic.name} has been given more than one partition")

    def _read_configs(self, cluster: Cluster, outputs: dict[str, Topic]) -> None:
        label_log = self._settings.topics.labels
        configs = {name: cluster.configs(name) for name in outputs}
        self._min_in_sync = {name: int(its.get("min.insync.replicas", 1)) for name, its in configs.items()}
        risk = why_unsafe(outputs[label_log], configs[label_log], cluster.count_brokers())
        metrics.LABEL_LOG_UNSAFE.set(risk is not None)
        self._configs_read_at = time.monotonic()

    def _readers(self, topics: dict[str, Topic]) -> Iterator[_Reader]:
        settings, names = self._settings, self._settings.topics
        label_log, feedback = topics[names.labels], [topics[name] for name in settings.feedback_topics]
        yield _Reader(Cause.FOLLOWER_STALLED, self._follower, [label_log], label_log.partitions, None)
        if scorer := self._scorer():
            reviews = [topics[name] for name in names.review_topics]
            yield _Reader(Cause.SCORER_STALLED, scorer, reviews, scorer.partitions, settings.kafka.group)
        yield _Reader(Cause.LEARNER_STALLED, self._learner, feedback, (), names.learner_group)

    def _stall(self, cluster: Cluster, reader: _Reader) -> Problem | None:
        """Returns a problem if the loop's offsets stand still while records wait.

        A loop is responsible for the partitions that it reads, or for all those of its topics while it keeps failing.
        """
        cause, loop, topics, partitions, group = reader
        if loop.recent_failure:
            partitions = [partition for topic in topics for partition in topic.partitions]
        if not partitions:
            self._watches.pop(cause, None)
            return None
        names = " or ".join(topic.name for topic in topics)
        asked = f"a leader of {names}"
        try:
            ends = {it: end for topic in topics for it, end in cluster.end_offsets(topic).items() if it in partitions}
            asked = f"the coordinator of the group {group}"
            done = cluster.committed_offsets(group) if group else dict.fromkeys(ends, self._follower.position)
        except AuthorizationError:  # the loop itself names the permission that it lacks
            return None
        except KafkaError:
            cluster.describe(topics[0].name)  # raises if no broker answers at all
            return Problem(Cause.NO_LEADER, f"{asked} does not answer")
        if not self._watches[cause].is_stalled(done, ends, time.monotonic()):
            return None
        stall = f"records of {names} have waited over {STALL_SECONDS} s for the {loop.name}"
        return Problem(cause, loop.with_failure(stall))
