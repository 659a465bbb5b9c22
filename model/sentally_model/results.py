"""What `predict` and `teach` give back: one row for each text, in columns."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True, slots=True)
class Prediction:
    label: str
    confidence: float
    probabilities: dict[str, float]
    words: int
    known: int
    cut: bool


@dataclass(frozen=True, eq=False)
class Predictions:
    """Columns for programs that handle whole batches. Index or iterate to get one `Prediction` at a time."""

    names: tuple[str, ...]
    """The model's labels, in the order of the columns of `probabilities` and `scores`."""
    probabilities: NDArray[np.float64]
    scores: NDArray[np.float64]
    """The raw scores, which `Model.calibrate` takes."""
    best: NDArray[np.intp]
    """The index of the most probable label."""
    words: NDArray[np.int32]
    """How many words and emoji were read. A repeat counts only in the `multinomial` preset."""
    known: NDArray[np.int32]
    """How many of those the model has learned or has in its lexicon."""
    cut: NDArray[np.bool_]
    """Whether the text was longer than `MAX_TEXT_BYTES`."""

    @cached_property
    def confidence(self) -> NDArray[np.float64]:
        return self.probabilities[np.arange(len(self)), self.best]

    @cached_property
    def labels(self) -> list[str]:
        """The name of each text's most probable label."""
        return list(map(self.names.__getitem__, self.best.tolist()))

    def uncertain(self, threshold: float) -> NDArray[np.bool_]:
        """Whether the confidence is under the threshold, or no word is known."""
        return np.where(self.known, self.confidence < threshold, True)

    def __len__(self) -> int:
        return len(self.best)

    def __getitem__(self, row: int) -> Prediction:
        probabilities = dict(zip(self.names, self.probabilities[row].tolist(), strict=True))
        label = self.names[self.best[row]]
        words, known, cut = int(self.words[row]), int(self.known[row]), bool(self.cut[row])
        return Prediction(label, probabilities[label], probabilities, words, known, cut)

    def __iter__(self) -> Iterator[Prediction]:
        return map(self.__getitem__, range(len(self)))


@dataclass(frozen=True, eq=False)
class Lessons:
    """What the model made of each text just before it learned it."""

    best: NDArray[np.intp]
    """The index of the label that it would have predicted."""
    probabilities: NDArray[np.float64]
    scores: NDArray[np.float64]
    """The raw scores, which `Model.calibrate` takes."""
    missed: NDArray[np.bool_]
    """Whether the text was also counted as a miss. `add` and `remove` need this."""

    def __len__(self) -> int:
        return len(self.best)
