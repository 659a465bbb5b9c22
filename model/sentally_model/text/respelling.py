"""Words that are not written as the vocabulary has them: stretched ones, and those joined in a hashtag."""

from sentally_model.compiled import Array, i64, rare_step, step, u8, u64
from sentally_model.text.characters import ATTACHED, LETTER, Alphabet, append_character
from sentally_model.text.markup import is_letter, peek, read_utf8
from sentally_model.text.vocabulary import Table, look_up

_STRETCH = 3  # a word is stretched if it has one letter this many times in a row
_MAX_STRETCHES, _AS_WRITTEN = 3, i64(-1)
_MAX_JOINED_BYTES, _MIN_WORD_BYTES = 48, 2


@step
def has_stretch(data: Array) -> bool:
    """Returns whether a letter of one or two bytes stands three times in a row. It looks at many bytes at once."""
    found = u8(0)
    for at in range(u64(max(len(data) - 2, 0))):
        first, second, third = u8(data[at] | 0x20), u8(data[at + u64(1)] | 0x20), u8(data[at + u64(2)] | 0x20)
        found = u8(found | (first == second) & (first == third) & (u8(first - ord("a")) < 26))
    for at in range(u64(max(len(data) - 5, 0))):
        leads = (
            (data[at] >= 0xC0) & (data[at] < 0xE0) & (data[at] == data[at + u64(2)]) & (data[at] == data[at + u64(4)])
        )
        found = u8(found | leads & (data[at + u64(1)] == data[at + u64(3)]) & (data[at + u64(1)] == data[at + u64(5)]))
    return bool(found)


@rare_step
def word_end(data: Array, at: int, end: int, alphabet: Alphabet) -> int:
    """Returns where the letters and digits that begin at `at` end."""
    while at < end:
        point, after = _read_character(data, at, end)
        if alphabet.kinds[point] != LETTER and alphabet.kinds[point] != ATTACHED:
            break
        at = after
    return at


@rare_step
def plain_spelling(data: Array, start: int, end: int, alphabet: Alphabet, table: Table) -> int:
    """Returns the hash of a word with each stretched letter written twice or once, whichever the vocabulary knows.

    "gooooood" is "good", and "noooot" is "not". A known word stays as it is, and so do "AAA" and "www".
    """
    written = _hash(data, start, end, alphabet, _AS_WRITTEN)
    if look_up(table, written) or _is_one_letter(data, start, end, alphabet):
        return written
    best, strength = _hash(data, start, end, alphabet, i64(0)), -1.0
    for doubled in range(1 << _MAX_STRETCHES):  # people stretch words that carry feeling: "good" sooner than "god"
        spelling = _hash(data, start, end, alphabet, doubled)
        entry = table.entries[look_up(table, spelling)]
        if entry["hash"] and abs(entry["valence"]) + (entry["role"] != 0) > strength:
            best, strength = spelling, abs(entry["valence"]) + (entry["role"] != 0)
    return best


@rare_step
def hashtag_word_end(data: Array, start: int, end: int, alphabet: Alphabet, table: Table) -> int:
    """Returns where the first word of a hashtag's letters ends: before a capital, or where known words meet."""
    for at in range(start + 1, end):
        if _is_capital(data[at]) and is_letter(data[at - 1]) and not _is_capital(data[at - 1]):
            end = at
            break
    if end - start > _MAX_JOINED_BYTES or _speakers(data, start, end, alphabet, table):
        return end
    for first_end in range(end - 1, start, -1):
        speakers = _speakers(data, start, first_end, alphabet, table)
        if speakers and speakers & _speakers_of_words(data, first_end, end, alphabet, table):
            return first_end
    return end


@rare_step
def _speakers_of_words(data: Array, start: int, end: int, alphabet: Alphabet, table: Table) -> int:
    """Returns a bit for each language in which these letters are one word or two."""
    speakers = _speakers(data, start, end, alphabet, table)
    for middle in range(start + 1, end):
        first = _speakers(data, start, middle, alphabet, table)
        if first:
            speakers |= first & _speakers(data, middle, end, alphabet, table)
    return speakers


@rare_step
def _speakers(data: Array, start: int, end: int, alphabet: Alphabet, table: Table) -> int:
    """Returns a bit for each language that has this word."""
    if end - start < _MIN_WORD_BYTES:
        return 0
    return i64(table.speakers[look_up(table, _hash(data, start, end, alphabet, _AS_WRITTEN))])  # type: ignore[no-any-return]


@rare_step
def _hash(data: Array, at: int, end: int, alphabet: Alphabet, doubled: int) -> int:
    """Hashes a word. Stretch `i` is written twice if `doubled` has bit `i`, and else once."""
    running = u64(0)
    while at < end:
        point, _ = _read_character(data, at, end)
        repeats, at = _count_repeats(data, at, end, alphabet)
        if repeats >= _STRETCH and doubled >= 0 and not ord("0") <= point <= ord("9"):
            repeats, doubled = 1 + (doubled & 1), doubled >> 1
        for _ in range(repeats):
            running = append_character(running, point, alphabet)
    return running  # type: ignore[no-any-return]


@rare_step
def _count_repeats(data: Array, at: int, end: int, alphabet: Alphabet) -> tuple[int, int]:
    """Returns how often the letter at `at` stands there in a row, in either case, and where that run ends."""
    first, at = _read_character(data, at, end)
    repeats = 1
    while at < end:
        point, after = _read_character(data, at, end)
        if alphabet.codes[point] != alphabet.codes[first]:
            break
        repeats, at = repeats + 1, after
    return repeats, at


@rare_step
def _is_one_letter(data: Array, start: int, end: int, alphabet: Alphabet) -> bool:
    return _count_repeats(data, start, end, alphabet)[1] == end


@rare_step
def _read_character(data: Array, at: int, end: int) -> tuple[int, int]:
    lead = peek(data, at, end)
    return (lead, at + 1) if lead < 0x80 else read_utf8(lead, data, at + 1, end)


@rare_step
def _is_capital(byte: int) -> bool:
    return ord("A") <= byte <= ord("Z")
