"""Writes many JSON objects a column at a time: orjson encodes each column, and compiled loops join them into rows."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import orjson
from numpy.typing import NDArray

from sentally.messages.decode import encode
from sentally.messages.spans import Spans, as_array, join

Column = Spans | bytes
"""Holds one JSON value for each row, or the one value that all rows share."""

_BOOLEANS = Spans.of([b"false", b"true"])


def json_members(columns: Mapping[str, Column]) -> list[Column]:
    """Returns pieces that `join` makes into each row's members, each after a comma. An empty span makes no member.

    >>> join(*json_members({"id": Spans.of([b"7", b""]), "version": b"3"})).tolist()
    [b',"id":7,"version":3', b',"version":3']
    """
    pieces: list[Column] = []
    for name, column in columns.items():
        key = b",%b:" % encode(name)
        if isinstance(column, bytes):
            pieces.append(key + column)
        elif np.count_nonzero(column.sizes) == len(column):
            pieces += key, column
        else:
            pieces.append(join(key, column).only(column.sizes > 0))
    return pieces


def json_groups(*pieces: Spans | bytes, bounds: NDArray[np.int64]) -> Spans:
    """Joins the pieces into rows, and the rows from each bound to the next into one, with commas between them.

    >>> json_groups(b"#", json_values([1, 2, 3]), bounds=np.array([0, 2, 2, 3])).tolist()
    [b'#1,#2', b'', b'#3']
    """
    rows = join(*pieces, b",")
    edges = np.append(0, rows.ends)[bounds]
    return Spans(rows.data, edges[:-1], np.maximum(edges[1:] - len(","), edges[:-1]))


def json_values(values: list[Any] | NDArray[Any]) -> Spans:
    """Encodes one or more strings, numbers or Nones. For lists or objects, use `Spans.of` on their encodings."""
    try:  # indented, each value has a line of its own: `[`, `  1,`, `  2`, `]`
        lines = orjson.dumps(values, option=orjson.OPT_INDENT_2 | orjson.OPT_SERIALIZE_NUMPY)
    except orjson.JSONEncodeError:
        return Spans.of(list(map(encode, values)))
    breaks = np.flatnonzero(as_array(lines) == ord("\n"))
    ends = breaks[1:] - len(",")
    ends[-1] = breaks[-1]
    return Spans(lines, breaks[:-1] + len("\n  "), ends)


def json_booleans(flags: NDArray[np.bool_]) -> Spans:
    return _BOOLEANS[flags.astype(np.int64)]
