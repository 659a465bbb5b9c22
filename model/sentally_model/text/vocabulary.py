"""What a model knows before any label, as a hash table from tokens to entries.

A vocabulary is all the data that decides a text's features, so a model file holds its own.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from sentally_model.compiled import Array, kernel, prefetch, rarely, step, u64

SCATTER = u64(0x9E3779B97F4A7C15)

NO_LANGUAGE = 0
"""The language number of a text that was not identified, and of an entry that applies in every text."""
MAX_LANGUAGES = 16

# Two entries that no token has. In a triple they stand in for any word that clearly praises or blames.
PRAISE, BLAME = 2, 3
_CLEAR_VALENCE = 1.5

# The bits of an entry's flags
FUNCTION_WORD, STOP_WORD, COMPOUND, CONJUNCTION = 1, 2, 4, 8

ENTRY = np.dtype(
    [("hash", "<u8"), ("valence", "<f4"), ("role", "u1"), ("stand_in", "u1"), ("language", "u1"), ("flags", "u1")]
)

ANY_LANGUAGE = -1


class Rules(NamedTuple):
    """The steps from text to features that some vocabularies take and others do not."""

    respells: bool = False
    """Line breaks end sentences, hashtags are split into words, and stretched words are read as plain ones."""
    by_language: bool = False
    """A text's words are looked up in its own language. Otherwise, only the entries for every language apply."""
    additive_phrases: bool = False
    """Entries of two or three tokens are pairs and triples beside their words, as in model files of format 1."""


class Table(NamedTuple):
    """A vocabulary as the compiled loops read it."""

    entries: Array
    directory: Array  # the entries' numbers, by hash; entries for one language come before those for all
    speakers: Array  # for the first entry with each hash, a bit for every language that has the word
    prefixes: Array
    first_word: int
    rules: Rules


@dataclass(frozen=True, eq=False)
class Vocabulary:
    entries: Array
    """Entry 0 stands for all other tokens, and punctuation follows. An entry's slot is twice its number."""
    first_word: int
    """The slot of the first entry that is a word."""
    prefixes: Array
    """A Bloom filter of each compound's first two tokens, its first three, and so on."""
    languages: tuple[str | None, ...]
    """The ISO 639-1 code for each language number."""
    rules: Rules

    @property
    def first_hashed(self) -> int:
        """The first slot of the words that have no entry."""
        return 2 * len(self.entries)

    @cached_property
    def table(self) -> Table:
        directory = np.zeros(4 << len(self.entries).bit_length(), np.uint32)
        speakers = np.zeros(len(self.entries), np.uint16)
        _insert_all(
            self.entries, np.argsort(self.entries["language"] == NO_LANGUAGE, kind="stable"), directory, speakers
        )
        return Table(self.entries, directory, speakers, self.prefixes, self.first_word, self.rules)

    def slot_valences(self, negative: float = 1.0, negated: float = 1.0) -> Array:
        """Returns the valence of each slot, with a last 0 that stands for all further slots.

        Negation reverses a valence. The two factors apply to negative valences, and to reversed ones.
        """
        valences = np.zeros((len(self.entries) + 1, 2), np.float32)
        listed = self.entries["valence"]
        valences[:-1, 0] = np.where(listed < 0, listed * np.float32(negative), listed)
        valences[:, 1] = valences[:, 0] * np.float32(-negated)
        return valences.ravel()


def set_stand_ins(entries: Array) -> None:
    entries["stand_in"] = np.select(
        [entries["valence"] >= _CLEAR_VALENCE, entries["valence"] <= -_CLEAR_VALENCE], [PRAISE, BLAME]
    )


def bloom_filter(hashes: Array) -> Array:
    cells = np.zeros(1 << (len(hashes) // 4).bit_length(), np.uint64)
    _add_all(cells, hashes)
    return cells


@step
def look_up(table: Table, token: int, language: int = ANY_LANGUAGE) -> int:
    """Returns the number of the token's entry in a language, or its first in any, or 0 if it has none."""
    entries, directory = table.entries, table.directory
    place = _home(directory, token)
    while rarely((directory[place] != 0) & ~_matches(entries[directory[place]], token, language)):
        place = place + u64(1) & u64(len(directory) - 1)
    return u64(directory[place])  # type: ignore[no-any-return]


@step
def applies_in(entry: Array, language: int) -> bool:
    return (entry["language"] == language) | (entry["language"] == NO_LANGUAGE)  # type: ignore[no-any-return]


@step
def look_up_all(table: Table, tokens: Array, numbers: Array) -> None:
    for at in range(len(tokens)):
        prefetch(table.directory, _home(table.directory, tokens[u64(min(at + 32, len(tokens) - 1))]))
        numbers[at] = look_up(table, tokens[at])


@step
def extend(compound: int, token: int) -> int:
    """Returns the hash of a compound with one more token."""
    return compound * SCATTER + token  # type: ignore[no-any-return]


@step
def longest_compound(hashes: Array, first: int, number: int, table: Table, language: int) -> tuple[int, int, int]:
    """Returns the hash, entry and last token of the longest compound that begins at `first`, or else of that token."""
    found, compound = (hashes[first], number, first), hashes[first]
    for last in range(first + u64(1), u64(len(hashes))):
        compound = extend(compound, hashes[last])
        if not may_contain(table.prefixes, compound):
            break
        entry = look_up(table, compound, language)
        if entry:
            found = compound, entry, last
    return found


@step
def may_contain(cells: Array, key: int) -> bool:
    """Asks a Bloom filter, which is wrong for about one in a hundred of the keys that it lacks."""
    cell, bits = _bloom_bits(cells, key)
    return cells[cell] & bits == bits  # type: ignore[no-any-return]


@step
def _bloom_bits(cells: Array, key: int) -> tuple[int, int]:
    mixed = key * SCATTER
    return mixed >> u64(32) & u64(len(cells) - 1), u64(1) << (mixed >> u64(58)) | u64(1) << (mixed >> u64(52) & u64(63))


@step
def _matches(entry: Array, token: int, language: int) -> bool:
    return (entry["hash"] == token) & ((language == ANY_LANGUAGE) | applies_in(entry, language))  # type: ignore[no-any-return]


@step
def _home(directory: Array, token: int) -> int:
    """Returns where the search for a token begins. The directory is so sparse that it mostly ends there too."""
    return token * SCATTER >> u64(40) & u64(len(directory) - 1)  # type: ignore[no-any-return]


@kernel
def _insert_all(entries: Array, order: Array, directory: Array, speakers: Array) -> None:
    for number in order:
        entry, first = entries[number], number
        place = _home(directory, entry["hash"])
        while directory[place]:
            if first == number and entries[directory[place]]["hash"] == entry["hash"]:
                first = directory[place]
            place = place + u64(1) & u64(len(directory) - 1)
        directory[place] = number
        speakers[first] |= (entry["language"] != NO_LANGUAGE) << entry["language"]


@kernel
def _add_all(cells: Array, keys: Array) -> None:
    for key in keys:
        cell, bits = _bloom_bits(cells, key)
        cells[cell] |= bits
