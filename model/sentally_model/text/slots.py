"""From tokens to slots in the count table. In order, the slots are those of

    the vocabulary's entries, which share a slot with nothing
    all other words, by hash, up to FIRST_NGRAM
    pairs and triples, by hash, up to SLOTS

Below FIRST_NGRAM, slots come in twos: the even one for a word as it stands, the odd one for it under negation.
"""

from typing import NamedTuple, Self

import numpy as np

from sentally_model.compiled import Array, either, i64, rarely, step, u32, u64
from sentally_model.text.characters import CHARACTERS
from sentally_model.text.negation import Role, find_reversed
from sentally_model.text.tokens import EDGE, Tokens
from sentally_model.text.vocabulary import SCATTER, Table, extend, look_up

MAX_NGRAM = 3
FIRST_NGRAM = 1 << 20
SLOTS = 1 << 22

MAX_BUFFER_TEXTS = 1000
"""A buffer takes at most this many, so that a text's number fits beside a slot in 32 bits."""

_SYMBOL = int(Role.SYMBOL)
_LEAST_SEEN, _SEEN_FOR_A_TOKEN = 8192, 8


class TokenBuffer(NamedTuple):
    """The working memory for a few texts, with a column for each token."""

    tokens: Tokens
    numbers: Array  # of the vocabulary's entries
    grid: Array  # grid[n, t] is the slot of the n + 1 tokens that end with token t
    general: Array  # the slot that stands for a token in a triple
    emphasis: Array
    seen: Array  # a hash set of slots
    plain: Array  # the tokens' hashes, starts and bounds before compounds were joined; empty unless they are kept

    @classmethod
    def with_room(cls, text_bytes: int, texts: int, *, keeps_plain: bool = False) -> Self:
        tokens = Tokens.with_room(text_bytes, texts)
        width = len(tokens.hashes)
        rows = np.empty((2 + MAX_NGRAM, width), np.uint32)
        seen = np.empty(max(_LEAST_SEEN, _SEEN_FOR_A_TOKEN << width.bit_length()), np.uint32)
        plain = np.empty((3, width * keeps_plain), np.uint64)
        return cls(tokens, rows[0], rows[2:], rows[1], np.empty(width, np.uint8), seen, plain)

    @property
    def plain_tokens(self) -> Tokens:
        """Returns those that were kept. Each ends where the next starts."""
        starts, bounds = self.plain[1:].view(np.int64)
        return Tokens(self.plain[0], starts, starts[1:], bounds)


@step
def keep_plain_tokens(buffer: TokenBuffer, texts: int) -> None:
    """Does nothing if the buffer has no room for them."""
    tokens, plain = buffer.tokens, buffer.plain
    if plain.shape[1]:
        for at in range(u64(tokens.bounds[texts] + 1)):
            plain[0, at], plain[1, at] = tokens.hashes[at], tokens.starts[at]
        for text in range(texts + 1):
            plain[2, text] = tokens.bounds[text]


@step
def assign_word_slots(buffer: TokenBuffer, texts: int, entries: Array, transitions: Array) -> None:
    """Gives each token its slot, its stand-in's slot and its emphasis."""
    hashes, numbers, bounds = buffer.tokens.hashes, buffer.numbers, buffer.tokens.bounds
    slots, general, emphasis = buffer.grid[0], buffer.general, buffer.emphasis
    for text in range(texts):
        first, end = u64(bounds[text] + 1), u64(bounds[text + 1])
        slots[bounds[text]] = general[bounds[text]] = 2 * EDGE
        state = u64(0)
        for at in range(first, end):
            token, number = hashes[at], u64(numbers[at])
            entry = entries[number]
            is_emoji = (token < u64(CHARACTERS)) & (entry["role"] == 0)
            transition = transitions[state + either(is_emoji, u64(_SYMBOL), u64(entry["role"]))]
            state, negated = u64(transition["following"]), transition["is_negated"]
            number = either(number != 0, number, _between(token * SCATTER >> u64(32), len(entries), FIRST_NGRAM // 2))
            slots[at] = u64(2) * number + negated
            general[at] = u64(2) * either(entry["stand_in"] != 0, u64(entry["stand_in"]), number) + negated
            emphasis[at] = transition["emphasis"]
            if rarely(transition["looks_back"]):
                earlier = find_reversed(entries, numbers[first:end], i64(at - first))
                if earlier >= 0:
                    slots[i64(first) + earlier] ^= 1
                    general[i64(first) + earlier] ^= 1


@step
def form_ngrams(grid: Array, general: Array, tokens: int) -> None:
    """Fills in the pairs of words, and the triples of their stand-ins."""
    words, pairs, triples = grid[0], grid[1], grid[2]
    for at in range(tokens - 1):
        pairs[at + 1] = _between(_join(words[at], words[at + 1]), FIRST_NGRAM, SLOTS)
    for at in range(tokens - 2):
        triples[at + 2] = _between(_join(_join(general[at], general[at + 1]), general[at + 2]), FIRST_NGRAM, SLOTS)


@step
def mark_additive_phrases(hashes: Array, table: Table, grid: Array) -> None:
    """Gives the longest phrase that ends with each token the slot of its entry. It is negated if its first word is."""
    for last in range(2, len(hashes)):
        for first in range(last - MAX_NGRAM + 1, last):
            phrase = u64(0)
            for at in range(first, last + 1):
                phrase = extend(phrase, hashes[at])
            number = i64(look_up(table, phrase))
            if number:
                grid[last - first, last] = 2 * number + (grid[0, first] & 1)
                break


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
    buffer: TokenBuffer, texts: int, ngrams: int, with_edge: bool, keep_repeats: bool,
    slots: Array, emphasis: Array, bounds: Array,
) -> None:  # fmt: skip
    """Lists each text's features, from the place `bounds[0]` on."""
    token_bounds, token_emphasis, count = buffer.tokens.bounds, buffer.emphasis, u64(bounds[0])
    seen = buffer.seen[: _size_of_set(token_bounds[: texts + 1])]
    _clear(seen)
    for text in range(texts):
        stamp = u64(text + 1) * u64(SLOTS)
        for order in range(ngrams):
            row = buffer.grid[order]
            first_end = token_bounds[text] + max(order + 1 - with_edge, 1)  # the edge alone is no feature
            for at in range(u64(first_end), u64(token_bounds[text + 1])):
                slots[count], emphasis[count] = row[at], token_emphasis[at]
                count += u64(_is_new(seen, stamp, row[at]) | keep_repeats)
        bounds[text + 1] = count


@step
def checksum_of(slots: Array) -> int:
    """Returns a checksum of a text's features, in any order."""
    total = u64(0)
    for slot in slots:
        scattered = u64(slot) * SCATTER
        total += scattered ^ scattered >> u64(29)
    return total  # type: ignore[no-any-return]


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
