"""Holds the scorer back until the model has caught up."""

import time

from sentally.kafka.admin import Cluster, open_cluster
from sentally.kafka.topics import offsets_of
from sentally.labellog.served import ServedModel
from sentally.service.follower.loop import Follower
from sentally.service.sampler.loop import Sampler
from sentally.service.supervision import Loop
from sentally.settings import Settings
from sentally_model.adaptation.adapter import MIN_REVIEWS

CHECK_SECONDS = 0.1
OWN_SUMMARY_SECONDS, OTHERS_SUMMARY_SECONDS = 90, 20  # a first start may have loops to compile


class Startup(Loop):
    """Ends once the follower has caught up and, on a first start, the model has learned from the backlog."""

    def __init__(self, settings: Settings, follower: Follower, sampler: Sampler | None) -> None:
        super().__init__()
        self._settings, self._follower, self._sampler = settings, follower, sampler
        self.served: ServedModel | None = None  # set when the wait is over
        self.waiting_for = "the label log"

    def run(self) -> None:
        with open_cluster(self._settings.kafka) as cluster:
            # A replica that starts a moment after the first finds the log begun, and yet nothing has been scored.
            first_start = not self._log_end(cluster) or not cluster.committed_offsets(self._settings.kafka.group)
            needed = self._await_feedback(cluster) if first_start else 0
            if first_start and self._sampler:
                self._await_summary(cluster, self._sampler)
        self.waiting_for = "the label log"
        while self.running():
            if self._follower.replica_when(lambda it: it.position >= needed, CHECK_SECONDS):
                self.served = self._follower.served
                self.stopping.set()

    def _await_feedback(self, cluster: Cluster) -> int:
        """Waits until the feedback sent so far is learned, and returns where the label log then ends."""
        topics = self._settings.topics
        feedback = map(cluster.require, self._settings.feedback_topics)
        sent = {partition: end for topic in feedback for partition, end in cluster.end_offsets(topic).items()}
        if not any(sent.values()):
            return 0
        self.waiting_for = "the feedback that was sent before this first start"
        while self.running() and cluster.lag(topics.learner_group, sent):
            self.stopping.wait(CHECK_SECONDS)
        return self._log_end(cluster)

    def _await_summary(self, cluster: Cluster, sampler: Sampler) -> None:
        """Waits for a summary of the reviews that are already there. They may give none, so the wait has an end."""
        starts, ends = offsets_of(cluster, self._settings.topics.review_topics)
        if sum(ends.values()) - sum(starts.values()) < MIN_REVIEWS:
            return
        self.waiting_for, began = "a summary of the reviews that were sent before this first start", time.monotonic()
        while self.running() and not sampler.has_looked_ahead:
            if self._follower.replica_when(lambda it: bool(it.model.summary.mix), CHECK_SECONDS):
                return
            if time.monotonic() - began > (OWN_SUMMARY_SECONDS if sampler.is_active else OTHERS_SUMMARY_SECONDS):
                return

    def _log_end(self, cluster: Cluster) -> int:
        return max(cluster.end_offsets(cluster.require(self._settings.topics.labels), committed=False).values())
