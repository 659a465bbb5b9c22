"""Knows which events of Label Studio and Debezium are new labels, and which only look like one."""

import re
from collections.abc import Callable
from typing import Any

from sentally.field_paths import get_path
from sentally.labellog.records import Source

Fields = dict[str, Any]

_LABEL_STUDIO_ACTION = re.compile(r"(PROJECT|TASK|ANNOTATION|REVIEW|LABEL_LINK)S?_(CREATED|UPDATED|DELETED)")
_CREATED, _UPDATED = "ANNOTATION_CREATED", "ANNOTATION_UPDATED"


def label_fields(message: Fields, pick: Callable[[Fields], Fields]) -> Fields | None:
    """Returns the fields that `pick` finds in a message, or None if it is an event that labels nothing."""
    fields, action = pick(message), message.get("action")
    if isinstance(action, str) and _LABEL_STUDIO_ACTION.fullmatch(action):
        if get_path(message, ("annotation", "was_cancelled")) is True:  # Skip, which keeps any choice made before it
            return fields | {"label": None} if action == _UPDATED else None
        return fields if "label" in fields or action in (_CREATED, _UPDATED) else None
    change = _change(message)
    if change.get("op") == "u" and isinstance(change.get("before"), dict):
        unchanged = change | {"after": change["before"]}
        before = pick(unchanged if change is message else message | {"payload": unchanged})
        if "label" in fields and before | {"labeled_at": None} == fields | {"labeled_at": None}:
            return None  # another column has changed
    return fields


def source_of(message: Fields) -> Source:
    change = _change(message)
    operations = change.get("op"), change.get("__op")
    return Source.SNAPSHOT if "r" in operations else Source.UPDATE if "u" in operations else Source.DIRECT


def _change(message: Fields) -> Fields:
    """Returns what would be a Debezium change event, with or without its envelope."""
    change = message.get("payload", message)
    return change if isinstance(change, dict) else {}
