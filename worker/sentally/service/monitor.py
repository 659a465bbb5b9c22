"""Watches the cluster, since consumers report nothing in an outage."""

import time

from sentally import metrics
from sentally.errors import BadState, BadTopic
from sentally.kafka.admin import Topic, open_cluster
from sentally.service.supervision import Loop
from sentally.settings import Settings

CHECK_SECONDS = 2
OUTAGE_SECONDS = 6


class Monitor(Loop):
    """Asks the cluster about the topics every few seconds, and stops the worker if the label log is replaced."""

    def __init__(self, settings: Settings) -> None:
        super().__init__()
        self._settings = settings
        self._label_log_id: str | None = None
        self._last_answer = time.monotonic()
        self._missing: str | None = None

    @property
    def in_outage(self) -> bool:
        return time.monotonic() - self._last_answer > OUTAGE_SECONDS

    @property
    def problem(self) -> str | None:
        """Returns why this replica cannot be doing its work, if the cluster is the cause."""
        return "Kafka does not answer" if self.in_outage else self._missing

    def run(self) -> None:
        names = self._settings.topics
        with open_cluster(self._settings.kafka) as cluster:
            while self.running():
                topics = {name: cluster.describe(name) for _, name in names}
                self._last_answer = time.monotonic()
                self._missing = next((f"the topic {name} is gone" for name, it in topics.items() if not it), None)
                for topic in filter(None, (topics[names.reviews], topics[names.feedback])):
                    metrics.PARTITIONS.labels(topic.name).set(len(topic.partitions))
                if label_log := topics[names.labels]:
                    self._check_label_log(label_log)
                self.stopping.wait(CHECK_SECONDS)

    def _check_label_log(self, topic: Topic) -> None:
        self._label_log_id = self._label_log_id or topic.id
        if topic.id != self._label_log_id:
            raise BadState(f"the label log {topic.name} was recreated; the state folder still has its labels")
        if len(topic.partitions) > 1:
            raise BadTopic(f"the label log {topic.name} has been given more than one partition")
