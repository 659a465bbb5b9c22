"""What a model knows before any label: punctuation, the lexicon, the words of the grammar, and stop words."""

from functools import lru_cache, partial
from typing import NamedTuple

import numpy as np

from sentally_model.compiled import Array, kernel, prefetch, rarely, step, u64
from sentally_model.errors import BadRecipe
from sentally_model.recipe import Recipe
from sentally_model.text import lexicons
from sentally_model.text.characters import PUNCTUATION_END
from sentally_model.text.negation import PLAYERS, Role
from sentally_model.text.texts import Texts
from sentally_model.text.tokens import tokenize

MAX_ENTRIES = 200_000
LONGEST_PHRASE = 3
SCATTER = u64(0x9E3779B97F4A7C15)

# Two entries that no token has. In a triple they stand in for any word that clearly praises or blames.
_PRAISE, _BLAME = 2, 3
_CLEAR_VALENCE = 1.5

ENTRY = np.dtype(
    [
        ("hash", np.uint64),
        ("role", np.uint8),
        ("stand_in", np.uint8),
        ("leads", np.uint16),  # a bit for each phrase that has this word last but one, and
        ("closes", np.uint16),  # the same bit where it is last, so that few pairs of tokens need a look-up
        ("is_stop_word", np.bool_),
    ],
    align=True,
)


class Vocabulary(NamedTuple):
    """Entry 0 stands for all other tokens. Then come punctuation, the lexicon's phrases, and words."""

    entries: Array
    directory: Array  # a hash table of the entries' numbers
    valences: Array  # by slot, with a last 0 that stands for all further slots
    first_word: int  # a slot


@step
def look_up(entries: Array, directory: Array, token: int) -> int:
    """The number of a token's entry, or 0."""
    return u64(directory[_probe(entries, directory, token)])  # type: ignore[no-any-return]


@step
def extend(phrase: int, token: int) -> int:
    """The hash of a phrase with one more token."""
    return phrase * SCATTER + token  # type: ignore[no-any-return]


@step
def _probe(entries: Array, directory: Array, token: int) -> int:
    """The place that holds the token or is free for it. The directory is so sparse that one look mostly does."""
    mask = u64(len(directory) - 1)
    place = _home(directory, token)
    while rarely(directory[place] * (entries[directory[place]]["hash"] ^ token) != 0):  # taken, and by another
        place = place + u64(1) & mask
    return place


@step
def _home(directory: Array, token: int) -> int:
    return token * SCATTER >> u64(40) & u64(len(directory) - 1)  # type: ignore[no-any-return]


def vocabulary_of(recipe: Recipe) -> Vocabulary:
    options, own = recipe.options, recipe.word_lists
    lexicon = None if options.lexicon == "builtin" else own.get("lexicon", "")
    return _build(lexicon, None if options.stop_words == "builtin" else own.get("stop_words", ""))


def _numbers_of(entries: Array, directory: Array, tokens: Array) -> Array:
    numbers = np.empty(len(tokens), np.uint32)
    look_up_all(entries, directory, tokens, numbers)
    return numbers


class _Hashed(NamedTuple):
    """A list of words and phrases."""

    hashes: Array  # of each item as a whole
    words: Array  # the hashes of the items of one token
    phrases: Array  # and of those of two or three
    endings: Array  # the last token but one of each phrase, and in a second row the last


@lru_cache(maxsize=4)
def _build(own_lexicon: str | None, own_stop_words: str | None) -> Vocabulary:
    """None stands for the built-in list."""
    lexicon = lexicons.built_in_lexicon() if own_lexicon is None else dict(lexicons.parse_lexicon(own_lexicon))
    stop_words = lexicons.built_in_stop_words() if own_stop_words is None else own_stop_words.split()
    roles = {word: role for role, words in PLAYERS.items() for word in words.split()}
    rated, playing, stopped = _hash(list(lexicon)), _hash(list(roles)), _hash(stop_words)

    not_words = dict.fromkeys([*range(PUNCTUATION_END), *rated.phrases.tolist()])
    words = np.concatenate([rated.words, playing.words, stopped.words, rated.endings.ravel()])
    entries, directory = _index(list(not_words | dict.fromkeys(words.tolist())))
    number = partial(_numbers_of, entries, directory)

    valences = np.zeros(len(entries) + 1, np.float32)
    valences[number(rated.hashes)] = list(lexicon.values())
    valences[0] = 0  # where the items that are too long went
    entries["stand_in"][valences[:-1] >= _CLEAR_VALENCE] = _PRAISE
    entries["stand_in"][valences[:-1] <= -_CLEAR_VALENCE] = _BLAME
    entries["role"][1:PUNCTUATION_END] = Role.SYMBOL
    entries["role"][number(playing.words)] = list(roles.values())
    entries["is_stop_word"][number(stopped.words)] = True
    bits = (1 << np.arange(len(rated.phrases)) % 16).astype(np.uint16)
    np.bitwise_or.at(entries["leads"], number(rated.endings[0]), bits)
    np.bitwise_or.at(entries["closes"], number(rated.endings[1]), bits)
    return Vocabulary(entries, directory, np.column_stack([valences, -valences]).ravel(), 2 * len(not_words))


def _hash(items: list[str]) -> _Hashed:
    tokens, hashes = tokenize(Texts.of(items)), np.zeros(len(items), np.uint64)
    _hash_phrases(tokens.hashes, tokens.bounds, hashes)
    lengths = np.diff(tokens.bounds) - 1
    is_phrase = (lengths > 1) & (lengths <= LONGEST_PHRASE)
    endings = tokens.hashes[tokens.bounds[1:][is_phrase] - [[2], [1]]]
    return _Hashed(hashes, hashes[lengths == 1], hashes[is_phrase], endings)


def _index(hashes: list[int]) -> tuple[Array, Array]:
    if len(hashes) > MAX_ENTRIES:
        raise BadRecipe(f"the lexicon and the stop words may have {MAX_ENTRIES:,} entries together")
    entries, directory = np.zeros(len(hashes), ENTRY), np.zeros(8 << len(hashes).bit_length(), np.uint32)
    entries["hash"] = hashes
    _insert_all(entries, directory)
    return entries, directory


@kernel
def _insert_all(entries: Array, directory: Array) -> None:
    for number in range(len(entries)):
        directory[_probe(entries, directory, entries[number]["hash"])] = number


@kernel
def look_up_all(entries: Array, directory: Array, tokens: Array, numbers: Array) -> None:
    for at in range(len(tokens)):
        prefetch(directory, _home(directory, tokens[u64(min(at + 32, len(tokens) - 1))]))
        numbers[at] = look_up(entries, directory, tokens[at])


@kernel
def _hash_phrases(tokens: Array, bounds: Array, hashes: Array) -> None:
    for phrase in range(len(hashes)):
        for at in range(bounds[phrase] + 1, bounds[phrase + 1]):
            hashes[phrase] = extend(hashes[phrase], tokens[at])
