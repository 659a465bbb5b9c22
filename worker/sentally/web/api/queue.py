"""Defines the routes of the labelers' queue. They keep no session, so any replica can answer each."""

from collections.abc import Callable
from dataclasses import dataclass
from http import HTTPStatus
from typing import Any, TypeVar

from fastapi import APIRouter
from pydantic import BaseModel, Field
from starlette.exceptions import HTTPException

from sentally.labeling.audit_topic import LANGUAGES, Review
from sentally.labeling.session import Decision, Labeler
from sentally.messages.dead_letters import Refused
from sentally.messages.feedback import ANONYMOUS, MAX_LABELER_CHARACTERS
from sentally.web.api.access import LabelLogin, TheBackend
from sentally.web.backend import Backend
from sentally.web.errors import Invalid
from sentally.web.logins import Login

T = TypeVar("T")

router = APIRouter(prefix="/queue", tags=["The labelers' queue"])


class Asking(BaseModel):
    labeler: str = Field(
        ANONYMOUS, min_length=1, max_length=MAX_LABELER_CHARACTERS, description="Counts only where there are no logins."
    )
    language: str | None = Field(None, pattern=f"^({'|'.join(LANGUAGES)})$", description="Of the reviews to be given.")


class Deciding(Asking):
    place: str = Field(pattern=r"^[0-9]{1,9}:[0-9]{1,18}$", description="As the queue gave it.")
    label: str | None = Field(description="Null for a skip.")


@dataclass
class QueuedReview:
    """A review of the fair sample has no `prediction`, which would bias the labeler and the live accuracy."""

    place: str
    id: str
    text: str
    language: str
    fields: dict[str, Any]
    prediction: dict[str, Any] | None


@dataclass
class Turn:
    """`waiting` is about how many reviews nobody has taken, in any language."""

    review: QueuedReview | None
    waiting: int


@router.post("/next")
async def take_review(asking: Asking, backend: TheBackend, login: LabelLogin) -> Turn:
    """Gives the review that the labeler holds, or else the next one. It is theirs for `audit.hold_seconds`."""
    return await _as(login, asking, backend, lambda labeler: _turn(labeler, labeler.take(asking.language), backend))


@router.post("/decide")
async def decide(deciding: Deciding, backend: TheBackend, login: LabelLogin) -> Turn:
    """Labels or skips a review, and gives the next. A skipped review goes to somebody else."""

    def step(labeler: Labeler) -> Turn:
        labeler.decide(_decision(deciding, labeler, backend))
        return _turn(labeler, labeler.take(deciding.language), backend)

    return await _as(login, deciding, backend, step)


@router.post("/undo")
async def undo(deciding: Deciding, backend: TheBackend, login: LabelLogin) -> Turn:
    """Takes back that label or skip, and gives its review again."""

    def step(labeler: Labeler) -> Turn:
        labeler.undo(decision := _decision(deciding, labeler, backend))
        return _turn(labeler, decision.review, backend)

    return await _as(login, deciding, backend, step)


async def _as(login: Login, asking: Asking, backend: Backend, step: Callable[[Labeler], T]) -> T:
    try:
        return await backend.queue.run(lambda clients: step(Labeler(*clients, login.name or asking.labeler)))
    except Refused as refused:
        raise Invalid(f"That label cannot be sent: {refused.detail}.") from None


def _decision(deciding: Deciding, labeler: Labeler, backend: Backend) -> Decision:
    if deciding.label not in (None, *backend.settings.model.labels):
        raise Invalid(f"The label is not one of {', '.join(backend.settings.model.labels)}.")
    review = labeler.queue.review_at(*map(int, deciding.place.split(":")))
    if not review or labeler.sender.erased.includes(review.id, review.text):
        raise HTTPException(HTTPStatus.GONE, "That review has been erased, or is no longer kept.")
    return Decision(review, deciding.label)


def _turn(labeler: Labeler, review: Review | None, backend: Backend) -> Turn:
    if not review:
        return Turn(None, labeler.queue.waiting)
    stored = backend.recent.get(review.id)
    prediction = None if review.audit else next(backend.predictor.explained([review.text]))
    place, fields = f"{review.partition}:{review.offset}", stored.fields if stored else {}
    return Turn(QueuedReview(place, review.id, review.text, review.language, fields, prediction), labeler.queue.waiting)
