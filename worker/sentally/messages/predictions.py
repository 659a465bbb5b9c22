"""Encodes predictions as JSON, for the predictions topic and for everything else that shows them to a program.

To add a key, add its column in `encode_predictions` and its description to config/schemas/prediction.json.
"""

from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sentally.messages.answer_json import DECIMALS, encode_answers
from sentally.messages.decode import encode
from sentally.messages.json_columns import Column, json_booleans, json_groups, json_members, json_values
from sentally.messages.spans import Spans, join
from sentally_model import Explanation, Phrase, Predictions
from sentally_model.results import AspectPredictions


def encode_predictions(
    predicted: Predictions,
    uncertain: NDArray[np.bool_],
    *,
    ids: Spans | None = None,
    model_version: int | None = None,
    pass_through: Mapping[str, Sequence[bytes]] | None = None,
    explanations: Sequence[Explanation] = (),
) -> Spans:
    """Returns a JSON object for each of one or more predictions. An argument that is left out has no key in them.

    `ids` and the `pass_through` columns are already JSON. A row whose id is empty has no `id` key.
    """
    aspects = predicted.aspects
    columns: dict[str, Column | None] = {
        "aspects": _encode_aspects(aspects) if aspects else None,
        "mixed": json_booleans(aspects.mixed) if aspects else None,
        "model_version": None if model_version is None else encode(model_version),
        **{name: Spans.of(values) for name, values in (pass_through or {}).items()},
        "explanation": Spans.of(list(map(_encode_explanation, explanations))) if explanations else None,
    }
    rest = json_members({name: column for name, column in columns.items() if column is not None})
    constants = [piece for piece in rest if isinstance(piece, bytes)]
    if ids is None and len(constants) == len(rest):  # joining would cost more than all else, for a few texts
        return encode_answers(predicted, uncertain, b"{", b"".join(constants) + b"}")
    first = [] if ids is None else [join(b'"id":', ids, b",").only(ids.sizes > 0)]
    return join(b"{", *first, encode_answers(predicted, uncertain, b"", b""), *rest, b"}")


def _encode_labels(predicted: Predictions) -> Spans:
    return _encode_names((*predicted.names, None))[predicted.label_numbers]


def _encode_aspects(aspects: AspectPredictions) -> Spans | bytes:
    if not len(aspects.numbers):
        return b"{}"
    offsets = json_values(aspects.spans.ravel())
    spans = json_groups(b"[", offsets[::2], b",", offsets[1::2], b"]", bounds=aspects.span_bounds)
    label, confidence = _encode_labels(aspects.sentiment), json_values(aspects.sentiment.confidence.round(DECIMALS))
    fields = b':{"label":', label, b',"confidence":', confidence, b',"spans":[', spans, b"]}"
    return join(b"{", json_groups(_encode_names(aspects.names)[aspects.numbers], *fields, bounds=aspects.bounds), b"}")


@cache
def _encode_names(names: tuple[str | None, ...]) -> Spans:
    return json_values(list(names))


def _encode_explanation(explanation: Explanation) -> bytes:
    def listed(phrases: Sequence[Phrase]) -> list[dict[str, Any]]:
        return [{"phrase": phrase.text, "weight": phrase.weight} for phrase in phrases]

    return encode({"for": listed(explanation.supporting), "against": listed(explanation.opposing)})
