"""Reads the id and the text of a review, which feedback carries too."""

from collections.abc import Sequence
from typing import Any

from sentally.messages.dead_letters import Reason, Refused

MAX_ID_CHARACTERS = 1024
UNAVAILABLE = "__debezium_unavailable_value"  # stands for a long text that an update did not change


def review_key(review_id: Any) -> str:
    """Returns the id as it is compared: `7` and `"7"` are the same review. Raises Refused."""
    if type(review_id) not in (str, int):
        raise Refused(Reason.INVALID_FIELD, "the id is neither a string nor a whole number")
    key = str(review_id)
    if len(key) > MAX_ID_CHARACTERS:
        raise Refused(Reason.TOO_LARGE, f"the id is longer than {MAX_ID_CHARACTERS} characters")
    return key


def qualified_id(topic: str, review_id: str | int) -> str:
    """Returns a review's id among several topics. No topic's name has a colon, so no two reviews get the same."""
    return f"{topic}:{review_id}"


def topic_of(review: str, topics: Sequence[str]) -> str | None:
    """Returns which of the topics a review is in, or None if its id does not say."""
    topic = topics[0] if len(topics) == 1 else review.partition(":")[0]
    return topic if topic in topics else None


def is_deletion(message: dict[str, Any]) -> bool:
    """Returns whether this is a Debezium delete or truncate event, with or without its envelope."""
    change = message.get("payload", message)
    if not isinstance(change, dict):
        return change is None and "schema" in message
    return change.get("__deleted") in ("true", True) or (change.get("op") in ("d", "t") and not change.get("after"))


def join_title(title: Any, text: Any) -> str:
    """Returns the text that the model reads: the title and the text on a line each, less any that is None or blank.

    Raises Refused if either is of another type.
    """
    try:
        has_title = title is not None and not str.isspace(title) and title
        has_text = text is not None and not str.isspace(text) and text
    except TypeError:
        raise Refused(Reason.INVALID_FIELD, "the text or the title is not a string") from None
    return f"{title}\n{text}" if has_title and has_text else has_text or has_title or ""
