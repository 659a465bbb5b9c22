"""Lets requests use blocking Kafka clients, so that an outage refuses them quickly and holds up nothing else."""

import asyncio
import logging
import queue
import threading
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import AbstractContextManager, ExitStack
from typing import Any, Generic, TypeVar

from kafka.errors import KafkaError

from sentally.errors import SentallyError
from sentally.web.errors import OUTAGE_ERRORS, refusing_in_outage

log = logging.getLogger(__name__)

Client = TypeVar("Client")
T = TypeVar("T")

ANSWER_SECONDS = 8
OUTAGE_SECONDS = 1  # once a call has failed, the next waits only this long for a new client


class KafkaThread(Generic[Client]):
    """Owns one client, which it opens when it is first needed and again after a failure. Calls take turns."""

    def __init__(self, name: str, open_client: Callable[[], AbstractContextManager[Client]]) -> None:
        self._open_client, self._closing = open_client, ExitStack()
        self._client: Client | None = None
        self._is_failing = False
        self._calls: queue.SimpleQueue[tuple[Callable[[Client], Any], Future[Any]]] = queue.SimpleQueue()
        threading.Thread(target=self._work, name=name, daemon=True).start()  # an executor would hold up the exit

    def prepare(self) -> None:
        """Opens the client in the background."""
        self._submit(_nothing)

    async def run(self, call: Callable[[Client], T]) -> T:
        """Returns the call's result. Raises Unavailable, after which the call may or may not have had its effect."""
        with refusing_in_outage():
            try:
                if self._is_failing:
                    await asyncio.wait_for(asyncio.wrap_future(self._submit(_nothing)), OUTAGE_SECONDS)
                    self._is_failing = False
                return await asyncio.wait_for(asyncio.wrap_future(self._submit(call)), ANSWER_SECONDS)
            except OUTAGE_ERRORS:
                self._is_failing = True
                raise

    def _submit(self, call: Callable[[Client], T]) -> Future[T]:
        self._calls.put((call, result := Future[T]()))
        return result

    def _work(self) -> None:
        while True:
            call, result = self._calls.get()
            if result.set_running_or_notify_cancel():  # a request that has given up must have no effect later
                try:
                    self._client = self._client or self._closing.enter_context(self._open_client())
                    result.set_result(call(self._client))
                except Exception as error:
                    result.set_exception(error)
                    if isinstance(error, KafkaError | SentallyError):
                        self._drop_client(error)

    def _drop_client(self, error: Exception) -> None:
        log.warning("a request failed with %s", error)
        self._client = None
        try:  # with the error, so that a sender does not wait again for what it could not send
            self._closing.__exit__(type(error), error, error.__traceback__)
        except (KafkaError, SentallyError) as cause:
            log.warning("%s", cause)


def _nothing(client: object) -> None:
    pass
