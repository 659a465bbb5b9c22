"""The id and the text of a review, which feedback carries too."""

from typing import Any

from sentally.messages.dead_letters import Reason, Refused

MAX_ID_CHARACTERS = 1024


def review_key(review_id: Any) -> str:
    """The id as we compare it: `7` and `"7"` are the same review. Raises Refused."""
    if type(review_id) not in (str, int):
        raise Refused(Reason.INVALID_FIELD, "the id is neither a string nor a whole number")
    key = str(review_id)
    if len(key) > MAX_ID_CHARACTERS:
        raise Refused(Reason.TOO_LARGE, f"the id is longer than {MAX_ID_CHARACTERS} characters")
    return key


def whole_text(title: Any, text: Any) -> str | None:
    """What the model reads, or None if both parts are missing or blank. Raises Refused."""
    if not all(part is None or isinstance(part, str) for part in (title, text)):
        raise Refused(Reason.INVALID_FIELD, "the text or the title is not a string")
    return "\n".join(part for part in (title, text) if part and not part.isspace()) or None
