"""Describes a request to retract many labels at once: all of one review, or all by one labeler."""

from dataclasses import dataclass

from sentally.labellog.records import LabelRecord

_AFTER_EVERYTHING = 2**63 - 1


@dataclass(frozen=True)
class Withdrawal:
    """Retracts the matching labels that came through one feedback partition before an offset.

    A command sends one for every partition. Each then comes after whatever was still queued there, whatever the clocks
    say and whichever replica is the learner.

    A feedback topic that was recreated starts its offsets over, and may have fewer partitions. So the log can have
    stray labels, from beyond the topic's end. They are matched by timestamp, and spread over the partitions.
    """

    id: str | None
    labeler: str | None
    since: int | None
    partitions: int = 1  # of the feedback topic, when the command ran
    # With the defaults, it comes after every label, as a dry run needs.
    partition: int = 0
    offset: int = _AFTER_EVERYTHING
    strays_before: int = _AFTER_EVERYTHING

    def matches(self, label: LabelRecord) -> bool:
        """Returns whether this retracts the label. A later label never matches, so reading this again does no harm."""
        is_named = label.id == self.id if self.id else label.labeler == self.labeler
        return is_named and label.labeled_at >= (self.since or 0) and self._follows(label)

    def retraction(self, label: LabelRecord, partition: int, offset: int, sent_at: int) -> LabelRecord:
        """Returns the draft that takes a matching label back, for this withdrawal's message at that place.

        A revoked file may be taught again, so a revoke remembers the label in a field of its own.
        """
        draft = label.retraction(partition, offset, sent_at)
        return draft._replace(retracted_label=label.label) if self.id else draft._replace(revoked_label=label.label)

    def _follows(self, label: LabelRecord) -> bool:
        if label.partition == self.partition and label.offset < self.offset:
            return True
        return label.partition % self.partitions == self.partition and label.sent_at < self.strays_before
