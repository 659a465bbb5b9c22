"""Predictions, written a column at a time: orjson writes each column, and compiled loops join them into rows."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import orjson
from numpy.typing import NDArray

from sentally.messages.decode import encode
from sentally.messages.review_reader import Reviews
from sentally.messages.spans import Spans, as_array, join
from sentally_model import Explanation, Phrase, Predictions

DECIMALS = 6

_FLAGS = Spans.of([b"false", b"true"])


class PredictionWriter:
    def __init__(self, labels: Sequence[str]) -> None:
        self._labels = Spans.of([encode(label) for label in labels])
        self._before_probabilities = [b"," + encode(label) + b":" for label in labels]
        self._before_probabilities[0] = b',"probabilities":{' + encode(labels[0]) + b":"

    def write(
        self,
        reviews: Reviews,
        id_json: Spans,
        predicted: Predictions,
        uncertain: NDArray[np.bool_],
        version: int,
        explanations: list[bytes],
    ) -> Spans:
        count, best = len(self._labels), predicted.best
        numbers = _json_items(predicted.probabilities.round(DECIMALS).ravel())
        pieces: list[Spans | bytes] = [b'{"id":', id_json, b',"label":', self._labels[best]]
        pieces += b',"confidence":', numbers[np.arange(0, len(numbers), count) + best]
        for index, before in enumerate(self._before_probabilities):
            pieces += before, numbers[index::count]
        pieces += b'},"uncertain":', _FLAGS[uncertain.astype(np.int64)], b',"model_version":%d' % version
        for name, column in (reviews.passing | ({"explanation": explanations} if explanations else {})).items():
            pieces += b"," + encode(name) + b":", Spans.of(column)
        return join(*pieces, b"}")


def id_columns(reviews: Reviews) -> tuple[Spans, Spans]:
    """The ids as JSON, and as the bytes of a Kafka key. Unless one needs an escape, only the quotes differ."""
    as_json = _json_items(reviews.ids)
    if b"\\" in as_json.data:
        return as_json, Spans.of(list(map(str.encode, reviews.keys)))
    quoted = as_array(as_json.data)[as_json.starts] == ord('"')
    return as_json, Spans(as_json.data, as_json.starts + quoted, as_json.ends - quoted)


def prediction_keys(reviews: Reviews, ids: Spans) -> Spans:
    """Each review's own key, else its id."""
    keyed = reviews.records.has_key
    return reviews.records.keys if keyed.all() else join(reviews.records.keys, ids.only(~keyed))


def explanation_json(explanation: Explanation) -> bytes:
    def listed(phrases: Sequence[Phrase]) -> list[dict[str, Any]]:
        return [{"phrase": each.text, "weight": each.weight} for each in phrases]

    return encode({"for": listed(explanation.supporting), "against": listed(explanation.opposing)})


def _json_items(items: list[Any] | NDArray[Any]) -> Spans:
    """The JSON of each of one or more strings or numbers. Indented, each has a line: `[`, `  1,`, `  2`, `]`."""
    try:
        lines = orjson.dumps(items, option=orjson.OPT_INDENT_2 | orjson.OPT_SERIALIZE_NUMPY)
    except orjson.JSONEncodeError:
        return Spans.of(list(map(encode, items)))
    breaks = np.flatnonzero(as_array(lines) == ord("\n"))
    ends = breaks[1:] - len(",")
    ends[-1] = breaks[-1]
    return Spans(lines, breaks[:-1] + len("\n  "), ends)
