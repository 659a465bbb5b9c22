"""Defines what the analysis finds. Times are in milliseconds since 1970."""

from dataclasses import dataclass, replace
from typing import Literal

from sentally_model.evaluation.measures import wilson_interval

_LONGEST_WORD = 20


@dataclass(frozen=True)
class Share:
    """Counts the reviews that have a label, and the negative ones among them."""

    reviews: int
    negative: int

    @property
    def value(self) -> float:
        return self.negative / self.reviews if self.reviews else 0.0

    @property
    def interval(self) -> tuple[float, float]:
        """Returns the 95% interval, which allows for chance but not for the model's errors."""
        return wilson_interval(self.negative, self.reviews)


@dataclass(frozen=True)
class Point:
    start: int
    share: Share


@dataclass(frozen=True)
class Row:
    """Describes an aspect or a group: in all, in the recent period, and by its commonest complaints."""

    name: str
    share: Share
    recent: Share
    complaints: list[str]


@dataclass(frozen=True)
class Breakdown:
    """Holds a field's groups, those that are most surely negative first. `groups` counts them all."""

    field: str
    groups: int
    rows: list[Row]


@dataclass(frozen=True)
class Example:
    """Holds a passage of a review. `span` is where the phrase is in it, in characters, and may be empty."""

    id: str | None
    time: int | None
    text: str
    span: tuple[int, int]

    def shortened(self, characters: int) -> "Example":
        """Returns about that much of the text around the span, cut between words where there are spaces.

        >>> short = Example(None, None, "We loved it at first, but the lid cracked in a week", (30, 41)).shortened(24)
        >>> short.text, short.text[slice(*short.span)]
        ('…the lid cracked in a…', 'lid cracked')
        """
        text, start, end = self.text, self.span[0], min(self.span[1], self.span[0] + characters)
        first = max(min((start + end - characters) // 2, len(text) - characters), 0)
        last = first + characters
        if first:
            first = text.find(" ", first - 1, min(start, first + _LONGEST_WORD)) + 1 or first
        if last < len(text) and (blank := text.rfind(" ", max(end, last - _LONGEST_WORD), last + 1)) > 0:
            last = blank
        opening, closing = "…" * (first > 0), "…" * (last < len(text))
        shift = len(opening) - first
        return replace(self, text=opening + text[first:last] + closing, span=(start + shift, end + shift))


@dataclass(frozen=True)
class Complaint:
    phrase: str
    count: int
    examples: list[Example]


Kind = Literal["phrase", "aspect", "label"]


@dataclass(frozen=True)
class Rise:
    """Says that `count` of the group's recent `reviews` have a complaint, against `before` of its `reviews_before`.

    The complaint is a phrase, any about the aspect that `phrase` names, or a negative label. A `group` of None is all.
    """

    phrase: str
    kind: Kind
    field: str | None
    group: str | None
    count: int
    reviews: int
    before: int
    reviews_before: int
    p_value: float
    examples: list[Example]


@dataclass(frozen=True)
class Period:
    """Describes the recent time, which ends with the newest review, and what it is compared with."""

    start: int
    length: int
    recent: Share
    before: Share


@dataclass(frozen=True)
class Insights:
    reviews: int
    share: Share
    repeats: int
    corrected: int
    without_time: int
    span: tuple[int, int] | None
    """The times of the oldest and the newest review. This and the next three are empty if no review has a time."""
    period: Period | None
    step: int
    timeline: list[Point]
    rising: list[Rise]
    complaints: list[Complaint]
    aspects: list[Row]
    breakdowns: list[Breakdown]

    @property
    def can_compare(self) -> bool:
        """Returns whether there were reviews both in the recent period and before it."""
        return bool(self.period and self.period.recent.reviews and self.period.before.reviews)
