"""The tokenizer: from UTF-8 bytes to one 64-bit hash for each word, punctuation mark and emoji."""

from functools import partial
from typing import NamedTuple, Self

import numpy as np

from sentally_model.compiled import Array, either, i64, kernel, rare_step, rarely, step, u64
from sentally_model.text.characters import (
    APOSTROPHE,
    BEGINS_TOKEN,
    IN_WORD,
    MARKUP,
    PAGE,
    PUNCTUATION_END,
    UNDESCRIBED,
    Alphabet,
    append_character,
    hash_of,
    until_described,
)
from sentally_model.text.markup import BLANK, is_digit, is_letter, peek, read_markup, read_utf8
from sentally_model.text.respelling import has_stretch, hashtag_word_end, plain_spelling, word_end
from sentally_model.text.texts import MAX_TEXT_BYTES, Texts
from sentally_model.text.vocabulary import ENTRY, Rules, Table

EDGE = 1
"""The hash of the token that stands before, between and after the texts."""

_N = u64(hash_of("n"))
_NO_VOCABULARY = Table(
    np.zeros(1, ENTRY), np.zeros(1, np.uint32), np.zeros(1, np.uint16), np.zeros(1, np.uint64), 0, Rules()
)


class Tokens(NamedTuple):
    """Text `i` has the tokens between `bounds[i]` and `bounds[i + 1]`. Those two are EDGE."""

    hashes: Array
    starts: Array  # in the texts' buffer
    ends: Array  # where the next token starts or the text ends
    bounds: Array

    @classmethod
    def with_room(cls, text_bytes: int, texts: int) -> Self:
        room = text_bytes + texts + 2
        starts, ends = np.empty((2, room), np.int64)
        return cls(np.empty(room, np.uint64), starts, ends, np.zeros(texts + 1, np.int64))


def tokenize(texts: Texts, table: Table = _NO_VOCABULARY) -> Tokens:
    """Normalises, folds case, drops markup, and makes "don't", "dont" and "do n't" the same word.

    >>> a, b = (tokenize(Texts.of([text])).hashes for text in ("Don't<b>go, CAFÉ", "do n't go , café"))
    >>> a.tolist() == b.tolist()
    True
    """
    tokens = Tokens.with_room(int(texts.sizes.sum()), len(texts))
    until_described(partial(read_tokens, texts.data, texts.starts, texts.ends, table, tokens))
    count = tokens.bounds[-1] + 1
    return Tokens(tokens.hashes[:count], tokens.starts[:count], tokens.ends[:count], tokens.bounds)


@kernel
def read_tokens(data: Array, starts: Array, ends: Array, table: Table, tokens: Tokens, alphabet: Alphabet) -> bool:
    """Fills in `tokens`, and returns whether the alphabet had every character.

    Plain characters take no branch: each rewrites the current token, and some move on to the next one first.
    """
    (kinds, _, _, wanted), (hashes, places, _, bounds), is_described = alphabet, tokens, True
    respells = table.rules.respells
    for text in range(len(starts)):
        at, end = starts[text], min(ends[text], starts[text] + MAX_TEXT_BYTES)
        first = token = bounds[text]
        state, running, last_break = 0, u64(0), 0
        while at < end:
            places[u64(token + 1)] = at
            point = i64(data[u64(at)])
            at += 1
            if rarely(point >= 0x80):
                point, at = read_utf8(point, data, at, end)
            kind = i64(kinds[u64(point)])
            if rarely(kind >= MARKUP):
                if kind & MARKUP:
                    point, at = read_markup(point, data, at, end)
                    kind = i64(kinds[point])
                if kind & UNDESCRIBED:
                    wanted[point // PAGE], is_described = True, False
                if kind & APOSTROPHE and token > first and _is_nt(data, places[u64(token + 1)], at, end):
                    state = IN_WORD
                    if running == _N and token > first + 1:
                        token -= 1
                        running = append_character(hashes[token], ord("n"), alphabet)
                    continue
                if respells and kind == MARKUP and token > first and running >= PUNCTUATION_END:
                    point, kind, last_break = ord("."), i64(kinds[ord(".")]), token + 1  # a line break after a word
                if respells and point == ord("#") and not state and _begins_word(data, at, end, alphabet):
                    token, at = _read_hashtag(data, at, end, alphabet, table, tokens, token)
                    running = hashes[token]
                    continue
            move = kind >> state
            state = move & IN_WORD
            token += move & BEGINS_TOKEN
            running = append_character(either(move & BEGINS_TOKEN != 0, u64(0), running), point, alphabet)
            hashes[u64(token)] = running
        places[token + 1] = end
        token -= token == last_break and token > first  # a last line break changes nothing
        hashes[first], bounds[text + 1] = EDGE, token + 1
        for each in range(u64(first), u64(token + 1)):
            tokens.ends[each] = places[each + u64(1)]
        if respells and rarely(has_stretch(data[starts[text] : end])):
            _respell_stretched(data, first + 1, token + 1, alphabet, table, tokens)
    hashes[bounds[len(starts)]] = EDGE
    return is_described


@rare_step
def _respell_stretched(data: Array, first: int, end: int, alphabet: Alphabet, table: Table, tokens: Tokens) -> None:
    for token in range(first, end):
        start = tokens.starts[token]
        stop = word_end(data, start, tokens.ends[token], alphabet)
        if has_stretch(data[start:stop]):
            tokens.hashes[token] = plain_spelling(data, start, stop, alphabet, table)


@step
def _begins_word(data: Array, at: int, end: int, alphabet: Alphabet) -> bool:
    return word_end(data, at, min(at + 4, end), alphabet) > at and not is_digit(data[at])


@rare_step
def _read_hashtag(
    data: Array, at: int, end: int, alphabet: Alphabet, table: Table, tokens: Tokens, token: int
) -> tuple[int, int]:
    """Adds a hashtag's words after `token`, and returns the last of them and where the hashtag ends."""
    letters_end = word_end(data, at, end, alphabet)
    while at < letters_end:
        token, after = token + 1, hashtag_word_end(data, at, letters_end, alphabet, table)
        tokens.starts[token], tokens.hashes[token] = at, plain_spelling(data, at, after, alphabet, table)
        at = after
        if at == letters_end and peek(data, at, end) == ord("_"):
            at, letters_end = at + 1, word_end(data, at + 1, end, alphabet)
    return token, at


@step
def _is_nt(data: Array, apostrophe: int, after: int, end: int) -> bool:
    """Returns whether an apostrophe, with a token before it, is that of "n't" or "n 't"."""
    if peek(data, after, end) | 0x20 != ord("t") or is_letter(peek(data, after + 1, end)):
        return False
    before = apostrophe - 1 - (data[apostrophe - 1] == BLANK)
    return peek(data, before, end) | 0x20 == ord("n")
