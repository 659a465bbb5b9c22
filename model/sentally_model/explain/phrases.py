"""The phrases of a text that weighed most."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from sentally_model.compiled import Array, kernel, step
from sentally_model.text.features import Block
from sentally_model.text.slots import Sheet
from sentally_model.text.tokens import readable

_LONGEST_PHRASE = 200  # bytes
_SLIGHT = 0.0005


@dataclass(frozen=True, slots=True)
class Phrase:
    text: str
    weight: float
    """What it adds to the log odds of the predicted label against the runner-up."""


Phrases = tuple[Phrase, ...]


@dataclass(frozen=True, slots=True)
class Explanation:
    """Phrases do not overlap, and the weightiest come first."""

    label: str
    supporting: Phrases
    opposing: Phrases


def weightiest_phrases(block: Block, sheet: Sheet, weights: Array, top: int) -> Iterator[tuple[Phrases, ...]]:
    """For each text of the block, the phrases for and those against, given the weight of each feature."""
    tokens, features = sheet.tokens, block.features
    top = max(0, min(top, int(np.diff(tokens.bounds).max())))
    spans, sizes = np.zeros((len(block.texts), 2, top, 2), np.intp), np.zeros((len(block.texts), 2, top))
    is_taken = np.zeros(len(tokens.hashes), np.bool_)
    _choose(sheet.grid, tokens.bounds, features.slots, features.bounds, weights, is_taken, spans, sizes)
    starts = tokens.starts[spans[..., 0]]
    ends = np.minimum(tokens.ends[spans[..., 1]], starts + _LONGEST_PHRASE)
    for sides in zip(starts.tolist(), ends.tolist(), sizes.round(3).tolist(), strict=True):
        yield tuple(
            tuple(Phrase(readable(block.texts.decode(*span)), size) for *span, size in zip(*side, strict=True) if size)
            for side in zip(*sides, strict=True)
        )


@kernel
def _choose(
    grid: Array, token_bounds: Array, slots: Array, bounds: Array, weights: Array, is_taken: Array,
    spans: Array, sizes: Array,
) -> None:  # fmt: skip
    """Takes the weightiest feature again and again, skipping those that overlap one before. Uses up `weights`."""
    for text in range(len(spans)):
        own, found = weights[bounds[text] : bounds[text + 1]], (0, 0)
        for _ in range(20 * spans.shape[2]):
            feature = _weightiest(own, found[0] < spans.shape[2], found[1] < spans.shape[2])
            if feature < 0:
                break
            first, last = _span(grid, token_bounds[text] + 1, token_bounds[text + 1], slots[bounds[text] + feature])
            if _take(is_taken[first : last + 1]):
                side = int(own[feature] < 0)
                spans[text, side, found[side], 0], spans[text, side, found[side], 1] = first, last
                sizes[text, side, found[side]] = own[feature]
                found = (found[0] + 1 - side, found[1] + side)
            own[feature] = 0


@step
def _weightiest(weights: Array, wants_for: bool, wants_against: bool) -> int:
    best, largest = -1, _SLIGHT
    for at in range(len(weights)):
        size = max(weights[at] * wants_for, -weights[at] * wants_against)
        if size > largest:
            best, largest = at, size
    return best


@step
def _span(grid: Array, start: int, end: int, slot: int) -> tuple[int, int]:
    """The first and last token of a feature. A negated word makes sense only with its negator, so that is included."""
    for order in range(len(grid)):
        for last in range(start + max(order - 1, 0), end):
            if grid[order, last] == slot:
                first = max(last - order, start)
                while first > start and grid[0, first] & 1:
                    first -= 1
                return first, last
    return start, start


@step
def _take(is_taken: Array) -> bool:
    for taken in is_taken:
        if taken:
            return False
    for at in range(len(is_taken)):
        is_taken[at] = True
    return True
