"""Decodes values that are bare text."""

from typing import Any

from sentally.messages.codecs.base import Codec, Message
from sentally.messages.dead_letters import Reason, Refused


class TextCodec(Codec):
    """Gives a message whose one field is the whole value, even if that looks like JSON."""

    def __init__(self, field: str) -> None:
        self._field = field

    def decode(self, value: bytes, not_a_number: Any = None) -> Message:
        if value.startswith(b"\0"):
            raise Refused(Reason.UNSUPPORTED_FORMAT, "the value is binary, and not text")
        try:
            return {self._field: value.decode().removeprefix("\ufeff")}
        except UnicodeDecodeError as error:
            raise Refused(Reason.INVALID_RECORD, f"not UTF-8, at byte {error.start}") from None
