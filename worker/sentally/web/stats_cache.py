"""Keeps the statistics of the labels, which take seconds to compute where a page has a fifth of one."""

import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, wait
from contextlib import AbstractContextManager

from sentally.admin.stats import Stats, count_labels
from sentally.labellog.store import Store
from sentally_model import Recipe

WAIT_SECONDS = 0.05
REST_PER_RUN = 3  # so an open page and a stream of labels take a third of the time at most


class StatsCache:
    """Computes only when somebody asks and a label has changed. The statistics hold no review's text."""

    def __init__(self, recipe: Recipe, labels: Callable[[], AbstractContextManager[Store]]) -> None:
        self._recipe, self._labels = recipe, labels
        self._lock = threading.Lock()
        self._stats: Stats | None = None
        self._made_from: tuple[Store, int] | None = None
        self._pending: Future[None] | None = None
        self._rest_until = 0.0

    def get(self) -> tuple[Stats | None, bool]:
        """Returns the newest statistics that are ready, and whether they are up to date. Raises a failure once."""
        with self._labels() as store, self._lock:
            now = store, store.writes
            if self._made_from != now and not self._pending and time.monotonic() >= self._rest_until:
                self._pending = Future()
                threading.Thread(target=self._compute, args=(self._pending,), name="stats", daemon=True).start()
            if self._pending and wait([self._pending], WAIT_SECONDS).done:
                done, self._pending = self._pending, None
                done.result()
            return self._stats, self._made_from == now

    def _compute(self, result: Future[None]) -> None:
        began = time.monotonic()
        try:
            with self._labels() as store:
                made_from = store, store.writes
                self._stats = count_labels((records for _, records in store.each_review(store.ids())), self._recipe)
            self._made_from, self._rest_until = made_from, began + REST_PER_RUN * (time.monotonic() - began)
            result.set_result(None)
        except Exception as error:
            result.set_exception(error)
