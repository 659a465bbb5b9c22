"""Draws negative shares with their intervals, as inline SVG."""

import math
from collections.abc import Sequence

from sentally.offline.insights.periods import DAY
from sentally.offline.insights.results import Point, Share
from sentally.offline.report.charts import Axis
from sentally.offline.report.insights import day, margin, moment, percent
from sentally.offline.report.markup import text

_WIDTH, _HEIGHT = 1000, 260
_LEFT, _RIGHT, _TOP, _BOTTOM = 40, 980, 12, 232
_MAX_DATES, _GRID_LINES = 9, 5
_BAR_WIDTH = 160


def round_up(share: float) -> float:
    """Returns the end of a scale that has room for the share, and round numbers at each fifth."""
    return next(top for top in (0.05, 0.1, 0.15, 0.2, 0.25, 0.3, 0.4, 0.5, 0.75, 1.0) if top >= share)


def interval_bar(share: Share, top: float, description: str) -> str:
    low, value, high = (round(4 + (_BAR_WIDTH - 8) * each / top, 1) for each in sorted([*share.interval, share.value]))
    return (
        f'<svg class="interval" viewBox="0 0 {_BAR_WIDTH} 12" role="img"><title>{text(description)}</title>'
        f'<path class="grid" d="M4 6H{_BAR_WIDTH - 4}"/><path class="range" d="M{low} 6H{high}"/>'
        f'<circle cx="{value}" cy="6" r="3"/></svg>'
    )


def timeline_chart(points: Sequence[Point], step: int, recent_start: int | None, recent_name: str) -> str:
    """Plots two or more points, each in the middle of its step. The recent period is shaded."""
    top = round_up(max(max(point.share.value, min(point.share.interval[1], 2 * point.share.value)) for point in points))
    x_axis = Axis("", points[0].start, points[-1].start + step, {})
    y_axis = Axis("", 0, top, {top * line / _GRID_LINES: "" for line in range(_GRID_LINES + 1)})

    def x(time: int) -> float:
        return x_axis.place(time + step / 2, _LEFT, _RIGHT)

    def y(share: float) -> float:
        return y_axis.place(min(share, top), _BOTTOM, _TOP)

    parts = [f'<svg viewBox="0 0 {_WIDTH} {_HEIGHT}" role="img" aria-label="The negative share over time">']
    if recent_start is not None:
        left = max(x(recent_start - step // 2), _LEFT)
        parts.append(
            f'<rect class="recent" x="{left}" y="{_TOP}" width="{_RIGHT - left:.1f}" height="{_BOTTOM - _TOP}"/>'
        )
        parts.append(f'<text x="{_RIGHT - 6}" y="{_BOTTOM - 8}" text-anchor="end">{text(recent_name)}</text>')
    for share in y_axis.ticks:
        parts.append(f'<path class="grid" d="M{_LEFT} {y(share)}H{_RIGHT}"/>')
        parts.append(f'<text x="{_LEFT - 8}" y="{y(share) + 4}" text-anchor="end">{share:.0%}</text>')
    length = points[-1].start - points[0].start
    for time in range(points[-1].start, points[0].start - 1, -step * math.ceil(length / step / (_MAX_DATES - 1))):
        parts.append(f'<text x="{x(time)}" y="{_BOTTOM + 20}">{_date(time, step, length)}</text>')
    edges = [(it.start, it.share.interval[1]) for it in points] + [
        (it.start, it.share.interval[0]) for it in points[::-1]
    ]
    parts.append('<path class="band" d="M' + "L".join(f"{x(time)} {y(share)}" for time, share in edges) + 'Z"/>')
    parts.append('<path class="line" d="M' + "L".join(f"{x(it.start)} {y(it.share.value)}" for it in points) + '"/>')
    for point in points:
        when = day(point.start) + f"{moment(point.start): %H:%M}" * (step < DAY)
        about = f"{when}: {percent(point.share)} of {point.share.reviews:,} ({margin(point.share)})"
        parts.append(f'<circle cx="{x(point.start)}" cy="{y(point.share.value)}" r="3"><title>{about}</title></circle>')
    return f'<div class="timeline">{"".join(parts)}</svg></div>'


def _date(time: int, step: int, length: int) -> str:
    when = moment(time)
    if step < DAY:
        return f"{when:%H:%M}" if length < DAY else f"{when:%a %H:%M}" if length < 7 * DAY else f"{when.day} {when:%b}"
    return f"{when.day} {when:%b}" if length < 300 * DAY else f"{when:%b %Y}"
