"""What a preset has to provide: the way from counts to raw scores."""

from abc import ABC, abstractmethod

from sentally_model.compiled import Array
from sentally_model.hyperparameters import Hyperparameters
from sentally_model.recipe import Recipe
from sentally_model.scoring.constants import Balance, Constants, Curve
from sentally_model.scoring.counts import Counts
from sentally_model.text.features import Features
from sentally_model.text.vocabulary import Vocabulary


class Preset(ABC):
    """Owns the counts, and whatever it derives from them to be quick. Nothing else may change them."""

    is_calibrated: bool
    """Whether `learn` fits a curve to its scores."""

    def __init__(self, recipe: Recipe, vocabulary: Vocabulary, counts: Counts, hyper: Hyperparameters) -> None:
        self.recipe, self.vocabulary, self.counts, self.hyper = recipe, vocabulary, counts, hyper

    @abstractmethod
    def measure(self) -> tuple[Balance, Curve]:
        """Returns the `balance` and `shipped` of `Constants` for the present counts."""

    @abstractmethod
    def change(self, features: Features, labels: Array, missed: Array, amount: int) -> bool:
        """Does what `Counts.change` does."""

    @abstractmethod
    def score(self, features: Features, balance: Balance, scores: Array) -> None:
        """Fills in the languages, the numbers of words and the scores in a matrix laid out as in scores.py."""

    @abstractmethod
    def teach(
        self, features: Features, labels: Array, constants: Constants, scores: Array, missed: Array
    ) -> tuple[int, Constants]:
        """Scores and then counts one example after another, for as long as the constants fit the counts.

        Returns how many examples that was, with as many rows of the last two filled in, and the next constants.
        """

    def learn(
        self, features: Features, labels: Array, constants: Constants, scores: Array, missed: Array
    ) -> tuple[int, Constants]:
        """Does what `teach` does, but a preset that is not calibrated may leave the scores out."""
        return self.teach(features, labels, constants, scores, missed)

    @abstractmethod
    def contributions(self, features: Features, balance: Balance) -> tuple[Array, Array]:
        """Returns what each feature adds to each label's raw score, and what it adds to the stream score."""

    @abstractmethod
    def known_share(self, slots: Array, balance: Balance) -> float:
        """Returns the share of these slots that the model has any weight for."""

    def set_stream_ratios(self, slots: Array, ratios: Array) -> None:  # noqa: B027 - only some presets adapt
        """Replaces the self-trained ratios."""
