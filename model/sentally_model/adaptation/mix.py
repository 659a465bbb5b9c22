"""The class mix of unlabelled reviews, by expectation-maximisation (Saerens, Latinne and Decaestecker, 2002)."""

from typing import NamedTuple

import numpy as np

from sentally_model.compiled import Array

_EM_STEPS, _TOLERANCE = 200, 1e-5
_OFFSET_STEPS = 20
_SHARES = (0.01, 0.99)
_SHORTEST_WINDOW, _STANDARD_ERRORS = 500, 4.0


class Reviews(NamedTuple):
    """The sampled reviews that have evidence or a rating, oldest first."""

    log_odds: Array  # of positive against negative, if the two were equally common
    sides: Array  # +1 or -1 where a rating tells, and else 0
    languages: Array

    def where(self, rows: Array | slice) -> "Reviews":
        return Reviews(self.log_odds[rows], self.sides[rows], self.languages[rows])

    def posteriors(self, shares: Array | float) -> Array:
        """Returns the probability that each is positive, given the positive share among its like."""
        return np.where(self.sides, self.sides > 0, sigmoid(self.log_odds + logit(shares)))


def sigmoid(log_odds: Array) -> Array:
    return (1 + np.tanh(log_odds / 2)) / 2  # type: ignore[no-any-return]


def logit(shares: Array | float) -> Array:
    return np.log(shares / (1 - shares))


def positive_shares(reviews: Reviews, languages: int, prior_examples: float) -> tuple[float, Array]:
    """Returns the positive share of all reviews, and of each language number. A rare language leans on the first."""
    overall = _positive_share(reviews, 0.5, prior_examples)
    shares = np.full(languages, overall)
    for language in np.unique(reviews.languages):
        shares[language] = _positive_share(reviews.where(reviews.languages == language), overall, 2 * prior_examples)
    return overall, shares


def offsets_for(reviews: Reviews, shares: Array, prior_examples: float) -> Array:
    """Returns the offset for each language at which its mean probability is its share. Rare ones lean on the rest."""
    languages, targets = reviews.languages, shares[reviews.languages]
    offsets, log_odds = np.zeros(len(shares)), reviews.log_odds + logit(targets)
    for _ in range(_OFFSET_STEPS):
        predicted = sigmoid(log_odds + offsets[languages])
        apart = offsets - offsets[languages].mean()
        errors = np.bincount(languages, predicted - targets, len(shares)) + prior_examples * apart
        slopes = np.bincount(languages, predicted * (1 - predicted), len(shares)) + prior_examples
        offsets -= (errors / slopes).clip(-1, 1)
    return offsets


def since_last_change(reviews: Reviews) -> Reviews:
    """Returns the newest reviews, back to where the mix was clearly different. The window doubles at each step."""
    leanings, size = reviews.posteriors(0.5)[::-1], _SHORTEST_WINDOW
    while size < len(leanings):
        newer, older = leanings[:size], leanings[size : 2 * size]
        standard_error = leanings.std() * np.sqrt(1 / len(newer) + 1 / len(older))
        if abs(newer.mean() - older.mean()) > _STANDARD_ERRORS * standard_error:
            return reviews.where(slice(-max(size // 2, _SHORTEST_WINDOW), None))  # the change may lie within `newer`
        size *= 2
    return reviews


def _positive_share(reviews: Reviews, prior: float, prior_examples: float) -> float:
    share = prior
    for _ in range(_EM_STEPS):
        expected = (reviews.posteriors(share).sum() + prior * prior_examples) / (len(reviews.sides) + prior_examples)
        before, share = share, float(np.clip(expected, *_SHARES))
        if abs(share - before) < _TOLERANCE:
            break
    return share
