"""Creates the worker's topics, and refuses set-ups that would lose data."""

import logging
from collections.abc import Iterable
from contextlib import suppress

from kafka.errors import InvalidConfigurationError, PolicyViolationError

from sentally.errors import BadTopic, NoPermission
from sentally.kafka.admin import REPLICAS, Cluster, Topic, once_propagated
from sentally.kafka.clients import MAX_VALUE_BYTES
from sentally.kafka.transactions import Offsets
from sentally.settings import Topics

log = logging.getLogger(__name__)

HOUR_MS = 3600 * 1000
RETAIN_FOREVER = {"cleanup.policy": "compact", "retention.ms": "-1"}
# The broker closes a segment at the first append after `segment.ms`, and compacts only closed segments: at the latest
# when their first record is `max.compaction.lag.ms` old. The rest of the day is for that append and for the cleaner.
COMPACT_WITHIN_A_DAY = {"segment.ms": 6 * HOUR_MS, "max.compaction.lag.ms": 12 * HOUR_MS}


def offsets_of(cluster: Cluster, names: Iterable[str]) -> tuple[Offsets, Offsets]:
    """Returns where the partitions of these topics start, and where they end. Raises BadTopic or NoPermission."""
    topics = [cluster.require(name, "READ") for name in names]
    starts = {partition: at for topic in topics for partition, at in cluster.beginning_offsets(topic).items()}
    return starts, {partition: at for topic in topics for partition, at in cluster.end_offsets(topic).items()}


def create_inputs(cluster: Cluster, topics: Topics, partitions: int) -> None:
    """Creates the missing input topics.

    The worker never does this: a missing input topic is more often a misspelt one.
    """
    for name, count in (dict.fromkeys(topics.review_topics, partitions) | {topics.feedback: 1}).items():
        if not cluster.describe(name):
            _create(cluster, name, count, {})


def create_outputs(cluster: Cluster, topics: Topics) -> None:
    """Creates the missing topics among those that the worker writes. Raises BadTopic if an input is missing."""
    partitions = max(len(cluster.require(name).partitions) for name in topics.review_topics)
    cluster.require(topics.feedback)
    for name, count in ((topics.predictions, partitions), (topics.audit, 1), (topics.dead_letters, 1)):
        if not cluster.describe(name):
            _create(cluster, name, count, {})
    if not cluster.describe(topics.labels):
        _create_label_log(cluster, topics.labels)
    _limit_compaction_lag(cluster, topics.labels)


def _create_label_log(cluster: Cluster, name: str) -> None:
    """Creates the log with as many of our settings as the cluster takes. `check` names the risks of doing without."""
    durable = RETAIN_FOREVER | _quorum(cluster.replicas_for(name))
    prompt = {key: str(limit) for key, limit in COMPACT_WITHIN_A_DAY.items()}
    for configs in (durable | prompt | {"unclean.leader.election.enable": "false"}, durable | prompt, durable):
        with suppress(InvalidConfigurationError, PolicyViolationError):
            return _create(cluster, name, 1, configs)
    return _create(cluster, name, 1, RETAIN_FOREVER)


