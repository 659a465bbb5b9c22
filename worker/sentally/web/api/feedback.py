"""Defines POST /v1/feedback."""

import json
from dataclasses import dataclass
from http import HTTPStatus
from typing import Any

from fastapi import APIRouter, Request
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException

from sentally import clock
from sentally.admin.feedback_sender import FeedbackSender
from sentally.labellog.records import LabelRecord
from sentally.settings import Feedback
from sentally.web import label_studio
from sentally.web.api.access import LabelLogin, TheBackend, json_body
from sentally.web.backend import Backend
from sentally.web.drafts import MAX_MESSAGES, read_drafts
from sentally.web.errors import Invalid
from sentally.web.logins import Login

router = APIRouter(tags=["Feedback"])

_MESSAGE = {
    "type": "object",
    "required": ["label"],
    "properties": {
        "id": {"type": ["string", "integer"], "description": "The review's id. Give this, the text, or both."},
        "text": {"type": "string"},
        "title": {"type": "string"},
        "label": {"type": ["string", "null"], "description": "Null takes the labeler's label back."},
        "labeler": {"type": "string", "description": "Counts only where there are no logins."},
        "labeled_at": {"type": ["string", "number"]},
        "audit": {"type": "boolean"},
    },
}
_REQUEST = {
    "anyOf": [
        _MESSAGE,
        {"type": "array", "items": _MESSAGE, "maxItems": MAX_MESSAGES},
        {"type": "object", "required": ["action"], "title": "An event of Label Studio"},
    ],
    "examples": [{"id": "r1", "label": "negative"}],
}


@dataclass
class Receipt:
    accepted: int


@router.post("/feedback", status_code=HTTPStatus.ACCEPTED, openapi_extra=json_body(_REQUEST))
async def send_feedback(request: Request, backend: TheBackend, login: LabelLogin) -> Receipt:
    """Takes a feedback message, a list of them, or a webhook of Label Studio. It answers once Kafka has them all.

    If one message is refused, none is sent. The labeler is the login.
    """
    drafts = await run_in_threadpool(_read, await request.body(), backend, login)
    if drafts:
        await backend.sender.run(lambda sender: _send(drafts, sender))
    return Receipt(len(drafts))


def _read(body: bytes, backend: Backend, login: Login) -> list[LabelRecord]:
    try:
        given = json.loads(body)  # it keeps NaN and lone surrogates, which the feedback's own rules then handle
    except (ValueError, RecursionError):
        raise Invalid("The body is not JSON.") from None
    if label_studio.is_event(given):
        return label_studio.read_event(given, login, backend)
    drafts = read_drafts(given if isinstance(given, list) else [given], backend.settings, Feedback())
    return [draft._replace(labeler=login.name or draft.labeler) for draft in drafts if draft]


def _send(drafts: list[LabelRecord], sender: FeedbackSender) -> None:
    for number, draft in enumerate(drafts, 1):
        if draft.label and sender.erased.includes(draft.id, draft.text):
            raise HTTPException(HTTPStatus.GONE, f"Message {number}: the review has been erased, so it takes no label.")
    for draft in drafts:
        fields: dict[str, Any] = {"id": draft.id, "text": draft.text, "audit": draft.audit}
        if draft.labeled_at < draft.sent_at:
            fields["labeled_at"] = clock.format_time(draft.labeled_at)
        sender.label(draft.label, labeler=draft.labeler, **{name: value for name, value in fields.items() if value})
    sender.flush()
