"""From scores to probabilities: the calibrated curve, the stream summary, and the mix where evidence is lacking."""

import math
from typing import NamedTuple

import numpy as np

from sentally_model.compiled import Array, either, kernel, step
from sentally_model.recipe import Recipe
from sentally_model.scoring.constants import Constants
from sentally_model.scoring.scores import (
    KNOWN,
    KNOWN_LISTED,
    LABEL,
    LANGUAGE,
    LISTED,
    LOG_ODDS,
    STREAM,
    WORDS,
    split_row,
)
from sentally_model.scoring.summary import StreamSummary
from sentally_model.text.vocabulary import Vocabulary

_STANDARD_ERRORS = 3.0
_LEAST_PROBABILITY = 1e-300

_BY_LABEL = np.dtype([("bias", "f8"), ("prior", "f8"), ("side", "f8")])
_BY_LANGUAGE = np.dtype([("offset", "f8"), ("prior_log_odds", "f8"), ("is_evidence", "?")], align=True)


class Link(NamedTuple):
    """All the numbers between scores and probabilities, as the compiled loop reads them."""

    slope: float
    labels: Array
    languages: Array
    scores_hold_prior: bool  # as in the textbook presets
    is_adapted: bool
    gain: float
    scale: float


def link_of(recipe: Recipe, vocabulary: Vocabulary, constants: Constants, summary: StreamSummary) -> Link:
    sides, weights, mix = recipe.sides, summary.weights, constants.fitted.mix
    labels = np.array(list(zip(constants.curve.biases, mix, sides, strict=True)), _BY_LABEL)
    has_neutral = 0 in sides and any(sides)  # then plain words in a known language are evidence too
    languages = np.zeros(len(vocabulary.languages), _BY_LANGUAGE)
    languages["is_evidence"] = [has_neutral and code is not None for code in vocabulary.languages]
    if is_adapted := bool(summary.mix):
        shares = [summary.positive_share(code) or 0.5 for code in vocabulary.languages]
        priors = [math.log(share / (1 - share)) for share in shares]
        doubted = [prior * weights.mix_error**2 / (prior**2 + weights.mix_error**2 or 1) for prior in priors]
        languages["prior_log_odds"], languages["offset"] = priors, summary.offsets_by_number(vocabulary) - doubted
    return Link(
        constants.curve.slope, labels, languages, recipe.preset != "default", is_adapted, weights.gain, weights.scale
    )


@kernel
def apply_link(scores: Array, link: Link, collision_rate: float) -> None:
    """Fills in each text's log odds, probabilities and label."""
    labels = link.labels
    prior = _side_log_odds(labels["prior"], labels)
    for row in scores:
        (raw, shares), language = split_row(row), link.languages[int(row[LANGUAGE])]
        has_evidence = language["is_evidence"] or _knows_words(row, collision_rate)
        if has_evidence or link.scores_hold_prior:
            _softmax(raw, link.slope, labels, shares)
        else:
            for label in range(len(shares)):
                shares[label] = labels[label]["prior"]
        row[LOG_ODDS] = (_side_log_odds(shares, labels) - prior) * has_evidence
        if link.is_adapted:
            adapted = link.gain * row[LOG_ODDS] + link.scale * row[STREAM] + language["offset"]
            _set_side_log_odds(shares, labels, adapted * has_evidence + language["prior_log_odds"])
        best = 0
        for label in range(1, len(shares)):
            best = either(shares[label] > shares[best], label, best)
        row[LABEL] = best if has_evidence else len(shares)


@kernel
def depends_on_collisions(scores: Array) -> bool:
    """Returns whether some text's only known words are hashed ones."""
    for row in scores:  # noqa: SIM110 - numba has no generator expressions
        if row[KNOWN] and not row[KNOWN_LISTED]:
            return True
    return False


@step
def _knows_words(row: Array, collision_rate: float) -> bool:
    """An unseen word looks known if it shares a slot with a seen one, so hashed words must beat that chance clearly."""
    hashed, known = row[WORDS] - row[LISTED], row[KNOWN] - row[KNOWN_LISTED]
    expected = hashed * collision_rate
    return bool(
        row[KNOWN_LISTED] > 0 or known > expected + _STANDARD_ERRORS * math.sqrt(expected * (1 - collision_rate))
    )


@step
def _softmax(scores: Array, slope: float, labels: Array, row: Array) -> None:
    largest, total = -math.inf, 0.0
    for label in range(len(row)):
        row[label] = slope * scores[label] + labels[label]["bias"]
        largest = max(largest, row[label])
    for label in range(len(row)):
        row[label] = math.exp(row[label] - largest) if row[label] < largest else 1.0
        total += row[label]
    for label in range(len(row)):
        row[label] /= total


@step
def _side_totals(row: Array, labels: Array) -> tuple[float, float]:
    positive = negative = _LEAST_PROBABILITY
    for label in range(len(row)):
        positive += row[label] * (labels[label]["side"] > 0)
        negative += row[label] * (labels[label]["side"] < 0)
    return positive, negative


@step
def _side_log_odds(row: Array, labels: Array) -> float:
    positive, negative = _side_totals(row, labels)
    return math.log(positive / negative)


@step
def _set_side_log_odds(row: Array, labels: Array, log_odds: float) -> None:
    """Moves probability between the two sides, and keeps the proportions within each."""
    positive, negative = _side_totals(row, labels)
    odds = math.exp(min(log_odds, 700.0))
    for label in range(len(row)):
        if labels[label]["side"] > 0:
            row[label] = row[label] / positive * (positive + negative) * (odds / (1 + odds))
        elif labels[label]["side"] < 0:
            row[label] = row[label] / negative * (positive + negative) / (1 + odds)
