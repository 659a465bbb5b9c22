"""Renders the results of `insights` as one web page."""

from collections.abc import Iterator, Sequence
from pathlib import PurePath

from sentally.offline.insights.results import Breakdown, Complaint, Example, Rise, Row
from sentally.offline.report.insights import InsightsReport, day, duration, margin, percent, subject
from sentally.offline.report.markup import document, figures, html_table, note, section, text
from sentally.offline.report.share_charts import interval_bar, round_up, timeline_chart

_SHOWN_GROUPS = 12
_METHOD = (
    "Sentiment is the model's, except where people gave a label. Intervals are at 95%, and allow for chance but not "
    "for the model's errors. Times are in UTC."
)


def insights_page(report: InsightsReport) -> str:
    name = PurePath(report.source).name or report.source
    heading = f'<h1>What people complain about</h1><p class="lead">{text(name)}: {text(report.title)}</p>'
    return document(f"Sentally insights: {name}", heading + insights_body(report))


def insights_body(report: InsightsReport) -> str:
    """Returns the sections alone, for a page that has a frame of its own and the rules of page.css."""
    notes = f"<footer>{note(' '.join([*report.notes(), _METHOD]))}</footer>"
    return (
        "".join(_sections(report) if report.insights.reviews else ["<p>There are no reviews to analyse.</p>"]) + notes
    )


def _sections(report: InsightsReport) -> Iterator[str]:
    found = report.insights
    yield figures(report.headlines())
    if found.rising:
        yield section(f"Rising in the {report.recent}", *(_rise(rise, report) for rise in found.rising))
    else:
        yield section("Rising", f'<p class="calm">{text(report.why_nothing_rises())}</p>')
    if len(found.timeline) > 1:
        recent = found.period.start if found.period and found.can_compare else None
        caption = f"One point for every {duration(found.step)}. The band is the 95% interval."
        yield section(
            "Negative share over time", timeline_chart(found.timeline, found.step, recent, report.recent), note(caption)
        )
    if found.complaints:
        most = found.complaints[0].count
        items = "".join(_complaint(each, most) for each in found.complaints)
        caption = (
            "A review counts if one of its clauses complains in these words, in any order. Open a phrase for examples."
        )
        yield section("Common complaints", f'<div class="complaints">{items}</div>', note(caption))
    if found.aspects:
        caption = "The share of the reviews that mention an aspect which are negative about it."
        yield section("By aspect", _rows("Aspect", "Mentions", found.aspects, report), note(caption))
    yield from (_breakdown(each, report) for each in found.breakdowns if each.rows)


def _rise(rise: Rise, report: InsightsReport) -> str:
    rates = rise.count / rise.reviews, rise.before / max(rise.reviews_before, 1)
    rows = zip(
        (report.recent.capitalize(), "Before"),
        (rise.count, rise.before),
        (rise.reviews, rise.reviews_before),
        rates,
        strict=True,
    )
    bars = "".join(
        f"<dt>{text(name)}</dt><dd>{_bar(rate / max(rates))}</dd><dd><b>{count:,}</b> of {among:,}</dd>"
        for name, count, among, rate in rows
    )
    group = f"{text(rise.field or '')} <b><bdi>{text(rise.group)}</bdi></b>" if rise.group else "all reviews"
    head = f'<h3 dir="auto">{text(subject(rise))}</h3><p class="group">{group}</p><dl>{bars}</dl>'
    return f'<article class="rise"><div>{head}</div>{_examples(rise.examples)}</article>'


def _complaint(complaint: Complaint, most: int) -> str:
    summary = f"<bdi>{text(complaint.phrase)}</bdi>{_bar(complaint.count / most)}<span>{complaint.count:,}</span>"
    return f"<details><summary>{summary}</summary>{_examples(complaint.examples)}</details>"


def _bar(share: float) -> str:
    return f'<span class="bar"><span style="width: {share:.1%}"></span></span>'


def _examples(examples: Sequence[Example]) -> str:
    return f'<div class="examples">{"".join(map(_example, examples))}</div>'


def _example(example: Example) -> str:
    (start, end), written = example.span, example.text
    marked = f"<mark>{text(written[start:end])}</mark>" if start < end else ""
    about = " · ".join(filter(None, [day(example.time) if example.time else None, example.id and example.id[:60]]))
    return (
        f'<blockquote><p dir="auto">{text(written[:start])}{marked}{text(written[end:])}</p>{note(about)}</blockquote>'
    )


def _breakdown(breakdown: Breakdown, report: InsightsReport) -> str:
    table = _rows(breakdown.field, "Reviews", breakdown.rows[:_SHOWN_GROUPS], report)
    caption = f"These are the {_SHOWN_GROUPS} of {breakdown.groups:,} whose intervals start highest."
    return section(f"By {breakdown.field}", table, note(caption) if breakdown.groups > _SHOWN_GROUPS else "")


def _rows(kind: str, unit: str, rows: Sequence[Row], report: InsightsReport) -> str:
    top = round_up(max(row.share.interval[1] for row in rows))
    table = [
        [
            text(kind),
            unit,
            "Negative",
            f"Interval, 0 to {top:.0%}",
            text(report.recent.capitalize()),
            "Common complaints",
        ]
    ]
    for row in rows:
        bar = interval_bar(row.share, top, margin(row.share))
        recent = f'<span title="{margin(row.recent)}, of {row.recent.reviews:,}">{percent(row.recent)}</span>'
        phrases = ", ".join(f"<bdi>{text(phrase)}</bdi>" for phrase in row.complaints)
        table.append(
            [f"<bdi>{text(row.name)}</bdi>", f"{row.share.reviews:,}", percent(row.share), bar, recent, phrases]
        )
    if not report.insights.can_compare:
        table = [[*cells[:4], cells[5]] for cells in table]
    return f'<div class="shares">{html_table(table)}</div>'
