"""From tokens to features, each known by its slot in the count table.

    0                   no feature
    up to FIRST_WORD    punctuation
    up to FIRST_PHRASE  words: first the vocabulary's, which share with nothing, then all others by hash
    up to SLOTS         pairs and triples, by hash

A word has two slots side by side: the even one as it stands, the odd one under negation.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from sentally_model.alphabet import CHARACTERS, PUNCTUATION_END
from sentally_model.compiled import Array, either, i64, kernel, step, u64
from sentally_model.recipe import Recipe
from sentally_model.texts import MAX_TEXT_BYTES, Texts, blocks
from sentally_model.tokens import Tokens, tokenize
from sentally_model.vocabulary import ENDS_NEGATION, NEGATES, SCATTER, STOP_WORD, look_up, vocabulary_of

FIRST_WORD = 2 * PUNCTUATION_END
FIRST_PHRASE = 1 << 20
SLOTS = 1 << 22

_NOT = u64(0xC2B2AE3D27D4EB4F)


class Features(NamedTuple):
    """Text `i` has the features `slots[bounds[i]:bounds[i + 1]]`."""

    slots: Array
    bounds: Array


class Block(NamedTuple):
    """A few texts on their way through the model."""

    rows: slice  # their place in the batch
    texts: Texts
    tokens: Tokens
    grid: Array  # grid[n, t] is the slot of the n + 1 words that end with token t, or 0
    features: Features


class Featurizer:
    """Marks negation, forms n-grams and, unless the preset counts them, drops a text's repeats."""

    def __init__(self, recipe: Recipe) -> None:
        options = recipe.options
        self.vocabulary = vocabulary_of(recipe)
        self._ngrams = options.ngrams
        self._reach = {"off": 0, "window": options.negation_window, "punctuation": MAX_TEXT_BYTES}[options.negation]
        self._keeps_repeats = recipe.preset == "multinomial"

    def blocks(self, texts: list[str] | Texts) -> Iterator[Block]:
        seen = np.zeros(SLOTS // 64, np.uint64)
        for rows, block in blocks(texts):
            tokens = tokenize(block)
            grid = np.zeros((self._ngrams, len(tokens.hashes)), np.uint32)
            index, hashes, roles, _ = self.vocabulary
            _fill_grid(tokens.hashes, tokens.bounds, index, hashes, roles, self._reach, grid)
            features = Features(np.empty(grid.size, np.uint32), np.zeros_like(tokens.bounds))
            _collect(grid, tokens.bounds, self._keeps_repeats, seen, *features)
            yield Block(rows, block, tokens, grid, Features(features.slots[: features.bounds[-1]], features.bounds))


@kernel
def _fill_grid(
    tokens: Array, bounds: Array, index: Array, hashes: Array, roles: Array, reach: int, grid: Array
) -> None:
    for text in range(len(bounds) - 1):
        negating = kept = 0
        last_word = last_pair = u64(0)
        for at in range(u64(bounds[text] + 1), u64(bounds[text + 1])):
            token = tokens[at]
            entry = u64(look_up(index, hashes, token))
            role = roles[entry]
            is_word = token >= u64(CHARACTERS)
            negated = (negating > 0) & is_word & (role & (NEGATES | ENDS_NEGATION) == 0)
            negating = either(role & NEGATES != 0, reach, either(role & ENDS_NEGATION != 0, 0, negating - 1))
            if role & STOP_WORD:
                continue
            word = _mix(token ^ either(negated, _NOT, u64(0)))
            entry = either(entry != 0, entry, _between(token * SCATTER, len(hashes), FIRST_PHRASE // 2))
            grid[0, at] = entry + entry + u64(negated)
            pair = _mix(last_word) + word
            if len(grid) > 1 and kept >= 1:
                grid[1, at] = _between(pair, FIRST_PHRASE, SLOTS)
            if len(grid) > 2 and kept >= 2:
                grid[2, at] = _between(_mix(last_pair) + word, FIRST_PHRASE, SLOTS)
            last_word, last_pair, kept = word, pair, kept + 1


@step
def _mix(bits: int) -> int:
    return (bits ^ bits >> u64(29)) * SCATTER  # type: ignore[no-any-return]


@step
def _between(bits: int, low: int, high: int) -> int:
    """Maps a hash evenly onto `range(low, high)`."""
    return u64(low) + ((bits >> u64(32)) * u64(high - low) >> u64(32))  # type: ignore[no-any-return]


@kernel
def _collect(grid: Array, token_bounds: Array, keep_repeats: bool, seen: Array, slots: Array, bounds: Array) -> None:
    """Lists each text's features. `seen` is a bitmap of all slots, clear before and after."""
    count = 0
    for text in range(len(bounds) - 1):
        for order in range(len(grid)):
            for at in range(u64(token_bounds[text] + 1), u64(token_bounds[text + 1])):
                slot = u64(grid[order, at])
                cell, bit = slot >> u64(6), u64(1) << (slot & u64(63))
                slots[u64(count)] = slot
                count += i64((slot != 0) & (keep_repeats | (seen[cell] & bit == 0)))
                seen[cell] |= bit
        for at in range(u64(bounds[text]), u64(count)):
            seen[u64(slots[at]) >> u64(6)] = 0
        bounds[text + 1] = count
