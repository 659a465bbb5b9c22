"""The words that phrases are made of: each clause's content words and negators, as columns."""

from typing import NamedTuple

import numpy as np

from sentally_model.aspects.clauses import Clauses
from sentally_model.compiled import Array, u64
from sentally_model.explain.content import (
    CLEAR_VALENCE,
    ENGLISH_NUMBER,
    NEGATORS_AFTER,
    NEGATORS_BEFORE,
    clearly_rated,
    first_characters,
    is_among,
    is_digit,
    is_grammar,
    is_unspaced,
    negators,
    stop_words,
)
from sentally_model.text.characters import CHARACTERS
from sentally_model.text.features import Block
from sentally_model.text.slots import TokenBuffer
from sentally_model.text.texts import Texts
from sentally_model.text.tokens import tokenize
from sentally_model.text.vocabulary import COMPOUND, NO_LANGUAGE, SCATTER, Vocabulary

_MAX_GAP = 2  # stop words between two words of a phrase
_NEGATOR = u64(1)  # the hash that all negators share, so that "does not fit" is "doesn't fit"
_FIRST_HIRAGANA, _LAST_HIRAGANA = 0x3041, 0x309F


class Words(NamedTuple):
    """Has a row for each word, in order. `starts` and `ends` are in the texts' buffer."""

    hashes: Array
    """A phrase's hash is the sum of these, whatever their order."""
    starts: Array
    ends: Array
    clauses: Array
    valences: Array
    """After negation."""
    follows: Array
    """Whether it is close enough to the word before it to share a phrase."""
    negates_next: Array
    negates_last: Array
    needs_negator: Array
    """As "works" does in "never works"."""
    is_fragment: Array
    """Whether it is a lone character, and so probably part of a word."""
    is_compound: Array
    """Whether the language's file has joined it from several words."""
    is_unspaced: Array

    @property
    def is_negator(self) -> Array:
        return self.negates_next | self.negates_last


def find_words(block: Block, buffer: TokenBuffer, vocabulary: Vocabulary, clauses: Clauses) -> Words:
    tokens, data, end_tokens = buffer.tokens, block.texts.data, clauses.rows["end_token"]
    sizes = end_tokens - clauses.rows["first_token"]
    clause = np.arange(len(sizes)).repeat(sizes)
    at = np.arange(len(clause)) + (end_tokens - sizes.cumsum())[clause]
    hashes, starts, ends = tokens.hashes[at], tokens.starts[at], tokens.ends[at]
    entries, languages = vocabulary.entries[buffer.numbers[at]], clauses.features.languages[clause]
    characters, valences, is_negated = first_characters(data, starts), entries["valence"], buffer.grid[0, at] & 1 != 0
    unspaced, is_joined = is_unspaced(characters, hashes), entries["flags"] & COMPOUND != 0
    is_character, is_compound, is_clear = unspaced & ~is_joined, is_joined & ~unspaced, abs(valences) >= CLEAR_VALENCE

    is_idiom = is_joined & is_clear  # such as "doesn't work", which is a negator too
    negates_next, negates_last = (np.isin(entries["role"], it) & ~is_idiom for it in (NEGATORS_BEFORE, NEGATORS_AFTER))
    is_negator = negates_next | negates_last
    is_stop = is_grammar(entries) & ~is_idiom | (hashes < CHARACTERS) | is_digit(characters)
    is_stop |= is_character & (characters >= _FIRST_HIRAGANA) & (characters <= _LAST_HIRAGANA)
    is_stop |= is_compound & ~is_clear & (valences != 0)  # a faint cue, such as "told me"
    is_stop |= _is_foreign_stop_word(hashes, buffer.numbers[at] == 0, languages)

    # Where a script has no spaces, the characters between two known words are taken for one word.
    is_loose = is_character & ~is_stop & ~is_clear
    continues = is_loose & np.roll(is_loose & (data[ends - 1] > ord(" ")), 1) & (np.diff(at, prepend=-1) == 1)
    kept = np.flatnonzero(~is_stop | is_negator)
    heads = np.flatnonzero(~continues[kept])
    lengths = np.diff(heads, append=len(kept))
    first, last = kept[heads], kept[heads + lengths - 1]
    places = (np.arange(len(kept)) - heads.repeat(lengths)).astype(np.uint64)
    sums = np.add.reduceat(_scattered(np.where(is_negator, _NEGATOR, hashes)[kept] + places), heads)

    is_several = is_compound[first] & ~is_negator[first]
    split = first[is_several]
    sums[is_several], ends[split], is_several[is_several] = _as_separate_words(
        Texts(data, starts[split], ends[split]), sums[is_several], languages[split]
    )
    return Words(
        hashes=sums,
        starts=starts[first],
        ends=ends[last],
        clauses=clause[first],
        valences=np.where(is_negated, -valences, valences)[first],
        follows=(np.diff(clause[first], prepend=-1) == 0) & (first - np.roll(last, 1) <= _MAX_GAP + 1),
        negates_next=negates_next[first],
        negates_last=negates_last[first],
        needs_negator=(is_negated & (valences != 0))[first],
        is_fragment=is_loose[first] & (lengths == 1),
        is_compound=is_several,
        is_unspaced=unspaced[first],
    )


def _is_foreign_stop_word(hashes: Array, is_unlisted: Array, languages: Array) -> Array:
    """Finds English stop words in any text, and those of every language in a text that was not identified."""
    is_stop, is_unidentified = np.zeros(len(hashes), np.bool_), languages == NO_LANGUAGE
    is_stop[is_unlisted] = is_among(hashes[is_unlisted], stop_words(ENGLISH_NUMBER))
    is_stop[is_unidentified] = is_among(hashes[is_unidentified], stop_words())
    return is_stop


def _as_separate_words(compounds: Texts, own_hashes: Array, languages: Array) -> tuple[Array, Array, Array]:
    """Returns the hash that each compound's words would have apart, its end, and whether it still counts as several.

    So "poor quality" is "the quality is poor", and "broke after" is "broke". One that means more than its only content
    word, as "too small" does, keeps its own hash and end.
    """
    tokens = tokenize(compounds)
    hashes, owners = tokens.hashes[:-1], np.arange(len(compounds)).repeat(np.diff(tokens.bounds))
    is_negator, is_kept = np.zeros((2, len(hashes)), np.bool_)
    for language in np.unique(languages).tolist():
        own = languages[owners] == language
        is_negator[own] = is_among(hashes[own], negators(language))
        is_kept[own] = is_negator[own] | ~is_among(hashes[own], stop_words(language)) & (hashes[own] >= CHARACTERS)
    sums, counts, blames = (
        np.add.reduceat(column * is_kept, tokens.bounds[:-1])
        for column in (_scattered(np.where(is_negator, _NEGATOR, hashes)), 1, is_among(hashes, clearly_rated(-1)))
    )
    is_one_word = (counts == 1) & (blames > 0)
    ends = np.where(is_one_word, np.maximum.reduceat(tokens.ends[:-1] * is_kept, tokens.bounds[:-1]), compounds.ends)
    return np.where((counts > 1) | is_one_word, sums, own_hashes), ends, ~is_one_word


def _scattered(hashes: Array) -> Array:
    """Mixes each hash's bits, so that sums of them do not collide."""
    scattered = hashes * SCATTER
    return (scattered ^ scattered >> u64(29)) * SCATTER  # type: ignore[no-any-return]
