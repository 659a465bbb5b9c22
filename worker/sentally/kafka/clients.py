"""Opens consumers, producers and admin clients, each closed when its `with` block ends."""

import queue
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any, TypeVar

from kafka import KafkaAdminClient, KafkaConsumer, KafkaProducer
from kafka.errors import KafkaError, KafkaTimeoutError, UnknownError

from sentally.kafka.connections import connect_to_any
from sentally.kafka.diagnosis import explain_authorization_errors, explain_connection_errors, explain_lost_connection
from sentally.kafka.fetch_patches import DamageGuard, use_stand_ins
from sentally.kafka.patches import drain_before_fetching, ignore_heartbeat_deadline, notice_truncation
from sentally.kafka.security import security_options
from sentally.settings import Kafka

T = TypeVar("T")

REQUEST_SECONDS = 10
DELIVERY_SECONDS = 20
CLOSE_SECONDS = 3
METADATA_SECONDS = 10  # how soon added partitions are noticed
MAX_VALUE_BYTES = 1_000_000  # with a key and the framing, still under the brokers' default limit


def call_with_timeout(seconds: float, call: Callable[[], T]) -> T:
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
    """Yields a consumer that reads only committed records, and never commits or moves its position unasked."""
    defaults = {
        "isolation_level": "read_committed",
        "enable_auto_commit": False,
        "auto_offset_reset": "none",
        "session_timeout_ms": int(kafka.session_timeout_seconds * 1000),
        "heartbeat_interval_ms": 300 if kafka.session_timeout_seconds < 6 else 1000,
        "max_poll_interval_ms": 120_000,  # also how long a stuck member holds up a rebalance
        "fetch_max_bytes": 8 << 20,
        "metrics_enabled": False,
    }
    consumer = _connect(KafkaConsumer, _close_consumer, kafka, defaults | options)
    DamageGuard(consumer)
    use_stand_ins(consumer)
    drain_before_fetching(consumer)
    ignore_heartbeat_deadline(consumer)
    notice_truncation(consumer)
    try:
        with explain_authorization_errors():
            yield consumer
    finally:
        _close(partial(_close_consumer, consumer))


@contextmanager
def open_producer(kafka: Kafka, **options: Any) -> Iterator[KafkaProducer]:
    """Yields an idempotent producer. Closing it drops whatever is unsent, so wait for your futures first."""
    defaults = {
        "enable_idempotence": True,
        "compression_type": None if kafka.compression == "none" else kafka.compression,
        "batch_size": 256 << 10,
        "delivery_timeout_ms": DELIVERY_SECONDS * 1000,
        "max_block_ms": REQUEST_SECONDS * 1000,
        "retry_backoff_ms": 10,  # slept in full between two transactions that follow closely
        "metrics_enabled": False,
    }
    producer = _connect(_Producer, _close_producer, kafka, defaults | options)
    try:
        with explain_authorization_errors(options.get("transactional_id")):
            yield producer
    finally:
        _close(partial(_close_producer, producer))


@contextmanager
def open_admin(kafka: Kafka) -> Iterator[KafkaAdminClient]:
    admin = _connect(KafkaAdminClient, KafkaAdminClient.close, kafka, {})
    try:
        with explain_authorization_errors(), explain_lost_connection():
            yield admin
    finally:
        _close(admin.close)


class _Producer(KafkaProducer):
    def flush(self, timeout: float | None = None) -> None:
        """Flushes without raising on a timeout, or on a batch that was split. Each send's future has its outcome.

        `close()` calls this first, and would leave the sender running if it raised.
        """
        with suppress(KafkaTimeoutError, UnknownError):
            super().flush(timeout)


def _close_consumer(consumer: KafkaConsumer) -> None:
    consumer.close(autocommit=False, timeout_ms=CLOSE_SECONDS * 500)


def _close_producer(producer: KafkaProducer) -> None:
    producer.close(timeout=0)


def _close(close: Callable[[], None]) -> None:
    if sys.is_finalizing():  # a thread started now would never run
        return
    with suppress(KafkaError, RuntimeError):  # the latter if a call that timed out is still polling
        call_with_timeout(CLOSE_SECONDS, close)


def _connect(client: Callable[..., T], close: Callable[[T], None], kafka: Kafka, options: dict[str, Any]) -> T:
    """Builds a client. Raises NoBroker, with the cause."""
    shared = {
        "client_id": "sentally",
        "request_timeout_ms": REQUEST_SECONDS * 1000,
        "reconnect_backoff_max_ms": 1000,
        "metadata_max_age_ms": METADATA_SECONDS * 1000,
    }
    config = shared | security_options(kafka) | options
    with explain_connection_errors(kafka):
        return connect_to_any(partial(client, **config), close, kafka.bootstrap_servers, kafka.connect_timeout_seconds)
