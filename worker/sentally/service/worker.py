"""Starts, watches and stops the worker's loops."""

import logging
import threading
import time
from importlib.metadata import version
from itertools import product
from typing import Any

from sentally import metrics
from sentally.kafka import topics
from sentally.kafka.admin import open_cluster
from sentally.kafka.corrections import set_up_corrections
from sentally.labellog.checkpoints import StateFolder, lock_state_folder
from sentally.labellog.records import Outcome
from sentally.messages.dead_letters import Reason
from sentally.messages.feedback import FeedbackReader
from sentally.messages.review_reader import ReviewReader
from sentally.service.follower.loop import Follower
from sentally.service.learner.loop import Learner
from sentally.service.learner.resolver import AUDIT, OTHER
from sentally.service.monitor import Monitor
from sentally.service.probes import serve_probes
from sentally.service.readiness import Cause, Problem
from sentally.service.sampler.loop import Sampler
from sentally.service.scorer.loop import Scorer
from sentally.service.startup import Startup
from sentally.service.supervision import Loop
from sentally.settings import Settings

log = logging.getLogger(__name__)

DRAIN_SECONDS, CHECKPOINT_SECONDS = 20, 5  # together under the 30 s that Kubernetes allows by default
OUTAGE_DRAIN_SECONDS = 3
WATCH_SECONDS = 0.05


def run_worker(settings: Settings, stop: threading.Event) -> None:
    """Blocks until `stop` is set, then drains and commits. Raises SentallyError if the worker cannot go on."""
    for reader in ReviewReader, FeedbackReader:
        reader(settings)  # names a missing extra, before anything slow
    with lock_state_folder(settings.state.dir) as folder:
        worker = Worker(settings, folder)
        with serve_probes(settings.http, worker) as port:
            worker.start()
            log.info("metrics and probes are at http://%s:%d", settings.http.host, port)
            try:
                worker.watch(stop)
            finally:
                worker.stop()


class Worker:
    """Owns the loops of one replica, and answers the probes about them."""

    def __init__(self, settings: Settings, folder: StateFolder) -> None:
        self._settings = settings
        self._recipe = settings.model.fingerprint()
        self._follower = Follower(settings, folder)
        self._learner = Learner(settings, self._follower, self._scorer_is_behind)
        adapts = settings.model.adapt and settings.model.can_adapt
        self._sampler = Sampler(settings, self._follower, self._learner, self._scorer_is_behind) if adapts else None
        self._monitor = Monitor(settings, self._follower, self._learner, lambda: self._scorer)
        self._startup = Startup(settings, self._follower, self._sampler)
        self._scorer: Scorer | None = None
        self._model_status: dict[str, Any] | None = None
        _initialize_metrics(settings)
        metrics.INFO.labels(version("sentally"), self._recipe).set(1)

    @property
    def _loops(self) -> list[Loop]:
        loops = self._scorer, self._startup, self._sampler, self._learner, self._monitor, self._follower
        return [loop for loop in loops if loop]

    def _scorer_is_behind(self) -> bool:
        return bool(self._scorer and self._scorer.is_behind)

    def start(self) -> None:
        """Checks the cluster and starts the loops.

        Raises SentallyError if the cluster does not answer or is wrongly set up. Later outages are waited out.
        """
        with open_cluster(self._settings.kafka) as cluster:
            topics.create_outputs(cluster, self._settings.topics)
            set_up_corrections(cluster, self._settings.topics)
            for name in self._settings.feedback_topics:
                cluster.require(name, "READ")
            for risk in topics.check(cluster, self._settings.topics):
                log.warning("%s", risk)
        for loop in self._loops:
            loop.start()

    def watch(self, stop: threading.Event) -> None:
        """Blocks until `stop` is set, and starts the scorer once the model is ready. Raises a loop's fatal error."""
        while not stop.wait(WATCH_SECONDS):
            for loop in self._loops:
                if loop.fatal:
                    raise loop.fatal
            if not self._scorer and self._startup.served:
                self._scorer = Scorer(self._settings, self._startup.served)
                self._scorer.start()
                log.info("scoring %s", ", ".join(self._settings.topics.review_topics))

    def stop(self) -> None:
        """Stops the loops. The follower goes last, since the learner's last step waits for it."""
        began = time.monotonic()
        *draining, monitor, follower = self._loops
        for loop in draining:
            loop.stopping.set()
        for loop in draining:
            while not loop.join(WATCH_SECONDS):
                if time.monotonic() - began > (OUTAGE_DRAIN_SECONDS if self._monitor.in_outage else DRAIN_SECONDS):
                    log.warning("the %s did not stop in time; what it has not committed will be done again", loop.name)
                    break
        monitor.stopping.set()
        follower.stopping.set()
        follower.join(CHECKPOINT_SECONDS)
        log.info("stopped")

    def why_unhealthy(self) -> str | None:
        return next((f"the {loop.name} has stalled" for loop in self._loops if loop.stalled), None)

    def why_unready(self) -> Problem | None:
        if self._learner.stopping.is_set():
            return Problem(Cause.STOPPING, "stopping")
        for loop in self._loops:
            if cause := loop.paused_by:
                return Problem(Cause.SCHEMA_REGISTRY, f"the {loop.name} has paused, as {cause}")
        if problem := self._monitor.problem:
            return problem
        if not self._scorer:
            return Problem(Cause.STARTING, self._follower.with_failure(f"waiting for {self._startup.waiting_for}"))
        if not self._scorer.warm:
            return Problem(Cause.STARTING, "compiling the scorer")
        if not self._follower.replica:
            stale = "scoring with a stale model, until the label log can be applied"
            return Problem(Cause.STALE_MODEL, self._follower.with_failure(stale))
        return None

    def model_status(self) -> dict[str, Any] | None:
        """Returns the model's part of /status, or None until the follower has first caught up."""
        if not self._follower.served:
            return None
        with self._follower.served.reading() as (model, model_version):
            if not self._model_status or self._model_status["model_version"] != model_version:
                self._model_status = {
                    "model_version": model_version,
                    "model_fingerprint": model.fingerprint(),
                    "recipe": self._recipe,
                    "labels": model.label_counts,
                    "positive_share": dict(model.summary.mix),
                }
            return self._model_status


def _initialize_metrics(settings: Settings) -> None:
    """Creates the series at zero. Prometheus sees no increase in a series that starts at one."""
    labels, inputs = settings.model.labels, (*settings.topics.review_topics, *settings.feedback_topics)
    for counter, values in (
        (metrics.FEEDBACK, [Outcome]),
        (metrics.VERDICTS, [(AUDIT, OTHER), labels, (*labels, metrics.NO_LABEL)]),
        (metrics.DEAD_LETTERS, [inputs, Reason]),
        (metrics.LOST_RECORDS, [(*inputs, settings.topics.labels)]),
    ):
        for series in product(*values):
            counter.labels(*series)
