"""What a preset has to provide: the way from counts to raw scores."""

from abc import ABC, abstractmethod

from sentally_model.compiled import Array
from sentally_model.recipe import Recipe
from sentally_model.scoring.constants import Balance, Constants, Curve
from sentally_model.scoring.counts import Counts
from sentally_model.text.features import Features
from sentally_model.text.vocabulary import vocabulary_of


class Method(ABC):
    """Owns the counts, and whatever it derives from them to be quick. Nothing else may change them."""

    def __init__(self, recipe: Recipe, counts: Counts) -> None:
        self.recipe = recipe
        self.counts = counts
        self.vocabulary = vocabulary_of(recipe)

    @abstractmethod
    def measure(self) -> tuple[Balance, Curve]:
        """The `balance` and `shipped` of `Constants` for the present counts."""

    @abstractmethod
    def change(self, features: Features, labels: Array, missed: Array, amount: int) -> bool:
        """As `Counts.change`."""

    @abstractmethod
    def score(self, features: Features, balance: Balance, scores: Array, words: Array, known: Array) -> None:
        """Fills in the last three, with a row for each text."""

    @abstractmethod
    def teach(
        self, features: Features, labels: Array, constants: Constants, scores: Array, missed: Array
    ) -> tuple[int, Constants]:
        """Scores and then counts one example after another, for as long as the constants fit the counts.

        Returns how many examples that was, with as many rows of the last two filled in, and the next constants.
        """

    @abstractmethod
    def contributions(self, features: Features, balance: Balance) -> Array:
        """What each feature adds to each label's score, with a row for each feature."""
