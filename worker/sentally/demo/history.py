"""Records what has happened so far in the demo, in bounded memory however long it runs."""

from collections import deque
from typing import NamedTuple

from sentally.demo.examples import Examples
from sentally.demo.traffic import CheckedPrediction, Round

FEED_LENGTH = 40


class FeedEntry(NamedTuple):
    text: str
    prediction: CheckedPrediction
    is_fixed: bool  # it was wrong without labels, and is now correct


class History:
    def __init__(self, examples: Examples, first: Round) -> None:
        self.examples = examples
        self.first = self.last = first
        self.rounds = 0
        self.curve: dict[int, float] = {}  # accuracy by the number of labels learned
        self.feed: deque[FeedEntry] = deque(maxlen=FEED_LENGTH)  # one prediction of each round, the newest first
        self.add(first)

    @property
    def scored(self) -> int:
        return self.rounds * len(self.examples.held_out)

    @property
    def all_learned(self) -> bool:
        return self.last.learned >= len(self.examples.to_teach)

    def add(self, round_: Round) -> None:
        turn = self.rounds % len(round_.predictions)
        prediction = round_.predictions[turn]
        is_fixed = prediction.is_correct and not self.first.predictions[turn].is_correct
        self.feed.appendleft(FeedEntry(self.examples.held_out[turn].text, prediction, is_fixed))
        self.curve[round_.learned] = round_.accuracy
        self.last = round_
        self.rounds += 1

    def summary(self) -> str:
        return (
            f"Accuracy on {len(self.examples.held_out):,} reviews that were never taught: "
            f"{self.first.accuracy:.1%} with no labels, {self.last.accuracy:.1%} after {self.last.learned:,}."
        )
