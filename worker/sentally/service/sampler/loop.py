"""Runs the sampler, which reads reviews that have been scored and gives the learner their summary."""

import time
from collections.abc import Callable
from functools import partial

from sentally import metrics
from sentally.kafka.admin import Cluster, open_cluster
from sentally.kafka.clients import open_consumer
from sentally.kafka.topics import offsets_of
from sentally.kafka.transactions import Offsets
from sentally.labellog.replica import Replica
from sentally.labellog.served import ServedModel
from sentally.messages.review_ratings import RatingReader
from sentally.messages.review_reader import ReviewReader
from sentally.service.follower.loop import Follower
from sentally.service.learner.loop import Learner
from sentally.service.learner.processor import Outbox
from sentally.service.sampler.summariser import Summariser
from sentally.service.sampler.windows import Window, WindowReader, newest, oldest
from sentally.service.supervision import Loop
from sentally.settings import Settings
from sentally_model import StreamSummary
from sentally_model.adaptation.sample import MAX_REVIEWS

CHECK_SECONDS, ROUND_SECONDS = 0.05, 1
LOOK_AHEAD_REVIEWS = 10_000
# While the scorer is behind, the sampler rests this many times as long as it has worked, up to a limit.
REST_FACTOR, MAX_REST_SECONDS = 20, 20


class Sampler(Loop):
    """Works while this replica is the learner. A new one fills its sample again from the end of the topic.

    It stays behind the scorers' committed offsets, so that no rating can enter its own review's prediction.
    """

    def __init__(
        self, settings: Settings, follower: Follower, learner: Learner, scorer_is_behind: Callable[[], bool]
    ) -> None:
        super().__init__()
        self._settings, self._follower, self._learner = settings, follower, learner
        self._scorer_is_behind, self._ratings = scorer_is_behind, RatingReader(settings)
        self._outbox: Outbox | None = None
        self.has_looked_ahead = False

    @property
    def is_active(self) -> bool:
        """Returns whether the learner for which it began is still there."""
        return self._outbox is not None and self._outbox is self._learner.outbox

    def run(self) -> None:
        self._outbox, served = self._learner.outbox, self._follower.served
        if not (self.is_active and served):
            self.stopping.wait(CHECK_SECONDS)
            return
        kafka = self._settings.kafka
        with open_cluster(kafka) as cluster, open_consumer(kafka, fetch_max_wait_ms=20) as consumer:
            reader = WindowReader(consumer, ReviewReader(self._settings))
            try:
                self._look_ahead(cluster, reader, served)
                self._rest(MAX_REST_SECONDS if _has_summary(served) else 0)
                self._follow(cluster, reader, served)
            finally:
                self.has_looked_ahead = True
                metrics.SAMPLED_REVIEWS.set(0)

    def _look_ahead(self, cluster: Cluster, reader: WindowReader, served: ServedModel) -> None:
        """On a first start, summarises the reviews that wait to be scored, without their ratings."""
        window = oldest(*offsets_of(cluster, self._settings.topics.review_topics), LOOK_AHEAD_REVIEWS)
        if window and not _has_summary(served) and not cluster.committed_offsets(self._settings.kafka.group):
            summariser = Summariser(served)
            summariser.add(reader.read(window).texts)
            self._publish(summariser, served)
        self.has_looked_ahead = True

    def _follow(self, cluster: Cluster, reader: WindowReader, served: ServedModel) -> None:
        summariser = Summariser(served)
        sampled: Offsets = {}
        while self.running() and self.is_active:
            began, scored = time.thread_time(), cluster.committed_offsets(self._settings.kafka.group)
            if scored != sampled and (window := self._window(cluster, sampled, scored)):
                texts, ratings = reader.read(window)
                summariser.add(texts, self._ratings.read(ratings))
                metrics.SAMPLED_REVIEWS.set(len(summariser))
            sampled = scored
            self._publish(summariser, served)
            self._rest(time.thread_time() - began)

    def _window(self, cluster: Cluster, sampled: Offsets, scored: Offsets) -> Window:
        """Returns the newest of the reviews that were scored since the last round, and that the topic still has."""
        firsts, lasts = offsets_of(cluster, self._settings.topics.review_topics)
        starts = {it: max(at, sampled.get(it, 0)) for it, at in firsts.items()}
        ends = {it: min(at, scored.get(it, 0)) for it, at in lasts.items()}
        return newest(starts, ends, MAX_REVIEWS)

    def _publish(self, summariser: Summariser, served: ServedModel) -> None:
        """Has the learner write each record, and waits until the served model has it or that learner is gone."""
        for record in summariser.records():
            with served.reading() as (model, _):
                is_applied = partial(_has_other_summary, model.summary)
            assert self._outbox is not None
            self._outbox.append(record)
            while self.running() and self.is_active and not self._follower.replica_when(is_applied, CHECK_SECONDS):
                pass

    def _rest(self, worked: float) -> None:
        busy_until = time.monotonic() + min(REST_FACTOR * worked, MAX_REST_SECONDS)
        self.stopping.wait(ROUND_SECONDS)
        while self.running() and self.is_active and self._scorer_is_behind() and time.monotonic() < busy_until:
            self.stopping.wait(CHECK_SECONDS)


def _has_summary(served: ServedModel) -> bool:
    with served.reading() as (model, _):
        return bool(model.summary.mix)


def _has_other_summary(summary: StreamSummary, replica: Replica) -> bool:
    return replica.model.summary is not summary
