"""What `learn` remembers of each example, so that `unlearn` can undo it and the model can calibrate itself."""

import struct
from collections import defaultdict

import numpy as np

from sentally_model.compiled import Array, i64, kernel, u64
from sentally_model.errors import NotLearned
from sentally_model.text.features import Features
from sentally_model.text.slots import checksum_of

_RECENT = 10_000


class History:
    """One small record for each example, oldest first: a checksum, the label, the miss flag and the scores."""

    def __init__(self, labels: int) -> None:
        self.record = np.dtype([("key", "<u8"), ("label", "u1"), ("missed", "?"), ("scores", "<f2", (labels,))])
        self.stored = bytearray()
        self.is_fair_sample = True
        self._labels = labels

    @property
    def records(self) -> Array:
        """A view, which must be dropped before the history changes."""
        return np.frombuffer(self.stored, self.record)

    def append(self, keys: Array, labels: Array, missed: Array, scores: Array) -> None:
        records = np.empty(len(keys), self.record)
        records["key"], records["label"], records["missed"], records["scores"] = keys, labels, missed, scores
        self.stored += records.tobytes()

    def append_one(self, slots: Array, label: int, missed: bool, scores: list[float]) -> None:
        self.stored += struct.pack(f"<QB?{len(scores)}e", _checksum(slots, label), label, missed, *scores)

    def recent(self) -> tuple[Array, Array]:
        """Returns the scores and labels of examples from when the model was much as it is now."""
        records = self.records
        newest = records[max(len(records) // 2, len(records) - _RECENT) :]
        return newest["scores"].astype(np.float64), newest["label"].astype(np.intp)

    def mix(self, prior_examples: float) -> tuple[float, ...] | None:
        """Returns each label's share, if the examples are a fair sample. Examples of one label alone never are."""
        counts = np.bincount(self.records["label"], minlength=self._labels)
        if not self.is_fair_sample or np.count_nonzero(counts) < 2:
            return None
        return tuple(((counts + prior_examples) / (counts + prior_examples).sum()).tolist())

    def find(self, keys: Array) -> Array:
        """Returns the positions of the newest records with these keys, each used once."""
        held = self.records["key"].copy()
        positions = defaultdict(list)
        for position in np.flatnonzero(np.isin(held, keys)).tolist():
            positions[int(held[position])].append(position)
        try:
            return np.array([positions[key].pop() for key in keys.tolist()], np.intp)
        except IndexError:
            raise NotLearned("a text to unlearn was not given to `learn` with this label, or not as often") from None

    def forget(self, positions: Array) -> None:
        self.stored = bytearray(np.delete(self.records, positions).tobytes())


def keys_of(features: Features, labels: Array) -> Array:
    """Returns a checksum of each example. Texts with the same features are the same to the model."""
    keys = labels.astype(np.uint64)
    _add_checksums(features.slots, features.bounds, keys)
    return keys


@kernel
def _add_checksums(slots: Array, bounds: Array, keys: Array) -> None:
    for text in range(len(keys)):
        keys[text] = _checksum(slots[bounds[text] : bounds[text + 1]], i64(keys[text]))


@kernel
def _checksum(slots: Array, label: int) -> int:
    return u64(label) + checksum_of(slots)  # type: ignore[no-any-return]
