"""What a model knows before any label: punctuation, the lexicon, the words of the grammar, and stop words."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from sentally_model import lexicons
from sentally_model.alphabet import PUNCTUATION_END
from sentally_model.compiled import Array, kernel, prefetch, rarely, step, u64
from sentally_model.errors import BadRecipe
from sentally_model.grammar import PLAYERS, Role
from sentally_model.recipe import Recipe
from sentally_model.texts import Texts
from sentally_model.tokens import Tokens, tokenize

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


@lru_cache(maxsize=4)
def _build(own_lexicon: str | None, own_stop_words: str | None) -> Vocabulary:
    """None stands for the built-in list."""
    lexicon = lexicons.built_in_lexicon() if own_lexicon is None else dict(lexicons.parse_lexicon(own_lexicon))
    stop_words = lexicons.built_in_stop_words() if own_stop_words is None else own_stop_words.split()
    roles = {word: role for role, words in PLAYERS.items() for word in words.split()}
    tokens = tokenize(Texts.of([*lexicon, *roles, *stop_words]))
    hashes, lengths = np.zeros(len(tokens.bounds) - 1, np.uint64), np.diff(tokens.bounds) - 1
    _hash_phrases(tokens.hashes, tokens.bounds, hashes)
    is_phrase = (lengths > 1) & (lengths <= LONGEST_PHRASE) & (np.arange(len(hashes)) < len(lexicon))

    leading = dict.fromkeys([*range(PUNCTUATION_END), *hashes[is_phrase].tolist()])
    words = [*hashes[lengths == 1].tolist(), *_last_two(tokens, is_phrase).ravel().tolist()]
    entries, directory = _index([*(leading | dict.fromkeys(words))])
    rated, playing, stopped = np.split(numbers_of(entries, directory, hashes), np.cumsum([len(lexicon), len(roles)]))

    valences = np.zeros(len(entries) + 1, np.float32)
    valences[rated] = list(lexicon.values())
    valences[0] = 0
    entries["stand_in"] = np.select([valences >= _CLEAR_VALENCE, valences <= -_CLEAR_VALENCE], [_PRAISE, _BLAME])[:-1]
    entries["role"][1:PUNCTUATION_END] = Role.SYMBOL
    entries["role"][playing] = list(roles.values())
    entries["is_stop_word"][stopped[stopped > 0]] = True
    bits = (1 << np.arange(is_phrase.sum()) % 16).astype(np.uint16)
    for field, parts in zip(("leads", "closes"), _last_two(tokens, is_phrase), strict=True):
        np.bitwise_or.at(entries[field], numbers_of(entries, directory, parts), bits)
    return Vocabulary(entries, directory, np.outer(valences, np.array([1, -1], np.float32)).ravel(), 2 * len(leading))


def numbers_of(entries: Array, directory: Array, tokens: Array) -> Array:
    numbers = np.empty(len(tokens), np.uint32)
    _look_up_all(entries, directory, tokens, False, numbers)
    return numbers


def _last_two(tokens: Tokens, which: Array) -> Array:
    return tokens.hashes[tokens.bounds[1:][which] - [[2], [1]]]  # type: ignore[no-any-return]


def _index(hashes: list[int]) -> tuple[Array, Array]:
    if len(hashes) > MAX_ENTRIES:
        raise BadRecipe(f"the lexicon and the stop words may have {MAX_ENTRIES:,} entries together")
    entries, directory = np.zeros(len(hashes), ENTRY), np.zeros(8 << len(hashes).bit_length(), np.uint32)
    entries["hash"] = hashes
    _look_up_all(entries, directory, entries["hash"].copy(), True, np.empty(len(hashes), np.uint32))
    return entries, directory


@kernel
def _look_up_all(entries: Array, directory: Array, tokens: Array, inserting: bool, numbers: Array) -> None:
    for at in range(len(tokens)):
        prefetch(directory, _home(directory, tokens[u64(min(at + 32, len(tokens) - 1))]))
        if inserting:
            directory[_probe(entries, directory, tokens[at])] = at
        numbers[at] = look_up(entries, directory, tokens[at])


@kernel
def _hash_phrases(tokens: Array, bounds: Array, hashes: Array) -> None:
    for phrase in range(len(hashes)):
        for at in range(bounds[phrase] + 1, bounds[phrase + 1]):
            hashes[phrase] = extend(hashes[phrase], tokens[at])
