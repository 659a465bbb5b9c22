"""The words that a model knows before any label: the lexicon, negators and stop words."""

import math
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
import vaderSentiment

from sentally_model.alphabet import PUNCTUATION_END
from sentally_model.compiled import Array, either, kernel, step, u64
from sentally_model.errors import BadRecipe
from sentally_model.recipe import BUILT_IN_LISTS, Recipe
from sentally_model.texts import Texts
from sentally_model.tokens import tokenize

MAX_ENTRIES = 200_000
MAX_VALENCE = 4
SCATTER = u64(0x9E3779B97F4A7C15)

# Roles, as bits.
NEGATES, ENDS_NEGATION, STOP_WORD = 1, 2, 4

_CLAUSE_ENDS = [*".,;:!?()", "but"]


class Vocabulary(NamedTuple):
    """A hash table from a token to its entry. Entry 0 stands for every other token, and punctuation comes next."""

    directory: Array
    hashes: Array
    roles: Array
    valences: Array  # by slot, with a last 0 that stands for all further slots


@step
def look_up(index: Array, hashes: Array, token: int) -> int:
    """The entry of a token, or 0."""
    return index[_probe(index, hashes, token)]  # type: ignore[no-any-return]


@step
def _probe(index: Array, hashes: Array, token: int) -> int:
    """The place in the index that holds the token or is free for it. The index is sparse, so one look mostly does."""
    mask = u64(len(index) - 1)
    place = token * SCATTER >> u64(40) & mask
    while either(index[place] == 0, token, hashes[index[place]]) != token:
        place = place + u64(1) & mask
    return place  # type: ignore[no-any-return]


@kernel
def _fill_index(index: Array, hashes: Array) -> None:
    for entry in range(1, len(hashes)):
        index[_probe(index, hashes, hashes[entry])] = entry


def vocabulary_of(recipe: Recipe) -> Vocabulary:
    options, own = recipe.options, recipe.word_lists
    return _build(
        options.lexicon == "builtin", options.stop_words == "builtin", own.get("lexicon", ""), own.get("stop_words", "")
    )


@lru_cache(maxsize=4)
def _build(built_in_lexicon: bool, built_in_stop_words: bool, own_lexicon: str, own_stop_words: str) -> Vocabulary:
    lexicon = _built_in_lexicon() if built_in_lexicon else dict(_parse_lexicon(own_lexicon))
    stop_words = _built_in_list("stop_words") if built_in_stop_words else own_stop_words.split()
    rated, single = _hash_words(list(lexicon))
    cast = {NEGATES: _built_in_list("negators"), ENDS_NEGATION: _CLAUSE_ENDS, STOP_WORD: stop_words}
    players = {role: _hash_words(words)[0] for role, words in cast.items()}

    hashes = np.unique(np.concatenate([np.arange(PUNCTUATION_END, dtype=np.uint64), rated, *players.values()]))
    if len(hashes) > MAX_ENTRIES:
        raise BadRecipe(f"the lexicon and the stop words may have {MAX_ENTRIES:,} entries together")
    roles, valences = np.zeros(len(hashes), np.uint8), np.zeros(len(hashes), np.float32)
    valences[hashes.searchsorted(rated)] = np.array(list(lexicon.values()))[single]
    for role, tokens in players.items():
        roles[hashes.searchsorted(tokens)] |= role
    index = np.zeros(8 << len(hashes).bit_length(), np.uint32)
    _fill_index(index, hashes)
    return Vocabulary(index, hashes, roles, np.append(np.outer(valences, [1, -1]), 0).astype(np.float32))


def _hash_words(words: list[str]) -> tuple[Array, Array]:
    """The hashes of the words that are one token, and which words those are."""
    tokens = tokenize(Texts.of(words))
    single = np.diff(tokens.bounds) == 2
    return tokens.hashes[tokens.bounds[1:][single] - 1], single


def _built_in_list(name: str) -> list[str]:
    lines = (BUILT_IN_LISTS / f"{name}.txt").read_text(encoding="utf-8").splitlines()
    return [word for line in lines if not line.startswith("#") for word in line.split()]


def _built_in_lexicon() -> dict[str, float]:
    vader = Path(vaderSentiment.__file__).with_name("vader_lexicon.txt").read_text(encoding="utf-8")
    lexicon = {word: valence for word, valence in _parse_lexicon(vader) if word.isalpha()}
    return lexicon | {"no": 0.0, "👍": 2.5, "👎": -2.5, "🙁": -2.0, "🙂": 2.0}


def _parse_lexicon(text: str) -> Iterator[tuple[str, float]]:
    for number, line in enumerate(text.splitlines(), start=1):
        if not line.strip() or line.startswith("#"):
            continue
        try:
            word, written, *_ = line.split("\t")
            valence = float(written)
        except ValueError:
            valence = math.nan
        if not abs(valence) <= MAX_VALENCE:
            raise BadRecipe(f"line {number} of the lexicon must have a word, a tab and a number from -4 to 4")
        yield word, valence
