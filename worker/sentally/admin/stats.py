"""Counts labels by label and by labeler, and finds where labelers disagree."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

from sentally.labellog.counting import RecordsByLabeler, newest_live
from sentally.labellog.records import ERASURE, Outcome

DISAGREEMENTS_SHOWN = 20


@dataclass
class LabelerStats:
    labels: Counter[str] = field(default_factory=Counter)
    retracted: int = 0
    shared: int = 0  # labels of reviews that somebody else has labelled too
    disputed: int = 0  # those of them on which another labeler disagrees


@dataclass
class Stats:
    labels: Counter[str] = field(default_factory=Counter)  # reviews, by the label that counts
    labelers: defaultdict[str, LabelerStats] = field(default_factory=lambda: defaultdict(LabelerStats))
    disagreements: int = 0
    examples: dict[str, dict[str, str]] = field(default_factory=dict)  # of disagreements: by id, then by labeler


def count_labels(reviews: Iterable[RecordsByLabeler]) -> Stats:
    stats = Stats()
    for by_labeler in reviews:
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
    return stats
