"""Defines the errors that a person has to fix. The command line prints their message, without a traceback."""

from collections.abc import Callable


class SentallyError(Exception):
    """Trying again will not help. The message names the cause, and holds no secret and no review text."""


class BadSettings(SentallyError):
    """A setting is unknown, or its value cannot work."""


class NoBroker(SentallyError):
    """No broker answered, or none let us in."""


class RegistryUnavailable(SentallyError):
    """The schema registry does not answer, or does not let us in. `retry` repeats the request, and may raise this."""

    def __init__(self, message: str, retry: Callable[[], object]) -> None:
        super().__init__(message)
        self.retry = retry


class NoPermission(SentallyError):
    """The cluster's ACLs deny something that we need."""

    @classmethod
    def to(cls, operation: str, resource: str) -> "NoPermission":
        return cls(f"no permission to {operation} {resource}; docs/security.md lists the ACLs to grant")


class BadTopic(SentallyError):
    """A topic is missing, or is set up in a way that would lose data."""


class BadState(SentallyError):
    """The state folder is in use, or does not belong to this label log."""


class NewerFormat(SentallyError):
    """Stored data was written by a later release."""
