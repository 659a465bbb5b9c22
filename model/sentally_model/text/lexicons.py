"""Word lists as text: the built-in lexicon and stop words, and the user's."""

import math
import unicodedata
from collections.abc import Iterator
from pathlib import Path

import vaderSentiment

from sentally_model.errors import BadRecipe
from sentally_model.recipe import BUILT_IN_LISTS

MAX_VALENCE = 4

_TRUST_IN_VADER = 0.6  # it was rated on social media, not on reviews
_VADER = Path(vaderSentiment.__file__).parent


def built_in_lexicon() -> dict[str, float]:
    """VADER's words, emoji by VADER's descriptions of them, and on top our own list for reviews."""
    rows = (line.split("\t", 2) for line in _lines(_VADER / "vader_lexicon.txt"))
    words = {word: float(valence) * _TRUST_IN_VADER for word, valence, _ in rows if word.isalpha()}
    return words | dict(_rated_emoji(words)) | dict(_review_words())


def built_in_stop_words() -> list[str]:
    return " ".join(_lines(BUILT_IN_LISTS / "stop_words.txt")).split()


def parse_lexicon(text: str) -> Iterator[tuple[str, float]]:
    """A word or phrase and then its valence, after a tab, a comma or a space. Later tabbed columns are ignored."""
    for number, line in enumerate(text.splitlines(), start=1):
        if not line.strip() or line.startswith("#"):
            continue
        try:
            word, written = line.split("\t")[:2] if "\t" in line.strip() else line.replace(",", " ").rsplit(maxsplit=1)
            valence = float(written)
        except ValueError:
            valence = math.nan
        if not abs(valence) <= MAX_VALENCE:
            raise BadRecipe(f"line {number} of the lexicon must have a word, a tab and a number from -4 to 4")
        yield word, valence


def _rated_emoji(words: dict[str, float]) -> Iterator[tuple[str, float]]:
    for line in _lines(_VADER / "emoji_utf8_lexicon.txt"):
        if line[1] == "\t" and unicodedata.category(line[0]) == "So":
            valence = sum(words.get(word, 0.0) for word in line[2:].split())
            if valence:
                yield line[0], valence


def _review_words() -> Iterator[tuple[str, float]]:
    for line in _lines(BUILT_IN_LISTS / "reviews.txt"):
        valence, *entries = line.replace("_", "\N{NO-BREAK SPACE}").split(" ")
        yield from ((form, float(valence)) for entry in entries for form in _forms(entry))


def _forms(entry: str) -> list[str]:
    """A word with its regular endings.

    >>> _forms("waste/v"), _forms("crash/n"), _forms("rude/a")
    (['waste', 'wastes', 'wasted', 'wasting'], ['crash', 'crashes'], ['rude', 'rudely', 'rudeness'])
    """
    word, _, kind = entry.partition("/")
    if not kind:
        return [word]
    plural, stem = word + ("es" if word.endswith(("s", "sh", "ch")) else "s"), word.removesuffix("e")
    return [word, *{"n": [plural], "v": [plural, f"{stem}ed", f"{stem}ing"], "a": [f"{word}ly", f"{word}ness"]}[kind]]


def _lines(path: Path) -> list[str]:
    return [line for line in path.read_text(encoding="utf-8").splitlines() if line and not line.startswith("#")]
