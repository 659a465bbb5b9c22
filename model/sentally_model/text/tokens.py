"""The tokenizer: from UTF-8 bytes to one 64-bit hash for each word, punctuation mark and emoji."""

import re
from functools import partial
from typing import NamedTuple, Self

import numpy as np

from sentally_model.compiled import Array, either, i64, kernel, rarely, step, u64
from sentally_model.text.characters import (
    APOSTROPHE,
    BEGINS_TOKEN,
    IN_WORD,
    MARKUP,
    PAGE,
    TURN,
    UNDESCRIBED,
    Alphabet,
    hash_of,
    until_described,
)
from sentally_model.text.markup import BLANK, is_letter, peek, read_markup, read_utf8
from sentally_model.text.texts import MAX_TEXT_BYTES, Texts

EDGE = 1
"""The hash of the token that stands before, between and after the texts."""

_N = u64(hash_of("n"))
_TRAILING_BLANKS = re.compile(r"(?:[\s\x00-\x1f\x7f-\x9f\ufffd'’`]|<[^<>]*>?|&#?\w+;)+")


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


def tokenize(texts: Texts) -> Tokens:
    """Normalises, folds case, drops markup, and makes "don't", "dont" and "do n't" the same word.

    >>> a, b = (tokenize(Texts.of([text])).hashes for text in ("Don't<br />go, CAFÉ", "do n't go , café"))
    >>> a.tolist() == b.tolist()
    True
    """
    tokens = Tokens.with_room(int(texts.sizes.sum()), len(texts))
    until_described(partial(read_tokens, texts.data, texts.starts, texts.ends, tokens))
    count = tokens.bounds[-1] + 1
    return Tokens(tokens.hashes[:count], tokens.starts[:count], tokens.ends[:count], tokens.bounds)


def readable(excerpt: str) -> str:
    """An excerpt that runs from one token up to another, with single spaces for whatever is not a token."""
    return _TRAILING_BLANKS.sub(lambda gap: gap[0] if gap[0] in "'’" else " ", excerpt).strip(" '’") or excerpt.strip()


@kernel
def read_tokens(data: Array, starts: Array, ends: Array, tokens: Tokens, alphabet: Alphabet) -> bool:
    """Fills in `tokens`, and says whether the alphabet had every character.

    Plain characters take no branch: each rewrites the current token, and some move on to the next one first.
    """
    (kinds, turns, codes, wanted), (hashes, places, _, bounds), is_described = alphabet, tokens, True
    for text in range(len(starts)):
        at, end = starts[text], min(ends[text], starts[text] + MAX_TEXT_BYTES)
        first = token = bounds[text]
        state, running = 0, u64(0)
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
                        running = _rotate(hashes[token], u64(TURN)) ^ _N
                    continue
            move = kind >> state
            state = move & IN_WORD
            token += move & BEGINS_TOKEN
            running = either(move & BEGINS_TOKEN != 0, u64(0), running)
            running = _rotate(running, u64(turns[u64(point)])) ^ codes[u64(point)]
            hashes[u64(token)] = running
        hashes[first], places[token + 1], bounds[text + 1] = EDGE, end, token + 1
    hashes[bounds[len(starts)]] = EDGE
    for token in range(bounds[len(starts)]):
        tokens.ends[token] = places[token + 1]
    return is_described


@step
def _rotate(bits: int, turn: int) -> int:
    return bits << (turn & u64(63)) | bits >> (-turn & u64(63))  # type: ignore[no-any-return]


@step
def _is_nt(data: Array, apostrophe: int, after: int, end: int) -> bool:
    """Whether an apostrophe, with a token before it, is that of "n't" or "n 't"."""
    if peek(data, after, end) | 0x20 != ord("t") or is_letter(peek(data, after + 1, end)):
        return False
    before = apostrophe - 1 - (data[apostrophe - 1] == BLANK)
    return peek(data, before, end) | 0x20 == ord("n")
