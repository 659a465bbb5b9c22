"""Keeps one job running in a thread through failures."""

import gc
import logging
import math
import sqlite3
import threading
import time
from abc import ABC, abstractmethod

from kafka.errors import AuthorizationError, InconsistentGroupProtocolError, InvalidSessionTimeoutError, KafkaError

from sentally import metrics
from sentally.errors import BadSettings, NoBroker, NoPermission, RegistryUnavailable, SentallyError

log = logging.getLogger(__name__)

STALL_SECONDS = 120  # longer than all the timeouts that one step can run into
MIN_BACKOFF_SECONDS, MAX_BACKOFF_SECONDS = 0.1, 5.0
STABLE_RUN_SECONDS = 30  # a run that lasts this long resets the backoff
RECENT_SECONDS = 60  # longer than from one failure to the next, when each try runs into a timeout
MAX_BUGS_IN_A_ROW = 3
REFUSED_JOINS: dict[type[Exception], str] = {
    InvalidSessionTimeoutError: "kafka.session_timeout_seconds is outside the range that the broker allows "
    "(group.min.session.timeout.ms, 6 s by default, to group.max.session.timeout.ms)",
    InconsistentGroupProtocolError: "another kind of application uses that group: check kafka.group and topics.labels",
}


class Loop(ABC):
    """Calls `run` in a thread, and calls it again after a transient failure.

    A permanent failure ends the thread, and is left in `fatal` for the worker to raise.
    """

    def __init__(self) -> None:
        self.name = type(self).__name__.lower()
        self.stopping = threading.Event()
        self.fatal: SentallyError | None = None
        self.paused_by: RegistryUnavailable | None = None
        self._last_heartbeat = time.monotonic()
        self._thread = threading.Thread(target=self._supervise, name=self.name, daemon=True)
        self._failure, self._failed_at = "", -math.inf
        self._failures = metrics.LOOP_FAILURES.labels(self.name)

    @abstractmethod
    def run(self) -> None:
        """Builds its own clients, works `while self.running()`, and leaves nothing open when it returns or raises."""

    def running(self) -> bool:
        """Returns whether to go on. Each call is also the heartbeat that /healthz looks for."""
        self._last_heartbeat = time.monotonic()
        return not self.stopping.is_set()

    @property
    def stalled(self) -> bool:
        return self._thread.is_alive() and time.monotonic() - self._last_heartbeat > STALL_SECONDS

    @property
    def recent_failure(self) -> str | None:
        """Returns the cause of a transient failure within the last minute."""
        return self._failure if time.monotonic() - self._failed_at < RECENT_SECONDS else None

    def with_failure(self, message: str) -> str:
        """Returns the message, followed by the recent failure if there is one."""
        return f"{message}; the {self.name} last failed with {failure}" if (failure := self.recent_failure) else message

    def start(self) -> None:
        self._last_heartbeat = time.monotonic()
        self._thread.start()

    def join(self, seconds: float) -> bool:
        """Waits for the thread to end, and returns whether it has."""
        if self._thread.is_alive():
            self._thread.join(seconds)
        return not self._thread.is_alive()

    def _supervise(self) -> None:
        backoff, bugs = MIN_BACKOFF_SECONDS, 0
        while self.running() and not self.fatal:
            began = time.monotonic()
            try:
                if self.paused_by:  # only the request is repeated, so that no group rebalances for each try
                    self.paused_by.retry()
                    self.paused_by = None
                self.run()
                continue
            except Exception as error:
                if time.monotonic() - began > STABLE_RUN_SECONDS:
                    backoff, bugs = MIN_BACKOFF_SECONDS, 0
                bugs += self._handle_failure(error)
                if bugs == MAX_BUGS_IN_A_ROW:
                    self.fatal = SentallyError(f"the {self.name} keeps failing with {type(error).__name__}")
            gc.collect()  # the client leaves each refused socket open in a cycle, and full collections are rare
            self.stopping.wait(backoff)
            backoff = min(2 * backoff, MAX_BACKOFF_SECONDS)

    def _handle_failure(self, error: Exception) -> bool:
        """Records a failure, and returns whether it is a bug in our own code."""
        self._failures.inc()
        if isinstance(error, RegistryUnavailable):
            if str(error) != str(self.paused_by):
                log.warning("the %s pauses, as %s", self.name, error)
            self.paused_by = error
        elif isinstance(error, AuthorizationError):
            self.fatal = NoPermission.to("use", f"what the {self.name} needs ({error})")
        elif cause := REFUSED_JOINS.get(type(error)):
            self.fatal = BadSettings(f"the {self.name} cannot join its group: {cause}")
        elif isinstance(error, NoBroker | KafkaError | OSError | sqlite3.Error):
            name = type(error).__name__
            self._failure, self._failed_at = f"{name}: {str(error).removeprefix(f'{name}: ')}", time.monotonic()
            log.warning("the %s starts again after %s", self.name, self._failure)
        elif isinstance(error, SentallyError):
            self.fatal = error
        else:
            log.error("the %s hit an internal error", self.name, exc_info=error)
            return True
        return False
