"""Encodes predictions as JSON, for the predictions topic and for everything else that shows them to a program.

To add a key, add its column in `encode_predictions`, its name to `field_paths.PREDICTION_KEYS`, and its description to
config/schemas/prediction.json.
"""

from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sentally.messages.decode import encode
from sentally.messages.json_columns import Column, json_booleans, json_objects, json_values
from sentally.messages.spans import Spans
from sentally_model import Explanation, Phrase, Predictions

DECIMALS = 6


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
    names, best = predicted.names, predicted.best
    numbers = json_values(predicted.probabilities.round(DECIMALS).ravel())
    columns: dict[str, Column | None] = {
        "id": ids,
        "label": _encode_names((*names, None))[predicted.label_numbers],
        "confidence": numbers[np.arange(0, len(numbers), len(names)) + best],
        "probabilities": {name: numbers[index :: len(names)] for index, name in enumerate(names)},
        "uncertain": json_booleans(uncertain),
        "language": _encode_names(predicted.language_codes)[predicted.language_numbers],
        "model_version": None if model_version is None else encode(model_version),
        **{name: Spans.of(values) for name, values in (pass_through or {}).items()},
        "explanation": Spans.of(list(map(_encode_explanation, explanations))) if explanations else None,
    }
    return json_objects({name: column for name, column in columns.items() if column is not None})


@cache
def _encode_names(names: tuple[str | None, ...]) -> Spans:
    return json_values(list(names))


def _encode_explanation(explanation: Explanation) -> bytes:
    def listed(phrases: Sequence[Phrase]) -> list[dict[str, Any]]:
        return [{"phrase": phrase.text, "weight": phrase.weight} for phrase in phrases]

    return encode({"for": listed(explanation.supporting), "against": listed(explanation.opposing)})
