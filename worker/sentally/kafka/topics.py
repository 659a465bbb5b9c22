"""Creates the worker's topics, and refuses set-ups that would lose data."""

import logging
import time

from kafka.errors import InvalidConfigurationError, PolicyViolationError

from sentally.errors import BadTopic, NoPermission
from sentally.kafka.admin import Cluster, Topic
from sentally.kafka.clients import MAX_VALUE_BYTES
from sentally.settings import Topics

log = logging.getLogger(__name__)

RETAIN_FOREVER = {"cleanup.policy": "compact", "retention.ms": "-1"}
COMPACT_WITHIN_A_DAY = {"max.compaction.lag.ms": str(12 * 3600 * 1000)}  # the rest of the day is for the cleaner


def create_inputs(cluster: Cluster, topics: Topics, partitions: int) -> None:
    """Creates the missing input topics.

    The worker never does this: a missing input topic is more often a misspelt one.
    """
    for name, count in ((topics.reviews, partitions), (topics.feedback, 1)):
        if not cluster.describe(name):
            _create(cluster, name, count, {})


def create_outputs(cluster: Cluster, topics: Topics) -> None:
    """Creates the missing topics among those that the worker writes. Raises BadTopic if an input is missing."""
    reviews = cluster.require(topics.reviews)
    cluster.require(topics.feedback)
    for name, count in ((topics.predictions, len(reviews.partitions)), (topics.audit, 1), (topics.dead_letters, 1)):
        if not cluster.describe(name):
            _create(cluster, name, count, {})
    if not cluster.describe(topics.labels):
        try:
            _create(cluster, topics.labels, 1, RETAIN_FOREVER | COMPACT_WITHIN_A_DAY)
        except (InvalidConfigurationError, PolicyViolationError):
            log.warning("the cluster refuses max.compaction.lag.ms, so retracted texts may stay over a day in the log")
            _create(cluster, topics.labels, 1, RETAIN_FOREVER)


def fix_empty_label_log(cluster: Cluster, topics: Topics) -> None:
    """Switches an empty label log to compaction.

    A broker that creates topics on demand recreates a deleted log with a retention that would delete labels.
    """
    is_empty = not any(cluster.end_offsets(cluster.require(topics.labels), committed=False).values())
    if is_empty and "delete" in cluster.configs(topics.labels).get("cleanup.policy", ""):
        cluster.configure(topics.labels, RETAIN_FOREVER | COMPACT_WITHIN_A_DAY)
        for _ in range(50):  # brokers learn of the change a moment later
            if "delete" not in cluster.configs(topics.labels)["cleanup.policy"]:
                break
            time.sleep(0.1)


def check(cluster: Cluster, topics: Topics) -> None:
    """Raises BadTopic or NoPermission if a worker could not run on these topics."""
    for name in (topics.reviews, topics.feedback):
        cluster.require(name, "READ")
    for name in (topics.predictions, topics.audit, topics.dead_letters, topics.labels):
        cluster.require(name, "WRITE")
        if int(cluster.configs(name).get("max.message.bytes", MAX_VALUE_BYTES)) < MAX_VALUE_BYTES:
            raise BadTopic(f"the topic {name} would reject long reviews: raise its max.message.bytes to 1048588")
    _check_label_log(cluster, cluster.require(topics.labels, "READ"))


def _check_label_log(cluster: Cluster, topic: Topic) -> None:
    if len(topic.partitions) != 1:
        raise BadTopic(
            f"the label log {topic.name} has {len(topic.partitions)} partitions, "
            "and needs exactly one, so that every replica applies it in the same order"
        )
    configs = cluster.configs(topic.name)
    if not configs:
        raise NoPermission.to("DESCRIBE_CONFIGS", f"the topic {topic.name}")
    policy = configs["cleanup.policy"]
    for limit in ("retention.ms", "retention.bytes"):
        if "delete" in policy and configs.get(limit, "-1") != "-1":
            raise BadTopic(
                f"the label log {topic.name} would delete labels (cleanup.policy={policy}, {limit}={configs[limit]}): "
                "set cleanup.policy=compact, as `sentally topics --create` does while it is empty"
            )
    if "compact" not in policy:
        log.warning("the label log %s is not compacted, so retracted texts stay in it", topic.name)


def _create(cluster: Cluster, name: str, partitions: int, configs: dict[str, str]) -> None:
    cluster.create(name, partitions, configs)
    log.info("created the topic %s", name)
