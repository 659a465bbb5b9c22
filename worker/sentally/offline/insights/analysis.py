"""Runs the analysis: stores the reviews, scores them, counts their phrases, and gathers the results."""

from collections.abc import Iterable, Sequence
from contextlib import closing, nullcontext
from dataclasses import dataclass, field

import numpy as np

from sentally.offline.insights.common import Common, CommonSearch, varied
from sentally.offline.insights.periods import Split, split_by_time, without_strays
from sentally.offline.insights.phrase_index import PhraseIndex
from sentally.offline.insights.results import Complaint, Insights, Rise
from sentally.offline.insights.reviews import (
    NO_GROUP,
    NO_TIME,
    Grouping,
    NoInsights,
    Progress,
    ReviewBatch,
    ReviewStore,
)
from sentally.offline.insights.rising import Rises
from sentally.offline.insights.scoring import Scores, adapt_to
from sentally.offline.insights.shares import Shares
from sentally.offline.insights.wording import Quoter
from sentally_model import Aspects, Model
from sentally_model.compiled import Array

LANGUAGE = "language"
MAX_COMPLAINTS = 15

_MISIDENTIFIED_SHARE = 0.01  # so few reviews in other languages are mostly mistakes, and get no table


@dataclass(frozen=True)
class Question:
    """Says what to analyse. Times and their lengths are in milliseconds."""

    aspects: Aspects = field(default_factory=Aspects)
    since: int = NO_TIME
    """Earlier reviews serve only to compare the recent period with."""
    period: int | None = None
    """The length of the recent period, if the reviews' times are not to decide it."""
    needed_fields: Sequence[str] = ()
    """It is an error if no review has one of these. Any other field is then just left out."""
    adapt: bool = False
    """Whether to adapt the model to the reviews first, which changes it."""
    edits_replace: bool = True
    """Whether an id stands for one review. If not, only a review with the same id and text is a repeat."""


def analyse(
    batches: Iterable[ReviewBatch],
    model: Model,
    question: Question,
    progress: Progress = lambda description, total: nullcontext(lambda steps: None),
) -> Insights:
    """Reads the batches once, and groups by each of their fields that has values. Raises NoInsights.

    It blocks for some seconds for each million reviews, and no other thread may change the model meanwhile.
    """
    if -1 not in model.recipe.sides:
        raise NoInsights("None of the model's labels is negative. Say which are with model.polarity.")
    with ReviewStore() as store, closing(PhraseIndex()) as index:
        store.fill(batches, edits_replace=question.edits_replace)
        for name in question.needed_fields:
            if len(store) and not store.groupings[name].names:
                raise NoInsights(f"None of the {len(store):,} reviews has a value for {name!r:.100}.")
        if question.since and len(store) and not store.times.any():
            raise NoInsights(f"None of the {len(store):,} reviews has a time, so none is known to be that recent.")
        rows, scores = np.flatnonzero(~store.is_repeat), Scores(store, model, question.aspects)
        if question.adapt and model.recipe.adapt:
            adapt_to(model, store, rows)
        with progress("Scoring", len(rows)) as advance:
            scores.fill(rows, index, advance)
        return _gather(store, scores, index, question)


def _gather(store: ReviewStore, scores: Scores, index: PhraseIndex, question: Question) -> Insights:
    times = without_strays(store.times)
    is_timed, is_since = ~store.is_repeat & (times != NO_TIME), times >= question.since
    is_reported = ~store.is_repeat & is_since
    reported_times = times[is_reported & is_timed]
    split = split_by_time(times, is_timed, question.since, question.period) if len(reported_times) else None
    groupings = [grouping for grouping in store.groupings.values() if grouping.names]

    complaints, rising = _search(index, Quoter(store, scores, times), is_reported, groupings, split)
    shares = Shares(scores, is_reported, split.is_recent if split else np.zeros_like(is_reported))
    step, timeline = shares.timeline(times) if split else (0, [])
    specific, is_asked = [each for each in complaints if each.is_specific], LANGUAGE in store.groupings
    if LANGUAGE not in (it.field for it in groupings) and (is_asked or _is_multilingual(scores.languages[is_reported])):
        groupings.append(_languages(scores))
    commonest = varied(complaints, MAX_COMPLAINTS)
    return Insights(
        reviews=int(is_reported.sum()),
        share=shares.of(is_reported),
        repeats=int((store.is_repeat & is_since).sum()),
        corrected=int((scores.is_corrected & is_reported).sum()),
        without_time=int((~store.is_repeat & ~is_timed).sum()),
        span=(int(reported_times.min()), int(reported_times.max())) if split else None,
        period=shares.of_periods(split) if split else None,
        step=step,
        timeline=timeline,
        rising=rising,
        complaints=[Complaint(each.wording.text, len(each.reviews), each.wording.examples) for each in commonest],
        aspects=shares.by_aspect(specific),
        breakdowns=[shares.by_group(grouping, specific) for grouping in groupings],
    )


def _search(
    index: PhraseIndex, quoter: Quoter, is_reported: Array, groupings: Sequence[Grouping], split: Split | None
) -> tuple[list[Common], list[Rise]]:
    """Goes through the phrases once for both searches, and once more for the reviews of those that they chose."""
    common = CommonSearch(index, is_reported)
    rises = Rises(quoter.scores, groupings, split) if split and split.is_before.any() else None
    for postings in index.parts():
        common.count(postings)
        if rises:
            rises.test(postings)
    reviews_of = index.reviews_of({*common.keys, *(rises.keys if rises else ())})
    return common.complaints(reviews_of, quoter), rises.describe(reviews_of, quoter) if rises else []


def _is_multilingual(languages: Array) -> bool:
    counts = np.bincount(languages, minlength=2)[1:]
    return bool(counts.max() < (1 - _MISIDENTIFIED_SHARE) * counts.sum())


def _languages(scores: Scores) -> Grouping:
    codes = scores.model.classifier.vocabulary.languages
    groups = np.array([number if code else NO_GROUP for number, code in enumerate(codes)], np.int32)
    return Grouping(LANGUAGE, [code or "" for code in codes], groups[scores.languages])
