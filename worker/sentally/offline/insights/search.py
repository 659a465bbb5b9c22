"""Finds the complaints that have become commoner in the recent period, among all reviews or in one group.

Every phrase is tested in every group, so Bonferroni's correction applies. Following Tarone (1990), it does not count
tests with too few reviews ever to be significant.
"""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from sentally.offline.insights.fisher import FisherTest
from sentally.offline.insights.periods import Split
from sentally.offline.insights.phrase_index import Postings
from sentally.offline.insights.reviews import NO_GROUP, Grouping
from sentally_model.compiled import Array

FALSE_ALARM_CHANCE = 0.001
"""That of any finding at all in a stream without change, for each `RiseSearch`."""
MIN_RATIO = 1.25
"""A smaller rise is not reported, however sure it is."""
MAX_RISES = 10

_MAX_CANDIDATES = 5000
_NO_RISE = math.log(0.01)


class Counts(NamedTuple):
    """Holds the arguments of Fisher's test."""

    count_: int
    having: int
    recent: int
    reviews: int

    @property
    def excess(self) -> float:
        """Returns how many more recent reviews have the complaint than the earlier rate gives."""
        return self.count_ - (self.having - self.count_) * self.recent / max(self.reviews - self.recent, 1)

    def without(self, part: "Counts") -> "Counts":
        return Counts(*(whole - own for whole, own in zip(self, part, strict=True)))


class Cells:
    """Divides the reviews that have a time by one field, or by none, and further by stratum."""

    def __init__(self, grouping: Grouping | None, strata: Array, split: Split) -> None:
        self.grouping, self._split = grouping, split
        groups = grouping.codes if grouping else np.zeros(len(strata), np.int32)
        is_compared, width = (split.is_recent | split.is_before) & (groups != NO_GROUP), int(strata.max()) + 1
        pairs, cells = np.unique(
            groups[is_compared].astype(np.int64) * width + strata[is_compared], return_inverse=True
        )
        self.groups, self.of_review = pairs // width, np.full(len(strata), NO_GROUP, np.int32)
        self.of_review[is_compared] = cells
        self.reviews = np.bincount(cells)
        self.recent = np.bincount(cells[split.is_recent[is_compared]], minlength=len(pairs))

    def counts(self, cell: int, reviews: Array) -> Counts:
        """Returns the counts in one cell, for a complaint that these reviews have."""
        own = reviews[self.of_review[reviews] == cell]
        return Counts(int(self._split.is_recent[own].sum()), len(own), int(self.recent[cell]), int(self.reviews[cell]))


@dataclass(frozen=True, order=True)
class Candidate:
    log_p: float
    key: int
    cells: Cells = field(compare=False)
    cell: int


class Finding(NamedTuple):
    """Holds a rise with all its reviews, recent or not. A `grouping` of None stands for all reviews."""

    log_p: float
    key: int
    grouping: Grouping | None
    group: int
    reviews: Array


