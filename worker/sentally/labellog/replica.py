"""Applies the label log to a store and a model."""

import logging
from collections.abc import Sequence
from typing import Protocol

from sentally.labellog.counting import newest_live, update_counts
from sentally.labellog.records import ConstantsRecord, LabelRecord, decode_record
from sentally.labellog.served import ServedModel
from sentally.labellog.store import Store
from sentally_model import Constants, Model

log = logging.getLogger(__name__)


class LogEntry(Protocol):
    """Describes one undecoded record of the label log."""

    @property
    def offset(self) -> int: ...
    @property
    def value(self) -> bytes: ...


class Replica:
    """Holds the store and the model at one position in the log. After an error neither can be trusted, so close it."""

    def __init__(self, store: Store, model: Model, position: int = 0, version: int = 0) -> None:
        self.store, self.model = store, model
        self.position = position  # the next offset to read, which may be past `version` by transaction markers
        self.version = version
        self.served = ServedModel(model, version)  # private, until the follower replaces it with the worker's
        self.recipe = model.recipe.fingerprint()
        self.has_other_recipe = False  # whether the log's last constants are for another recipe
        self._needs_refresh = False

    def apply(self, records: Sequence[LogEntry], position: int) -> list[LabelRecord]:
        """Applies the log's next records, and returns the labels among them. The last record of a key wins."""
        labels, constants = _decode(records)
        reviews = self.store.records_by_review({label.id for label, _ in labels})
        before = [newest_live(by_labeler) for by_labeler in reviews.values()]
        for label, _ in labels:
            reviews[label.id][label.labeler] = label
        self.store.put(labels)
        if records:
            with self.served.changing(self.model, records[-1].offset + 1):
                update_counts(self.model, zip(before, map(newest_live, reviews.values()), strict=True))
                if constants:
                    self._adopt(constants)
            self.version = records[-1].offset + 1
        self.position = position
        return [label for label, _ in labels]

    def refresh_own_constants(self) -> None:
        """Computes this replica's own constants if the learner's are for another recipe. Call it at the log's end."""
        if self._needs_refresh:
            with self.served.changing(self.model, self.version):
                self.model.refresh()
            self._needs_refresh = False

    def serve(self, served: ServedModel) -> None:
        """Makes `served` give this replica's model from now on."""
        with served.changing(self.model, self.version):
            self.served = served

    def _adopt(self, record: ConstantsRecord) -> None:
        self.has_other_recipe = self._needs_refresh = record.recipe != self.recipe
        if not self.has_other_recipe:
            self.model.constants = Constants.from_json(record.constants)


def _decode(records: Sequence[LogEntry]) -> tuple[list[tuple[LabelRecord, bytes]], ConstantsRecord | None]:
    labels, constants = [], None
    for record in records:
        decoded = decode_record(record.value)
        if isinstance(decoded, LabelRecord):
            labels.append((decoded, record.value))
        elif decoded:
            constants = decoded
        else:
            log.warning("offset %d of the label log was not written by a learner, and is ignored", record.offset)
    return labels, constants
