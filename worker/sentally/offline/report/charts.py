"""Draws the report's two charts, as inline SVG."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from sentally_model.evaluation.measures import Bin
from sentally_model.evaluation.protocols import Point

_MIN_BIN_EXAMPLES = 10
_WIDTH, _HEIGHT = 480, 320
_LEFT, _RIGHT, _TOP, _BOTTOM = 56, 460, 14, 272


@dataclass(frozen=True)
class Axis:
    title: str
    low: float
    high: float
    ticks: dict[float, str]

    def place(self, value: float, start: int, end: int) -> float:
        return round(start + (end - start) * (value - self.low) / (self.high - self.low), 1)


def learning_chart(curve: Sequence[Point], baseline: float, *, logarithmic: bool) -> str:
    """Plots accuracy by the number of examples learned. A logarithmic axis starts with none, just before 10."""
    most = max(1, curve[-1].learned)
    if logarithmic:
        powers = {float(power): f"{10**power:,}" for power in range(1, len(str(most)))}
        x_axis = Axis("Examples learned", 0.5, math.log10(max(most, 10)), {0.5: "0", **powers})
        places = [max(0.5, math.log10(point.learned or 1)) for point in curve]
    else:
        x_axis = Axis("Examples learned", 0, most, {most * part / 4: f"{most * part // 4:,}" for part in range(5)})
        places = [point.learned for point in curve]
    dots = [
        (place, point.accuracy, f"{point.accuracy:.1%} after {point.learned:,}")
        for place, point in zip(places, curve, strict=True)
    ]
    y_axis = _percent_axis("Accuracy", min(baseline - 0.01, *(point.accuracy for point in curve)))
    return _chart(x_axis, y_axis, dots, guide=(baseline, baseline))


def reliability_chart(bins: Sequence[Bin]) -> str:
    """Plots accuracy against confidence. It leaves out bins of a few examples, whose accuracy is noise."""
    bins = [each for each in bins if each.examples >= _MIN_BIN_EXAMPLES] or bins
    x_axis = _percent_axis("Confidence", bins[0].low)
    y_axis = _percent_axis("Accuracy", min(x_axis.low, *(each.accuracy for each in bins)))
    dots = [(each.confidence, each.accuracy, f"{each.accuracy:.1%} of {each.examples:,} right") for each in bins]
    return _chart(x_axis, y_axis, dots, guide=(x_axis.low, 1))


def _percent_axis(title: str, least: float) -> Axis:
    first = min(5, max(0, math.floor(least * 10 + 1e-9)))
    return Axis(title, first / 10, 1, {tenth / 10: f"{tenth * 10}%" for tenth in range(first, 11)})


def _chart(x_axis: Axis, y_axis: Axis, dots: Sequence[tuple[float, float, str]], guide: tuple[float, float]) -> str:
    """Draws a line through the dots, and a dashed guide from one height at the left to another at the right."""

    def x(value: float) -> float:
        return x_axis.place(value, _LEFT, _RIGHT)

    def y(value: float) -> float:
        return y_axis.place(value, _BOTTOM, _TOP)

    parts = [f'<svg viewBox="0 0 {_WIDTH} {_HEIGHT}" role="img" aria-label="{y_axis.title} by {x_axis.title.lower()}">']
    for value, text in y_axis.ticks.items():
        parts.append(f'<path class="grid" d="M{_LEFT} {y(value)}H{_RIGHT}"/>')
        parts.append(f'<text x="{_LEFT - 8}" y="{y(value) + 4}" text-anchor="end">{text}</text>')
    parts += [f'<text x="{x(value)}" y="{_BOTTOM + 20}">{text}</text>' for value, text in x_axis.ticks.items()]
    parts += [
        f'<text x="{(_LEFT + _RIGHT) / 2}" y="{_HEIGHT - 6}">{x_axis.title}</text>',
        f'<text transform="translate(11 {(_TOP + _BOTTOM) / 2}) rotate(-90)">{y_axis.title}</text>',
        f'<path class="guide" d="M{_LEFT} {y(guide[0])}L{_RIGHT} {y(guide[1])}"/>',
        '<path class="line" d="M' + "L".join(f"{x(a)} {y(b)}" for a, b, _ in dots) + '"/>',
    ]
    parts += [f'<circle cx="{x(a)}" cy="{y(b)}" r="4"><title>{text}</title></circle>' for a, b, text in dots]
    return "".join(parts) + "</svg>"
