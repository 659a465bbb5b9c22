"""Reads the `aspects` of a file's rows: an object that gives each aspect a label, or null."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from typing import Any

import orjson

from sentally.messages.ratings import label_for, normalize
from sentally.offline.files.rows import Block
from sentally.offline.files.values import as_label
from sentally_model.evaluation.aspects import Truth
from sentally_model.text.texts import MAX_TEXT_BYTES

FIELD = "aspects"


@dataclass
class AspectLabels:
    """Gathers one file's labels for the `wanted` aspects, whose names match whatever their case."""

    wanted: Sequence[str]
    names: dict[str, None] = field(default_factory=dict)  # of all the file's aspects, in order
    unreadable: int = 0
    _rows: list[tuple[str, dict[str, str]]] = field(default_factory=list)
    _has_nulls: bool = False

    def add(self, block: Block) -> None:
        ours = {name.casefold(): name for name in self.wanted}
        for at, value in enumerate(block.fields[FIELD]):
            if value in (None, "") or at in block.problems:
                continue
            if (written := _as_object(value)) is None:
                self.unreadable += 1
                continue
            raws = {ours.get(name.strip().casefold(), name): _raw_label(label) for name, label in written.items()}
            self.names |= dict.fromkeys(raws)
            self._has_nulls |= "" in raws.values()
            if self.wanted:
                self._rows.append((block.texts[at][: MAX_TEXT_BYTES + 1], raws))

    @property
    def scored(self) -> list[str]:
        """Returns the wanted aspects that the file has. About any other it says nothing."""
        return [name for name in self.wanted if name in self.names]

    def truths(self, labels: Sequence[str], left_out: Counter[str]) -> list[tuple[str, Truth]]:
        """Returns each row's text and truth. Pairs whose label the model lacks are only counted, in `left_out`.

        A file that never writes null lists just the aspects that are mentioned, so there an absent one is not.
        """
        meaning = cache(lambda raw: label_for(normalize(raw), labels))
        scored, rows = self.scored, list[tuple[str, Truth]]()
        for text, raws in self._rows if scored else ():
            judged = {name: raws.get(name, "") for name in scored if name in raws or not self._has_nulls}
            left_out.update(normalize(raw) for raw in judged.values() if raw and not meaning(raw))
            rows.append((text, {name: meaning(raw) for name, raw in judged.items() if not raw or meaning(raw)}))
        return rows


def _as_object(value: Any) -> dict[str, Any] | None:
    """A table has the object as JSON in a cell."""
    if isinstance(value, str):
        with suppress(orjson.JSONDecodeError):
            value = orjson.loads(value)
    return value if isinstance(value, dict) else None


def _raw_label(value: Any) -> str:
    """Takes a bare label, or an object that has one, as a prediction does."""
    return as_label(value.get("label", value) if isinstance(value, dict) else value).strip()
