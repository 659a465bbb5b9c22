"""Prints the results of `insights` for a terminal."""

from collections.abc import Sequence

from sentally import clock
from sentally.offline.insights.periods import DAY
from sentally.offline.insights.results import Example, Row
from sentally.offline.report.insights import InsightsReport, counted, duration, group_name, margin, percent, subject
from sentally.offline.report.text import print_table
from sentally.terminal import printable, stdout

_SHOWN_GROUPS, _SHOWN_POINTS = 10, 10
_QUOTED_CHARACTERS = 70
_BAR_CELLS = 30


def print_insights(report: InsightsReport) -> None:
    found = report.insights
    _heading(f"{report.source}: {report.title}")
    if found.reviews:
        print_table(report.headlines(), header=False, left=(0, 2))
        _print_rising(report)
        _print_complaints(report)
        _print_rows("Aspect", "Mentions", found.aspects, report)
        for each in found.breakdowns:
            _print_rows(each.field, "Reviews", each.rows[:_SHOWN_GROUPS], report)
            if each.groups > _SHOWN_GROUPS:
                stdout.print(f"These are the most negative of {each.groups:,}.")
        _print_timeline(report)
    if notes := report.notes():
        stdout.print("\n" + "\n".join(map(printable, notes)))


def _heading(title: str) -> None:
    stdout.print()
    stdout.print(printable(title), style="bold")


def _print_rising(report: InsightsReport) -> None:
    _heading(f"Rising in the {report.recent}" if report.insights.rising else "Rising")
    for rise in report.insights.rising:
        now = f"{rise.count:,} of {counted(rise.reviews, 'review')}"
        before = f"{rise.before:,} of {rise.reviews_before:,}"
        stdout.print(printable(f"{subject(rise)}, in {group_name(rise)}: {now}, against {before} before"))
        for example in rise.examples:
            stdout.print(printable(f"    {_quote(example)}"))
    if not report.insights.rising:
        stdout.print(report.why_nothing_rises())


def _print_complaints(report: InsightsReport) -> None:
    if rows := [[each.phrase, f"{each.count:,}", _quote(each.examples[0])] for each in report.insights.complaints]:
        stdout.print()
        print_table([["Common complaints", "Reviews", "Example"], *rows], left=(0, 2))


def _print_rows(kind: str, unit: str, rows: Sequence[Row], report: InsightsReport) -> None:
    if not rows:
        return
    table = [[kind, unit, "Negative", "95% interval", report.recent.capitalize(), "Complaints"]]
    for row in rows:
        shares = percent(row.share), margin(row.share), percent(row.recent)
        table.append([row.name, f"{row.share.reviews:,}", *shares, ", ".join(row.complaints)])
    if not report.insights.can_compare:
        table = [[*cells[:4], cells[5]] for cells in table]
    stdout.print()
    print_table(table, left=(0, len(table[0]) - 1))


def _print_timeline(report: InsightsReport) -> None:
    points, step = report.insights.timeline[-_SHOWN_POINTS:], report.insights.step
    if len(points) < 2:
        return
    highest = max(point.share.value for point in points) or 1
    table = [[f"{duration(step).capitalize()} from (UTC)", "Reviews", "Negative", "95% interval", ""]]
    for point in points:
        start, share = clock.format_time(point.start)[: 10 if step >= DAY else 16].replace("T", " "), point.share
        bar = "#" * round(_BAR_CELLS * share.value / highest)
        table.append([start, f"{share.reviews:,}", percent(share), margin(share), bar])
    stdout.print()
    print_table(table, left=(0, 4))


def _quote(example: Example) -> str:
    return f"“{example.shortened(_QUOTED_CHARACTERS).text}”"
