"""Builds a recipe's vocabulary from the language files and from the user's own word lists."""

import zlib
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache, lru_cache
from itertools import accumulate, pairwise

import numpy as np

from sentally_model.compiled import Array, cached_arrays
from sentally_model.errors import BadRecipe
from sentally_model.recipe import Recipe
from sentally_model.text.characters import CHARACTERS, PUNCTUATION_END
from sentally_model.text.languages import ENGLISH, UNDETERMINED, language_files, read_language
from sentally_model.text.lexicons import parse_lexicon, vader_lexicon
from sentally_model.text.negation import PUNCTUATION_ROLES, ROLES_BY_KEY, Role
from sentally_model.text.texts import Texts
from sentally_model.text.tokens import tokenize
from sentally_model.text.vocabulary import (
    COMPOUND,
    CONJUNCTION,
    ENTRY,
    FUNCTION_WORD,
    NO_LANGUAGE,
    SCATTER,
    STOP_WORD,
    Rules,
    Vocabulary,
    bloom_filter,
    set_stand_ins,
)

MAX_OWN_ENTRIES = 200_000

_FLAGS_BY_KEY = {
    "common": 0,
    "function": FUNCTION_WORD,
    "conjunction": FUNCTION_WORD | CONJUNCTION,
    "courtesy": STOP_WORD,
}

Spelling = tuple[int, ...]
"""The hashes of a word's or a compound's tokens."""


@dataclass(slots=True)
class _Meaning:
    valence: float = 0.0
    role: int = Role.WORD
    flags: int = 0


def vocabulary_of(recipe: Recipe) -> Vocabulary:
    """Raises BadRecipe if one of the user's word lists cannot be used."""
    options, own = recipe.options, recipe.word_lists
    lexicon = None if options.lexicon == "builtin" else own.get("lexicon", "")
    stop_words = None if options.stop_words == "builtin" else own.get("stop_words", "")
    return _build(lexicon, stop_words, negates=options.negation != "off")


def spell(words: Iterable[str]) -> list[Spelling]:
    tokens = tokenize(Texts.of(list(words)))
    hashes = tokens.hashes.tolist()
    return [tuple(hashes[before + 1 : after]) for before, after in pairwise(tokens.bounds.tolist())]


def prefix_hashes(spelling: Spelling) -> list[int]:
    """Returns the hashes of a compound's first token, its first two, and so on, as `vocabulary.extend` gives them."""
    return list(accumulate(spelling, lambda compound, token: (compound * int(SCATTER) + token) % 2**64)) or [0]


def punctuation_entries() -> Array:
    entries = np.zeros(PUNCTUATION_END, ENTRY)
    entries["hash"], entries["role"][1:] = range(PUNCTUATION_END), Role.SYMBOL
    entries["role"][list(map(ord, PUNCTUATION_ROLES))] = list(PUNCTUATION_ROLES.values())
    return entries


@lru_cache(maxsize=4)
def _build(own_lexicon: str | None, own_stop_words: str | None, negates: bool) -> Vocabulary:
    """None stands for the built-in list."""
    entries, prefixes = _built_in()
    is_plain = (entries["role"] == Role.WORD) & (entries["valence"] == 0)
    entries, stop_words, lexicon = (
        entries.copy(),
        (own_stop_words or "").split(),
        dict(parse_lexicon(own_lexicon or "")),
    )
    if len(lexicon) + len(stop_words) > MAX_OWN_ENTRIES:
        raise BadRecipe(f"the lexicon and the stop words may have {MAX_OWN_ENTRIES:,} entries together")
    if own_stop_words is None:
        entries["flags"][is_plain & (entries["flags"] & FUNCTION_WORD != 0)] |= STOP_WORD
    if own_lexicon is not None:
        entries["valence"] = 0
        entries = entries[(entries["flags"] & COMPOUND == 0) | (entries["role"] != Role.WORD)]
    if lexicon or stop_words:
        entries, prefixes = _with_own_words(entries, prefixes, lexicon, stop_words)
    set_stand_ins(entries)
    rules = Rules(respells=True, by_language=negates or own_lexicon is None or own_stop_words is None)
    languages = None, *(None if code == UNDETERMINED else code for code in language_files())
    return Vocabulary(entries, 2 * PUNCTUATION_END, bloom_filter(prefixes), languages, rules)


