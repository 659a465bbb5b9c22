"""The integer counts that a model is made of."""

import hashlib
from collections.abc import Iterator
from typing import Self

import numpy as np

from sentally_model.compiled import Array, kernel, lowest_bit, prefetch, step, u64
from sentally_model.recipe import Recipe
from sentally_model.text.features import Features
from sentally_model.text.slots import SLOTS
from sentally_model.text.vocabulary import SCATTER

LOOK_AHEAD = 48
"""How many features ahead a loop asks for the rows that it will need."""

_SLOTS_AT_ONCE = 1 << 17
_MARKS_WORTH_KEEPING = SLOTS // 8


class Counts:
    """How often each feature came with each label.

    `table[slot, label]` counts all examples. If misses are kept, `table[slot, labels + label]` counts those alone, in
    the same cache line. `examples` is such a row for the examples themselves. A bitmap has the slots that may
    not be zero, so that work on the whole table costs no more than the table holds.
    """

    def __init__(self, labels: int, *, keeps_misses: bool) -> None:
        self.labels = labels
        self.examples = np.zeros(labels * (1 + keeps_misses), np.int64)
        self.table = np.zeros((SLOTS, len(self.examples)), np.int32)
        self._used = np.zeros(SLOTS // 64, np.uint64)
        self._marked = 0

    @classmethod
    def of(cls, recipe: Recipe) -> Self:
        return cls(len(recipe.labels), keeps_misses=recipe.preset == "default")

    def copy(self) -> "Counts":
        """Only the used slots are written, so the copy of a small model takes little memory."""
        twin = Counts(self.labels, keeps_misses=len(self.examples) > self.labels)
        twin.examples[:], twin._used[:], twin._marked = self.examples, self._used, self._marked
        if self._marked >= _MARKS_WORTH_KEEPING:
            twin.table[:] = self.table
        else:
            for slots in self.used_slots():
                twin.table[slots] = self.table[slots]
        return twin

    @property
    def by_label(self) -> Array:
        return self.examples[: self.labels]

    @property
    def misses(self) -> Array:
        return self.examples[self.labels :]

    def change(self, features: Features, labels: Array, missed: Array, amount: int) -> bool:
        """Adds `amount` for each example. Returns whether every count is still at least zero."""
        self.mark(features.slots)
        missed = missed & (len(self.examples) > self.labels)
        return _change(self.table, self.examples, features.slots, features.bounds, labels, missed, amount) >= 0

    def mark(self, slots: Array) -> None:
        """Marks slots that have been counted. Once there are many, all are taken as used."""
        if self._marked < _MARKS_WORTH_KEEPING:
            self._marked += _set_bits(self._used, slots)
            if self._marked >= _MARKS_WORTH_KEEPING:
                self._used[:] = ~np.uint64(0)

    def mark_counted(self, first: int, end: int) -> None:
        """Marks what was written straight into a range of the table."""
        if self._marked < _MARKS_WORTH_KEEPING:
            self.mark((first + np.flatnonzero(self.table[first:end] != 0) // self.table.shape[1]).astype(np.uint32))

    def used_slots(self) -> Iterator[Array]:
        """Yields the slots that may not be zero, in order, some at a time."""
        for first in range(0, SLOTS, _SLOTS_AT_ONCE):
            slots = np.empty(_SLOTS_AT_ONCE, np.uint32)
            if count := _list_bits(self._used, first // 64, (first + _SLOTS_AT_ONCE) // 64, slots):
                yield slots[:count]

    def fingerprint(self) -> str:
        total = np.array([_checksum(self.table.reshape(-1))], "<u8")
        return hashlib.sha256(total.tobytes() + self.examples.astype("<i8").tobytes()).hexdigest()[:16]


@step
def count_example(table: Array, examples: Array, slots: Array, size: int, label: int, missed: bool, amount: int) -> int:
    """Counts the first `size` slots, and prefetches the next. The result is negative if some count now is."""
    miss_column = u64(len(examples) // 2 + label)
    examples[label] += amount
    signs = examples[label]
    for at in range(size):
        prefetch(table, slots[u64(min(at + max(size, LOOK_AHEAD), len(slots) - 1))])
        table[slots[at], u64(label)] += amount
        signs |= table[slots[at], u64(label)]
    if missed:
        examples[miss_column] += amount
        signs |= examples[miss_column]
        for slot in slots[:size]:
            table[slot, miss_column] += amount
            signs |= table[slot, miss_column]
    return signs  # type: ignore[no-any-return]


@kernel
def _change(
    table: Array, examples: Array, slots: Array, bounds: Array, labels: Array, missed: Array, amount: int
) -> int:
    signs = 0
    for text in range(len(labels)):
        first, size = bounds[text], bounds[text + 1] - bounds[text]
        signs |= count_example(table, examples, slots[first:], size, labels[text], missed[text], amount)
    return signs


@kernel
def _set_bits(bitmap: Array, positions: Array) -> int:
    """Returns how many were clear."""
    count = 0
    for position in positions:
        cell, bit = u64(position) >> u64(6), u64(1) << u64(position & 63)
        count += bitmap[cell] & bit == 0
        bitmap[cell] |= bit
    return count


@kernel
def _list_bits(bitmap: Array, first_cell: int, last_cell: int, positions: Array) -> int:
    count = 0
    for cell in range(first_cell, last_cell):
        bits = bitmap[cell]
        while bits:
            positions[u64(count)] = u64(cell * 64) + lowest_bit(bits)
            bits &= bits - u64(1)
            count += 1
    return count


@kernel
def _checksum(cells: Array) -> int:
    """Returns the sum of each count times a random-looking odd number that stands for its place."""
    total = u64(0)
    for place in range(len(cells)):
        factor = u64(place + 1) * SCATTER
        total += u64(cells[place]) * ((factor ^ factor >> u64(31)) * SCATTER >> u64(7) | u64(1))
    return total  # type: ignore[no-any-return]
