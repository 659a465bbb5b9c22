"""Names the extra to install when an optional library is missing."""

from collections.abc import Iterator
from contextlib import contextmanager

from sentally.errors import SentallyError


class MissingExtra(SentallyError):
    """A format needs a library that the default install leaves out."""


@contextmanager
def needs_extra(extra: str, used_for: str = "files") -> Iterator[None]:
    """Surrounds the import of a module that needs the libraries of `sentally[extra]`."""
    try:
        yield
    except ModuleNotFoundError as error:
        library = (error.name or "").partition(".")[0].replace("google", "protobuf")
        message = f"{extra.title()} {used_for} need {library}. Install Sentally with its extra: sentally[{extra}]"
        raise MissingExtra(message) from None
