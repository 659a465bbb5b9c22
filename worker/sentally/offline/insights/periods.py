"""Divides the reviews by time: into the recent period and the time before, and into the steps of a timeline."""

from dataclasses import dataclass

import numpy as np

from sentally import clock
from sentally.offline.insights.reviews import NO_TIME
from sentally_model.compiled import Array

MINUTE, HOUR, DAY = 60_000, 3_600_000, 86_400_000
WEEK = 7 * DAY

_PERIODS = (WEEK, DAY, HOUR)
_LEAST_SHARE_BEFORE = 0.2
_BASELINE_PERIODS = 4
_STEPS = (MINUTE, 10 * MINUTE, HOUR, 6 * HOUR, DAY, WEEK, 4 * WEEK, 13 * WEEK, 52 * WEEK)
_MAX_POINTS, _REVIEWS_FOR_A_POINT = 100, 40
_STRAY_SHARE = 0.01


@dataclass(frozen=True)
class Split:
    """Marks the reviews of the recent period, and those that they are compared with."""

    start: int
    length: int
    is_recent: Array
    is_before: Array


def baseline_start(since: int, period: int | None) -> int:
    """Returns from when a source should read, so that even a short report has an earlier time to compare with."""
    now = clock.now()
    length = max(min(period or WEEK, now - since), 0)
    return since if now - since >= 2 * length else max(now - (1 + _BASELINE_PERIODS) * length, 0)


def without_strays(times: Array) -> Array:
    """Takes away the times that are placeholders or mistakes: any before 1970, and a few that lie in the future."""
    is_future = times > clock.now() + DAY
    is_stray = (times < 0) | is_future & (is_future.sum() <= max(1, _STRAY_SHARE * len(times)))
    return np.where(is_stray, NO_TIME, times)


def split_by_time(times: Array, is_timed: Array, since: int, period: int | None) -> Split:
    """Without a `period` it is a week, unless only a day or an hour leaves enough reviews to compare with."""
    end = int(times[is_timed].max())
    starts = [max(end - length + 1, since) for length in ([period] if period else _PERIODS)]
    start = max(starts, key=lambda it: min((times[is_timed] < it).mean(), _LEAST_SHARE_BEFORE))  # the first of equals
    return Split(start, end + 1 - start, is_timed & (times >= start), is_timed & (times < start))


def steps_of(times: Array) -> tuple[int, int]:
    """Returns the start of a timeline and its step. Its last step ends with the newest review's minute, hour or day."""
    first, last = int(times.min()), int(times.max())
    most = min(_MAX_POINTS, max(len(times) // _REVIEWS_FOR_A_POINT, 5))
    steps = [step for step in _STEPS if step >= DAY or (times % DAY).any()]  # bare dates have no hours
    step = next((step for step in steps if (last - first) // step < most), (last - first) // most // WEEK * WEEK + WEEK)
    unit = min(step, DAY)
    end = (last // unit + 1) * unit
    return end + (first - end) // step * step, step