class RiseSearch:
    """Tests one family of complaints, which are known by their keys. Call `test` for all, and then `findings`."""

    def __init__(self, groupings: Sequence[Grouping], strata: Array, split: Split) -> None:
        """Reviews are compared only within their stratum, so a change in the strata's sizes is no rise."""
        self._split, self._fisher = split, FisherTest(len(strata))
        self._all_cells = [Cells(grouping, strata, split) for grouping in (None, *groupings)]
        self._tests, self._strongest = 0, list[Candidate]()

    def test(self, postings: Postings) -> None:
        """Keeps few candidates of each complaint, so that one that rises in every group leaves room for the others."""
        is_repeated = np.bincount(postings.phrases)[postings.phrases] > 1
        phrases, reviews = postings.phrases[is_repeated], postings.reviews[is_repeated]
        by_key = defaultdict[int, list[Candidate]](list)
        for cells in self._all_cells:
            for candidate in self._test_in(cells, postings.keys, phrases, reviews):
                by_key[candidate.key].append(candidate)
        found = (candidate for own in by_key.values() for candidate in sorted(own)[:MAX_RISES])
        self._strongest = sorted([*self._strongest, *found])[:_MAX_CANDIDATES]

    @property
    def candidates(self) -> list[Candidate]:
        """Returns the significant tests, the strongest first."""
        return [candidate for candidate in self._strongest if candidate.log_p <= self._threshold]

    def findings(self, reviews_of: Mapping[int, Array], is_explained: Array) -> Iterator[Finding]:
        """Yields each candidate that is still significant without the recent reviews that those before it explain.

        So the many phrases of one complaint make one finding. It marks the reviews of each in `is_explained`.
        """
        explained = np.flatnonzero(is_explained)
        for candidate in self.candidates:
            reviews, cells = reviews_of[candidate.key], candidate.cells
            unexplained = reviews[~is_explained[reviews]]
            counts = cells.counts(candidate.cell, unexplained)
            in_cell = cells.counts(candidate.cell, explained).having
            counts = counts._replace(recent=counts.recent - in_cell, reviews=counts.reviews - in_cell)
            if (log_p := self._log_p(counts)) <= self._threshold and _is_large(*counts):
                grouping, group = self._group_of(candidate, unexplained)
                own = reviews[grouping.codes[reviews] == group] if grouping else reviews
                is_explained[own] = self._split.is_recent[own]
                explained = np.flatnonzero(is_explained)
                yield Finding(log_p + math.log(self._tests), candidate.key, grouping, group, own)

    @property
    def _threshold(self) -> float:
        return math.log(FALSE_ALARM_CHANCE / max(self._tests, 1))

    def _test_in(self, cells: Cells, keys: Array, phrases: Array, reviews: Array) -> list[Candidate]:
        is_compared = cells.of_review[reviews] != NO_GROUP
        phrases, reviews = phrases[is_compared], reviews[is_compared]
        pairs, rows, having = np.unique(
            phrases << 32 | cells.of_review[reviews], return_inverse=True, return_counts=True
        )
        count, cell = np.bincount(rows[self._split.is_recent[reviews]], minlength=len(pairs)), pairs & 0xFFFFFFFF
        table = count, having, cells.recent[cell], cells.reviews[cell]
        self._tests += int(np.count_nonzero(self._fisher.least_log_p(*table[1:]) <= math.log(FALSE_ALARM_CHANCE)))
        log_p = self._fisher.log_p(*table)
        strong = np.flatnonzero((log_p <= self._threshold) & _is_large(*table))
        return [Candidate(float(log_p[at]), int(keys[pairs[at] >> 32]), cells, int(cell[at])) for at in strong]

    def _group_of(self, candidate: Candidate, reviews: Array) -> tuple[Grouping | None, int]:
        """A rise among all reviews belongs to one group if it mostly lies there, and the others show none.

        That finds a new product too, which has no past to be compared with.
        """
        if candidate.cells.grouping:
            return candidate.cells.grouping, int(candidate.cells.groups[candidate.cell])
        reviews = reviews[candidate.cells.of_review[reviews] == candidate.cell]
        whole, owners = candidate.cells.counts(candidate.cell, reviews), []
        for cells in self._all_cells[1:]:
            recent = cells.of_review[reviews[self._split.is_recent[reviews]]]
            if len(recent := recent[recent != NO_GROUP]):
                cell = int(np.bincount(recent).argmax())
                rest = whole.without(own := cells.counts(cell, reviews))
                if rest.reviews and rest.excess < whole.excess / 2 and self._log_p(rest) > _NO_RISE:
                    owners.append((own.reviews, cells.grouping, int(cells.groups[cell])))
        return min(owners, key=lambda owner: owner[0], default=(0, None, NO_GROUP))[1:]

    def _log_p(self, counts: Counts) -> float:
        return float(self._fisher.log_p(*np.array(counts)))


def _is_large(count: Array | int, having: Array | int, recent: Array | int, reviews: Array | int) -> Array | bool:
    return count * (reviews - recent) >= MIN_RATIO * (having - count) * recent
