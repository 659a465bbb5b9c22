"""Works out the negative share over time, by aspect and by group."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from sentally.offline.insights.common import Common
from sentally.offline.insights.periods import Split, steps_of
from sentally.offline.insights.results import Breakdown, Period, Point, Row, Share
from sentally.offline.insights.reviews import NO_GROUP, NO_TIME, Grouping
from sentally.offline.insights.scoring import Scores
from sentally_model.compiled import Array

MAX_ROWS = 1000
COMPLAINTS_OF_A_ROW = 3

_MIN_REVIEWS_OF_A_COMPLAINT = 2


@dataclass(frozen=True)
class Shares:
    scores: Scores
    is_reported: Array
    is_recent: Array

    def of(self, is_wanted: Array) -> Share:
        return _share(self.scores.has_label & is_wanted, self.scores.is_negative)

    def of_periods(self, split: Split) -> Period:
        return Period(split.start, split.length, self.of(split.is_recent), self.of(split.is_before))

    def timeline(self, times: Array) -> tuple[int, list[Point]]:
        """Returns the length of a step, and a point for each step that has a review with a label."""
        is_timed = self.is_reported & (times != NO_TIME)
        start, step = steps_of(times[is_timed])
        steps = np.where(is_timed, (times - start) // step, NO_GROUP)
        shares = enumerate(self._by_code(steps, steps.max() + 1, is_timed))
        return step, [Point(start + at * step, share) for at, share in shares if share.reviews]

    def by_aspect(self, complaints: Sequence[Common]) -> list[Row]:
        """Returns the aspects that are mentioned, those with the most complaints first."""
        scores, phrases, rows = self.scores, [each.wording.text for each in complaints], []
        named = [each.aspects or {} for each in scores.model.predict(phrases, scores.aspects)]
        for number, name in enumerate(scores.aspects.names):
            is_mentioned = scores.has_aspect(scores.mentioned, number) & self.is_reported
            is_blamed = scores.has_aspect(scores.blamed, number)
            own = [phrase for phrase, aspects in zip(phrases, named, strict=True) if name in aspects]
            recent = _share(is_mentioned & self.is_recent, is_blamed)
            rows.append(Row(name, _share(is_mentioned, is_blamed), recent, own[:COMPLAINTS_OF_A_ROW]))
        return sorted((row for row in rows if row.share.reviews), key=lambda row: -row.share.negative)

    def by_group(self, grouping: Grouping, complaints: Sequence[Common]) -> Breakdown:
        """Ranks by the low end of the interval, so that a group with two reviews does not lead by chance."""
        codes, size = grouping.codes, len(grouping.names)
        shares = {code: it for code, it in enumerate(self._by_code(codes, size, self.is_reported)) if it.reviews}
        worst = sorted(shares, key=lambda code: (-shares[code].interval[0], grouping.names[code]))[:MAX_ROWS]
        places = np.full(size + 1, NO_GROUP)  # the last stays NO_GROUP, for the reviews without one
        places[worst] = range(len(worst))
        recent = self._by_code(places[codes], len(worst), self.is_recent)
        counts = [np.bincount(places[codes[each.reviews]] + 1, minlength=len(worst) + 1)[1:] for each in complaints]
        by_row = np.array(counts, np.int64).reshape(len(complaints), len(worst)).T
        rows = zip(worst, recent, by_row, strict=True)
        return Breakdown(
            grouping.field,
            len(shares),
            [
                Row(grouping.names[code], shares[code], lately, _commonest(own, complaints))
                for code, lately, own in rows
            ],
        )

    def _by_code(self, codes: Array, size: int, is_wanted: Array) -> Iterator[Share]:
        is_counted = is_wanted & self.scores.has_label & (codes != NO_GROUP)
        counts = (
            np.bincount(codes[it], minlength=size).tolist() for it in (is_counted, is_counted & self.scores.is_negative)
        )
        return map(Share, *counts)


def _share(is_counted: Array, is_negative: Array) -> Share:
    return Share(int(np.count_nonzero(is_counted)), int(np.count_nonzero(is_counted & is_negative)))


def _commonest(counts: Array, complaints: Sequence[Common]) -> list[str]:
    ranked = np.argsort(-counts, kind="stable")[:COMPLAINTS_OF_A_ROW]
    return [complaints[at].wording.text for at in ranked if counts[at] >= _MIN_REVIEWS_OF_A_COMPLAINT]
