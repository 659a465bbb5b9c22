"""The few numbers that a prediction needs besides the counts of its own features."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Self

from sentally_model.errors import BadConstants
from sentally_model.recipe import Recipe


class ClassWeights(NamedTuple):
    """How one label is weighed against the rest. The formulas in `weights` say where each number goes."""

    own_scale: float
    rest_scale: float
    midpoint: float
    miss_damping: float
    ratio_weight: float
    miss_weight: float
    lexicon_share: float


Balance = tuple[ClassWeights, ...]


class Curve(NamedTuple):
    """Probabilities are `softmax(slope · score + bias)`."""

    slope: float
    biases: tuple[float, ...]


class Calibration(NamedTuple):
    """What a fair sample of labels has shown."""

    gain: float
    """The factor for the default slope."""
    offsets: tuple[float, ...]
    """What is added to the default biases, whatever the class mix."""
    mix: tuple[float, ...]
    """Each label's share, which is the prior until the model adapts to a stream."""

    @classmethod
    def none(cls, labels: int) -> "Calibration":
        return cls(1.0, (0.0,) * labels, (1 / labels,) * labels)


@dataclass(frozen=True)
class Constants:
    """All that depends on the whole of the counts, or on the moment. Replicas that share it and the counts agree."""

    balance: Balance
    """The class weights of each label that is scored against the rest. Textbook presets have none."""
    shipped: Curve
    """The default curve for a model with these numbers of examples."""
    fitted: Calibration

    @cached_property
    def curve(self) -> Curve:
        """The calibrated curve, with the prior."""
        parts = zip(self.shipped.biases, self.fitted.offsets, map(math.log, self.fitted.mix), strict=True)
        return Curve(self.shipped.slope * self.fitted.gain, tuple(map(sum, parts)))

    def fits(self, recipe: Recipe) -> bool:
        lengths = {len(self.shipped.biases), len(self.fitted.offsets), len(self.fitted.mix)}
        return lengths == {len(recipe.labels)} and len(self.balance) == scored_labels(recipe)

    def to_json(self) -> dict[str, Any]:
        return {
            "balance": [list(row) for row in self.balance],
            "shipped": [self.shipped.slope, *self.shipped.biases],
            "fitted": [self.fitted.gain, *self.fitted.offsets],
            "mix": list(self.fitted.mix),
        }

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        """Raises BadConstants."""
        try:
            shipped, fitted, mix = (finite_numbers(stored[name]) for name in ("shipped", "fitted", "mix"))
            if min(mix) <= 0:
                raise ValueError("a share is not positive")
            balance = tuple(ClassWeights(*finite_numbers(row)) for row in stored["balance"])
            return cls(balance, Curve(shipped[0], shipped[1:]), Calibration(fitted[0], fitted[1:], mix))
        except (LookupError, TypeError, ValueError, OverflowError) as error:
            raise BadConstants(f"these are not a model's constants: {error!r}") from error


def scored_labels(recipe: Recipe) -> int:
    """Returns how many labels are weighed against the rest. Of two labels, one is enough."""
    if recipe.preset != "default":
        return 0
    return 1 if len(recipe.labels) == 2 else len(recipe.labels)


def finite_numbers(stored: list[float]) -> tuple[float, ...]:
    if not all(map(math.isfinite, stored)):
        raise ValueError("a number is not finite")
    return tuple(map(float, stored))
