"""Follows field paths in a message: through strings that hold JSON, and to the headers of its record."""

from collections.abc import Iterable
from functools import partial
from typing import Any

from sentally.field_paths import Path, get_path, get_path_column
from sentally.messages.decode import embedded_json

HEADERS = "headers"


def get_field(message: Any, path: Path, default: Any = None) -> Any:
    r"""Returns the value at `path`. `default` stands for a missing one, and for NaN inside a string.

    >>> get_field({"after": '{"text": "Fine"}'}, ("after", "text"))
    'Fine'
    """
    return get_path(message, path, default, partial(embedded_json, not_a_number=default))


def get_field_column(messages: list[Any], path: Path) -> list[Any]:
    return get_path_column(messages, path, embedded_json)


def header_names(paths: Iterable[Path]) -> list[str]:
    """Returns the headers that these paths name, as `headers.ce_id` does."""
    names = (path[1] for path in paths if len(path) > 1 and path[0] == HEADERS)
    return list(dict.fromkeys(name for name in names if isinstance(name, str)))


def add_headers(message: dict[str, Any] | None, headers: dict[str, str]) -> None:
    """Puts a record's headers into its message. Whatever the value itself has under `headers` stays."""
    if message is not None and headers and isinstance(own := message.get(HEADERS, {}), dict):
        message[HEADERS] = headers | own
