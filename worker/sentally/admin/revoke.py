"""What taking labels back would change."""

from collections import Counter
from dataclasses import dataclass, field

from sentally.labellog.counting import newest_live
from sentally.labellog.store import Store
from sentally.labellog.withdrawal import Withdrawal
from sentally.terminal import printable, stdout

BATCH_LABELS = 2000


@dataclass
class Effect:
    retracted: Counter[tuple[str, str | None]] = field(default_factory=Counter)  # by labeler and label
    changes: Counter[tuple[str | None, str | None]] = field(default_factory=Counter)  # reviews, by label before, after


def rehearse(withdrawal: Withdrawal, scratch: Store) -> Effect:
    """Carries a withdrawal out on a command's own copy of the records."""
    effect = Effect()
    while taken := scratch.matching(withdrawal, BATCH_LABELS):
        ids = {record.id for record in taken}
        before = scratch.opinions(ids)
        retractions = [record._replace(label=None, text=None) for record in taken]
        scratch.put((record, record.encode()) for record in retractions)
        effect.retracted.update((record.labeler, record.label) for record in taken)
        for review, after in scratch.opinions(ids).items():
            old, new = (current and current.label for current in map(newest_live, (before[review], after)))
            if old != new:
                effect.changes[old, new] += 1
    return effect


def show_effect(effect: Effect, queued: int) -> None:
    stdout.print(f"Live labels to take back: {effect.retracted.total():,}")
    for (labeler, label), count in effect.retracted.most_common():
        stdout.print(printable(f"  {count:,} {label} by {labeler}"))
    stdout.print(f"Reviews whose label changes: {effect.changes.total():,}")
    for (old, new), count in effect.changes.most_common():
        stdout.print(printable(f"  {count:,} from {old} to {new or 'no label'}"))
    if queued:
        stdout.print(f"Whatever matches among about {queued:,} queued messages is taken back too.")
    stdout.print("Dead letters that match will not be replayed.")
