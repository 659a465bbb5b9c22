"""Caches results that take too long to compute during a request."""

import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, wait
from typing import Generic, TypeVar

T = TypeVar("T")

WAIT_SECONDS = 0.05
REST_PER_RUN = 3  # so an open page and a stream of changes take a third of the time at most


class BackgroundResult(Generic[T]):
    """Computes in a thread of its own, and only when somebody asks and the input's version has changed."""

    def __init__(self, compute: Callable[[], T], version: Callable[[], object]) -> None:
        self._compute, self._version = compute, version
        self._lock = threading.Lock()
        self._result: T | None = None
        self._made_from: object = None
        self._pending: Future[None] | None = None
        self._rest_until = 0.0

    def get(self) -> tuple[T | None, bool]:
        """Returns the newest result that is ready, and whether it is up to date. Raises a failure once."""
        now = self._version()
        with self._lock:
            if self._made_from != now and not self._pending and time.monotonic() >= self._rest_until:
                self._pending = Future()
                threading.Thread(target=self._run, args=(now, self._pending), name="background", daemon=True).start()
            if self._pending and wait([self._pending], WAIT_SECONDS).done:
                done, self._pending = self._pending, None
                done.result()
            return self._result, self._made_from == now

    def _run(self, version: object, done: Future[None]) -> None:
        began = time.monotonic()
        try:
            self._result = self._compute()
            self._made_from, self._rest_until = version, began + REST_PER_RUN * (time.monotonic() - began)
            done.set_result(None)
        except Exception as error:
            done.set_exception(error)
