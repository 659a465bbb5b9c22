"""Counts the labels, and measures how far the model and each labeler can be trusted."""

import heapq
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from operator import attrgetter

from sentally.admin.cross_validation import CrossValidation, Judgement
from sentally.admin.timeline import Timeline
from sentally.labellog.counting import RecordsByLabeler, newest_live
from sentally.labellog.records import ERASURE, LabelRecord, Outcome
from sentally_model import Recipe
from sentally_model.evaluation.measures import Measures

DISAGREEMENTS_SHOWN = 20
MAX_SUSPECTS = 100
AUDITED_REVIEWS = 2000


@dataclass
class LabelerStats:
    labels: Counter[str] = field(default_factory=Counter)
    retracted: int = 0
    shared: int = 0  # labels of reviews that somebody else has labelled too
    disputed: int = 0  # those of them on which another labeler disagrees
    judged: int = 0  # labels of texts that a model without this labeler's reviews has evidence about
    confirmed: int = 0  # those of them that it agrees with


@dataclass
class Accuracy:
    """Says how often the model was right about the newest reviews of the fair sample, before it learned them."""

    reviews: int
    share: float
    margin: float  # half of the 95% Wilson interval


@dataclass
class Suspect:
    """Names a label that counts for its review, and that neither another labeler nor a model without it gives."""

    id: str
    labeler: str
    label: str
    predicted: str
    probability: float  # of the label that was given


@dataclass
class Stats:
    labels: Counter[str] = field(default_factory=Counter)  # reviews, by the label that counts
    labelers: defaultdict[str, LabelerStats] = field(default_factory=lambda: defaultdict(LabelerStats))
    disagreements: int = 0
    examples: dict[str, dict[str, str]] = field(default_factory=dict)  # of disagreements: by id, then by labeler
    accuracy: Accuracy | None = None
    suspects: list[Suspect] = field(default_factory=list)  # the least probable first
    timeline: Timeline = field(default_factory=Timeline)  # live labels, by their time


def count_labels(
    reviews: Iterable[RecordsByLabeler], recipe: Recipe | None = None, max_suspects: int = MAX_SUSPECTS
) -> Stats:
    """Holds every live label in memory. Without a recipe, the labels are judged by the default one."""
    stats = Stats()
    live: list[LabelRecord] = []
    unconfirmed: dict[str, LabelRecord] = {}
    for by_labeler in reviews:
        _count_review(by_labeler, stats)
        live += (record for record in by_labeler.values() if record.label)
        if (current := newest_live(by_labeler)) and sum(it.label == current.label for it in by_labeler.values()) == 1:
            unconfirmed[current.id] = current
    if not live:
        return stats
    stats.accuracy, stats.timeline = _live_accuracy(live), _timeline(live)
    validation = CrossValidation(live, recipe or _default_recipe({label.label or "" for label in live}))
    for label, predicted, _ in validation.by_labeler():
        stats.labelers[label.labeler].judged += 1
        stats.labelers[label.labeler].confirmed += predicted == label.label
    judgements = (it for it in validation.by_review() if it.label is unconfirmed.get(it.label.id))
    stats.suspects = _suspects(judgements, max_suspects)
    return stats


def _count_review(by_labeler: RecordsByLabeler, stats: Stats) -> None:
    live = {labeler: record.label for labeler, record in by_labeler.items() if record.label}
    disputed = len(set(live.values())) > 1
    for labeler, record in by_labeler.items():
        if labeler == ERASURE:
            continue
        theirs = stats.labelers[labeler]
        if record.label:
            theirs.labels[record.label] += 1
            theirs.shared += len(live) > 1
            theirs.disputed += disputed
        elif record.outcome != Outcome.MOVED:
            theirs.retracted += 1
    if current := newest_live(by_labeler):
        stats.labels[live[current.labeler]] += 1
        stats.disagreements += disputed
        if disputed and len(stats.examples) < DISAGREEMENTS_SHOWN:
            stats.examples[current.id] = live


def _default_recipe(labels: set[str]) -> Recipe:
    return Recipe(labels=tuple(sorted(labels if len(labels) > 1 else {*labels, *Recipe().labels})))


def _live_accuracy(live: list[LabelRecord]) -> Accuracy | None:
    """Goes by each review's newest audit label. A prediction without evidence counts as wrong."""
    by_review = {label.id: label for label in sorted((it for it in live if it.audit), key=attrgetter("order"))}
    newest = heapq.nlargest(AUDITED_REVIEWS, by_review.values(), key=attrgetter("order"))
    if not newest:
        return None
    right = sum(label.predicted == label.label for label in newest)
    measures = Measures(["right", "wrong"])
    measures.confusion[0] = right, len(newest) - right
    return Accuracy(len(newest), measures.accuracy, measures.margin)


def _timeline(live: list[LabelRecord]) -> Timeline:
    times = [label.labeled_at for label in live]
    timeline = Timeline.spanning(min(times), max(times))
    for label in live:
        timeline.add(label.labeled_at, label.label or "")
    return timeline


def _suspects(judgements: Iterable[Judgement], limit: int) -> list[Suspect]:
    doubted = (it for it in judgements if it.predicted != it.label.label)
    return [
        Suspect(label.id, label.labeler, label.label or "", predicted, probability)
        for label, predicted, probability in heapq.nsmallest(limit, doubted, key=attrgetter("probability"))
    ]
