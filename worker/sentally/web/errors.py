"""Defines the refusals that several parts of the server give."""

from collections.abc import Iterator
from contextlib import contextmanager
from http import HTTPStatus

from kafka.errors import KafkaError
from starlette.exceptions import HTTPException

from sentally.errors import NoBroker, SentallyError

OUTAGE_ERRORS = (TimeoutError, KafkaError, NoBroker)


class Unavailable(HTTPException):
    """The request may succeed in a moment."""

    def __init__(self, detail: str) -> None:
        super().__init__(HTTPStatus.SERVICE_UNAVAILABLE, detail, {"Retry-After": "2"})


class Invalid(HTTPException):
    """The request's content is wrong. The detail never quotes it."""

    def __init__(self, detail: str) -> None:
        super().__init__(HTTPStatus.UNPROCESSABLE_ENTITY, detail)


class TooLarge(HTTPException):
    def __init__(self, detail: str) -> None:
        super().__init__(HTTPStatus.REQUEST_ENTITY_TOO_LARGE, detail)


@contextmanager
def refusing_in_outage() -> Iterator[None]:
    """Raises Unavailable if Kafka fails the block, or lacks a topic or a permission."""
    try:
        yield
    except OUTAGE_ERRORS:
        problem = "The server cannot reach its storage (Kafka), so this may not be saved. It is safe to try again."
        raise Unavailable(problem) from None
    except SentallyError as error:
        raise Unavailable(f"This cannot be done now: {error}.") from None
