"""Predictions for a batch of rows: one result for each row, in order, even for a row that cannot be scored."""

import json
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Self

import orjson

from sentally.offline.files.rows import Row
from sentally.terminal import printable
from sentally_model import Explanation, Model, Predictions
from sentally_model.text.texts import MAX_TEXT_BYTES

DECIMALS = 6
_SHOWN_CHARACTERS = 70


@dataclass(frozen=True)
class Scored:
    rows: list[Row]
    unit: str
    predictions: Predictions
    uncertain: list[bool]
    explanations: list[Explanation] | None

    @classmethod
    def of(cls, rows: list[Row], unit: str, model: Model, uncertain_below: float, explain: bool) -> Self:
        texts = [row.text for row in rows]
        predictions = model.predict(texts)
        uncertain = predictions.uncertain(uncertain_below).tolist()
        return cls(rows, unit, predictions, uncertain, model.explain(texts) if explain else None)

    def json_lines(self) -> bytes:
        return b"\n".join(map(orjson.dumps, self._results())) + b"\n"

    def for_people(self) -> str:
        width, lines = max(map(len, self.predictions.names)), []
        for row, result in zip(self.rows, self._results(), strict=True):
            if row.problem:
                lines.append(f"not scored: {result['error']}")
                continue
            text = row.text if len(row.text) <= _SHOWN_CHARACTERS else row.text[: _SHOWN_CHARACTERS - 1] + "…"
            about = text if row.id is None else f"{row.id}: {text}"
            doubt = "uncertain" if result["uncertain"] else ""
            lines.append(f"{result['label']:{width}}  {result['confidence']:6.1%}  {doubt:9}  {about}")
            for side, phrases in result.get("explanation", {}).items():
                if phrases:
                    lines.append(
                        f"  {side}: " + ", ".join(f"{each['phrase']} ({each['weight']:+.2f})" for each in phrases)
                    )
        return "\n".join(map(printable, lines))

    def tally(self) -> Counter[str]:
        problems = Counter(f"not scored: {row.problem}" for row in self.rows if row.problem)
        cut = {f"scored on their first {MAX_TEXT_BYTES:,} bytes": int(self.predictions.cut.sum())}
        return Counter({"rows read": len(self.rows), **cut}) + problems

    def _results(self) -> Iterator[dict[str, Any]]:
        """With the keys of the worker's predictions."""
        names, shares = self.predictions.names, self.predictions.probabilities.round(DECIMALS).tolist()
        for at, (row, best) in enumerate(zip(self.rows, self.predictions.best.tolist(), strict=True)):
            result: dict[str, Any] = {} if row.id is None else {"id": _exact(row.id)}
            if row.problem:
                yield result | {"label": None, "error": f"{self.unit} {row.number}: {row.problem}"}
                continue
            result["label"], result["confidence"] = names[best], shares[at][best]
            result["probabilities"], result["uncertain"] = dict(zip(names, shares[at], strict=True)), self.uncertain[at]
            if self.explanations:
                result["explanation"] = _explanation(self.explanations[at])
            yield result


def _exact(id_: str | int) -> Any:
    """orjson writes neither integers of over 64 bits nor half an emoji."""
    plain = id_.isascii() if isinstance(id_, str) else abs(id_) < 2**63
    return id_ if plain else orjson.Fragment(json.dumps(id_))


def _explanation(explanation: Explanation) -> dict[str, Any]:
    sides = {"for": explanation.supporting, "against": explanation.opposing}
    return {side: [{"phrase": each.text, "weight": each.weight} for each in phrases] for side, phrases in sides.items()}
