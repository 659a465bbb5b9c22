"""What `learn` remembers of each example, so that `unlearn` can undo it and the model can calibrate itself."""

from collections import defaultdict

import numpy as np

from sentally_model.compiled import Array, kernel, u64
from sentally_model.errors import NotLearned
from sentally_model.text.features import Features
from sentally_model.text.vocabulary import SCATTER

_RECENT = 10_000


class History:
    """One small record for each example, oldest first: a checksum, the label, the miss flag and the scores."""

    def __init__(self, labels: int) -> None:
        self.record = np.dtype([("key", "<u8"), ("label", "u1"), ("missed", "?"), ("scores", "<f2", (labels,))])
        self.stored = bytearray()

    @property
    def records(self) -> Array:
        """A view, which must be dropped before the history changes."""
        return np.frombuffer(self.stored, self.record)

    def append(self, keys: Array, labels: Array, missed: Array, scores: Array) -> None:
        records = np.empty(len(keys), self.record)
        records["key"], records["label"], records["missed"], records["scores"] = keys, labels, missed, scores
        self.stored += records.tobytes()

    def recent(self) -> tuple[Array, Array]:
        """The scores and labels of examples from when the model was much as it is now."""
        records = self.records
        newest = records[max(len(records) // 2, len(records) - _RECENT) :]
        return newest["scores"].astype(np.float64), newest["label"].astype(np.intp)

    def find(self, keys: Array) -> Array:
        """The positions of the newest records with these keys, each used once."""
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
    """A checksum of each example. Texts with the same features are the same to the model."""
    keys = labels.astype(np.uint64)
    _add_checksums(features.slots, features.bounds, keys)
    return keys


@kernel
def _add_checksums(slots: Array, bounds: Array, keys: Array) -> None:
    for text in range(len(keys)):
        total = keys[text]
        for at in range(u64(bounds[text]), u64(bounds[text + 1])):
            scattered = u64(slots[at]) * SCATTER
            total += scattered ^ scattered >> u64(29)
        keys[text] = total