def _with_own_words(
    entries: Array, prefixes: Array, lexicon: dict[str, float], stop_words: list[str]
) -> tuple[Array, Array]:
    """The user's words apply in every language, also where one has an entry of its own for them."""
    meanings = {spelling: _Meaning(valence) for spelling, valence in zip(spell(lexicon), lexicon.values(), strict=True)}
    for spelling in spell(stop_words):
        meanings.setdefault(spelling, _Meaning()).flags |= STOP_WORD
    own, own_prefixes = _entries(meanings, NO_LANGUAGE)
    own = np.sort(own, order="hash")
    same = own[own["hash"].searchsorted(entries["hash"]) % len(own)] if len(own) else np.zeros_like(entries)
    is_listed = same["hash"] == entries["hash"]
    entries["valence"][is_listed] = same["valence"][is_listed]
    entries["flags"][is_listed] |= same["flags"][is_listed]
    is_new = ~np.isin(own["hash"], entries["hash"][entries["language"] == NO_LANGUAGE])
    return np.concatenate([entries, own[is_new]], dtype=ENTRY), np.concatenate([prefixes, own_prefixes])


@cache
def _built_in() -> list[Array]:
    """Returns the entries of all languages, and the prefixes of their compounds. Reading them takes a second."""
    checksum = zlib.crc32(b"".join(code.encode() + path.read_bytes() for code, path in language_files().items()))
    return cached_arrays(_read_languages, checksum)


def _read_languages() -> list[Array]:
    punctuation, symbols, parts = punctuation_entries(), dict[Spelling, _Meaning](), []
    for number, code in enumerate(language_files(), start=1):
        meanings = _meanings(code)
        for spelling in [spelling for spelling in meanings if max(spelling, default=0) < CHARACTERS]:
            meaning = meanings.pop(spelling)  # punctuation and emoji belong to no language, so only one may rate them
            if code == ENGLISH:
                symbols[spelling] = meaning
        parts.append(_entries(meanings, number))
    for mark in range(PUNCTUATION_END):
        punctuation["valence"][mark] = symbols.pop((mark,), _Meaning()).valence
    entries, prefixes = zip(_entries(symbols, NO_LANGUAGE), *parts, strict=True)
    return [np.concatenate([punctuation, *entries], dtype=ENTRY), np.unique(np.concatenate(prefixes))]


def _meanings(code: str) -> dict[Spelling, _Meaning]:
    """Returns what a language's file says of each word. The words in its compounds are known too, but not numbers."""
    file, meanings = read_language(code), dict[Spelling, _Meaning]()
    lines = [(key, list(file.forms(entries))) for key, entries in file.lines if not key.startswith("@")]
    listed = {form for _, forms in lines for form in forms}
    if code == ENGLISH:
        vader = vader_lexicon()
        meanings = dict(zip(spell(vader), map(_Meaning, vader.values()), strict=True))
    for key, forms in lines:
        variants = [variant for form in forms for variant in file.spellings(form) if variant not in listed]
        for spelling in spell(forms + variants):
            _apply(key, meanings.setdefault(spelling, _Meaning()))
    numbers = set(spell(map(str, range(101))))
    parts = dict.fromkeys((token,) for spelling in meanings for token in spelling if token >= CHARACTERS)
    return meanings | {part: _Meaning() for part in parts if part not in meanings and part not in numbers}


def _apply(key: str, meaning: _Meaning) -> None:
    if role := ROLES_BY_KEY.get(key):
        is_both = meaning.role == Role.TWO_WAY_NEGATOR or {role, meaning.role} == {Role.NEGATOR, Role.NEGATOR_AFTER}
        meaning.role = Role.TWO_WAY_NEGATOR if is_both else role
    elif key in _FLAGS_BY_KEY:
        meaning.flags |= _FLAGS_BY_KEY[key]
    else:
        meaning.valence = float(key)


def _entries(meanings: dict[Spelling, _Meaning], language: int) -> tuple[Array, Array]:
    """Returns the entries for these words, and the prefixes of the compounds among them."""
    rows, prefixes = [], []
    for spelling, meaning in meanings.items():
        if spelling:
            hashes, flags = prefix_hashes(spelling), meaning.flags | COMPOUND * (len(spelling) > 1)
            rows.append((hashes[-1], meaning.valence, meaning.role, 0, language, flags))
            prefixes += hashes[1:]
    return np.array(rows, ENTRY), np.array(prefixes, np.uint64)
