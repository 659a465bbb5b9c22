"""What each Unicode character means to the tokenizer: its kind, and what it adds to a token's hash.

A word's hash is a cyclic polynomial: for each letter, rotate and then xor the letter's random code. That composes, so
one character can stand for several. "É" has the rotation and the code of "e" followed by an acute accent, and "ß"
those of "ss". Normalising (NFKD) and case folding therefore cost the tokenizer nothing. Accents do not rotate, so
their order does not matter.

A symbol's hash is its code point, and a punctuation mark's is that of its nearest ASCII relative.
"""

import hashlib
import re
import unicodedata
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from sentally_model.compiled import Array, step, u64

# A kind is a tiny state machine. Its low two bits apply between words, and the next two inside a word. Of each pair,
# one bit says that a token begins here, and the other that we are now inside a word.
BEGINS_TOKEN, IN_WORD = 0b01, 0b10
SPACE = 0b00_00
LETTER = 0b10_11
SINGLE = 0b01_01  # a token by itself: punctuation, emoji, a character of a script without spaces
ATTACHED = 0b10_00  # an accent, which joins the token before it, or something invisible
# These need a closer look.
MARKUP = 0b1_00_00
APOSTROPHE = 0b10_00_00
UNDESCRIBED = 0b100_00_00

_TURN = 7
PUNCTUATION_END = 0x80
CHARACTERS = 0x32400  # beyond lie only tags, variation selectors and private use
PAGE = 128

_APOSTROPHES = "'`´‘’ʼ＇\x92"
_MARKUP = "<&:;=#"
_LINE_BREAKS = "\n\r\u2028\u2029"
_RELATIVES = {"。": ".", "।": ".", "۔": ".", "、": ",", "،": ",", "؟": "?", "¿": "?", "¡": "!"}
_RELATIVES_BY_CATEGORY = {"Pd": "-", "Pi": '"', "Pf": '"', "Ps": "(", "Pe": ")"}
_INVISIBLE = {*range(0xFE00, 0xFE10), *range(0x1F3FB, 0x1F400), 0x20E3}  # variation selectors, skin tones, keycap
_EMOJI = range(0x1F000, 0x1FB00)  # symbols, also those newer than this Python's Unicode tables
_UNSPACED = re.compile(
    "[\u0e00-\u0eff"  # Thai, Lao
    "\u1000-\u109f\u1780-\u17ff"  # Myanmar, Khmer
    "\u2e80-\u312f"  # radicals, kana, Bopomofo
    "\u3400-\u9fff\U00020000-\U0003ffff]"  # Han
)

_kinds = np.full(CHARACTERS, UNDESCRIBED, np.uint8)
_turns = np.zeros(CHARACTERS, np.uint8)
_codes = np.zeros(CHARACTERS, np.uint64)


class Alphabet(NamedTuple):
    """Tables by code point. All of Unicode would take a second to describe, so each page waits until it is wanted."""

    kinds: Array
    turns: Array
    codes: Array
    wanted: Array  # by page


def current_alphabet() -> Alphabet:
    """Returns the tables, which go on to gain pages, with no page wanted yet."""
    return Alphabet(_kinds, _turns, _codes, np.zeros(CHARACTERS // PAGE, np.bool_))


def until_described(read: Callable[[Alphabet], bool]) -> None:
    """Calls `read` until it succeeds. Each time that it fails, it must have marked a page as wanted."""
    while not read(alphabet := current_alphabet()):
        for page in np.flatnonzero(alphabet.wanted).tolist():
            _describe_page(page)


def _describe_page(page: int) -> None:
    for point in range(page * PAGE, (page + 1) * PAGE):
        kind, _turns[point], _codes[point] = _describe(chr(point))
        _kinds[point] = kind  # last, since another thread may be reading


def hash_of(word: str) -> int:
    """Returns the hash of a word that is already folded."""
    return _compose(word)[1]


@step
def append_character(word: int, point: int, alphabet: Alphabet) -> int:
    """Returns the hash of a word with one more character."""
    turn = u64(alphabet.turns[u64(point)])
    return (word << (turn & u64(63)) | word >> (-turn & u64(63))) ^ alphabet.codes[u64(point)]  # type: ignore[no-any-return]


def _describe(character: str) -> tuple[int, int, int]:
    category = unicodedata.category(character)
    if character in _APOSTROPHES:
        return APOSTROPHE, 0, 0
    if ord(character) in _INVISIBLE or (category == "Cf" and character != "\N{ZERO WIDTH SPACE}"):
        return ATTACHED, 0, 0
    if category[0] == "S" and not character.isascii() and character != "\N{REPLACEMENT CHARACTER}":
        return SINGLE, 0, ord(character)
    if ord(character) in _EMOJI:
        return SINGLE, 0, ord(character)
    if category[0] == "P" or (category[0] == "S" and character.isascii()):
        return SINGLE | (MARKUP if character in _MARKUP else 0), 0, ord(_ascii_relative(character))
    if category[0] in "LMN":
        return _describe_letter(character)
    return SPACE | (MARKUP if character in _LINE_BREAKS else 0), 0, 0


def _describe_letter(character: str) -> tuple[int, int, int]:
    folded = unicodedata.normalize("NFKD", unicodedata.normalize("NFKD", character).casefold())
    kind = ATTACHED if unicodedata.category(folded[0])[0] == "M" else SINGLE if _UNSPACED.match(folded) else LETTER
    return kind, *_compose(folded.replace("\N{COMBINING DOT ABOVE}", ""))  # so that Turkish "İ" folds to "i"


def _compose(letters: str) -> tuple[int, int]:
    total_turn = code = 0
    for letter in letters:
        turn = 0 if unicodedata.combining(letter) else _TURN
        rotated = (code << turn | code >> (64 - turn)) % 2**64
        code = rotated ^ int.from_bytes(hashlib.blake2b(letter.encode(), digest_size=8).digest())
        total_turn += turn
    return total_turn % 64, code


def _ascii_relative(mark: str) -> str:
    plain = unicodedata.normalize("NFKD", mark)[0]
    if plain.isascii() and plain != " ":
        return plain
    return _RELATIVES.get(plain) or _RELATIVES_BY_CATEGORY.get(unicodedata.category(mark), "*")


_describe_page(0)
