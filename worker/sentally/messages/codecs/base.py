"""Defines the interface of a codec."""

from abc import ABC, abstractmethod
from typing import Any

from sentally.field_paths import Path
from sentally.messages.row_errors import RowErrors
from sentally.messages.spans import Spans

Message = dict[str, Any]


class Codec(ABC):
    """Decodes values into what JSON would have given, so that the same field paths work in every format.

    Any method may raise RegistryUnavailable, which says nothing about the record: try it again later.
    """

    @abstractmethod
    def decode(self, value: bytes, not_a_number: Any = None) -> Message:
        """Returns the message, with `not_a_number` for NaN and the infinities.

        Raises Refused. Its detail never quotes the value, which may hold secrets.
        """

    def decode_column(self, values: Spans, problems: RowErrors) -> list[Any]:
        """Returns a draft of each message, or None for a value that is refused.

        A draft's strings, booleans and integers are final. Any other field must go through `finish`.
        """
        return problems.each(self.decode, values.tolist())

    def finish(self, field: Any, value: bytes, path: Path) -> Any:
        """Takes a draft's field at this path, and returns it as `decode` would have."""
        return field
