"""Holds what requests work with: the model, the labels, the recent reviews and the Kafka clients."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from sentally.admin.erased_reviews import ErasedReviews
from sentally.admin.feedback_sender import FeedbackSender, open_sender
from sentally.admin.stats import Stats, count_labels
from sentally.errors import SentallyError
from sentally.kafka.admin import open_cluster
from sentally.labeling.queue import AuditQueue, open_queue
from sentally.labellog.checkpoints import StateFolder
from sentally.labellog.records import digest_of
from sentally.labellog.store import Store
from sentally.service.follower.loop import Follower
from sentally.settings import Settings
from sentally.web.annotations import Annotations
from sentally.web.background import BackgroundResult
from sentally.web.errors import Unavailable
from sentally.web.kafka_thread import KafkaThread
from sentally.web.predictor import Predictor
from sentally.web.recent.insights import RecentInsights, analyse_recent
from sentally.web.recent.keeper import Keeper
from sentally.web.recent.reader import RecentReviews

STOP_SECONDS = 5


class Backend:
    """Follows the label log as a worker does, and changes labels only by sending feedback."""

    def __init__(self, settings: Settings, folder: StateFolder) -> None:
        self.settings = settings
        self._follower = Follower(settings, folder)
        self._keeper = Keeper(settings, folder.path / "reviews.db", self._follower)
        self.predictor = Predictor(settings, self._follower)
        self.recent = RecentReviews(self._keeper.file)
        self.annotations = Annotations(folder.path / "annotations.db")
        self.stats = BackgroundResult(self._count_labels, self._labels_version)
        self.insights = BackgroundResult(self._analyse, lambda: (self._labels_version(), self.recent.version()))
        self.sender = KafkaThread("sender", self._open_sender)
        self.queue = KafkaThread("queue", self._open_queue)

    def start(self) -> None:
        """Raises SentallyError if the cluster does not answer or lacks a topic. Later outages are waited out."""
        with open_cluster(self.settings.kafka) as cluster:
            for name in (self.settings.topics.labels, *self.settings.topics.review_topics):
                cluster.require(name, "READ")
        self._follower.start()
        self.predictor.warm_up()
        self._keeper.start()
        self.sender.prepare()
        self.queue.prepare()

    def close(self) -> None:
        for loop in (self._keeper, self._follower):
            loop.stopping.set()
        for loop in (self._keeper, self._follower):
            loop.join(STOP_SECONDS)

    @property
    def fatal(self) -> SentallyError | None:
        return self._follower.fatal or self._keeper.fatal

    @property
    def is_stalled(self) -> bool:
        return self._follower.stalled or self._keeper.stalled

    @property
    def paused_by(self) -> SentallyError | None:
        """Returns why no new review can be read now, if the schema registry is the cause."""
        return self._keeper.paused_by

    @property
    def has_recent_reviews(self) -> bool:
        """Returns whether the reviews that the topic had at the start have been read."""
        return self._keeper.has_caught_up

    @contextmanager
    def labels(self) -> Iterator[Store]:
        """Yields the label store, which the follower goes on writing. Raises Unavailable while it is not up to date."""
        if not (replica := self._follower.replica):
            raise Unavailable("The labels are still being read.")
        with self._follower.detecting_corruption():
            yield replica.store

    def _labels_version(self) -> object:
        with self.labels() as store:
            return store, store.writes

    def _count_labels(self) -> Stats:
        with self.labels() as store:
            return count_labels((records for _, records in store.each_review(store.ids())), self.settings.model)

    def _analyse(self) -> RecentInsights:
        with self.predictor.reading() as (served, _):
            model = served.copy()
        with self.labels() as store:
            return analyse_recent(self.settings, self.recent, store, model)

    @contextmanager
    def _open_sender(self) -> Iterator[FeedbackSender]:
        with open_sender(self.settings) as sender:
            sender.erased = _StoredErasures(self)
            yield sender

    @contextmanager
    def _open_queue(self) -> Iterator[tuple[AuditQueue, FeedbackSender]]:
        with open_queue(self.settings) as queue, self._open_sender() as sender:
            yield queue, sender


class _StoredErasures(ErasedReviews):
    """Asks the store, where a command would read the label log again."""

    def __init__(self, backend: Backend) -> None:
        super().__init__(backend.settings, ExitStack())
        self._backend = backend

    def includes(self, review: str, text: str | None) -> bool:
        with self._backend.labels() as store:
            return bool(store.erased([review, digest_of(text or "")]))
