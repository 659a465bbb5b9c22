"""Defines the routes that find reviews."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from http import HTTPStatus
from operator import attrgetter
from typing import Annotated, Any

from fastapi import APIRouter, Query
from starlette.exceptions import HTTPException

from sentally import clock
from sentally.labellog.counting import RecordsByLabeler, newest_live
from sentally.labellog.records import ERASURE, digest_of
from sentally.web.api.access import TheBackend, needs
from sentally.web.backend import Backend
from sentally.web.errors import Invalid, Unavailable
from sentally.web.recent.reader import NEWEST, Search, StoredReview
from sentally_model.labels import fold_label

PAGE_REVIEWS = 20
SCAN_REVIEWS = 200
SCAN_SECONDS = 0.08

router = APIRouter(tags=["Reviews"], dependencies=[needs("label")])
Short = Annotated[str, Query(max_length=1024)]


@dataclass
class Label:
    """`audit` is true for a label of the fair sample. Send it back with a new label, to keep the review in it."""

    labeler: str
    label: str
    labeled_at: str
    audit: bool


@dataclass
class Review:
    """`labels` has each labeler's live label, and the one that counts is first. `prediction` is the model's now."""

    id: str
    text: str
    time: str | None
    fields: dict[str, Any]
    prediction: dict[str, Any]
    labels: list[Label]


@dataclass
class Found:
    """`more` continues the search, as `before`. `reading` is true while the server first reads the topic."""

    reviews: list[Review]
    more: str | None
    kept: int
    reading: bool


@router.get("/reviews")
def find_reviews(
    backend: TheBackend,
    q: Annotated[Short, Query(description="An id, or words that must all occur.")] = "",
    label: Annotated[Short, Query(description="People's label if there is one, and else the model's now.")] = "",
    language: Short = "",
    field: Annotated[Short, Query(description="The name of a field that passes through.")] = "",
    value: Short = "",
    before: Annotated[int, Query(ge=0, le=NEWEST)] = NEWEST,
) -> Found:
    """Finds recent reviews, newest first. A review whose id is `q` comes before them, whatever the filters say."""
    wanted = fold_label(label, backend.settings.model.labels)
    if label and not wanted:
        raise Invalid(f"The label is not one of {', '.join(backend.settings.model.labels)}.")
    if value and not field:
        raise Invalid("A value needs the name of its field.")
    found, more = _scan(backend, Search(q, language, field, value.strip()), wanted, before)
    by_id = load_reviews(backend, [q.strip()]) if q and before == NEWEST else []
    reviews = by_id + _describe(backend, {it.id: it for it in found if it.id != q.strip()})
    return Found(reviews, (more and str(more)) or None, backend.recent.count(), not backend.has_recent_reviews)


@router.get("/reviews/{id:path}")
def get_review(id: str, backend: TheBackend) -> Review:
    """Gives a recent or a labelled review: its text, the model's answer now, and every labeler's label."""
    for review in load_reviews(backend, [id]):
        return review
    if cause := backend.paused_by:
        raise Unavailable(f"New reviews cannot be read, as {cause}.")
    if not backend.has_recent_reviews:
        raise Unavailable("The recent reviews are still being read.")
    raise HTTPException(HTTPStatus.NOT_FOUND, "No recent or labelled review has this id.")


def load_reviews(backend: Backend, ids: Sequence[str]) -> list[Review]:
    """Returns those of these reviews that are recent or labelled, and not erased."""
    return _describe(backend, {review: backend.recent.get(review) for review in ids})


def _scan(backend: Backend, search: Search, label: str | None, before: int) -> tuple[list[StoredReview], int | None]:
    """Returns a page of matches, or as many as it finds in time, and the key below which there may be more."""
    found: list[StoredReview] = []
    deadline, limit = time.monotonic() + SCAN_SECONDS, SCAN_REVIEWS if label else PAGE_REVIEWS + 1
    while True:
        candidates = backend.recent.newest(search, limit, before)
        found += _with_label(backend, candidates, label) if label else candidates
        if len(found) > PAGE_REVIEWS:
            return found[:PAGE_REVIEWS], found[PAGE_REVIEWS - 1].key
        if len(candidates) < limit:
            return found, None
        before = candidates[-1].key
        if time.monotonic() > deadline:
            return found, before


def _with_label(backend: Backend, candidates: list[StoredReview], label: str) -> Iterator[StoredReview]:
    """Scores the candidates again, since the label that was stored with them goes stale as the model learns."""
    with backend.labels() as store:
        records = store.records_by_review([it.id for it in candidates])
    with backend.predictor.reading() as (model, _):
        predicted = model.predict([it.text for it in candidates]).labels
    for candidate, models_label in zip(candidates, predicted, strict=True):
        current = newest_live(records[candidate.id])
        if label == (current.label if current else models_label):
            yield candidate


def _describe(backend: Backend, stored: dict[str, StoredReview | None]) -> list[Review]:
    with backend.labels() as store:
        records = store.records_by_review(stored)
        texts = {name: it.text if it else _labelled_text(records[name]) for name, it in stored.items()}
        erased = store.erased(map(digest_of, texts.values()))
    shown = [it for it, text in texts.items() if text and ERASURE not in records[it] and digest_of(text) not in erased]
    reviews = []
    for name, prediction in zip(shown, backend.predictor.explained([texts[name] for name in shown]), strict=True):
        ranked = sorted(records[name].values(), key=attrgetter("rank"), reverse=True)
        labels = [Label(it.labeler, it.label, clock.format_time(it.labeled_at), it.audit) for it in ranked if it.label]
        time_, fields = (clock.format_time(it.time), it.fields) if (it := stored[name]) else (None, {})
        reviews.append(Review(name, texts[name], time_, fields, prediction, labels))
    return reviews


def _labelled_text(records: RecordsByLabeler) -> str:
    current = newest_live(records)
    return current.text or "" if current else ""
