"""Defines the routes that show how good the model and the labels are, and that revoke a labeler's."""

import heapq
from dataclasses import dataclass
from http import HTTPStatus

from fastapi import APIRouter
from pydantic import BaseModel, Field

from sentally.admin.revoke import dry_run, strays_before
from sentally.admin.stats import Accuracy, LabelerStats
from sentally.admin.submission import open_submission
from sentally.admin.timeline import Timeline
from sentally.labellog.withdrawal import Withdrawal
from sentally.messages.feedback import MAX_LABELER_CHARACTERS
from sentally.web.api.access import TheBackend, needs
from sentally.web.api.reviews import Review, load_reviews
from sentally.web.errors import refusing_in_outage

LABELERS_SHOWN = 200
SUSPECTS_SHOWN = 20

router = APIRouter(tags=["Quality"], dependencies=[needs("admin")])


@dataclass
class Doubt:
    """`predicted` is by a model that has not learned this review, and `probability` is what it gives the label."""

    review: Review
    predicted: str
    probability: float


@dataclass
class LabelQuality:
    """`labelers` has those with the most labels, of `labeler_count` in all."""

    labels: dict[str, int]
    accuracy: Accuracy | None
    timeline: Timeline
    disagreements: int
    labeler_count: int
    labelers: dict[str, LabelerStats]
    suspects: list[Doubt]


@dataclass
class Quality:
    """While `up_to_date` is false, `labels` is older or null, and newer figures are being computed: ask again."""

    mix: Timeline
    labels: LabelQuality | None
    up_to_date: bool


class Revoking(BaseModel):
    labeler: str = Field(min_length=1, max_length=MAX_LABELER_CHARACTERS)
    since: int | None = Field(None, ge=0, lt=2**62, description="In milliseconds since 1970, by the labels' own time.")


@dataclass
class Change:
    before: str | None
    after: str | None
    reviews: int


@dataclass
class Preview:
    labels: int
    changes: list[Change]


@router.get("/quality")
def get_quality(backend: TheBackend) -> Quality:
    """Gives the figures of `sentally labels stats`, and the predicted labels of the recent reviews over time."""
    stats, up_to_date = backend.stats.get()
    if not stats:
        return Quality(backend.recent.mix(), None, up_to_date)
    suspects = {it.id: it for it in stats.suspects[:SUSPECTS_SHOWN]}
    doubts = [
        Doubt(review, suspect.predicted, suspect.probability)
        for review in load_reviews(backend, list(suspects))
        if (suspect := suspects[review.id]) and review.labels and review.labels[0].label == suspect.label
    ]
    labelers = dict(heapq.nlargest(LABELERS_SHOWN, stats.labelers.items(), key=lambda it: it[1].labels.total()))
    figures = stats.labels, stats.accuracy, stats.timeline, stats.disagreements, len(stats.labelers)
    return Quality(backend.recent.mix(), LabelQuality(*figures, labelers, doubts), up_to_date)


@router.post("/revoke/preview")
def preview_revoke(revoking: Revoking, backend: TheBackend) -> Preview:
    """Says how many labels a revoke would take back, and how the reviews' labels would change. It changes nothing."""
    with backend.labels() as store:
        effect = dry_run(Withdrawal(None, revoking.labeler, revoking.since), store)
    return Preview(effect.retracted.total(), [Change(*change, count) for change, count in effect.changes.most_common()])


@router.post("/revoke", status_code=HTTPStatus.ACCEPTED)
def revoke(revoking: Revoking, backend: TheBackend) -> Revoking:
    """Takes back a labeler's labels, also those that are still queued. It answers once Kafka has the request."""
    withdrawal = Withdrawal(None, revoking.labeler, revoking.since)
    with refusing_in_outage(), open_submission(backend.settings) as submission, backend.labels() as store:
        strays = strays_before(withdrawal, store, submission.feedback_ends())
        submission.sender.withdraw(withdrawal, submission.feedback_ends(), strays)
    return revoking
