"""The few numbers that a prediction needs besides the counts of its own features."""

import math
from dataclasses import asdict, dataclass
from typing import Any, Self

from sentally_model.errors import BadConstants


@dataclass(frozen=True)
class Constants:
    """All that depends on the whole of the counts, or on the moment. Replicas that share it and the counts agree."""

    balance: tuple[tuple[float, ...], ...]
    """For each label that is scored against the rest, what evens out the two sides. Empty in textbook presets."""
    slope: float
    """Of the shipped calibration curve, at this number of labels."""
    gain: float
    """What calibration multiplies the slope by."""
    biases: tuple[float, ...]
    """What calibration adds to each label's log probability."""

    def to_json(self) -> dict[str, Any]:
        return asdict(self) | {"balance": [list(row) for row in self.balance], "biases": list(self.biases)}

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        try:
            balance = tuple(tuple(map(_finite, row)) for row in stored["balance"])
            return cls(
                balance, _finite(stored["slope"]), _finite(stored["gain"]), tuple(map(_finite, stored["biases"]))
            )
        except (KeyError, TypeError, ValueError) as error:
            raise BadConstants(f"these are not a model's constants: {error!r}") from error

    @property
    def shape(self) -> tuple[int, ...]:
        return len(self.biases), *map(len, self.balance)


def _finite(number: float) -> float:
    if not math.isfinite(number):
        raise ValueError("a number is not finite")
    return float(number)
