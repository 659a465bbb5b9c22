"""Training from a set of examples: in a mixed order, with calibration, and with a history that lets it unlearn."""

from collections import deque
from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from sentally_model.compiled import Array
from sentally_model.scoring.calibration import fit_calibration
from sentally_model.scoring.classifier import Classifier
from sentally_model.scoring.constants import Calibration
from sentally_model.scoring.scores import empty_scores, raw_scores
from sentally_model.scoring.single import LEARNED_AND_STALE
from sentally_model.text.texts import Texts, shuffled
from sentally_model.training.history import History, keys_of
from sentally_model.training.online import change, runs

# Calibrating takes a pass over all the counts. It follows every call that brings a hundredth of the examples, and
# smaller calls once they add up to half.
_CALL_SHARE, _PENDING_SHARE, _LEAST_PENDING = 0.01, 0.5, 10


class BatchTrainer:
    def __init__(self, classifier: Classifier, history: History) -> None:
        self._classifier, self.history = classifier, history
        self._pending = 0  # examples learned or unlearned since the last calibration

    def learn(self, batches: Iterable[tuple[list[str] | Texts, Array]], fair_sample: bool) -> None:
        count = 0
        for texts, labels in batches:
            if not (isinstance(texts, list) and len(texts) == 1 and self._learn_one(texts[0], labels[0])):
                self._learn_many(texts, labels)
            count += len(labels)
        flag_changed, self.history.is_fair_sample = self.history.is_fair_sample != fair_sample, fair_sample
        self._calibrate_if_due(count, at_once=flag_changed)

    def unlearn(self, texts: list[str] | Texts, labels: Array) -> None:
        keys = np.empty(len(texts), np.uint64)
        for block in self._classifier.featurizer.blocks(texts):
            keys[block.rows] = keys_of(block.features, labels[block.rows])
        positions = self.history.find(keys)
        change(self._classifier, texts, labels, self.history.records["missed"][positions], -1)
        self.history.forget(positions)
        self._calibrate_if_due(len(texts), at_once=not self.history.stored)

    def _learn_many(self, texts: list[str] | Texts, labels: Array) -> None:
        classifier, (texts, order) = self._classifier, shuffled(texts)
        for block in classifier.featurizer.blocks(texts, classifier.spellings):
            own = labels[order[block.rows]]
            scores, missed = empty_scores(len(own), classifier.counts.labels), np.zeros(len(own), np.bool_)
            deque(runs(classifier, classifier.preset.learn, block.features, own, scores, missed), maxlen=0)
            self.history.append(keys_of(block.features, own), own, missed, raw_scores(scores))

    def _learn_one(self, text: str, label: int) -> bool:
        """Does what `_learn_many` does, quickly. Returns False, and changes nothing, if it cannot."""
        classifier, preset = self._classifier, self._classifier.default
        if preset is None:
            return False
        single, scores = classifier.take_single(), empty_scores(1, classifier.counts.labels)
        state = preset.state_to_change(classifier.constants.balance)
        if outcome := single.teach(text, int(label), state, scores):
            slots = single.features.slots[: single.features.bounds[1]]
            classifier.counts.mark(slots)
            self.history.append_one(slots, label, single.missed[0], raw_scores(scores)[0].tolist())
        if outcome == LEARNED_AND_STALE:
            classifier.constants = preset.renew(classifier.constants)
        classifier.idle.append(single)
        return bool(outcome)

    def _calibrate_if_due(self, changed: int, at_once: bool) -> None:
        classifier, total = self._classifier, sum(self._classifier.counts.by_label.tolist())
        self._pending += changed
        is_large = changed >= max(_CALL_SHARE * total, _LEAST_PENDING)
        is_due = at_once or is_large or self._pending >= max(_PENDING_SHARE * total, _LEAST_PENDING)
        if is_due and classifier.preset.is_calibrated:
            classifier.refresh()
            classifier.constants, self._pending = replace(classifier.constants, fitted=self._calibration()), 0

    def _calibration(self) -> Calibration:
        """Fits the curve to the scores that the newest examples had just before they were learned."""
        classifier, labels = self._classifier, self._classifier.counts.labels
        fitted = fit_calibration(classifier.constants.shipped, *self.history.recent(), classifier.hyper.prior_examples)
        mix = self.history.mix(classifier.hyper.prior_examples)
        return fitted._replace(mix=mix or Calibration.none(labels).mix)
