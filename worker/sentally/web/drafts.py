"""Reads feedback that came over HTTP, by the rules that the learner would apply to it on the topic."""

import json
from collections.abc import Sequence
from typing import Any, NamedTuple

import orjson

from sentally import clock
from sentally.labellog.records import LabelRecord
from sentally.messages.dead_letters import Refused
from sentally.messages.feedback import FeedbackReader
from sentally.settings import Feedback, Settings
from sentally.web.errors import Invalid, TooLarge

MAX_MESSAGES = 1000
MAX_TEXT_BYTES = 900_000  # as JSON. With the other fields it still fits a record of the label log


class _Record(NamedTuple):
    value: bytes
    timestamp: int
    topic: str = ""
    partition: int = 0
    offset: int = 0
    key: bytes | None = None
    headers: Sequence[tuple[str, bytes | None]] = ()


def read_drafts(messages: list[Any], settings: Settings, paths: Feedback) -> list[LabelRecord | None]:
    """Returns each message's label, or None if it labels nothing. Raises HTTPException if one cannot be used."""
    if len(messages) > MAX_MESSAGES:
        raise TooLarge(f"A request may have {MAX_MESSAGES:,} messages.")
    reader, now = FeedbackReader(settings.model_copy(update={"feedback": paths})), clock.now()
    drafts = []
    for number, message in enumerate(messages, 1):
        try:
            draft = reader.read(_Record(json.dumps(message, ensure_ascii=False).encode(errors="backslashreplace"), now))
        except Refused as refused:
            raise Invalid(f"Message {number}: {refused.detail}.") from None
        assert draft is None or isinstance(draft, LabelRecord)  # only a header makes a record a command
        if draft and len(orjson.dumps(draft.text)) > MAX_TEXT_BYTES:
            raise TooLarge(f"Message {number}: the text is larger than {MAX_TEXT_BYTES:,} bytes.")
        drafts.append(draft)
    return drafts
