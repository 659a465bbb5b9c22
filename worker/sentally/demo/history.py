"""Records what has happened so far in the demo, in bounded memory however long it runs."""

from collections import deque
from typing import NamedTuple

from sentally.demo.examples import Examples
from sentally.demo.traffic import CheckedPrediction, Round

FEED_LENGTH = 40


class FeedEntry(NamedTuple):
    text: str
    prediction: CheckedPrediction
    is_fixed: bool  # it was wrong at first, and is now correct


class History:
    def __init__(self, examples: Examples, first: Round) -> None:
        self.examples = examples
        self.first = self.adapted = self.last = first  # `adapted` is the last round without labels
        self.rounds = 0
        self.curve: dict[int, float] = {}  # accuracy by step
        self.feed: deque[FeedEntry] = deque(maxlen=FEED_LENGTH)  # one prediction of each round, the newest first
        self.add(first)

    @property
    def scored(self) -> int:
        return self.rounds * len(self.examples.held_out) + self.last.read

    @property
    def all_learned(self) -> bool:
        return self.last.learned >= len(self.examples.to_teach)

    def add(self, round_: Round) -> None:
        turn = self.rounds % len(round_.predictions)
        prediction = round_.predictions[turn]
        is_fixed = prediction.is_correct and not self.first.predictions[turn].is_correct
        self.feed.appendleft(FeedEntry(self.examples.held_out[turn].text, prediction, is_fixed))
        self.curve[round_.read + round_.learned] = round_.accuracy
        self.adapted = self.adapted if round_.learned else round_
        self.last = round_
        self.rounds += 1

    def summary(self) -> str:
        return (
            f"Accuracy on {len(self.examples.held_out):,} reviews that were never taught: "
            f"{self.first.accuracy:.1%} at first, {self.adapted.accuracy:.1%} after reading the stream, "
            f"{self.last.accuracy:.1%} after {self.last.learned:,} labels."
        )
