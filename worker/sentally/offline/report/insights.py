"""Holds the results of `insights`, and puts them into words and into JSON."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from sentally import clock
from sentally.offline.files.values import valid_unicode
from sentally.offline.insights.periods import DAY, HOUR, MINUTE
from sentally.offline.insights.results import Example, Insights, Rise, Row, Share


@dataclass(frozen=True)
class InsightsReport:
    source: str
    """The name of the file or the topic."""
    insights: Insights
    skipped: Mapping[str, int] = field(default_factory=dict)

    @property
    def title(self) -> str:
        found, reviews = self.insights, counted(self.insights.reviews, "review")
        return f"{reviews} from {' to '.join(dict.fromkeys(map(day, found.span)))}" if found.span else reviews

    @property
    def recent(self) -> str:
        """Returns the recent period's name, such as "last 7 days"."""
        return f"last {duration(self.insights.period.length)}" if self.insights.period else ""

    def headlines(self) -> list[tuple[str, str, str]]:
        """Returns the main figures, each as a name, a value and a remark."""
        found, period = self.insights, self.insights.period
        shares = {"Negative": found.share}
        if period and found.can_compare:
            shares |= {self.recent.capitalize(): period.recent, "Before that": period.before}
        return [
            (name, percent(share), f"{margin(share)}, of {counted(share.reviews, 'review')}")
            for name, share in shares.items()
        ]

    def why_nothing_rises(self) -> str:
        if not self.insights.period:
            return "The reviews have no times, so nothing can be compared."
        if not self.insights.can_compare:
            return f"There are no reviews before the {self.recent} to compare with."
        return f"No complaint has risen in the {self.recent} by more than chance explains."

    def notes(self) -> list[str]:
        """Returns how many reviews were treated differently, and why."""
        found = self.insights
        counts = {
            "Without a label, as the model has no evidence, and so in no share": found.reviews - found.share.reviews,
            "Labelled by people": found.corrected,
            "Without a time": found.without_time if found.span else 0,
            "Left out (a repeat)": found.repeats,
            **{f"Left out ({reason})": count for reason, count in self.skipped.items()},
        }
        return [f"{what}: {count:,}." for what, count in counts.items() if count]

    def to_json(self) -> dict[str, Any]:
        found, period = self.insights, self.insights.period
        return {
            "source": valid_unicode(self.source),
            **_share_json(found.share),
            "reviews": found.reviews,
            "no_label": found.reviews - found.share.reviews,
            "corrected": found.corrected,
            "no_time": found.without_time,
            "skipped": {**self.skipped, **({"a repeat": found.repeats} if found.repeats else {})},
            "period": period
            and {
                "start": clock.format_time(period.start),
                "end": clock.format_time(period.start + period.length - 1),
                "recent": _share_json(period.recent),
                "before": _share_json(period.before),
            },
            "rising": [vars(rise) | {"examples": _examples_json(rise.examples)} for rise in found.rising],
            "complaints": [vars(each) | {"examples": _examples_json(each.examples)} for each in found.complaints],
            "timeline": [{"start": clock.format_time(it.start), **_share_json(it.share)} for it in found.timeline],
            "aspects": [_row_json("aspect", row) for row in found.aspects],
            "groups": {each.field: [_row_json("group", row) for row in each.rows] for each in found.breakdowns},
        }


def subject(rise: Rise) -> str:
    return f"complaints about {rise.phrase}" if rise.kind == "aspect" else rise.phrase


def group_name(rise: Rise) -> str:
    return f"{rise.field} {rise.group}" if rise.field else "all reviews"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def percent(share: Share) -> str:
    return f"{share.value:.1%}" if share.reviews else "–"


def margin(share: Share) -> str:
    low, high = share.interval
    return f"{low:.1%} to {high:.1%}" if share.reviews else "–"


def duration(milliseconds: int) -> str:
    """Returns a length of time, rounded.

    >>> [duration(hours * HOUR) for hours in (1, 24, 36, 168)]
    ['hour', 'day', '36 hours', '7 days']
    """
    minutes = max(round(milliseconds / MINUTE), 1)
    units = (DAY // MINUTE, "day"), (HOUR // MINUTE, "hour"), (1, "minute")
    size, unit = next((size, unit) for size, unit in units if minutes % size == 0 or minutes >= 3 * size)
    count = round(minutes / size)
    return unit if count == 1 else counted(count, unit)


def moment(time: int) -> datetime:
    return datetime.fromisoformat(clock.format_time(time))


def day(time: int) -> str:
    return f"{moment(time).day} {moment(time):%b %Y}"


def _share_json(share: Share) -> dict[str, Any]:
    low, high = share.interval
    return {**vars(share), "negative_share": share.value if share.reviews else None, "low": low, "high": high}


def _row_json(key: str, row: Row) -> dict[str, Any]:
    return {key: row.name, **_share_json(row.share), "recent": _share_json(row.recent), "complaints": row.complaints}


def _examples_json(examples: list[Example]) -> list[dict[str, Any]]:
    return [vars(each) | {"time": each.time and clock.format_time(each.time)} for each in examples]
