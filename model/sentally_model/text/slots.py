"""From tokens to slots in the count table. In order, the slots are those of

    the vocabulary's punctuation, phrases and words, which share with nothing
    all other words, by hash, up to FIRST_NGRAM
    pairs and triples, by hash, up to SLOTS

Below FIRST_NGRAM, slots come in twos: the even one for a word as it stands, the odd one for it under negation.
"""

from typing import NamedTuple, Self

import numpy as np

from sentally_model.compiled import Array, either, i64, rarely, step, u32, u64
from sentally_model.text.characters import CHARACTERS
from sentally_model.text.negation import CLOSING_TOKENS, LONG_TEXT_TOKENS, Grammar, Role
from sentally_model.text.tokens import EDGE, Tokens
from sentally_model.text.vocabulary import LONGEST_PHRASE, SCATTER, Vocabulary, extend, look_up

FIRST_NGRAM = 1 << 20
SLOTS = 1 << 22

MOST_TEXTS = 1000
"""On one sheet, so that a text's number fits beside a slot in 32 bits."""

_SYMBOL = int(Role.SYMBOL)
_LEAST_SEEN, _SEEN_FOR_A_TOKEN = 8192, 8


class Sheet(NamedTuple):
    """Where a few texts are worked on, with a column for each token."""

    tokens: Tokens
    numbers: Array  # of the vocabulary's entries
    grid: Array  # grid[n, t] is the slot of the n + 1 tokens that end with token t
    general: Array  # the slot that stands for a token in a triple
    stress: Array
    seen: Array  # a hash set of slots

    @classmethod
    def with_room(cls, text_bytes: int, texts: int) -> Self:
        tokens = Tokens.with_room(text_bytes, texts)
        width = len(tokens.hashes)
        rows = np.empty((2 + LONGEST_PHRASE, width), np.uint32)
        seen = np.empty(max(_LEAST_SEEN, _SEEN_FOR_A_TOKEN << width.bit_length()), np.uint32)
        return cls(tokens, rows[0], rows[2:], rows[1], np.empty(width, np.uint8), seen)


@step
def drop_stop_words(sheet: Sheet, texts: int, entries: Array) -> None:
    (hashes, starts, ends, bounds), numbers = sheet.tokens, sheet.numbers
    kept = first = 0
    for text in range(1, texts + 1):
        for at in range(first + 1, bounds[text] + 1):
            if not entries[numbers[at]]["is_stop_word"]:
                kept += 1
                hashes[kept], starts[kept], ends[kept], numbers[kept] = hashes[at], starts[at], ends[at], numbers[at]
        first, bounds[text] = bounds[text], kept


@step
def read_words(sheet: Sheet, texts: int, vocabulary: Vocabulary, grammar: Grammar) -> None:
    """Gives each token its slot, its stand-in's slot and its stress, and each phrase of the lexicon its slot."""
    tokens, numbers, bounds = sheet.tokens.hashes, sheet.numbers, sheet.tokens.bounds
    grid, general, stress = sheet.grid, sheet.general, sheet.stress
    entries, (following, negated, stresses) = vocabulary.entries, grammar
    for order in range(1, LONGEST_PHRASE):
        _clear(grid[order, : bounds[texts]])
    for text in range(texts):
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
                _find_phrase(tokens, i64(at), entries, vocabulary.directory, grid)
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


@step
def form_ngrams(grid: Array, general: Array, tokens: int) -> None:
    """Fills in the pairs and triples that are not phrases of the lexicon."""
    words, pairs, triples = grid[0], grid[1], grid[2]
    for at in range(tokens - 1):
        pair = _between(_join(words[at], words[at + 1]), FIRST_NGRAM, SLOTS)
        pairs[at + 1] = either(pairs[at + 1] != 0, pairs[at + 1], u32(pair))
    for at in range(tokens - 2):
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


@step
def collect(
    sheet: Sheet, texts: int, ngrams: int, with_edge: bool, keep_repeats: bool,
    slots: Array, stress: Array, bounds: Array,
) -> None:  # fmt: skip
    """Lists each text's features, from the place `bounds[0]` on."""
    token_bounds, token_stress, count = sheet.tokens.bounds, sheet.stress, u64(bounds[0])
    seen = sheet.seen[: _size_of_set(token_bounds[: texts + 1])]
    _clear(seen)
    for text in range(texts):
        stamp = u64(text + 1) * u64(SLOTS)
        for order in range(ngrams):
            row = sheet.grid[order]
            first_end = token_bounds[text] + max(order + 1 - with_edge, 1)  # the edge alone is no feature
            for at in range(u64(first_end), u64(token_bounds[text + 1])):
                slots[count], stress[count] = row[at], token_stress[at]
                count += u64(_is_new(seen, stamp, row[at]) | keep_repeats)
        bounds[text + 1] = count


@step
def _size_of_set(bounds: Array) -> int:
    size = _LEAST_SEEN
    for text in range(len(bounds) - 1):
        while size < _SEEN_FOR_A_TOKEN * (bounds[text + 1] - bounds[text]):
            size *= 2
    return size


@step
def _clear(cells: Array) -> None:
    for at in range(len(cells)):
        cells[at] = 0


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
