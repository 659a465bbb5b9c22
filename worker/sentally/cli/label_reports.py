"""Prints what the commands that read or change labels have found or done."""

from rich.table import Table

from sentally.admin.revoke import WithdrawalEffect
from sentally.admin.stats import Stats
from sentally.admin.submission import SubmissionResult
from sentally.settings import Settings
from sentally.terminal import printable, stdout


def print_stats(stats: Stats) -> None:
    counts = ", ".join(f"{count:,} {label}" for label, count in sorted(stats.labels.items()))
    stdout.print(printable(f"{stats.labels.total():,} reviews have a label" + (f": {counts}" if counts else "")))
    if not stats.labelers:
        return
    labels = sorted({label for theirs in stats.labelers.values() for label in theirs.labels})
    table = Table(box=None)
    table.add_column("labeler", overflow="fold")
    for heading in (*labels, "retracted", "shared", "disputed"):
        table.add_column(printable(heading), justify="right")
    for labeler, theirs in sorted(stats.labelers.items(), key=lambda item: -item[1].labels.total()):
        numbers = *(theirs.labels[label] for label in labels), theirs.retracted, theirs.shared, theirs.disputed
        table.add_row(printable(labeler), *(f"{number:,}" for number in numbers))
    stdout.print("", table, f"\nReviews on which labelers disagree: {stats.disagreements:,}")
    for review, by_labeler in stats.examples.items():
        stdout.print(printable(f"  {review}: " + ", ".join(f"{who} says {label}" for who, label in by_labeler.items())))


def print_effect(effect: WithdrawalEffect, queued: int) -> None:
    stdout.print(f"Live labels to take back: {effect.retracted.total():,}")
    for (labeler, label), count in effect.retracted.most_common():
        stdout.print(printable(f"  {count:,} {label} by {labeler}"))
    stdout.print(f"Reviews whose label changes: {effect.changes.total():,}")
    for (old, new), count in effect.changes.most_common():
        stdout.print(printable(f"  {count:,} from {old} to {new or 'no label'}"))
    if queued:
        stdout.print(f"Whatever matches among about {queued:,} queued messages is taken back too.")
    stdout.print("Dead letters that match will not be replayed.")


def describe_result(result: SubmissionResult | None, sent: int, settings: Settings) -> str:
    if result is None:
        return f"No worker is running. The next one to start will find this in {settings.topics.feedback}."
    parts = [f"{count:,} {outcome}" for outcome, count in result.outcomes.most_common()]
    if (outdated := sent - result.outcomes.total() - result.refusals.total()) > 0:
        parts.append(f"{outdated:,} outdated by a newer label")
    parts.append(f"{result.refusals.total():,} refused")
    reasons = ", ".join(f"{count:,} {reason}" for reason, count in result.refusals.most_common())
    return f"Done: {', '.join(parts)}" + (f" ({reasons}; see {settings.topics.dead_letters})." if reasons else ".")
