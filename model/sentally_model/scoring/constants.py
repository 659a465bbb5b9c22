"""The few numbers that a prediction needs besides the counts of its own features."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

from sentally_model.errors import BadConstants
from sentally_model.recipe import Recipe


class Side(NamedTuple):
    """How one label is weighed against the rest. The formulas in `weights` say where each number goes."""

    own_scale: float
    rest_scale: float
    midpoint: float
    rest_miss_scale: float
    miss_damping: float
    ratio_trust: float
    miss_trust: float
    lexicon_trust: float


Balance = tuple[Side, ...]


class Curve(NamedTuple):
    """Probabilities are `softmax(slope · score + bias)`."""

    slope: float
    biases: tuple[float, ...]

    @classmethod
    def neutral(cls, labels: int) -> "Curve":
        return cls(1.0, (0.0,) * labels)


@dataclass(frozen=True)
class Constants:
    """All that depends on the whole of the counts, or on the moment. Replicas that share it and the counts agree."""

    balance: Balance
    """For each label that is scored against the rest, what evens out the two sides. Empty in textbook presets."""
    shipped: Curve
    """The curve for a model with this many labels."""
    fitted: Curve
    """What calibration multiplies that slope by, and adds to those biases."""

    @property
    def curve(self) -> Curve:
        biases = tuple(map(sum, zip(self.shipped.biases, self.fitted.biases, strict=True)))
        return Curve(self.shipped.slope * self.fitted.slope, biases)

    def fits(self, recipe: Recipe) -> bool:
        labels = len(recipe.labels)
        return (len(self.shipped.biases), len(self.fitted.biases), len(self.balance)) == (labels, labels, sides(recipe))

    def to_json(self) -> dict[str, Any]:
        return {
            "balance": [list(row) for row in self.balance],
            "shipped": [self.shipped.slope, *self.shipped.biases],
            "fitted": [self.fitted.slope, *self.fitted.biases],
        }

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        try:
            shipped, fitted = _numbers(stored["shipped"]), _numbers(stored["fitted"])
            balance = tuple(Side(*_numbers(side)) for side in stored["balance"])
            return cls(balance, Curve(shipped[0], shipped[1:]), Curve(fitted[0], fitted[1:]))
        except (LookupError, TypeError, ValueError, OverflowError) as error:
            raise BadConstants(f"these are not a model's constants: {error!r}") from error


def sides(recipe: Recipe) -> int:
    """How many labels are weighed against the rest. Of two labels, one is enough."""
    if recipe.preset != "default":
        return 0
    return 1 if len(recipe.labels) == 2 else len(recipe.labels)


def _numbers(stored: list[float]) -> tuple[float, ...]:
    if not all(map(math.isfinite, stored)):
        raise ValueError("a number is not finite")
    return tuple(map(float, stored))
