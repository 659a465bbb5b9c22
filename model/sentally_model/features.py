"""From tokens to features, each known by its slot in the count table. In order, the slots are those of

    the vocabulary's punctuation, phrases and words, which share with nothing
    all other words, by hash, up to FIRST_NGRAM
    pairs and triples, by hash, up to SLOTS

Below FIRST_NGRAM, slots come in twos: the even one for a word as it stands, the odd one for it under negation.
"""

import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import starmap
from typing import NamedTuple

import numpy as np

from sentally_model.alphabet import CHARACTERS
from sentally_model.compiled import Array, either, i64, kernel, rarely, step, u32, u64
from sentally_model.grammar import CLOSING_TOKENS, LONG_TEXT_TOKENS, Role, tabulate
from sentally_model.recipe import Recipe
from sentally_model.texts import Texts, blocks, is_large
from sentally_model.tokens import EDGE, Tokens, tokenize
from sentally_model.vocabulary import LONGEST_PHRASE, SCATTER, extend, look_up, numbers_of, vocabulary_of

FIRST_NGRAM = 1 << 20
SLOTS = 1 << 22

_SYMBOL = int(Role.SYMBOL)


class Features(NamedTuple):
    """Text `i` has the features from `bounds[i]` up to `bounds[i + 1]`."""

    slots: Array
    stress: Array
    bounds: Array

    def of(self, first: int, last: int) -> "Features":
        """Those of a range of the texts."""
        own = slice(self.bounds[first], self.bounds[last])
        return Features(self.slots[own], self.stress[own], self.bounds[first : last + 1] - own.start)


class Block(NamedTuple):
    """A few texts on their way through the model."""

    rows: slice  # their place in the batch
    texts: Texts
    tokens: Tokens
    grid: Array  # grid[n, t] is the slot of the n + 1 tokens that end with token t
    features: Features


class Featurizer:
    """Drops stop words, marks negation, forms n-grams and, unless the preset counts them, drops a text's repeats.

    The default preset also pairs the start of a text with its first words, and generalises its triples: "not very
    tasty" and "not very comfortable" are both "not very <praise>".
    """

    def __init__(self, recipe: Recipe) -> None:
        options = recipe.options
        self._vocabulary = vocabulary_of(recipe)
        self._grammar = tabulate(options.negation, options.negation_window)
        self._ngrams = options.ngrams
        self._drops_stop_words = options.stop_words != "off"
        self._is_default = recipe.preset == "default"
        self._keeps_repeats = recipe.preset == "multinomial"

    def blocks(self, texts: list[str] | Texts) -> Iterator[Block]:
        """In order. For a large batch, a second thread prepares each while the caller is busy with the one before."""
        prepared = starmap(self._prepare, blocks(texts))
        if not is_large(texts):
            yield from prepared
            return
        with ThreadPoolExecutor(1, "featurizer") as helper:
            coming = helper.submit(next, prepared, None)
            while block := coming.result():
                coming = helper.submit(next, prepared, None)
                yield block

    def visit_blocks(self, texts: list[str] | Texts, visit: Callable[[Block], None]) -> None:
        """In any order. For a large batch, a second thread prepares and visits about half of them."""
        pending, taking = blocks(texts), threading.Lock()

        def work() -> None:
            while True:
                with taking:
                    if (taken := next(pending, None)) is None:
                        return
                visit(self._prepare(*taken))

        if not is_large(texts):
            return work()
        with ThreadPoolExecutor(1, "featurizer") as helper:
            helping = helper.submit(work)
            work()
            return helping.result()

    def _prepare(self, rows: slice, texts: Texts) -> Block:
        entries, directory = self._vocabulary.entries, self._vocabulary.directory
        tokens = tokenize(texts)
        numbers = numbers_of(entries, directory, tokens.hashes)
        if self._drops_stop_words:
            kept = ~entries["is_stop_word"][numbers]
            tokens, numbers = tokens.only(kept), numbers[kept]
        grid = np.zeros((LONGEST_PHRASE, len(numbers)), np.uint32)
        general, stress = np.empty(len(numbers), np.uint32), np.empty(len(numbers), np.uint8)
        _read_words(tokens.hashes, numbers, tokens.bounds, entries, directory, *self._grammar, grid, general, stress)
        _form_ngrams(grid, general if self._is_default else grid[0])
        grid = grid[: self._ngrams]
        return Block(rows, texts, tokens, grid, self._list_features(grid, stress, tokens.bounds))

    def _list_features(self, grid: Array, token_stress: Array, token_bounds: Array) -> Features:
        longest = int((token_bounds[1:] - token_bounds[:-1]).max(initial=512))
        seen = np.zeros(8 << longest.bit_length(), np.uint32)
        slots, stress, bounds = np.empty(grid.size, np.uint32), np.empty(grid.size, np.uint8), token_bounds.copy()
        manner = self._is_default, self._keeps_repeats
        found = _collect(grid, token_stress, token_bounds, *manner, seen, slots, stress, bounds)
        return Features(slots[:found], stress[:found], bounds)


