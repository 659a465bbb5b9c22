"""Applies a step to a whole column, and keeps one row's error from touching the others."""

from collections.abc import Callable, Iterable
from typing import Any

import orjson

from sentally.messages.dead_letters import Refused


class Skipped(Exception):
    """The record says that a review is gone or unchanged, which is no error."""


class RowErrors(dict[int, Exception]):
    """Holds the first error of each row that has one.

    Later steps still see such a row, and their results are dropped.
    """

    def each(self, step: Callable[..., Any], *columns: Iterable[Any], instead: Any = None) -> list[Any]:
        """Returns `list(map(step, *columns))`, but a row on which `step` raises is recorded and gives `instead`."""
        results: list[Any] = []
        pending = map(step, *columns)
        while True:
            try:
                results.extend(pending)
                return results
            except (Refused, Skipped, orjson.JSONDecodeError) as problem:
                if not isinstance(problem, orjson.JSONDecodeError):
                    problem.__context__ = None
                    self.setdefault(len(results), problem.with_traceback(None))
                results.append(instead)