def _quorum(replicas: int) -> dict[str, str]:
    """Returns the setting that makes a write wait for most replicas. With only two, any restart would stop writes."""
    return {"min.insync.replicas": str(replicas // 2 + 1)} if replicas >= REPLICAS else {}


def _limit_compaction_lag(cluster: Cluster, name: str) -> None:
    """Gives a label log the limits of `COMPACT_WITHIN_A_DAY`, where the ACLs allow and nobody has set others on it."""
    allowed = cluster.require(name).allowed
    if allowed and "ALTER_CONFIGS" not in allowed:
        return
    own = cluster.configs(name, own=True)
    for key in _slow_compaction(cluster.configs(name)):
        if key not in own and _configure(cluster, name, {key: str(COMPACT_WITHIN_A_DAY[key])}):
            log.info("set %s=%d on the label log %s", key, COMPACT_WITHIN_A_DAY[key], name)


def _slow_compaction(configs: dict[str, str]) -> list[str]:
    return [key for key, limit in COMPACT_WITHIN_A_DAY.items() if int(configs.get(key, 0)) > limit]


def fix_label_log(cluster: Cluster, topics: Topics) -> None:
    """Switches an empty label log to compaction, and makes a replicated one wait for most of its replicas.

    A broker that creates topics on demand recreates a deleted log with a retention that would delete labels.
    """
    topic, configs = cluster.require(topics.labels), cluster.configs(topics.labels)
    compact_if_empty(cluster, topic)
    if configs.get("min.insync.replicas") == "1" and (quorum := _quorum(topic.replicas)):
        _configure(cluster, topic.name, quorum)


def compact_if_empty(cluster: Cluster, topic: Topic) -> None:
    """Switches a topic that deletes old records to compaction, if nothing was ever written to it and the ACLs allow."""
    deletes = "delete" in cluster.configs(topic.name).get("cleanup.policy", "")
    if deletes and not any(cluster.end_offsets(topic, committed=False).values()):
        _configure(cluster, topic.name, RETAIN_FOREVER)


def _configure(cluster: Cluster, name: str, configs: dict[str, str]) -> bool:
    return cluster.configure(name, configs) and once_propagated(
        lambda: configs.items() <= cluster.configs(name).items()
    )


def why_unsafe(topic: Topic, configs: dict[str, str], brokers: int) -> str | None:
    """Returns how the loss of one broker could lose labels that this cluster could keep, and what to do about it."""
    if topic.replicas < (wanted := min(brokers, REPLICAS)):
        cause = f"has a replication factor of {topic.replicas}: raise it to {wanted} with kafka-reassign-partitions.sh"
    elif configs.get("min.insync.replicas") == "1" and _quorum(topic.replicas):
        cause = "has min.insync.replicas=1: raise it, as `sentally topics --create` does"
    elif configs.get("unclean.leader.election.enable") == "true" and topic.replicas > 1:
        cause = "has unclean.leader.election.enable=true: set it to false"
    else:
        return None
    return f"the loss of one broker could lose labels, as the label log {topic.name} {cause}"


def _why_texts_remain(topic: Topic, configs: dict[str, str]) -> str | None:
    """Returns why retracted texts could stay in the label log for more than a day."""
    if "compact" not in configs.get("cleanup.policy", "compact"):
        return f"the label log {topic.name} is not compacted, so retracted texts stay in it"
    if "max.compaction.lag.ms" in _slow_compaction(configs):  # the broker also caps `segment.ms` at this
        limit = COMPACT_WITHIN_A_DAY["max.compaction.lag.ms"]
        return f"retracted texts may stay over a day in the label log {topic.name}: set max.compaction.lag.ms={limit}"
    return None


def check(cluster: Cluster, topics: Topics) -> list[str]:
    """Raises BadTopic or NoPermission if a worker could not run on these topics. Returns the lesser risks."""
    for name in (*topics.review_topics, topics.feedback):
        cluster.require(name, "READ")
    for name in (topics.predictions, topics.audit, topics.dead_letters, topics.labels):
        cluster.require(name, "WRITE")
        if int(cluster.configs(name).get("max.message.bytes", MAX_VALUE_BYTES)) < MAX_VALUE_BYTES:
            raise BadTopic(f"the topic {name} would reject long reviews: raise its max.message.bytes to 1048588")
    risks = _check_label_log(cluster, cluster.require(topics.labels, "READ"))
    return risks + (_check_corrections(cluster, topics.corrections) if topics.corrections else [])


def _check_corrections(cluster: Cluster, name: str) -> list[str]:
    with suppress(NoPermission):
        if cluster.describe(name) and (retention := _deleting_retention(cluster.configs(name))):
            return [f"the topic {name} deletes corrections that still apply ({retention}): set cleanup.policy=compact"]
    return []


def _deleting_retention(configs: dict[str, str]) -> str | None:
    """Returns the settings by which a topic deletes even the last record of a key, if it does."""
    policy = configs.get("cleanup.policy", "")
    for limit in ("retention.ms", "retention.bytes"):
        if "delete" in policy and configs.get(limit, "-1") != "-1":
            return f"cleanup.policy={policy}, {limit}={configs[limit]}"
    return None


def _check_label_log(cluster: Cluster, topic: Topic) -> list[str]:
    if len(topic.partitions) != 1:
        raise BadTopic(
            f"the label log {topic.name} has {len(topic.partitions)} partitions, "
            "and needs exactly one, so that every replica applies it in the same order"
        )
    configs = once_propagated(lambda: cluster.configs(topic.name))
    if not configs:
        raise NoPermission.to("DESCRIBE_CONFIGS", f"the topic {topic.name}")
    if retention := _deleting_retention(configs):
        raise BadTopic(
            f"the label log {topic.name} would delete labels ({retention}): "
            "set cleanup.policy=compact, as `sentally topics --create` does while it is empty"
        )
    return list(filter(None, [why_unsafe(topic, configs, cluster.count_brokers()), _why_texts_remain(topic, configs)]))


def _create(cluster: Cluster, name: str, partitions: int, configs: dict[str, str]) -> None:
    cluster.create(name, partitions, configs)
    log.info("created the topic %s", name)
