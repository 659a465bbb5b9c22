"""Language identification: each of a text's first words votes for every language that has it."""

import numpy as np

from sentally_model.compiled import Array, either, i64, rare_step, step, u64
from sentally_model.text.characters import CHARACTERS
from sentally_model.text.vocabulary import MAX_LANGUAGES, NO_LANGUAGE, Table, longest_compound, look_up

_VOTING_TOKENS = 48
_MAX_WORDS_PER_VOTE = 5
_VERDICT_VALENCE = 2.0
_ENGLISH = 1

# Each bit of a byte as a byte of its own, so that one addition counts a word's votes for eight languages.
_BYTES_OF_BITS = np.unpackbits(np.arange(256, dtype=np.uint8), bitorder="little").view("<u8")


@step
def identify(hashes: Array, numbers: Array, table: Table) -> tuple[int, int]:
    """Returns the language to read a text in, and the one to report. `numbers` has each token's first entry.

    A tie goes to English if that finds any sentiment in the text, and else to the language that finds the most, which
    is then too unsure to report. So is a language with few votes, which is read only if it finds a clear verdict.
    """
    votes, words = (u64(0), u64(0)), 0
    for at in range(u64(min(len(hashes), _VOTING_TOKENS))):
        speakers, words = table.speakers[numbers[at]], words + (hashes[at] >= CHARACTERS)
        votes = votes[0] + _BYTES_OF_BITS[u64(speakers & 0xFF)], votes[1] + _BYTES_OF_BITS[u64(speakers >> 8)]
    best = most = second_most = 0
    for language in range(1, MAX_LANGUAGES):
        own = _votes_for(votes, language)
        best, most, second_most = either(own > most, language, best), max(most, own), max(second_most, min(most, own))
    if not most:
        return NO_LANGUAGE, NO_LANGUAGE
    has_few_votes = most * _MAX_WORDS_PER_VOTE < words
    if most > second_most and not has_few_votes:
        return best, best
    best, valence = _most_rated(hashes[:_VOTING_TOKENS], votes, best, table)
    if has_few_votes:
        return best if valence >= _VERDICT_VALENCE else NO_LANGUAGE, NO_LANGUAGE
    return best, _ENGLISH if best == _ENGLISH else NO_LANGUAGE


@step
def _votes_for(votes: tuple[int, int], language: int) -> int:
    return i64(either(language < 8, votes[0], votes[1]) >> u64(language % 8 * 8) & u64(0xFF))  # type: ignore[no-any-return]


@rare_step
def _most_rated(hashes: Array, votes: tuple[int, int], first: int, table: Table) -> tuple[int, float]:
    """Of the languages with as many votes as `first`, returns the one that finds the most valence, and how much."""
    best, strongest = first, 0.0
    for language in range(first, MAX_LANGUAGES):
        if _votes_for(votes, language) == _votes_for(votes, first) and not (best == _ENGLISH and strongest):
            total, at = 0.0, u64(0)
            while at < len(hashes):
                _, number, last = longest_compound(hashes, at, look_up(table, hashes[at], language), table, language)
                entry = table.entries[number]
                total, at = total + abs(entry["valence"]) * (entry["language"] == language), last + u64(1)
            if total > strongest:
                best, strongest = language, total
    return best, strongest
