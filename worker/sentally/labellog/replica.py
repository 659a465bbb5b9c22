"""Applies the label log to a store and a model."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from typing import Protocol

from sentally.labellog.budget import split_by_bytes
from sentally.labellog.counting import newest_live, update_counts
from sentally.labellog.records import (
    ConstantsRecord,
    LabelRecord,
    ReservedRecord,
    StreamMixRecord,
    StreamWeightsRecord,
    decode_record,
)
from sentally.labellog.served import ServedModel
from sentally.labellog.store import Store
from sentally_model import Constants, Model, Recipe, StreamSummary
from sentally_model.scoring.summary import StreamWeights

log = logging.getLogger(__name__)


class LogEntry(Protocol):
    """Describes one undecoded record of the label log."""

    @property
    def offset(self) -> int: ...
    @property
    def timestamp(self) -> int: ...
    @property
    def value(self) -> bytes: ...


_Decoded = tuple[LogEntry, LabelRecord | ReservedRecord | None]


class Replica:
    """Holds the store and the model at one position in the log. After an error neither can be trusted, so close it."""

    def __init__(self, store: Store, model: Model, position: int = 0, version: int = 0) -> None:
        self.store, self.model = store, model
        self.position = position  # the next offset to read, which may be past `version` by transaction markers
        self.version = version
        self.served = ServedModel(model, version)  # private, until the follower replaces it with the worker's
        self.recipe = model.recipe.fingerprint()
        # Whether the log's last constants are for another recipe. A log without any is of the default recipe, so a
        # learner with any other writes its constants as soon as it is elected.
        self.has_other_recipe = self.recipe != Recipe().fingerprint()
        self._needs_refresh = False
        # The timestamps of the log's last record, and of the last that left a replaced text behind in the log.
        timestamps: tuple[int, int] = store.metadata().get("timestamps", (0, 0))
        self.appended_at, self.replaced_text_at = timestamps

    def apply(self, records: Sequence[LogEntry], position: int) -> list[LabelRecord]:
        """Applies the log's next records, and returns the labels among them. The last record of a key wins."""
        decoded = [(entry, decode_record(entry.value)) for entry in records]
        labels = [record for _, record in decoded if isinstance(record, LabelRecord)]
        for some in split_by_bytes(decoded, _review_of, self.store.stored_bytes({label.id for label in labels})):
            self._apply(some)
        self.position = position
        return labels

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

    def _apply(self, decoded: list[_Decoded]) -> None:
        labels = [(record, entry) for entry, record in decoded if isinstance(record, LabelRecord)]
        reviews = self.store.records_by_review({label.id for label, _ in labels})
        before = [newest_live(by_labeler) for by_labeler in reviews.values()]
        for label, entry in labels:
            replaced, reviews[label.id][label.labeler] = reviews[label.id].get(label.labeler), label
            if replaced and replaced.text not in (None, label.text):
                self.replaced_text_at = entry.timestamp
        self.store.put((label, entry.value) for label, entry in labels)
        last, _ = decoded[-1]
        with self.served.changing(self.model, last.offset + 1):
            update_counts(self.model, zip(before, map(newest_live, reviews.values()), strict=True))
            for reserved in _last_reserved(decoded):
                self._adopt(reserved)
        self.store.note({"timestamps": (last.timestamp, self.replaced_text_at)})
        self.appended_at, self.version = last.timestamp, last.offset + 1

    def _adopt(self, record: ReservedRecord) -> None:
        match record:
            case ConstantsRecord():
                self.has_other_recipe = self._needs_refresh = record.recipe != self.recipe
                if not self.has_other_recipe:
                    self.model.constants = Constants.from_json(record.constants)
            # Another recipe's record replaces ours in the compacted log, so it has to replace ours here too.
            case StreamWeightsRecord(recipe, stored):
                weights = StreamWeights.from_json(stored) if recipe == self.recipe else StreamWeights()
                self.model.summary = replace(self.model.summary, weights=weights)
            case StreamMixRecord(recipe, mix, tilts):
                found = (mix, tilts) if recipe == self.recipe else ()
                self.model.summary = StreamSummary(self.model.summary.weights, *found)


def _review_of(decoded: _Decoded) -> str | None:
    return decoded[1].id if isinstance(decoded[1], LabelRecord) else None


def _last_reserved(decoded: list[_Decoded]) -> list[ReservedRecord]:
    """Returns the last record of each reserved key, in the log's order."""
    last: dict[bytes, ReservedRecord] = {}
    for entry, record in decoded:
        if isinstance(record, ReservedRecord):
            last.pop(record.key, None)
            last[record.key] = record
        elif not record:
            log.warning("offset %d of the label log was not written by a learner, and is ignored", entry.offset)
    return list(last.values())
