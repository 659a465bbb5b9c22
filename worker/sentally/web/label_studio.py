"""Turns Label Studio's webhooks into labels. `messages/tool_events.py` says which events are labels."""

import logging
from typing import Any

from sentally.field_paths import get_path
from sentally.labellog.records import LabelRecord
from sentally.messages.feedback import MAX_LABELER_CHARACTERS
from sentally.settings import Feedback
from sentally.web.backend import Backend
from sentally.web.drafts import read_drafts
from sentally.web.errors import Invalid
from sentally.web.logins import Login

log = logging.getLogger(__name__)

PATHS = Feedback(  # as in config/label-studio.toml
    id="task.data.id",
    text="task.data.text",
    audit="task.data.audit",
    label="annotation.result[0].value.choices[0]",
    labeler="annotation.completed_by",
    labeled_at="annotation.updated_at",
)


def is_event(body: Any) -> bool:
    return isinstance(body, dict) and isinstance(body.get("action"), str) and "label" not in body


def read_event(event: dict[str, Any], login: Login, backend: Backend) -> list[LabelRecord]:
    """Returns the event's labels and retractions. With a login, each annotator is a labeler named `login/number`."""
    if event["action"] == "ANNOTATIONS_DELETED":
        return _retractions([_name(it, login) for it in _listed(event, "annotations")], backend)
    events = _one_for_each_annotation(event) if event["action"] == "ANNOTATIONS_CREATED" else [event]
    labels = {}
    for one, draft in zip(events, read_drafts(events, backend.settings, PATHS), strict=True):
        if draft:
            labeler = f"{login.name}/{draft.labeler}"[:MAX_LABELER_CHARACTERS] if login.name else draft.labeler
            labels[_name(one.get("annotation"), login)] = draft._replace(labeler=labeler)
    backend.annotations.remember((name, it.id, it.labeler) for name, it in labels.items())
    return list(labels.values())


def _retractions(names: list[str], backend: Backend) -> list[LabelRecord]:
    labels = backend.annotations.labels_of(names)
    if unknown := len(names) - len(labels):
        log.warning("%d deleted annotations retract nothing: they were skips, or replaced, or sent elsewhere", unknown)
    return [LabelRecord(review, labeler, None, None, 0, 0, 0, 0) for review, labeler in labels]


def _one_for_each_annotation(event: dict[str, Any]) -> list[dict[str, Any]]:
    tasks = {str(get_path(task, ("id",))): task for task in _listed(event, "task")}
    return [
        {"action": "ANNOTATION_CREATED", "annotation": it, "task": tasks.get(str(get_path(it, ("task",))))}
        for it in _listed(event, "annotation")
    ]


def _listed(event: dict[str, Any], key: str) -> list[Any]:
    if not isinstance(found := event.get(key), list):
        raise Invalid(f"The event has no list at {key}.")
    return found


def _name(annotation: Any, login: Login) -> str:
    """Includes the login, since two installations number their annotations alike."""
    return f"{login.name or ''}/{get_path(annotation, ('id',))!a:.100}"
