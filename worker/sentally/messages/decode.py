"""From a record's bytes to a JSON object."""

from typing import Any

import orjson

from sentally.messages.dead_letters import Reason, Refused


def decode(value: bytes) -> dict[str, Any]:
    """Raises Refused. Its detail never quotes the value, which may hold secrets."""
    try:
        message = orjson.loads(value)
    except orjson.JSONDecodeError as error:
        raise Refused(Reason.INVALID_JSON, f"not JSON, at character {error.pos}") from None
    if not isinstance(message, dict):
        raise Refused(Reason.NOT_AN_OBJECT, "the value is JSON, but not an object")
    return message
