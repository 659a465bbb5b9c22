"""Writes to the terminal, where users' text must stay text."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console

# Markup, emoji codes and highlighting are off, so that users' text is shown as it is.
stdout = Console(markup=False, emoji=False, highlight=False, soft_wrap=True)
stderr = Console(markup=False, emoji=False, highlight=False, soft_wrap=True, stderr=True)

_UNSAFE = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    r"""Makes users' text one line that cannot steer a terminal.

    >>> printable("red\x1b[31m\nalert")
    'red\\x1b[31m alert'
    """
    return _UNSAFE.sub(lambda found: " " if found[0].isspace() else ascii(found[0])[1:-1], text)


@contextmanager
def progress(description: str, total: int | None = None) -> Iterator[Callable[[int], None]]:
    """Shows a bar on standard error if that is a terminal. Yields the function that advances it."""
    if not stderr.is_terminal:
        yield lambda steps: None
        return
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn

    columns = TextColumn("{task.description}", markup=False), BarColumn(), MofNCompleteColumn(), TimeRemainingColumn()
    with Progress(*columns, console=stderr, transient=True, redirect_stdout=False) as bar:
        task = bar.add_task(printable(description), total=total)
        yield lambda steps: bar.advance(task, steps)
