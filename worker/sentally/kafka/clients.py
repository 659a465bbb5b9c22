"""Consumers, producers and admin clients, each closed when its `with` block ends."""

import logging
import queue
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any, TypeVar

from kafka import KafkaAdminClient, KafkaConsumer, KafkaProducer
from kafka.errors import KafkaError, KafkaTimeoutError

from sentally.errors import NoBroker
from sentally.kafka.security import security_options
from sentally.settings import Kafka

T = TypeVar("T")

REQUEST_SECONDS = 10
DELIVERY_SECONDS = 20
CLOSE_SECONDS = 3
METADATA_SECONDS = 10  # how soon added partitions are noticed
MAX_VALUE_BYTES = 1_000_000  # with a key and the framing, still under the brokers' default limit


def within(seconds: float, call: Callable[[], T]) -> T:
    """Runs a call that has no timeout of its own, and raises KafkaTimeoutError if it takes too long.

    The call may then still be running: close its client, and do not assume that it had no effect.
    """
    outcome: queue.SimpleQueue[Any] = queue.SimpleQueue()

    def run() -> None:
        try:
            outcome.put((call(), None))
        except Exception as error:
            outcome.put((None, error))

    threading.Thread(target=run, name="kafka-call", daemon=True).start()
    try:
        result, error = outcome.get(timeout=seconds)
    except queue.Empty:
        raise KafkaTimeoutError(f"Kafka did not answer in {seconds:g} s") from None
    if error:
        raise error
    return result  # type: ignore[no-any-return]


@contextmanager
def open_consumer(kafka: Kafka, **options: Any) -> Iterator[KafkaConsumer]:
    """A consumer that reads only committed records, and never commits or moves its position unasked."""
    defaults = {
        "isolation_level": "read_committed",
        "enable_auto_commit": False,
        "auto_offset_reset": "none",
        "session_timeout_ms": int(kafka.session_timeout_seconds * 1000),
        "heartbeat_interval_ms": 300 if kafka.session_timeout_seconds < 6 else 1000,
        "fetch_max_bytes": 8 << 20,
        "metrics_enabled": False,
    }
    consumer = _connect(KafkaConsumer, kafka, defaults | options)
    try:
        yield consumer
    finally:
        _close(lambda: consumer.close(autocommit=False, timeout_ms=CLOSE_SECONDS * 500))


@contextmanager
def open_producer(kafka: Kafka, **options: Any) -> Iterator[KafkaProducer]:
    """An idempotent producer. Closing it drops whatever is unsent, so wait for your futures first."""
    defaults = {
        "enable_idempotence": True,
        "compression_type": None if kafka.compression == "none" else kafka.compression,
        "batch_size": 256 << 10,
        "delivery_timeout_ms": DELIVERY_SECONDS * 1000,
        "max_block_ms": REQUEST_SECONDS * 1000,
        "retry_backoff_ms": 10,  # slept in full between two transactions that follow closely
        "metrics_enabled": False,
    }
    producer = _connect(KafkaProducer, kafka, defaults | options)
    try:
        yield producer
    finally:
        _close(lambda: producer.close(timeout=0))


@contextmanager
def open_admin(kafka: Kafka) -> Iterator[KafkaAdminClient]:
    admin = _connect(KafkaAdminClient, kafka, {})
    try:
        yield admin
    finally:
        _close(admin.close)


def _close(close: Callable[[], None]) -> None:
    with suppress(KafkaError):
        within(CLOSE_SECONDS, close)


def _connect(client: Callable[..., T], kafka: Kafka, options: dict[str, Any]) -> T:
    """Raises NoBroker, with the cause, which kafka-python only logs."""
    shared = {
        "bootstrap_servers": list(kafka.bootstrap_servers),
        "client_id": "sentally",
        "bootstrap_timeout_ms": int(kafka.connect_timeout_seconds * 1000),
        "request_timeout_ms": REQUEST_SECONDS * 1000,
        "reconnect_backoff_max_ms": 1000,
        "metadata_max_age_ms": METADATA_SECONDS * 1000,
    }
    network_log, cause = logging.getLogger("kafka.net.manager"), _LastError()
    network_log.addHandler(cause)
    try:
        return client(**(shared | security_options(kafka) | options))
    except KafkaError as error:
        servers = ",".join(kafka.bootstrap_servers)
        raise NoBroker(f"cannot connect to Kafka at {servers}: {cause.error or error}") from None
    finally:
        network_log.removeHandler(cause)


class _LastError(logging.Handler):
    error: Exception | None = None

    def emit(self, record: logging.LogRecord) -> None:
        for argument in record.args or ():
            if isinstance(argument, Exception) and not (self.error and isinstance(argument, KafkaTimeoutError)):
                self.error = argument
