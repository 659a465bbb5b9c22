"""Works out what a withdrawal would change."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from sentally.errors import SentallyError
from sentally.labellog.counting import newest_live
from sentally.labellog.records import LabelRecord, digest_of
from sentally.labellog.store import Store
from sentally.labellog.withdrawal import Withdrawal
from sentally.messages.dead_letters import Refused
from sentally.messages.feedback import labeler_name
from sentally.messages.reviews import join_title


class NoMatch(SentallyError):
    """A withdrawal names a review or a labeler that has no label."""

    @classmethod
    def of(cls, withdrawal: Withdrawal) -> "NoMatch":
        if withdrawal.id:
            return cls(
                f"the review {withdrawal.id!r} has no label to take back. "
                "A file's ids count only if it was taught with --id-column; `labels export` shows the ids in use"
            )
        since = " since then" if withdrawal.since else ""
        return cls(f"{withdrawal.labeler!r} has no label{since} to take back; `labels stats` lists the labelers")


@dataclass
class WithdrawalEffect:
    """Counts the labels that a withdrawal retracts, and the reviews whose label changes."""

    retracted: Counter[tuple[str, str | None]] = field(default_factory=Counter)  # by labeler and label
    changes: Counter[tuple[str | None, str | None]] = field(default_factory=Counter)  # reviews, by label before, after


def dry_run(withdrawal: Withdrawal, store: Store) -> WithdrawalEffect:
    ids = [withdrawal.id] if withdrawal.id else store.ids_labelled_by(withdrawal.labeler, withdrawal.since or 0)
    return effect_of(ids, withdrawal.matches, store)


def effect_of(ids: Iterable[str], matches: Callable[[LabelRecord], bool], store: Store) -> WithdrawalEffect:
    """Returns what would change if the matching labels of these reviews were retracted."""
    effect = WithdrawalEffect()
    for _, before in store.each_review(dict.fromkeys(ids)):
        after = {labeler: record for labeler, record in before.items() if not (record.label and matches(record))}
        effect.retracted.update((labeler, before[labeler].label) for labeler in before.keys() - after.keys())
        old, new = (current and current.label for current in map(newest_live, (before, after)))
        if old != new:
            effect.changes[old, new] += 1
    return effect


def strays_before(withdrawal: Withdrawal, store: Store, ends: Mapping[int, int]) -> int:
    """Returns a time after every matching label from beyond the ends of the feedback partitions, or 0 if none is.

    The ends must have been asked for after the log was read.
    """
    strays = (label for label in store.matching(withdrawal) if label.offset >= ends.get(label.partition, 0))
    return max((label.sent_at + 1 for label in strays), default=0)


def names_dead_letter(withdrawal: Withdrawal, fields: dict[str, Any]) -> bool:
    """Returns whether the fields of a dead letter name the withdrawal's review or labeler."""
    with suppress(Refused):
        if withdrawal.id:
            given = fields.get("id")
            return withdrawal.id in (str(given), digest_of(join_title(fields.get("title"), fields.get("text"))))
        return labeler_name(fields.get("labeler")) == withdrawal.labeler
    return False
