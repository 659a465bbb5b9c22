"""The stream summary: what a model has learned from unlabelled reviews. It holds no text.

It is a layer beside the label counts. It moves the log odds `z` of the positive labels against the negative ones to

    gain · (z - tilt[language]) + scale · stream score + offset[language] + logit(mix[language])

and leaves a neutral label's probability as it is.
"""

import math
from base64 import b64decode, b64encode
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self

import numpy as np
import zstandard

from sentally_model.compiled import Array
from sentally_model.errors import BadConstants
from sentally_model.scoring.constants import finite_numbers
from sentally_model.scoring.weights import MAX_STREAM_RATIO
from sentally_model.text.languages import UNDETERMINED
from sentally_model.text.slots import SLOTS
from sentally_model.text.vocabulary import Vocabulary

ALL_LANGUAGES = "all"
"""The key of the class mix of the whole stream, which applies to a language that has none of its own."""


def language_key(code: str | None) -> str:
    return code or UNDETERMINED


def by_number(by_language: Mapping[str, float], vocabulary: Vocabulary) -> Array:
    return np.array([by_language.get(language_key(code), 0.0) for code in vocabulary.languages])


@dataclass(frozen=True, eq=False)
class StreamWeights:
    """Naive Bayes log-count ratios from reviews that the model labelled itself, or that carried a rating."""

    slots: Array = field(default_factory=lambda: np.zeros(0, np.uint32))
    """In increasing order."""
    ratios: Array = field(default_factory=lambda: np.zeros(0, np.int8))
    gain: float = 1.0
    scale: float = 0.0
    offsets: Mapping[str, float] = field(default_factory=dict)
    mix_error: float = 0.0
    """The model's own lean passes for a class mix of about these log odds, so a smaller imbalance counts for little."""
    reviews: int = 0
    """The size of the sample."""

    def to_json(self) -> dict[str, Any]:
        numbers = {
            "gain": self.gain,
            "scale": self.scale,
            "offsets": dict(self.offsets),
            "mix_error": self.mix_error,
            "reviews": self.reviews,
        }
        gaps = np.diff(self.slots, prepend=0).astype("<u4").view(np.uint8).reshape(-1, 4).T  # compresses far better
        return numbers | {"slots": _pack(gaps), "ratios": _pack(self.ratios)}

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        """Raises BadConstants."""
        try:
            gaps = _unpack(stored["slots"], np.uint8).reshape(4, -1).T.copy().view("<u4").ravel()
            slots, ratios = gaps.cumsum(dtype=np.int64), _unpack(stored["ratios"], np.int8)
            if len(slots) != len(ratios) or (slots >= SLOTS).any() or (abs(ratios) > MAX_STREAM_RATIO).any():
                raise ValueError("the slots and their ratios do not fit")
            offsets = dict(zip(stored["offsets"], finite_numbers(stored["offsets"].values()), strict=True))
            gain, scale, mix_error = finite_numbers([stored["gain"], stored["scale"], stored["mix_error"]])
            return cls(slots.astype(np.uint32), ratios, gain, scale, offsets, mix_error, int(stored["reviews"]))
        except (LookupError, TypeError, ValueError, AttributeError, zstandard.ZstdError) as error:
            raise BadConstants(f"these are not a model's self-trained weights: {error!r}") from error


class StreamMix(NamedTuple):
    """The small half of a summary: the fields of `StreamSummary` that follow its weights."""

    mix: dict[str, float]
    tilts: dict[str, float]


@dataclass(frozen=True)
class StreamSummary:
    weights: StreamWeights = field(default_factory=StreamWeights)
    mix: Mapping[str, float] = field(default_factory=dict)
    """The positive share of the reviews that are positive or negative, by language. It is empty until it is known."""
    tilts: Mapping[str, float] = field(default_factory=dict)
    """What one-sided labels in a language add to the log odds of every review in it."""

    def __post_init__(self) -> None:
        if not all(isinstance(tilt, float) and math.isfinite(tilt) for tilt in self.tilts.values()):
            raise BadConstants("every language's tilt must be a number")
        if not all(isinstance(share, float) and 0 < share < 1 for share in self.mix.values()):
            raise BadConstants("every share of a class mix must lie between 0 and 1")

    def offsets_by_number(self, vocabulary: Vocabulary) -> Array:
        """Returns all that is added for each language number, but for its mix."""
        return by_number(self.weights.offsets, vocabulary) - self.weights.gain * by_number(self.tilts, vocabulary)

    def positive_share(self, language: str | None) -> float | None:
        return self.mix.get(language_key(language), self.mix.get(ALL_LANGUAGES))


def _pack(array: Array) -> str:
    return b64encode(zstandard.compress(array.tobytes())).decode()


def _unpack(packed: str, dtype: type) -> Array:
    frame = b64decode(packed)
    if not 0 <= zstandard.frame_content_size(frame) <= 4 * SLOTS:
        raise ValueError("it has an impossible size")
    return np.frombuffer(zstandard.decompress(frame), dtype)
