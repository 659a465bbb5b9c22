"""Scores a batch of rows, and gives one result for each, in order, even for a row that cannot be scored."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from sentally.messages.decode import encode
from sentally.messages.json_columns import json_values
from sentally.messages.predictions import encode_predictions
from sentally.offline.files.rows import Row
from sentally.terminal import printable
from sentally_model import Explanation, Model, Predictions
from sentally_model.text.texts import MAX_TEXT_BYTES

_SHOWN_CHARACTERS = 70


@dataclass(frozen=True)
class ScoredRows:
    rows: list[Row]
    unit: str
    predictions: Predictions
    uncertain: NDArray[np.bool_]
    explanations: list[Explanation]

    @classmethod
    def of(cls, rows: list[Row], unit: str, model: Model, uncertain_below: float, explain: bool) -> Self:
        texts = [row.text for row in rows]
        predictions = model.predict(texts)
        uncertain = predictions.uncertain(uncertain_below)
        return cls(rows, unit, predictions, uncertain, model.explain(texts) if explain else [])

    def json_lines(self) -> bytes:
        """Returns the worker's prediction for each row, or an error for a row that cannot be scored."""
        has_id = np.array([row.id is not None for row in self.rows])
        ids = json_values([row.id for row in self.rows]).only(has_id)
        lines = encode_predictions(self.predictions, self.uncertain, ids=ids, explanations=self.explanations).tolist()
        for index, row in enumerate(self.rows):
            if row.problem:
                identity = {} if row.id is None else {"id": row.id}
                lines[index] = encode(identity | {"label": None, "error": self._error(row)})
        return b"\n".join(lines) + b"\n"

    def as_text(self) -> str:
        width, lines = max(map(len, self.predictions.names)), []
        for index, (row, prediction) in enumerate(zip(self.rows, self.predictions, strict=True)):
            if row.problem:
                lines.append(f"not scored: {self._error(row)}")
                continue
            text = row.text if len(row.text) <= _SHOWN_CHARACTERS else row.text[: _SHOWN_CHARACTERS - 1] + "…"
            about = text if row.id is None else f"{row.id}: {text}"
            flag = "uncertain" if self.uncertain[index] else ""
            lines.append(f"{prediction.label:{width}}  {prediction.confidence:6.1%}  {flag:9}  {about}")
            if self.explanations:
                lines += _explanation_lines(self.explanations[index])
        return "\n".join(map(printable, lines))

    def row_counts(self) -> Counter[str]:
        problems = Counter(f"not scored: {row.problem}" for row in self.rows if row.problem)
        cut = {f"scored on their first {MAX_TEXT_BYTES:,} bytes": int(self.predictions.cut.sum())}
        return Counter({"rows read": len(self.rows), **cut}) + problems

    def _error(self, row: Row) -> str:
        return f"{self.unit} {row.number}: {row.problem}"


def _explanation_lines(explanation: Explanation) -> Iterator[str]:
    for side, phrases in (("for", explanation.supporting), ("against", explanation.opposing)):
        if phrases:
            yield f"  {side}: " + ", ".join(f"{phrase.text} ({phrase.weight:+.2f})" for phrase in phrases)
