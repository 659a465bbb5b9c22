"""Splits texts into clauses, and finds the aspects that each one mentions."""

from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from sentally_model.aspects.definitions import Aspects
from sentally_model.compiled import Array, i64, kernel, rarely, step, u64
from sentally_model.text.characters import CHARACTERS, PUNCTUATION_END
from sentally_model.text.features import Block, Features
from sentally_model.text.languages import ENGLISH, language_files
from sentally_model.text.negation import Role, ends_clause
from sentally_model.text.slots import TokenBuffer
from sentally_model.text.tokens import Tokens
from sentally_model.text.vocabulary import (
    ANY_LANGUAGE,
    CONJUNCTION,
    ENTRY,
    Rules,
    Table,
    Vocabulary,
    bloom_filter,
    longest_compound,
    look_up,
    may_contain,
)
from sentally_model.text.word_lists import prefix_hashes, spell

# Bits for what stands before a clause. After a mere comma or "and", it has neither.
AFTER_CONTRAST, AFTER_SENTENCE = 1, 2

CLAUSE = np.dtype(
    [("start", "i8"), ("end", "i8"), ("aspects", "u8"), ("after", "i8"), ("first_token", "i4"), ("end_token", "i4")]
)
"""`start` and `end` are in bytes, and `aspects` has a bit for each one that the clause mentions."""

_CONTRAST, _HEDGE, _SENTENCE_END = int(Role.CONTRAST), int(Role.HEDGE), int(Role.SENTENCE_END)
_IDEOGRAPHS, _IDEOGRAPH_BYTES = 0xE3, 3  # the first byte from which UTF-8 has kana and Han, and their size
_HANGUL = 0xEA  # the same for Korean, which has spaces between its words
_RUN_BEFORE_PAUSE = 3


class Clauses(NamedTuple):
    """Text `i` has the rows from `bounds[i]` up to `bounds[i + 1]`. `features` has one text for each row."""

    rows: Array
    bounds: Array
    features: Features


def find_clauses(block: Block, buffer: TokenBuffer, vocabulary: Vocabulary, aspects: Aspects) -> Clauses:
    """Mentions are looked for among the plain tokens, since a compound such as "battery life" hides its words."""
    count, languages = int(buffer.tokens.bounds[len(block.texts)]), block.features.languages
    mentions = np.zeros(count, np.uint64)
    if aspects:
        table, bits = _aspect_words(aspects, vocabulary.languages)
        _mark_mentions(block.texts.data, buffer.plain_tokens, buffer.tokens, languages, table, bits, mentions)

    room, rows, bounds = len(buffer.grid) * count, np.empty(count, CLAUSE), np.zeros(len(languages) + 1, np.int64)
    found = Features.with_room(room, np.zeros(count, np.uint8))
    _split(block.texts.data, buffer, vocabulary.entries, mentions, rows, bounds, found)
    found = found._replace(languages=languages.repeat(np.diff(bounds)))
    return Clauses(rows[: bounds[-1]], bounds, found.of(slice(0, bounds[-1])))


@lru_cache(maxsize=4)
def _aspect_words(aspects: Aspects, codes: tuple[str | None, ...]) -> tuple[Table, Array]:
    """Returns a vocabulary of the words that mention an aspect, and for each of its entries a bit for each aspect."""
    bits, prefixes = {(0, 0): 0}, []
    known = {number: code for number, code in enumerate(codes) if code in language_files()} or {1: ENGLISH}
    for language, code in known.items():
        for number, forms in enumerate(aspects.forms(code).values()):
            for hashes in map(prefix_hashes, spell(sorted(forms))):
                bits[hashes[-1], language] = bits.get((hashes[-1], language), 0) | 1 << number
                prefixes += hashes  # with the first token too, so that the filter turns most tokens away
    entries = np.zeros(len(bits), ENTRY)
    entries[["hash", "language"]] = list(bits)
    words = Vocabulary(entries, 0, bloom_filter(np.unique(np.array(prefixes, np.uint64))), codes, Rules())
    return words.table, np.array(list(bits.values()), np.uint64)


