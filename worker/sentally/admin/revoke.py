"""Works out what a withdrawal would change."""

from collections import Counter
from dataclasses import dataclass, field
from itertools import islice

from sentally.labellog.counting import newest_live
from sentally.labellog.store import Store
from sentally.labellog.withdrawal import Withdrawal

BATCH_LABELS = 2000


@dataclass
class WithdrawalEffect:
    """Counts the labels that a withdrawal retracts, and the reviews whose label changes."""

    retracted: Counter[tuple[str, str | None]] = field(default_factory=Counter)  # by labeler and label
    changes: Counter[tuple[str | None, str | None]] = field(default_factory=Counter)  # reviews, by label before, after


def dry_run(withdrawal: Withdrawal, scratch: Store) -> WithdrawalEffect:
    """Applies a withdrawal to a scratch copy of the records, and returns what it changed."""
    effect, matches = WithdrawalEffect(), scratch.matching(withdrawal)
    while taken := list(islice(matches, BATCH_LABELS)):
        ids = {record.id for record in taken}
        before = scratch.records_by_review(ids)
        retractions = [record._replace(label=None, text=None) for record in taken]
        scratch.put((record, record.encode()) for record in retractions)
        effect.retracted.update((record.labeler, record.label) for record in taken)
        for review, after in scratch.records_by_review(ids).items():
            old, new = (current and current.label for current in map(newest_live, (before[review], after)))
            if old != new:
                effect.changes[old, new] += 1
    return effect
