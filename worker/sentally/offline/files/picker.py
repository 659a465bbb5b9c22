"""Makes a block of reviews from each batch of a file's rows, in the same way for every format."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

from sentally.field_paths import Path
from sentally.messages.reviews import join_title
from sentally.offline.files.annotations import ACCEPTED, JUDGED_NAMES, VERDICT, apply_verdicts
from sentally.offline.files.batches import Batch
from sentally.offline.files.columns import Columns
from sentally.offline.files.names import fold_name
from sentally.offline.files.rows import NO_TEXT, Block, Rows, Style
from sentally.offline.files.values import as_id, as_label


@dataclass
class Picker:
    """Holds the path in a row to each thing that is wanted, by role."""

    columns: Columns
    paths: dict[str, list[Path]]
    fields: dict[str, Path] = field(default_factory=dict)
    derive_labels: Callable[[Batch], list[Any]] | None = None
    strips_ids: bool = False

    @classmethod
    def of(cls, columns: Columns, paths: Sequence[Path], *, strips_ids: bool = False) -> "Picker":
        """Returns the picker for these columns, given each one's path. Raises BadFile for a missing further field."""
        by_role = {role: [paths[at] for at in positions] for role, positions in columns.used().items()}
        fields = {name: paths[at] for name, at in columns.further_fields().items()}
        picker = cls(columns, by_role, fields, strips_ids=strips_ids)
        if picker.has_judged_label:
            by_role["verdict"] = [paths[at] for at, name in enumerate(columns.names) if fold_name(name) == VERDICT]
        return picker

    @property
    def has_judged_label(self) -> bool:
        """Returns whether a labeler's verdict, if the rows have one, would be about this label column."""
        return any(fold_name(self.columns.names[at]) in JUDGED_NAMES for at in self.columns.used().get("label", ()))

    def read(self, blocks: Iterable[Block], layout: str, unit: str, style: Style) -> Rows:
        names = {role: self.columns.names[positions[0]] for role, positions in self.columns.used().items()}
        return Rows(iter(blocks), layout, unit, names, list(self.columns.further_fields()), style)

    def pick(self, batch: Batch) -> Block:
        request = self.columns.request
        block = Block(batch.numbers, self._ids(batch), self._texts(batch), problems=dict(batch.problems))
        if None in block.texts:
            block.problems = {at: NO_TEXT for at, text in enumerate(block.texts) if text is None} | block.problems
            block.texts = [text or "" for text in block.texts]
        if request.labelled:
            self._add_labels(block, batch)
        if request.timed:
            block.times = batch.values(self.paths["time"][0]) if "time" in self.paths else [None] * len(batch)
        for name in (*request.fields, *request.optional_fields):
            values = batch.values(self.fields[name]) if name in self.fields else [None] * len(batch)
            block.fields = {**block.fields, name: values}
        block.batch = batch if request.whole_rows else None
        return block

    def _cells(self, batch: Batch, role: str) -> list[Any]:
        return batch.cells(self.paths[role][0]) if self.paths.get(role) else [None] * len(batch)

    def _ids(self, batch: Batch) -> list[Any]:
        ids = self._cells(batch, "id")
        if self.strips_ids and "id" in self.paths:
            return [(id_ or "").strip() or None for id_ in ids]
        return ids if _types(ids) <= {str, int, type(None)} else list(map(as_id, ids))

    def _texts(self, batch: Batch) -> list[Any]:
        """Returns each row's title and texts, on a line each, or None if it has none."""
        paths = [*self.paths.get("title", ()), *self.paths.get("text", ())]
        *others, last = map(batch.cells, paths) if paths else [[None] * len(batch)]
        texts = last if _types(last) == {str} else [text if type(text) is str else None for text in last]
        for before in filter(any, reversed(others)):
            texts = [
                join_title(first, rest) if first and type(first) is str else rest
                for first, rest in zip(before, texts, strict=True)
            ]
        return texts

    def _add_labels(self, block: Block, batch: Batch) -> None:
        labels = self.derive_labels(batch) if self.derive_labels else self._cells(batch, "label")
        block.labels = labels if _types(labels) == {str} else list(map(as_label, labels))
        if self.paths.get("verdict"):
            apply_verdicts(block, self._cells(batch, "verdict"), of_a_proposal=self.paths["label"] != [(ACCEPTED,)])


def _types(values: list[Any]) -> set[type]:
    return set(map(type, values))
