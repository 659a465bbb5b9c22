"""Several bytes that stand for one character: UTF-8 sequences, HTML tags and entities, and emoticons.

Each reader takes the position after the first byte, and returns the character and the position after it. None reads
at or past `end`, so one text never changes how its neighbour is read.
"""

from html.entities import name2codepoint

import numpy as np

from sentally_model.compiled import Array, i64, step, u64
from sentally_model.text.characters import CHARACTERS

BLANK, LINE_BREAK = ord(" "), ord("\n")
_INVISIBLE = ord("\N{ZERO WIDTH JOINER}")
_HEART = ord("❤")
_LONGEST_TAG = 500
_LONGEST_ENTITY = 8

_ENTITIES = np.array([(int.from_bytes(name.encode()), point) for name, point in name2codepoint.items()], np.int64)
_ENTITIES = np.vstack([_ENTITIES, (int.from_bytes(b"apos"), ord("'"))])

_BLOCK_TAGS = np.array([int.from_bytes(name) for name in b"br p div li tr hr h1 h2 h3 h4 h5 h6".split()], np.int64)

_FACE_BY_MOUTH = np.zeros(256, np.int64)
_FACE_BY_MOUTH[list(b")]([DPp/\\|")] = list(map(ord, "🙂🙂🙁🙁😃😛😛😕😕😐"))


@step
def peek(data: Array, at: int, end: int) -> int:
    return int(i64(data[u64(at)])) if at < end else 0


@step
def is_letter(byte: int) -> bool:
    return ord("a") <= byte | 0x20 <= ord("z")


@step
def is_digit(byte: int) -> bool:
    return ord("0") <= byte <= ord("9")


@step
def read_utf8(lead: int, data: Array, at: int, end: int) -> tuple[int, int]:
    """A broken sequence reads as a blank, and uses up only its first byte."""
    second = peek(data, at, end) ^ 0x80
    if second > 0x3F or lead < 0xC2:
        return BLANK, at
    if lead < 0xE0:
        return (lead & 0x1F) << 6 | second, at + 1
    third = peek(data, at + 1, end) ^ 0x80
    if third > 0x3F:
        return BLANK, at
    if lead < 0xF0:
        point = (lead & 0x0F) << 12 | second << 6 | third
        return (point, at + 2) if point >= 0x800 else (BLANK, at)
    fourth = peek(data, at + 2, end) ^ 0x80
    point = (lead & 0x0F) << 18 | second << 12 | third << 6 | fourth
    if fourth > 0x3F or not 0x10000 <= point <= 0x10FFFF:
        return BLANK, at
    return point if point < CHARACTERS else _INVISIBLE, at + 3


@step
def read_markup(first: int, data: Array, at: int, end: int) -> tuple[int, int]:
    """Reads what begins with a character of the kind MARKUP. If it is nothing special, that stands for itself."""
    if first == ord("&"):
        return _read_entity(data, at, end)
    if first == ord(":") or first == ord(";") or first == ord("="):
        return _read_face(first, data, at, end)
    if first != ord("<"):
        return first, at
    if peek(data, at, end) == ord("3") and _ends_heart(data, at + 1, end):
        return _HEART, at + 1
    return _read_tag(data, at, end)


@step
def _ends_heart(data: Array, at: int, end: int) -> bool:
    """Tells "love it <3" from "lasted <3 days"."""
    following = peek(data, at, end)
    if following == BLANK or following == ord("."):
        following = peek(data, at + 1, end)
    return not (is_digit(following) or ord("a") <= following <= ord("z"))


@step
def _read_tag(data: Array, start: int, end: int) -> tuple[int, int]:
    """A tag is a name alone or with attributes, so "<really bad>" stays text."""
    at = start + (peek(data, start, end) == ord("/"))
    if not is_letter(peek(data, at, end)):
        return ord("<"), start
    has_words = has_attribute = False
    meaning = LINE_BREAK if _is_block_tag(data, at, end) else BLANK
    while at < min(end, start + _LONGEST_TAG) and data[at] != ord("<"):
        if data[at] == ord(">"):
            return (meaning, at + 1) if has_attribute or not has_words else (ord("<"), start)
        has_words |= data[at] == BLANK and is_letter(peek(data, at + 1, end))
        has_attribute |= data[at] == ord("=")
        at += 1
    return ord("<"), start


@step
def _is_block_tag(data: Array, at: int, end: int) -> bool:
    name = 0
    while name < 1 << 32 and (is_letter(peek(data, at, end)) or is_digit(peek(data, at, end))):
        name, at = name << 8 | data[at] | 0x20, at + 1
    for tag in _BLOCK_TAGS:  # noqa: SIM110 - numba has no generator expressions
        if tag == name:
            return True
    return False


@step
def _read_entity(data: Array, start: int, end: int) -> tuple[int, int]:
    for stop in range(start, min(end, start + _LONGEST_ENTITY + 1)):
        if data[stop] == ord(";"):
            point = _numbered(data, start + 1, stop) if data[start] == ord("#") else _named(data, start, stop)
            if 0 < point < CHARACTERS:
                return point, stop + 1
            break
    return ord("&"), start


@step
def _named(data: Array, start: int, stop: int) -> int:
    name = 0
    for at in range(start, stop):
        name = name << 8 | i64(data[at])
    for entity in range(len(_ENTITIES)):
        if _ENTITIES[entity, 0] == name:
            return int(_ENTITIES[entity, 1])
    return 0


@step
def _numbered(data: Array, start: int, stop: int) -> int:
    base = 16 if peek(data, start, stop) | 0x20 == ord("x") else 10
    point = 0
    for at in range(start + (base == 16), stop):
        byte = peek(data, at, stop)
        digit = byte - ord("0") if is_digit(byte) else (byte | 0x20) - ord("a") + 10
        if not 0 <= digit < base:
            return 0
        point = point * base + digit
    return point


@step
def _read_face(eyes: int, data: Array, start: int, end: int) -> tuple[int, int]:
    """An emoticon reads as the emoji that it draws."""
    nose = peek(data, start, end)
    at = start + (nose == ord("-") or nose == ord("'"))
    mouth = peek(data, at, end)
    following = peek(data, at + 1, end)
    if not _FACE_BY_MOUTH[mouth] or is_letter(following) or is_digit(following) or following == ord("/"):
        return eyes, start
    while peek(data, at, end) == mouth:
        at += 1
    return int(_FACE_BY_MOUTH[mouth]), at
