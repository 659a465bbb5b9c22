"""The forms of a user's word, guessed from a language's `endings`. Some will not be real words, which does no harm."""

import re
import unicodedata
from collections.abc import Iterator
from functools import cache

from sentally_model.text.languages import ENGLISH, read_language

_MIN_STEM_BYTES = 3  # three Latin letters, two Cyrillic ones, or one kanji
_DOUBLING_LANGUAGES = (ENGLISH, "nl")  # as in "shipped" and "knoppen"
# How a stem may change before an ending that starts with "e", as in "shelves", "Knöpfe", "kranen" and "prijzen"
_STEM_CHANGES = {
    ENGLISH: ("f$", {"f": "v"}),
    "de": ("(au|[aou])(?=[^aeiouäöü]+$)", {"a": "ä", "o": "ö", "u": "ü", "au": "äu"}),
    "nl": ("(aa|ee|oo|uu)(?=[^aeiou]$)|[sf]$", {"aa": "a", "ee": "e", "oo": "o", "uu": "u", "s": "z", "f": "v"}),
}
_GRAMMAR_KEYS = ("function", "negator", "contrast", "intensifier", "hedge")

_SHORT_SYLLABLE = re.compile("[^aeiou]*[aeiou][^aeiouswxy]")
_Y_ENDINGS, _ER_ENDINGS = ("y", "ies", "ied"), ("er", "ers", "est")
_LONG_STEM = 7


def inflections(phrase: str, language: str) -> set[str]:
    """Returns a word in all its forms, or a phrase with its first or its last word in them.

    >>> "batteries" in inflections("battery", "en"), {"ship", "shipped"} < inflections("shipping", "en")
    (True, True)
    >>> "hats" in inflections("hat", "en"), "hated" in inflections("hat", "en")
    (True, False)
    """
    words = unicodedata.normalize("NFKC", phrase).casefold().split()
    return {
        " ".join([*words[:at], form, *words[at + 1 :]])
        for at in {0, len(words) - 1}
        for form in _forms(words[at], language) - _grammar_words(language) | {words[at]}
    }


def _forms(word: str, language: str) -> set[str]:
    endings = [ending for ending in read_language(language).endings if _is_latin(ending) == _is_latin(word)]
    forms = set[str]()
    for stem in _stems(word, endings, language):
        own = {stem + ending for ending in ("", *endings)}
        if language in _DOUBLING_LANGUAGES:
            own |= {stem + stem[-1] + ending for ending in endings if ending[0] in "eiy"}
        if language in _STEM_CHANGES:
            own |= {_changed(stem, *_STEM_CHANGES[language]) + ending for ending in endings if ending[0] == "e"}
        forms |= _same_english_word(word, stem, own) if language == ENGLISH else own
    return forms


def _stems(word: str, endings: list[str], language: str) -> Iterator[str]:
    yield word
    for ending in filter(word.endswith, endings):
        stem = word.removesuffix(ending)
        if len(stem.encode(errors="replace")) >= _MIN_STEM_BYTES:
            yield stem
            if language in _DOUBLING_LANGUAGES and stem[-1] == stem[-2:-1]:
                yield stem[:-1]


def _changed(stem: str, pattern: str, changes: dict[str, str]) -> str:
    return re.sub(pattern, lambda found: changes[found[0]], stem)


def _same_english_word(word: str, stem: str, forms: set[str]) -> set[str]:
    """Keeps apart the words that share a short stem: "party" and "part", "shower" and "show", "hate" and "hat"."""
    ending = word.removeprefix(stem)
    if len(stem) < _LONG_STEM and ending in _Y_ENDINGS:
        return {stem + each for each in _Y_ENDINGS}
    if (len(stem) < _LONG_STEM and ending.endswith(_ER_ENDINGS)) or word not in forms:
        return set()
    if not _SHORT_SYLLABLE.fullmatch(stem):
        return forms
    with_silent_e = {form for form in forms if form.removeprefix(stem).startswith(("e", "i", "y"))}
    return with_silent_e if word in with_silent_e else forms - with_silent_e


def _is_latin(word: str) -> bool:
    return word[-1] < "\N{GREEK CAPITAL LETTER HETA}"


@cache
def _grammar_words(language: str) -> set[str]:
    """Returns the words that no inflection may turn into, as "outing" would into "out"."""
    file = read_language(language)
    return {form for key, entries in file.lines if key in _GRAMMAR_KEYS for form in file.forms(entries)}
