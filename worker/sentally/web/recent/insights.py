"""Gives the recent reviews to the analysis of `sentally insights`."""

from collections.abc import Sequence
from typing import NamedTuple

from sentally import clock
from sentally.field_paths import pass_through_names
from sentally.labellog.counting import newest_live
from sentally.labellog.records import digest_of
from sentally.labellog.store import Store
from sentally.offline.insights.analysis import Question, analyse
from sentally.offline.insights.reviews import ReviewBatch, as_names
from sentally.offline.report.insights import InsightsReport
from sentally.settings import Settings
from sentally.web.recent.reader import RecentReviews, StoredReview
from sentally_model import Aspects, Model

MAX_REVIEWS = 200_000
MAX_FIELDS = 5


class RecentInsights(NamedTuple):
    report: InsightsReport
    time: int
    erasures: int  # how many there were: after another, the report may quote an erased review


def analyse_recent(settings: Settings, recent: RecentReviews, store: Store, model: Model) -> RecentInsights:
    """Blocks for seconds, in which nobody else may change the model. Raises NoInsights."""
    now, erased = clock.now(), store.erasures()
    fields = list(pass_through_names(settings.reviews.pass_through))[:MAX_FIELDS]
    batches = (_batch(reviews, fields, store, erased) for reviews in recent.batches(MAX_REVIEWS))
    found = analyse(batches, model, Question(settings.aspects or Aspects(["shop"])))
    return RecentInsights(InsightsReport("recent reviews", found), now, len(erased))


def _batch(reviews: list[StoredReview], fields: Sequence[str], store: Store, erased: set[str]) -> ReviewBatch:
    reviews = [it for it in reviews if it.id not in erased and digest_of(it.text) not in erased]
    records = store.records_by_review([it.id for it in reviews])
    current = (newest_live(records[it.id]) for it in reviews)
    return ReviewBatch(
        texts=[it.text for it in reviews],
        times=[it.time for it in reviews],
        fields={name: as_names([it.fields.get(name) for it in reviews]) for name in fields},
        ids=[it.id for it in reviews],
        corrections={row: record.label for row, record in enumerate(current) if record and record.label},
    )
