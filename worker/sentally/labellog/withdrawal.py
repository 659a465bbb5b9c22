"""Describes a request to retract many labels at once: all of one review, or all by one labeler."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Withdrawal:
    """Retracts the matching labels that came through its own partition.

    A command sends one to every partition. Each then comes after whatever was still queued there, whatever the clocks
    say and whichever replica is the learner.
    """

    id: str | None
    labeler: str | None
    since: int | None
    partitions: int = 1
    # Where and when it arrived. The defaults stand for one that comes after everything.
    partition: int = 0
    offset: int = 2**63 - 1
    sent_at: int = 0