@kernel
def _read_words(
    tokens: Array, numbers: Array, bounds: Array, entries: Array, directory: Array,
    following: Array, negated: Array, stresses: Array,
    grid: Array, general: Array, stress: Array,
) -> None:  # fmt: skip
    """Gives each token its slot, its stand-in's slot and its stress, and each phrase of the lexicon its slot."""
    for text in range(len(bounds) - 1):
        first, end = u64(bounds[text] + 1), u64(bounds[text + 1])
        closing = end - u64(CLOSING_TOKENS) if end - first > LONG_TEXT_TOKENS else end
        grid[0, bounds[text]] = general[bounds[text]] = 2 * EDGE
        state = leads = u64(0)
        for at in range(first, end):
            token, number = tokens[at], u64(numbers[at])
            entry = entries[number]
            is_emoji = (token < u64(CHARACTERS)) & (entry["role"] == 0)
            case = state + either(is_emoji, u64(_SYMBOL), u64(entry["role"]))
            state = u64(following[case])
            number = either(number != 0, number, _between(token * SCATTER >> u64(32), len(entries), FIRST_NGRAM // 2))
            grid[0, at] = u64(2) * number + negated[case]
            general[at] = u64(2) * either(entry["stand_in"] != 0, u64(entry["stand_in"]), number) + negated[case]
            stress[at] = stresses[u64(at >= closing), case]
            if rarely(leads & entry["closes"] != 0):
                _find_phrase(tokens, i64(at), entries, directory, grid)
            leads = u64(entry["leads"])


@step
def _find_phrase(tokens: Array, last: int, entries: Array, directory: Array, grid: Array) -> None:
    """Looks for the longest phrase that ends here. It is negated if its first word is."""
    for first in range(last - LONGEST_PHRASE + 1, last):
        phrase = u64(0)
        for at in range(first, last + 1):
            phrase = extend(phrase, tokens[at])
        number = i64(look_up(entries, directory, phrase))
        if number:
            grid[last - first, last] = 2 * number + (grid[0, first] & 1)
            break


@kernel
def _form_ngrams(grid: Array, general: Array) -> None:
    """Fills in the pairs and triples that are not phrases of the lexicon."""
    words, pairs, triples = grid[0], grid[1], grid[2]
    for at in range(len(words) - 1):
        pair = _between(_join(words[at], words[at + 1]), FIRST_NGRAM, SLOTS)
        pairs[at + 1] = either(pairs[at + 1] != 0, pairs[at + 1], u32(pair))
    for at in range(len(words) - 2):
        triple = _between(_join(_join(general[at], general[at + 1]), general[at + 2]), FIRST_NGRAM, SLOTS)
        triples[at + 2] = either(triples[at + 2] != 0, triples[at + 2], u32(triple))


@step
def _join(first: int, second: int) -> int:
    """A 32-bit hash, of which the processor can work out many at once."""
    bits = u32(first * u32(0x9E3779B1) + second)
    bits = u32((bits ^ bits >> u32(15)) * u32(0x85EBCA77))
    return u32((bits ^ bits >> u32(13)) * u32(0xC2B2AE3D))  # type: ignore[no-any-return]


@step
def _between(bits: int, low: int, high: int) -> int:
    """Maps a 32-bit hash evenly onto `range(low, high)`."""
    return u64(low) + (u64(bits) * u64(high - low) >> u64(32))  # type: ignore[no-any-return]


@kernel
def _collect(
    grid: Array, token_stress: Array, token_bounds: Array, with_edge: bool, keep_repeats: bool, seen: Array,
    slots: Array, stress: Array, bounds: Array,
) -> int:  # fmt: skip
    """Lists each text's features, and returns their number."""
    count = u64(0)
    for text in range(len(bounds) - 1):
        stamp = u64(text + 1) * u64(SLOTS)
        for order in range(len(grid)):
            row = grid[order]
            for at in range(u64(token_bounds[text] + max(order + 1 - with_edge, 1)), u64(token_bounds[text + 1])):
                slots[count], stress[count] = row[at], token_stress[at]
                count += u64(_is_new(seen, stamp, row[at]) | keep_repeats)
        bounds[text + 1] = count
    return count  # type: ignore[no-any-return]


@step
def _is_new(seen: Array, stamp: int, slot: int) -> bool:
    """Adds a slot to a small hash set. Keys carry their text's stamp, so those of earlier texts read as free places."""
    key, mask = stamp + slot, u64(len(seen) - 1)
    place = slot * SCATTER >> u64(40) & mask
    while rarely((seen[place] ^ key) - u64(1) < u64(SLOTS - 1)):  # the same stamp, another slot
        place = place + u64(1) & mask
    is_new = seen[place] != key
    seen[place] = key
    return is_new  # type: ignore[no-any-return]
