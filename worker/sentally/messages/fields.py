"""Field paths, such as `payload.after.text` or `comments[0].body`."""

import re
from typing import Any

Path = tuple[str | int, ...]
MISSING: Any = object()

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


def pick(message: Any, path: Path, default: Any = None) -> Any:
    """The value at `path`, or `default` if there is none."""
    for step in path:
        if not isinstance(message, dict if isinstance(step, str) else list):
            return default
        try:
            message = message[step]  # type: ignore[index]
        except LookupError:
            return default
    return message
