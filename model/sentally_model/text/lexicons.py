"""Lexicons as text: VADER's (Hutto and Gilbert, 2014), and the user's own."""

import math
import unicodedata
from collections.abc import Iterator
from pathlib import Path

import vaderSentiment

from sentally_model.errors import BadRecipe

MAX_VALENCE = 4

_VADER = Path(vaderSentiment.__file__).parent
_VADER_SCALE = 0.6  # it was rated on social media, not on reviews


def vader_lexicon() -> dict[str, float]:
    """Returns the valences of VADER's English words, and of emoji by VADER's descriptions of them."""
    rows = (line.split("\t", 2) for line in _lines("vader_lexicon.txt"))
    words = {word: float(valence) * _VADER_SCALE for word, valence, _ in rows if word.isalpha()}
    return words | dict(_rated_emoji(words))


def parse_lexicon(text: str) -> Iterator[tuple[str, float]]:
    """Yields each line's word or phrase and its valence, which follows a tab, a comma or a space.

    Further tabbed columns are ignored. Raises BadRecipe.
    """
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
    for line in _lines("emoji_utf8_lexicon.txt"):
        if line[1] == "\t" and unicodedata.category(line[0]) == "So":
            valence = sum(words.get(word, 0.0) for word in line[2:].split())
            if valence:
                yield line[0], valence


def _lines(name: str) -> list[str]:
    lines = (_VADER / name).read_text(encoding="utf-8").splitlines()
    return [line for line in lines if line and not line.startswith("#")]
