"""Lets several commands share a whole group of options."""

import functools
import inspect
from collections.abc import Callable, Collection
from typing import Any

Command = Callable[..., None]


def option_group(name: str, build: Callable[..., Any], without: Collection[str] = ()) -> Callable[[Command], Command]:
    """Returns a decorator that adds `build`'s parameters to a command as options.

    The command receives `build`'s result as its keyword-only parameter `name`.
    """
    group = inspect.signature(build).parameters.values()
    added = [each.replace(kind=each.KEYWORD_ONLY) for each in group if each.name not in without]

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def run(**arguments: Any) -> None:
            built = build(**{each.name: arguments.pop(each.name) for each in added})
            command(**arguments, **{name: built})

        parameters = [each for each in inspect.signature(command).parameters.values() if each.name != name] + added
        run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        run.__annotations__ = {each.name: each.annotation for each in parameters}
        return run

    return decorate
