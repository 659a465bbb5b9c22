"""Sets up the topic of corrections, which is the one that a worker can run without."""

import logging
from functools import cache

from kafka.errors import InvalidConfigurationError, PolicyViolationError

from sentally.errors import NoPermission
from sentally.kafka.admin import Cluster
from sentally.kafka.topics import RETAIN_FOREVER, compact_if_empty
from sentally.settings import Topics

log = logging.getLogger(__name__)


def set_up_corrections(cluster: Cluster, topics: Topics) -> bool:
    """Creates the topic if it is missing, and returns whether it can be written. If not, it says why, once."""
    if not topics.corrections:
        return False
    try:
        if not cluster.describe(topics.corrections):
            cluster.create(topics.corrections, 1, RETAIN_FOREVER)
            log.info("created the topic %s", topics.corrections)
        compact_if_empty(cluster, cluster.require(topics.corrections, "WRITE"))
    except (NoPermission, InvalidConfigurationError, PolicyViolationError) as error:
        _warn_once(str(error))
        return False
    return True


@cache
def _warn_once(cause: str) -> None:
    log.warning("corrections will not reach the apps: %s", cause)
