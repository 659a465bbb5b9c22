"""Connects clients so that one silent broker does not hold them up. Like `patches.py`, it uses private names."""

import queue
import random
import selectors
import sys
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any, TypeVar

from kafka.errors import KafkaConnectionError, KafkaError, KafkaTimeoutError
from kafka.net.compat import KafkaNetClient
from kafka.net.manager import KafkaConnectionManager
from kafka.net.selector import NetworkSelector

T = TypeVar("T")

HEAD_START_SECONDS = 0.5
SETUP_SECONDS = 2  # for the first try at connecting to a broker; it doubles with each failure

_last_answered: dict[tuple[str, ...], str] = {}  # by list of servers


def connect_to_any(build: Callable[..., T], close: Callable[[T], None], servers: Sequence[str], seconds: float) -> T:
    """Returns a client from the first server that answers. `build` is a client's class with all other options.

    The client would give its whole timeout to one server that it picks at random. Here each gets a client of its own
    and a head start over the next. The losers are closed in the background. Raises KafkaError.
    """
    began, outcomes = time.monotonic(), queue.SimpleQueue[tuple[_Attempt, Any]]()
    head_start = min(HEAD_START_SECONDS, seconds / 2 / len(servers))
    waiting = sorted(random.sample(servers, len(servers)), key=lambda it: it == _last_answered.get(tuple(servers)))
    running: list[_Attempt] = []
    error: Exception = KafkaTimeoutError(f"Kafka did not answer in {seconds:g} s")
    try:
        while waiting or running:
            left = began + seconds - time.monotonic()
            if waiting:
                running.append(_Attempt(build, waiting.pop(), max(left, head_start), outcomes))
            try:
                attempt, outcome = outcomes.get(timeout=head_start if waiting else max(left, 0) + 2)
            except queue.Empty:
                if waiting:
                    continue
                break
            running.remove(attempt)
            if not isinstance(outcome, Exception):
                _last_answered[tuple(servers)] = attempt.server
                return outcome  # type: ignore[no-any-return]
            attempt.abandon(close)
            error = outcome
        raise error
    finally:
        for attempt in running:
            attempt.abandon(close)


class _Attempt:
    """Builds a client in a thread, and puts itself and the client or the error into `outcomes`."""

    def __init__(self, build: Callable[..., Any], server: str, seconds: float, outcomes: queue.SimpleQueue[Any]):
        self.server = server
        self._reported = threading.Event()
        self._network: Any = None
        options = {"bootstrap_servers": [server], "bootstrap_timeout_ms": int(seconds * 1000)}

        def run() -> None:
            try:
                self._outcome = build(kafka_client=self._open_network, **options)
            except Exception as error:
                self._outcome = error
            self._reported.set()
            outcomes.put((self, self._outcome))

        threading.Thread(target=run, name="kafka-connect", daemon=True).start()

    def abandon(self, close: Callable[[Any], None]) -> None:
        """Ends the attempt and closes whatever it leaves, without waiting for either."""
        if not sys.is_finalizing():  # a thread started now would never run
            threading.Thread(target=self._close, args=(close,), name="kafka-connect", daemon=True).start()

    def _close(self, close: Callable[[Any], None]) -> None:
        with suppress(KafkaError, RuntimeError):
            while not self._reported.wait(0.01):
                if self._network:
                    self._network._manager.call_soon(self._network._manager.close)  # on the network's own thread
                    self._reported.wait()
            if not isinstance(self._outcome, Exception):
                close(self._outcome)
            elif self._network:
                self._network.close()

    def _open_network(self, **configs: Any) -> KafkaNetClient:
        """Builds the network client, whose thread and sockets a constructor that fails would leak."""
        configs["socket_connection_setup_timeout_ms"] = SETUP_SECONDS * 1000
        selector = NetworkSelector(**configs | {"selector": _Selector})
        self._network = network = _Network(selector, _Connections(selector, **configs))
        return network


class _Selector(selectors.DefaultSelector):
    def get_key(self: Any, fileobj: Any) -> Any:
        """Each wait asks for a socket that is not registered, and the usual error describes it with system calls."""
        return self._fd_to_key[self._fileobj_lookup(fileobj)]


class _Network(KafkaNetClient):
    def await_ready(self, node_id: Any, timeout_ms: Any = 30000) -> Any:
        """Returns False if the broker is gone, as the producer expects. On an error it would drop its request."""
        try:
            return super().await_ready(node_id, timeout_ms)  # type: ignore[no-untyped-call]
        except KafkaConnectionError:
            return False


class _Connections(KafkaConnectionManager):
    async def _build_transport(self: Any, node: Any, timeout_at: Any = None) -> Any:
        """Gives the TLS handshake a timeout too. A frozen broker's kernel still accepts the connection."""
        building = self.call_soon(super()._build_transport, node, timeout_at)  # type: ignore[misc]
        try:
            return await self.wait_for(building, max(timeout_at - time.monotonic(), 0) * 1000)
        except KafkaTimeoutError:
            building.add_callback(lambda transport: transport.close())
            raise KafkaTimeoutError("Connection timed out") from None

    def least_loaded_node(self: Any) -> Any:
        """Picks the broker that is likeliest to answer, where the client would open a connection at random."""
        chosen = super().least_loaded_node()  # type: ignore[no-untyped-call]
        if chosen is None or ((connection := self._conns.get(chosen)) and connection.connected):
            return chosen
        (first,) = self.cluster.bootstrap_brokers()

        def rank(node: Any) -> tuple[int, bool, bool, float]:
            opened = self._conns.get(node.node_id)
            is_busy = bool(opened and (opened.paused or opened.in_flight_requests or not opened.connected))
            failures = self._backoff.get(node.node_id, (0,))[0]
            return failures, is_busy, (node.host, node.port) != (first.host, first.port), random.random()

        nodes = [node for node in self.cluster.brokers() if not self.connection_delay(node.node_id)]
        return min(nodes, key=rank).node_id

    async def _connect(self: Any, node: Any, conn: Any, reset_backoff_on_connect: Any = True, **timeout: Any) -> None:
        """Counts it as a failure if a broker accepts the connection and then says nothing. The client does not."""
        failures = self._backoff.get(node.node_id)
        await super()._connect(node, conn, False, **timeout)  # type: ignore[misc]
        if reset_backoff_on_connect and conn.connected:
            self.reset_backoff(node.node_id)
        elif reset_backoff_on_connect and self._backoff.get(node.node_id) == failures:
            self.update_backoff(node.node_id)