@kernel
def _mark_mentions(
    data: Array, plain: Tokens, words: Tokens, languages: Array, table: Table, bits: Array, mentions: Array
) -> None:
    """Gives each of `words` the aspects whose mention begins within it."""
    for text in range(len(languages)):
        language = i64(languages[text]) if languages[text] else ANY_LANGUAGE
        at, end, word = u64(plain.bounds[text] + 1), u64(plain.bounds[text + 1]), words.bounds[text] + 1
        while at < end:
            number, last = u64(0), at
            if rarely(may_contain(table.prefixes, plain.hashes[at])):
                number = look_up(table, plain.hashes[at], language)
                _, number, last = longest_compound(plain.hashes[:end], at, number, table, language)
            if rarely(number != 0) and word < words.bounds[text + 1]:
                while word + 1 < words.bounds[text + 1] and words.starts[word + 1] <= plain.starts[at]:
                    word += 1
                is_ideograph = last == at and data[plain.starts[at]] >= _IDEOGRAPHS
                if not is_ideograph or words.hashes[word] == plain.hashes[at]:  # it is often part of another word
                    mentions[word] |= bits[number]
            at = last + u64(1)


@kernel
def _split(
    data: Array, buffer: TokenBuffer, entries: Array, mentions: Array, rows: Array, bounds: Array, found: Features
) -> None:
    tokens, clause = buffer.tokens, 0
    for text in range(len(bounds) - 1):
        first, end, after = tokens.bounds[text] + 1, tokens.bounds[text + 1], AFTER_SENTENCE
        for at in range(first, end + 1):
            entry = entries[buffer.numbers[at]]
            is_break = at == end or _is_break(data, tokens, at, entry)
            if not is_break and not _follows_pause(data, buffer, entries, tokens.starts[first], at):
                continue
            if at > first:
                _add_clause(buffer, first, at, mentions, rows[clause], found, clause)
                rows[clause]["after"], clause, after = after, clause + 1, 0
            if not is_break:
                first = at
                continue
            is_concession = (entry["role"] == _HEDGE) & (after & AFTER_SENTENCE == 0)  # "…, although …"
            after |= AFTER_CONTRAST * ((entry["role"] == _CONTRAST) | is_concession)
            first, after = at + 1, after | AFTER_SENTENCE * (entry["role"] == _SENTENCE_END)
        bounds[text + 1] = clause


@step
def _is_break(data: Array, tokens: Tokens, at: int, entry: Any) -> bool:
    if rarely(tokens.hashes[at] < PUNCTUATION_END):
        is_spaced = tokens.ends[at] > tokens.starts[at] + 1
        if tokens.hashes[at] == ord("-"):
            return bool(is_spaced)
        if not is_spaced and tokens.ends[at] < len(data) and ord("0") <= data[tokens.ends[at]] <= ord("9"):
            return False  # as in "4.5" and "1,000"
    return ends_clause(entry["role"]) | (entry["flags"] & CONJUNCTION != 0)  # type: ignore[no-any-return]


@step
def _follows_pause(data: Array, buffer: TokenBuffer, entries: Array, clause_start: int, at: int) -> bool:
    """Returns whether a word follows what stands for a comma: a rated emoji, or a space in Chinese or Japanese.

    A space after a shorter run of characters more likely comes from a tool that has split the text into words.
    """
    hashes, start = buffer.tokens.hashes, buffer.tokens.starts[at]
    if rarely(PUNCTUATION_END <= hashes[at - 1] < CHARACTERS):
        return bool(entries[buffer.numbers[at - 1]]["valence"] != 0 and hashes[at] >= CHARACTERS)
    if start == clause_start or not _IDEOGRAPHS <= data[start] < _HANGUL:
        return False
    is_wide = start >= 3 and data[start - 3] == _IDEOGRAPHS and data[start - 2] == data[start - 1] == 0x80  # U+3000
    if not is_wide and data[start - 1] != ord(" "):
        return False
    for count in range(1, _RUN_BEFORE_PAUSE + 1):
        character = start - (_IDEOGRAPH_BYTES if is_wide else 1) - count * _IDEOGRAPH_BYTES
        if character < clause_start or not _IDEOGRAPHS <= data[character] < _HANGUL:
            return False
    return True


@step
def _add_clause(
    buffer: TokenBuffer, first: int, end: int, mentions: Array, row: Array, found: Features, clause: int
) -> None:
    """The clause's features are the words, pairs and triples that lie within it."""
    count, aspects = u64(found.bounds[clause]), u64(0)
    for order in range(len(buffer.grid)):
        for at in range(u64(first + order), u64(end)):
            found.slots[count], found.emphasis[count] = buffer.grid[order, at], buffer.emphasis[at]
            count += u64(1)
    for at in range(u64(first), u64(end)):
        aspects |= mentions[at]
    found.bounds[clause + 1] = count
    row["start"], row["end"], row["aspects"] = buffer.tokens.starts[first], buffer.tokens.ends[end - 1], aspects
    row["first_token"], row["end_token"] = first, end
