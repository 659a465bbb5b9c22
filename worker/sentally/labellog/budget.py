"""Bounds a batch by the bytes that handling it loads."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from typing import Any, TypeVar

T = TypeVar("T")

MAX_BATCH_BYTES = 4 << 20


class ByteBudget:
    """Admits items until they reach a limit, with what they name: a review's stored records, say, counted once."""

    def __init__(self, sizes_by_name: Mapping[Any, int], limit: int = MAX_BATCH_BYTES) -> None:
        self._sizes_by_name, self._limit = sizes_by_name, limit
        self._names: set[Hashable] = set()
        self._used = 0

    def admit(self, name: Hashable, own_size: int = 0) -> bool:
        """Returns whether one more fits, and counts it if so. The first always does."""
        size = own_size + (0 if name in self._names else self._sizes_by_name.get(name, 0))
        if self._names and size and self._used + size > self._limit:
            return False
        self._names.add(name)
        self._used += size
        return True


def split_by_bytes(
    items: Iterable[T], name_of: Callable[[T], Hashable], sizes_by_name: Mapping[Any, int]
) -> Iterator[list[T]]:
    """Yields the items in order, in lists that each fit one budget."""
    batch: list[T] = []
    budget = ByteBudget(sizes_by_name)
    for item in items:
        while not budget.admit(name_of(item)):
            yield batch
            batch, budget = [], ByteBudget(sizes_by_name)
        batch.append(item)
    if batch:
        yield batch
