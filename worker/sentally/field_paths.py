"""Parses and follows field paths, such as `payload.after.text` or `comments[0].body`."""

import re
from collections.abc import Callable, Sequence
from itertools import repeat
from typing import Any

Path = tuple[str | int, ...]
Parse = Callable[[str], Any] | None
MISSING: Any = object()
RESERVED_KEYS = ("id", "label", "confidence", "probabilities", "uncertain", "model_version", "explanation")

_KEY = r"[^.\[\]]+"
_INDEX = r"\[(-?\d+)\]"


def parse_path(path: str) -> Path:
    """Splits a path into keys and list indexes. Raises ValueError.

    >>> parse_path("annotation.result[0].value")
    ('annotation', 'result', 0, 'value')
    """
    if not re.fullmatch(rf"{_KEY}(\.{_KEY}|{_INDEX})*", path):
        raise ValueError("a field path is written like text, payload.after.text or comments[0].body")
    return tuple(key or int(index) for key, index in re.findall(rf"({_KEY})|{_INDEX}", path))


def get_path(message: Any, path: Path, default: Any = None, parse: Parse = None) -> Any:
    """Returns the value at `path`, or `default` if there is none. `parse` opens a string that is on the way."""
    for step in path:
        if parse and isinstance(message, str):
            message = parse(message)
        if not isinstance(message, dict if isinstance(step, str) else list):
            return default
        try:
            message = message[step]  # type: ignore[index]
        except LookupError:
            return default
    return message


def get_path_column(messages: list[Any], path: Path, parse: Parse = None) -> list[Any]:
    """Returns `get_path` of each message, at the speed of built-ins as long as all of them have the path."""
    for step in path:
        look_up: Any = dict.get if isinstance(step, str) else list.__getitem__
        try:
            messages = list(map(look_up, messages, repeat(step)))
        except (TypeError, IndexError):
            messages = [get_path(message, (step,), None, parse) for message in messages]
    return messages


def pass_through_names(paths: Sequence[str]) -> dict[str, str]:
    """Returns each pass-through path by its name in a prediction: its last key, or its whole path if that is taken.

    It replaces any key of the prediction that is not reserved, such as `language`. Raises ValueError.

    >>> pass_through_names(["payload.product_id", "shop.id"])
    {'product_id': 'payload.product_id', 'shop.id': 'shop.id'}
    """
    last_keys = {path: path.rpartition(".")[2] for path in paths}
    taken = [*RESERVED_KEYS, *last_keys.values()]
    if clashes := set(paths).intersection(RESERVED_KEYS):
        raise ValueError(f"{min(clashes)} cannot pass through, as predictions have a key of that name")
    return {key if taken.count(key) == 1 else path: path for path, key in last_keys.items()}
