"""Prints what the commands that read or change labels have found or done."""

from collections import Counter

from rich.table import Table

from sentally.admin.erase import Remainder
from sentally.admin.revoke import WithdrawalEffect
from sentally.admin.stats import Stats
from sentally.admin.submission import SubmissionResult
from sentally.messages.dead_letters import Reason
from sentally.settings import Settings
from sentally.terminal import printable, stdout

_LEFT_OUT = {Reason.TOO_LARGE: "whose text is too large for a Kafka record", Reason.ERASED: "whose review is erased"}
_IDS_SHOWN = 10
_HOUR = 3_600_000


def print_stats(stats: Stats) -> None:
    counts = ", ".join(f"{count:,} {label}" for label, count in sorted(stats.labels.items()))
    stdout.print(printable(f"{stats.labels.total():,} reviews have a label" + (f": {counts}" if counts else "")))
    if not stats.labelers:
        return
    if accuracy := stats.accuracy:
        stdout.print(
            f"Live accuracy: {accuracy.share:.1%} ± {accuracy.margin:.1%}, on {accuracy.reviews:,} audit labels"
        )
    stdout.print("", _labeler_table(stats))
    stdout.print(
        "Others: agreement on the shared reviews. Model: agreement with a model without that labeler's reviews."
    )
    stdout.print(f"\nReviews on which labelers disagree: {stats.disagreements:,}")
    for review, by_labeler in stats.examples.items():
        stdout.print(printable(f"  {review}: " + ", ".join(f"{who} says {label}" for who, label in by_labeler.items())))
    if stats.suspects:
        stdout.print("\nLabels most likely wrong:")
    for it in stats.suspects[:_IDS_SHOWN]:
        stdout.print(printable(f"  {it.id}: {it.labeler} says {it.label}, and the model {it.predicted}"))


def _labeler_table(stats: Stats) -> Table:
    labels = sorted({label for theirs in stats.labelers.values() for label in theirs.labels})
    table = Table(box=None)
    table.add_column("labeler", overflow="fold")
    for heading in (*labels, "retracted", "shared", "disputed", "others", "model"):
        table.add_column(printable(heading), justify="right")
    for labeler, theirs in sorted(stats.labelers.items(), key=lambda item: -item[1].labels.total()):
        numbers = *(theirs.labels[label] for label in labels), theirs.retracted, theirs.shared, theirs.disputed
        shares = (theirs.shared - theirs.disputed, theirs.shared), (theirs.confirmed, theirs.judged)
        agreement = (f"{part / whole:.0%}" if whole else "-" for part, whole in shares)
        table.add_row(printable(labeler), *(f"{number:,}" for number in numbers), *agreement)
    return table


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


def print_left_out(left_out: Counter[Reason]) -> None:
    for reason, count in left_out.items():
        stdout.print(f"Left out {count:,} {_LEFT_OUT[reason]}.")


def print_erased(reviews: int, retracted: int, without_text: list[str]) -> None:
    stdout.print(f"Done: {reviews:,} reviews erased, {retracted:,} labels taken back. Later labels will be refused.")
    if without_text:
        shown = ", ".join(without_text[:_IDS_SHOWN]) + (", …" if len(without_text) > _IDS_SHOWN else "")
        stdout.print(printable(f"Of {len(without_text):,} only the id is erased, as no text was found: {shown}"))


def print_remainders(remainders: list[Remainder]) -> None:
    stdout.print("The text may remain in:")
    for topic, milliseconds, is_known in remainders:
        if not is_known:
            how_long = "as long as its settings say, which this login may not read"
        elif milliseconds is None:
            how_long = "with no time limit under its settings"
        else:
            hours = -(-milliseconds // _HOUR)
            how_long = f"up to {-(-hours // 24):,} days" if hours > 48 else f"up to {hours} h"
        stdout.print(f"  {topic}: {how_long}")
    stdout.print("  a stopped replica's state folder: until it has run again, or is removed")
    stdout.print("  earlier exports and snapshots, backups and labeling tools: until you delete it there")


def describe_result(result: SubmissionResult | None, sent: int, settings: Settings) -> str:
    if result is None:
        return f"No worker is running. The next one to start will find this in {settings.topics.feedback}."
    parts = [f"{count:,} {outcome}" for outcome, count in result.outcomes.most_common()]
    if (unchanged := sent - result.outcomes.total() - result.refusals.total()) > 0:
        parts.append(f"{unchanged:,} unchanged (known already, or outdated by a later decision)")
    parts.append(f"{result.refusals.total():,} refused")
    reasons = ", ".join(f"{count:,} {reason}" for reason, count in result.refusals.most_common())
    return f"Done: {', '.join(parts)}" + (f" ({reasons}; see {settings.topics.dead_letters})." if reasons else ".")
