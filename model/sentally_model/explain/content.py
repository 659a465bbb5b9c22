"""Tells words that mean something from stop words, by the built-in lists, whatever a model's own vocabulary holds."""

from functools import cache

import numpy as np

from sentally_model.compiled import Array
from sentally_model.recipe import Recipe
from sentally_model.text.characters import CHARACTERS, SINGLE, current_alphabet
from sentally_model.text.negation import Role
from sentally_model.text.texts import Texts
from sentally_model.text.tokens import tokenize
from sentally_model.text.vocabulary import FUNCTION_WORD
from sentally_model.text.word_lists import vocabulary_of

ENGLISH_NUMBER = 1
CLEAR_VALENCE = 1.5
NEGATORS_BEFORE = (Role.NEGATOR, Role.LONG_NEGATOR, Role.MODAL_NEGATOR, Role.TWO_WAY_NEGATOR)
NEGATORS_AFTER = (Role.NEGATOR_AFTER, Role.TWO_WAY_NEGATOR)


def is_grammar(entries: Array) -> Array:
    """Returns whether each entry is punctuation or a stop word, such as "was", "very" or "not"."""
    has_role = (entries["role"] != Role.WORD) & (entries["role"] != Role.COMPARATIVE)
    return (entries["flags"] & FUNCTION_WORD != 0) | has_role  # type: ignore[no-any-return]


@cache
def stop_words(language: int | None = None) -> Array:
    """Returns the sorted hashes of a language's stop words, or those of all languages less the words of English."""
    entries = vocabulary_of(Recipe()).entries
    if language is not None:
        return np.unique(entries["hash"][is_grammar(entries) & (entries["language"] == language)])
    english = entries["hash"][~is_grammar(entries) & (entries["language"] == ENGLISH_NUMBER)]
    return np.setdiff1d(entries["hash"][is_grammar(entries)], english)


@cache
def negators(language: int) -> Array:
    entries = vocabulary_of(Recipe()).entries
    is_negator = np.isin(entries["role"], NEGATORS_BEFORE + NEGATORS_AFTER)
    return np.unique(entries["hash"][is_negator & (entries["language"] == language)])


def is_among(hashes: Array, ordered: Array) -> Array:
    return ordered.searchsorted(hashes) != ordered.searchsorted(hashes, "right")  # type: ignore[no-any-return]


def first_characters(data: Array, starts: Array) -> Array:
    """Returns the code point at each start if that takes three bytes, and else the first byte."""
    first, second, third = (data.take(starts + at, mode="clip").astype(np.int32) for at in range(3))
    return np.where(first >> 4 == 0xE, (first & 0xF) << 12 | (second & 0x3F) << 6 | third & 0x3F, first)


def is_unspaced(characters: Array, hashes: Array) -> Array:
    """Returns whether each token, by its first character, is of a script in which a character is a token."""
    return (current_alphabet().kinds[characters] == SINGLE) & (characters > 0xFF) & (hashes >= CHARACTERS)  # type: ignore[no-any-return]


def is_digit(characters: Array) -> Array:
    return (characters >= ord("0")) & (characters <= ord("9")) | (characters >= ord("０")) & (characters <= ord("９"))


def is_content_word(word: str, language: int | None, side: int) -> bool:
    """Returns whether a word or compound is worth showing for a label on that side, which is -1, 0 or +1.

    Stop words and numbers are not, nor is a compound of nothing else. A lone Chinese character is most often part of a
    word, so it must be one that the lexicon rates clearly, and on that side.

    >>> [is_content_word(word, None, -1) for word in ("was", "after all", "2", "too small", "脏", "程", "隔音")]
    [False, False, False, True, True, False, True]
    """
    tokens = tokenize(texts := Texts.of([word]))
    hashes = tokens.hashes[1:-1]
    characters = first_characters(texts.data, tokens.starts[1:-1])
    if is_unspaced(characters, hashes).any():
        return len(hashes) > 1 or bool(is_among(hashes, clearly_rated(side))[0])
    return not (is_among(hashes, stop_words(language)) | is_digit(characters)).all()


@cache
def clearly_rated(side: int) -> Array:
    """Returns the sorted hashes of the words that clearly praise, for +1, or blame, for -1, in any language."""
    entries = vocabulary_of(Recipe()).entries
    return np.unique(entries["hash"][entries["valence"] * side >= CLEAR_VALENCE])
