"""The phrases of a text that weighed most."""

from dataclasses import dataclass

import numpy as np

from sentally_model.compiled import Array
from sentally_model.features import Block
from sentally_model.texts import MAX_TEXT_BYTES
from sentally_model.tokens import readable

_LONGEST_PHRASE = 200  # bytes
_SLIGHT = 0.0005


@dataclass(frozen=True, slots=True)
class Phrase:
    text: str
    weight: float
    """What it adds to the log odds of the predicted label against the runner-up."""


@dataclass(frozen=True, slots=True)
class Explanation:
    """Phrases do not overlap, and the weightiest come first."""

    label: str
    supporting: tuple[Phrase, ...]
    opposing: tuple[Phrase, ...]


def weightiest_phrases(block: Block, text: int, weights: Array, top: int) -> tuple[tuple[Phrase, ...], ...]:
    """Those for and those against, given the weight of each feature of one text in the block."""
    first, last = block.tokens.bounds[text : text + 2]
    grid = block.grid[:, first:last]
    kept = np.flatnonzero(grid[0])
    slots = block.features.slots[block.features.bounds[text] : block.features.bounds[text + 1]]
    start, size = block.texts.starts[text], min(block.texts.ends[text] - block.texts.starts[text], MAX_TEXT_BYTES)
    places = start + np.append(block.tokens.places[first:last], size)
    taken = np.zeros(last - first, np.bool_)
    sides: tuple[list[Phrase], list[Phrase]] = [], []
    for feature in np.argsort(-np.abs(weights), kind="stable")[: 20 * top].tolist():
        weight = float(weights[feature])
        if abs(weight) < _SLIGHT or len(sides[weight < 0]) == top:
            continue
        order, closing = divmod(int((grid == slots[feature]).argmax()), last - first)
        opening = kept[kept.searchsorted(closing) - order]
        while opening > 1 and grid[0, opening] % 2:  # a negated word makes sense only with its negator
            opening -= 1
        if not taken[opening : closing + 1].any():
            taken[opening : closing + 1] = True
            excerpt = block.texts.decode(places[opening], min(places[closing + 1], places[opening] + _LONGEST_PHRASE))
            sides[weight < 0].append(Phrase(readable(excerpt), round(weight, 3)))
    return tuple(map(tuple, sides))
