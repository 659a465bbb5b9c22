"""What a preset has to provide: the way from counts to raw scores."""

from abc import ABC, abstractmethod

from sentally_model.compiled import Array
from sentally_model.counts import Counts
from sentally_model.features import Features
from sentally_model.recipe import Recipe
from sentally_model.vocabulary import vocabulary_of

Balance = tuple[tuple[float, ...], ...]


class Method(ABC):
    """Owns the counts, and whatever it derives from them to be quick. Nothing else may change them."""

    def __init__(self, recipe: Recipe, counts: Counts) -> None:
        self.recipe = recipe
        self.counts = counts
        self.valences = vocabulary_of(recipe).valences

    @abstractmethod
    def measure(self) -> tuple[Balance, float]:
        """The `balance` and `slope` of `Constants` for the present counts."""

    @abstractmethod
    def change(self, features: Features, labels: Array, missed: Array, amount: int) -> bool:
        """As `Counts.change`."""

    @abstractmethod
    def score(self, features: Features, balance: Balance, scores: Array, words: Array, known: Array) -> None:
        """Fills in the last three, with a row for each text."""

    @abstractmethod
    def teach(
        self, features: Features, labels: Array, balance: Balance, due: Array, scores: Array, missed: Array
    ) -> int:
        """Scores and then counts one example after another, until some label has as many as it is `due`.

        Returns how many examples that was, and fills in that many rows of the last two.
        """

    @abstractmethod
    def contributions(self, slots: Array, balance: Balance) -> Array:
        """What each of one text's features adds to each label's score."""
