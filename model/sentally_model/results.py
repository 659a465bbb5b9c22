"""What `predict` and `teach` give back: one row for each text, in columns."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, cached_property, reduce

import numpy as np
from numpy.typing import NDArray

from sentally_model.compiled import Array
from sentally_model.scoring.scores import IS_CUT, KNOWN, LABEL, LANGUAGE, WORDS, probabilities, raw_scores


@dataclass(frozen=True, slots=True)
class AspectPrediction:
    label: str | None
    confidence: float
    spans: list[tuple[int, int]]
    """Where the text speaks of the aspect, as offsets in characters."""


@dataclass(frozen=True, slots=True)
class Prediction:
    label: str | None
    confidence: float
    probabilities: dict[str, float]
    language: str | None
    words: int
    known: int
    cut: bool
    aspects: dict[str, AspectPrediction] | None = None
    """Those of the aspects asked for that the text mentions."""
    mixed: bool | None = None


@cache
def _by_number(names: tuple[str, ...]) -> dict[float, str]:
    return {float(number): name for number, name in enumerate(names)}


class Predictions:
    """Columns for programs that handle whole batches. Index or iterate to get one `Prediction` at a time."""

    aspects: "AspectPredictions | None" = None

    def __init__(self, names: tuple[str, ...], language_codes: tuple[str | None, ...], matrix: Array) -> None:
        self.names = names
        """The model's labels, in the order of the columns of `probabilities` and `scores`."""
        self.language_codes, self._matrix = language_codes, matrix

    @property
    def labels(self) -> list[str | None]:
        """Each text's most probable label, or None if the model has no evidence about the text."""
        return [*map(_by_number(self.names).get, self._matrix[:, LABEL].tolist())]

    @property
    def languages(self) -> list[str | None]:
        """Each text's language as an ISO 639-1 code, or None if it is not one of the built-in ones."""
        return list(map(self.language_codes.__getitem__, self.language_numbers.tolist()))

    @cached_property
    def probabilities(self) -> NDArray[np.float64]:
        """For a text without evidence, these are the class mix."""
        return probabilities(self._matrix).copy()

    @cached_property
    def scores(self) -> NDArray[np.float64]:
        """The raw scores, which `Model.calibrate` takes."""
        return raw_scores(self._matrix).copy()

    @cached_property
    def label_numbers(self) -> NDArray[np.intp]:
        """Each text's index in `names`, or the length of `names` for a text without a label."""
        return self._matrix[:, LABEL].astype(np.intp)

    @cached_property
    def language_numbers(self) -> NDArray[np.intp]:
        """Each text's index in `language_codes`."""
        return self._matrix[:, LANGUAGE].astype(np.intp)

    @property
    def has_evidence(self) -> NDArray[np.bool_]:
        return self.label_numbers < len(self.names)

    @cached_property
    def best(self) -> NDArray[np.intp]:
        """The index of the most probable label, with or without evidence."""
        best, rows = self.label_numbers.copy(), np.flatnonzero(~self.has_evidence)
        best[rows] = self.probabilities[rows].argmax(axis=1)
        return best

    @cached_property
    def confidence(self) -> NDArray[np.float64]:
        return reduce(np.maximum, self.probabilities.T)  # type: ignore[no-any-return]  # quicker than `max` on short rows

    @property
    def words(self) -> NDArray[np.int32]:
        """How many words and emoji were read. A repeat counts only in the `multinomial` preset."""
        return self._matrix[:, WORDS].astype(np.int32)

    @property
    def known(self) -> NDArray[np.int32]:
        """How many of those the model has learned or has in its lexicon."""
        return self._matrix[:, KNOWN].astype(np.int32)

    @property
    def cut(self) -> NDArray[np.bool_]:
        """Whether the text was longer than `MAX_TEXT_BYTES`."""
        return self._matrix[:, IS_CUT].astype(np.bool_)

    def uncertain(self, threshold: float) -> NDArray[np.bool_]:
        """Returns whether the confidence is under the threshold, or there is no evidence."""
        return (self._matrix[:, LABEL] == len(self.names)) | (self.confidence < threshold)  # type: ignore[no-any-return]

    def __len__(self) -> int:
        return len(self._matrix)

    def __getitem__(self, text: int) -> Prediction:
        row = self._matrix[text].tolist()
        label, language = (*self.names, None)[int(row[LABEL])], self.language_codes[int(row[LANGUAGE])]
        shares = dict(zip(self.names, row[-len(self.names) :], strict=True))
        by_aspect = (self.aspects[text], bool(self.aspects.mixed[text])) if self.aspects else (None, None)
        words = int(row[WORDS]), int(row[KNOWN]), bool(row[IS_CUT])
        return Prediction(label, max(shares.values()), shares, language, *words, *by_aspect)

    def __iter__(self) -> Iterator[Prediction]:
        return map(self.__getitem__, range(len(self)))


@dataclass(frozen=True, eq=False)
class AspectPredictions:
    """Has a row for each text and aspect that it mentions. Text `i` has those from `bounds[i]` to `bounds[i + 1]`."""

    names: tuple[str, ...]
    bounds: NDArray[np.int64]
    numbers: NDArray[np.int64]
    """Each row's index in `names`."""
    sentiment: Predictions
    spans: NDArray[np.int64]
    """Starts and ends in characters. Row `j` has those from `span_bounds[j]` to `span_bounds[j + 1]`."""
    span_bounds: NDArray[np.int64]
    mixed: NDArray[np.bool_]
    """For each text, whether it clearly both praises and complains."""

    def __getitem__(self, text: int) -> dict[str, AspectPrediction]:
        found, text = {}, range(len(self.mixed))[text]
        for row in range(self.bounds[text], self.bounds[text + 1]):
            spans = self.spans[self.span_bounds[row] : self.span_bounds[row + 1]].tolist()
            sentiment = self.sentiment[row]
            found[self.names[self.numbers[row]]] = AspectPrediction(
                sentiment.label, sentiment.confidence, list(map(tuple, spans))
            )
        return found


class Lessons(Predictions):
    """What the model made of each text just before it learned it."""

    missed: NDArray[np.bool_]
    """Whether the text was also counted as a miss. `add` and `remove` need this."""
