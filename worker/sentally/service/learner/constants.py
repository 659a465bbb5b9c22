"""Refreshes the constants that depend on all the counts, and calibrates the probabilities on the audit labels."""

import math
import time

import numpy as np

from sentally.labellog.counting import newest_live
from sentally.labellog.records import ConstantsRecord, LabelRecord
from sentally.labellog.store import Store
from sentally.service.learner.resolver import AUDIT
from sentally_model import Model

REFRESH_SECONDS = 5
CALIBRATION_LABELS = 2000


class ConstantsRefresher:
    """Decides when the learner recomputes its model's constants and writes them to the log."""

    def __init__(self, model: Model, *, in_log: bool = True) -> None:
        """Takes the learner's model.

        `in_log` says whether its constants are the log's last, and not the replica's own.
        """
        self._model = model
        self._recipe = model.recipe.fingerprint()
        self._written = model.constants if in_log else None
        self._refreshed_at = -math.inf
        # The last learner may have stopped before it refreshed or calibrated.
        self._counts_changed = self._audits_changed = not in_log or any(model.label_counts.values())

    @property
    def due(self) -> bool:
        is_stale = self._counts_changed or self._audits_changed
        return is_stale and time.monotonic() - self._refreshed_at >= REFRESH_SECONDS

    def write_again(self) -> None:
        """Makes `record_after` return a record next time, even if the constants are unchanged."""
        self._written = None

    def record_after(
        self, records: list[LabelRecord], store: Store, *, at_once: bool = False
    ) -> ConstantsRecord | None:
        """Returns the record to write after these if the constants have changed. `store` does not have these yet."""
        self._counts_changed |= bool(records)
        if at_once or self.due:
            self._model.refresh()
            if self._audits_changed:
                self._calibrate(store)
            self._refreshed_at, self._counts_changed, self._audits_changed = time.monotonic(), False, False
        self._audits_changed |= any(record.reported == AUDIT for record in records)
        if self._model.constants == self._written:  # teaching refreshes them too, on a schedule of its own
            return None
        self._written = self._model.constants
        return ConstantsRecord(self._recipe, self._written.to_json())

    def _calibrate(self, store: Store) -> None:
        """Calibrates on each of the newest audited reviews once, with the label that it has now."""
        labels = self._model.recipe.labels
        audited = store.newest_audited(CALIBRATION_LABELS)
        scores, truths = [], []
        for review, by_labeler in store.each_review(audited):
            audit_record, current = by_labeler.get(audited[review]), newest_live(by_labeler)
            if not audit_record or audit_record.recipe != self._recipe or len(audit_record.scores or ()) != len(labels):
                continue
            if current and current.label in labels and current.text == audit_record.text:
                scores.append(audit_record.scores)
                truths.append(current.label)
        self._model.calibrate(np.array(scores).reshape(-1, len(labels)), truths)
