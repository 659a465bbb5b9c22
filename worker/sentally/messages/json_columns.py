"""Writes many JSON objects a column at a time: orjson encodes each column, and compiled loops join them into rows."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import orjson
from numpy.typing import NDArray

from sentally.messages.decode import encode
from sentally.messages.spans import Spans, as_array, join, join_as_arrays

Column = Spans | bytes | Mapping[str, Spans]
"""Holds one JSON value for each row, the one value that all rows share, or the columns of a nested object."""

_BOOLEANS = Spans.of([b"false", b"true"])


def json_objects(columns: Mapping[str, Column]) -> Spans:
    """Returns an object for each row. A row whose span in a column is empty lacks that key.

    At least one column must be `Spans`, and every row must have at least one key. A mapping of one or more columns
    becomes a nested object, and must have no empty span.

    >>> labels = json_values(["good", None])
    >>> json_objects({"id": Spans.of([b"7", b""]), "best": {"label": labels}, "version": b"3"}).tolist()
    [b'{"id":7,"best":{"label":"good"},"version":3}', b'{"best":{"label":null},"version":3}']
    """
    pieces: list[Spans | bytes] = []
    for name, column in columns.items():
        key = b",%b:" % encode(name)
        if isinstance(column, bytes):
            pieces.append(key + column)
        elif not isinstance(column, Spans):
            for index, (inner_name, inner_column) in enumerate(column.items()):
                pieces += (b"," if index else key + b"{") + encode(inner_name) + b":", inner_column
            pieces.append(b"}")
        elif np.count_nonzero(column.sizes) == len(column):
            pieces += key, column
        else:
            pieces.append(join(key, column).only(column.sizes > 0))
    data, starts, ends = join_as_arrays(*pieces, b"}")
    data[starts] = ord("{")  # replaces the comma before each row's first key
    return Spans(data.tobytes(), starts, ends)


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
