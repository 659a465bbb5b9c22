"""Reads star ratings as sentiments, in the same way for files and for messages."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass

from sentally_model.labels import fold_label, usual_polarity

SENTIMENTS = NEGATIVE, NEUTRAL, POSITIVE = ("negative", "neutral", "positive")

_STARS = re.compile("((?:[★⭐]\ufe0f?)+)☆*")
_NUMBER = re.compile(r"([+-]?\d{1,9}(?:[.,]\d{1,20})?(?:e[+-]?\d\d?)?)(?: ?(?:out of 5|/ ?5))?(?: ?stars?)?")
_STARS_BY_WORD = {"one": "1", "two": "2", "three": "3", "four": "4", "five": "5"}
_IN_WORDS = re.compile(rf"({'|'.join(_STARS_BY_WORD)})(?: out of (?:five|5))?(?:[ _-]?stars?)?")
_OUT_OF_TEN = re.compile(r"(\d\d?(?:[.,]\d\d?)?) ?(?:out of|/) ?10(?: stars)?")


@dataclass(frozen=True)
class Scale:
    """Divides numbers into negative ones, positive ones, and the neutral ones between."""

    highest_negative: float
    lowest_positive: float

    def sentiment(self, number: float) -> str:
        return NEGATIVE if number <= self.highest_negative else POSITIVE if number >= self.lowest_positive else NEUTRAL


FIVE_STARS, TEN_POINTS = Scale(2, 4), Scale(4, 7)


def normalize(raw: str) -> str:
    """Returns the form that all spellings of one rating, or of any other label, share.

    >>> [normalize(raw) for raw in (" Positive.", "5.0", "4 stars", "3,5", "+1", "★★☆☆☆", "8 out of 10", "FIVE")]
    ['positive', '5', '4', '3.5', '1', '2', '8/10', '5']
    """
    value = _plain(raw)
    if words := _IN_WORDS.fullmatch(value):
        return _STARS_BY_WORD[words[1]]
    if stars := _STARS.fullmatch(value):
        return str(stars[1].count("★") + stars[1].count("⭐"))
    if points := _OUT_OF_TEN.fullmatch(value):
        return f"{normalize(points[1])}/10"
    number = _NUMBER.fullmatch(value)
    return f"{float(number[1].replace(',', '.')):.10g}" if number else value


def is_in_stars(raw: str) -> bool:
    """Returns whether a rating is written so that it can only be out of five.

    >>> [is_in_stars(raw) for raw in ("TWO", "2 stars", "★★", "2/5", "2")]
    [True, True, True, True, False]
    """
    value = _plain(raw)
    number = _NUMBER.fullmatch(value)
    return bool(_STARS.fullmatch(value) or _IN_WORDS.fullmatch(value) or (number and number[1] != value))


def is_number(normalized: str) -> bool:
    return _NUMBER.fullmatch(normalized) is not None


def is_out_of_ten(normalized: str) -> bool:
    return _OUT_OF_TEN.fullmatch(normalized) is not None


def rating_sentiment(rating: object) -> str | None:
    """Returns the sentiment of a rating from 1 to 5, or of one written as "out of 10". Anything else gives None.

    >>> [rating_sentiment(rating) for rating in (4.5, "2 stars", "★★★", "8/10", 8, "great")]
    ['positive', 'negative', 'neutral', 'positive', None, None]
    """
    value = normalize(str(rating))
    if is_out_of_ten(value) and (points := float(value.removesuffix("/10"))) <= 10:
        return TEN_POINTS.sentiment(points)
    return FIVE_STARS.sentiment(float(value)) if is_number(value) and 1 <= float(value) <= 5 else None


def label_for(sentiment: str, labels: Sequence[str]) -> str | None:
    """Returns the one label that stands for a sentiment, perhaps under another name such as "good", or None."""
    alike = [label for label in labels if usual_polarity(label) == usual_polarity(sentiment) != 0]
    return fold_label(sentiment, labels) or (alike[0] if len(alike) == 1 else None)


def _plain(raw: str) -> str:
    return unicodedata.normalize("NFKC", raw[:100]).strip().casefold().removesuffix(".")
