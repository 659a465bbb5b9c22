"""Reads the rating that a review carries as its label."""

import logging
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache

from sentally.messages.ratings import NEGATIVE, POSITIVE, is_number, label_for, normalize, rating_sentiment
from sentally.settings import Settings
from sentally_model.labels import fold_label

log = logging.getLogger(__name__)

MAX_SHARE_OFF_THE_SCALE = 0.05
_OFF_THE_SCALE = "off the scale"


class RatingReader:
    """Ignores all ratings while they look like another scale's, which would teach the model backwards.

    On a scale of ten, 4 is a complaint, and on one of 0 and 1, 1 is praise.
    """

    def __init__(self, settings: Settings) -> None:
        self._labels, self._out_of = settings.model.labels, settings.reviews.rating_out_of
        self._seen, self._has_warned = Counter[str | None](), False

    def read(self, ratings: Sequence[object]) -> list[str | None]:
        """Returns a label for each rating, or None for a missing one, and for a middle one without `neutral`."""
        written = ["" if rating is None else str(rating)[:100] for rating in ratings]
        counts = Counter(written)
        for rating, count in counts.items():
            self._seen[_sentiment(rating, self._out_of)] += count
        fit = self._fit_the_scale()
        labels = {rating: self._label(rating) for rating in counts if fit or not is_number(normalize(rating))}
        return list(map(labels.get, written))

    def _label(self, rating: str) -> str | None:
        sentiment = _sentiment(rating, self._out_of)
        return label_for(sentiment, self._labels) if sentiment else fold_label(rating, self._labels)

    def _fit_the_scale(self) -> bool:
        rated = self._seen.total() - self._seen[None]
        fit = self._seen[POSITIVE] > 0 and self._seen[_OFF_THE_SCALE] <= MAX_SHARE_OFF_THE_SCALE * rated
        if not fit and rated >= 100 and not self._has_warned:
            log.warning("ratings are ignored, as they do not look like 1 to %d (reviews.rating_out_of)", self._out_of)
            self._has_warned = True
        return fit


@lru_cache(1000)
def _sentiment(rating: str, out_of: int) -> str | None:
    if not is_number(value := normalize(rating)):
        return {"true": POSITIVE, "false": NEGATIVE}.get(value) or rating_sentiment(rating)
    if float(value) < 1:  # shops write 0 for no rating
        return None
    return rating_sentiment(value if out_of == 5 else f"{float(value):.2f}/10") or _OFF_THE_SCALE
