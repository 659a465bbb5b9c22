"""Scores a block of rows, and gives one result for each, in order, even for a row that cannot be scored."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import orjson
from numpy.typing import NDArray

from sentally.messages.decode import encode
from sentally.messages.json_columns import json_values
from sentally.messages.predictions import encode_predictions
from sentally.offline.files.batches import NamedColumns
from sentally.offline.files.records import flat_columns
from sentally.offline.files.rows import Block
from sentally.terminal import printable
from sentally_model import Aspects, Explanation, Model, Prediction, Predictions
from sentally_model.text.texts import MAX_TEXT_BYTES

_SHOWN_CHARACTERS = 70
_NO_LABEL = "no label"


@dataclass(frozen=True)
class ScoredRows:
    block: Block
    unit: str
    predictions: Predictions
    uncertain: NDArray[np.bool_]
    explanations: list[Explanation]

    @classmethod
    def of(cls, block: Block, unit: str, model: Model, uncertain_below: float, explain: bool, aspects: Aspects) -> Self:
        predictions = model.predict(block.texts, aspects)
        uncertain = predictions.uncertain(uncertain_below)
        return cls(block, unit, predictions, uncertain, model.explain(block.texts) if explain else [])

    def json_lines(self) -> bytes:
        """Returns the worker's prediction for each row, or an error for a row that cannot be scored."""
        return b"\n".join(self._encode(self.block.ids)) + b"\n"

    def columns(self) -> NamedColumns:
        """Returns the same as columns for a table, without the ids. Whatever a prediction gains becomes a column."""
        results = orjson.loads(b"[%b]" % b",".join(self._encode([None] * len(self.block))))
        aspects = self.predictions.aspects.names if self.predictions.aspects else ()
        flat = flat_columns([_for_a_table(result, aspects) for result in results])
        return [(name.replace(".", "_"), values) for name, values in flat]

    def as_text(self) -> str:
        width, lines = max(map(len, self.predictions.names)), []
        for index, (row, prediction) in enumerate(zip(self.block, self.predictions, strict=True)):
            if row.problem:
                lines.append(f"not scored: {self._error(index)}")
                continue
            about = _shortened(row.text) if row.id is None else f"{row.id}: {_shortened(row.text)}"
            flag = "uncertain" if self.uncertain[index] else ""
            lines.append(f"{prediction.label or _NO_LABEL:{width}}  {prediction.confidence:6.1%}  {flag:9}  {about}")
            lines += _aspect_lines(prediction, row.text)
            if self.explanations:
                lines += _explanation_lines(self.explanations[index])
        return "\n".join(map(printable, lines))

    def row_counts(self) -> Counter[str]:
        problems = Counter(f"not scored: {problem}" for _, problem in sorted(self.block.problems.items()))
        cut = {f"scored on their first {MAX_TEXT_BYTES:,} bytes": int(self.predictions.cut.sum())}
        return Counter({"rows read": len(self.block), **cut}) + problems

    def _encode(self, ids: Sequence[str | int | None]) -> list[bytes]:
        id_column = json_values(list(ids)).only(np.array([id_ is not None for id_ in ids]))
        lines = encode_predictions(
            self.predictions, self.uncertain, ids=id_column, explanations=self.explanations
        ).tolist()
        for index in self.block.problems:
            identity = {} if ids[index] is None else {"id": ids[index]}
            lines[index] = encode(identity | {"label": None, "error": self._error(index)})
        return lines

    def _error(self, index: int) -> str:
        return f"{self.unit} {self.block.numbers[index]}: {self.block.problems[index]}"


def _for_a_table(result: dict[str, Any], aspects: Sequence[str]) -> dict[str, Any]:
    """Returns a result with one plain value for each cell: an aspect's label, and an explanation's phrases as text.

    >>> _for_a_table({"label": None, "aspects": {"lid": {"label": "negative", "confidence": 0.9}}}, ["box", "lid"])
    {'label': None, 'aspects': {'box': None, 'lid': 'negative'}, 'error': None}
    """
    if "aspects" in result:
        result["aspects"] = dict.fromkeys(aspects) | result["aspects"]
    for group in (value for value in result.values() if type(value) is dict):
        for key, value in group.items():
            if type(value) is dict:
                group[key] = value["label"]
            elif type(value) is list:
                group[key] = _listed((each["phrase"], each["weight"]) for each in value)
    return result | {"error": result.get("error")}


def _shortened(text: str) -> str:
    return text if len(text) <= _SHOWN_CHARACTERS else text[: _SHOWN_CHARACTERS - 1] + "…"


def _aspect_lines(prediction: Prediction, text: str) -> Iterator[str]:
    for name, aspect in (prediction.aspects or {}).items():
        quoted = _shortened(" … ".join(text[start:end] for start, end in aspect.spans))
        yield f"  {name}: {aspect.label or _NO_LABEL} ({aspect.confidence:.0%}) “{quoted}”"
    if prediction.mixed:
        yield "  mixed: it both praises and complains"


def _explanation_lines(explanation: Explanation) -> Iterator[str]:
    for side, phrases in (("for", explanation.supporting), ("against", explanation.opposing)):
        if phrases:
            yield f"  {side}: " + _listed((phrase.text, phrase.weight) for phrase in phrases)


def _listed(phrases: Iterable[tuple[str, float]]) -> str:
    return ", ".join(f"{text} ({weight:+.2f})" for text, weight in phrases)
