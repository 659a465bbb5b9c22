"""An aspect's score is that of the clauses that mention it, plus a share of their neighbours' and of the review's.

Clauses are scored by the same model as whole reviews, so feedback and adaptation improve them too.
"""

from typing import NamedTuple

import numpy as np

from sentally_model.aspects.clauses import AFTER_CONTRAST, AFTER_SENTENCE, Clauses, find_clauses
from sentally_model.aspects.definitions import Aspects
from sentally_model.compiled import Array, i64, kernel, lowest_bit, step, u64
from sentally_model.results import AspectPredictions, Predictions
from sentally_model.scoring.classifier import Classifier
from sentally_model.scoring.probabilities import Link, apply_link
from sentally_model.scoring.scores import KNOWN_LISTED, LANGUAGE, LOG_ODDS, RAW, STREAM, empty_scores, raw_scores
from sentally_model.text.features import Block
from sentally_model.text.slots import TokenBuffer
from sentally_model.text.texts import Texts

MAX_SPANS = 20
"""Later mentions of an aspect count towards its label, but get no span."""

CLEAR_LOG_ODDS = 1.8
"""A clause or an aspect that is this far from even clearly praises or blames."""

# A review is mixed if it has clear aspects on both sides, or clear clauses on both of which neither dwarfs the other.
_MAX_IMBALANCE = 4.0


class _Shares(NamedTuple):
    next_clause: float
    next_sentence: float
    shared_opinion: float
    contrast: float
    whole_review: float


class _Mentions(NamedTuple):
    """Has a row for each text and aspect that it mentions."""

    texts: Array
    aspects: Array
    scores: Array
    span_counts: Array
    spans: Array  # with a row for each span


def predict_aspects(classifier: Classifier, texts: list[str] | Texts, aspects: Aspects) -> Predictions:
    labels = classifier.counts.labels
    scores, mixed = empty_scores(len(texts), labels), np.empty(len(texts), np.bool_)
    by_block = {-1: _room_for_mentions(0, 0, labels)}

    def visit(block: Block, buffer: TokenBuffer) -> None:
        classifier.score_block(block, scores[block.rows])
        by_block[block.rows.start] = _score_block(
            classifier, block, buffer, aspects, scores[block.rows], mixed[block.rows]
        )

    classifier.featurizer.visit_traced_blocks(texts, visit)
    found = _Mentions(*map(np.concatenate, zip(*(by_block[first] for first in sorted(by_block)), strict=True)))
    predictions = classifier.predictions(classifier.finish(scores))
    found.scores[:, LANGUAGE] = scores[found.texts, LANGUAGE]
    found.scores[:, KNOWN_LISTED] = predictions.has_evidence[found.texts]  # an aspect has evidence if its review has
    apply_link(found.scores, _without_class_mix(classifier), 0.0)
    log_odds = found.scores[:, LOG_ODDS]
    praises, blames = np.zeros((2, len(texts)), np.bool_)
    praises[found.texts[log_odds >= CLEAR_LOG_ODDS]] = blames[found.texts[log_odds <= -CLEAR_LOG_ODDS]] = True
    mixed |= praises & blames
    bounds, span_bounds = found.texts.searchsorted(np.arange(len(texts) + 1)), np.append(0, found.span_counts.cumsum())
    predictions.aspects = AspectPredictions(
        aspects.names, bounds, found.aspects, classifier.predictions(found.scores), found.spans, span_bounds, mixed
    )
    return predictions


def _without_class_mix(classifier: Classifier) -> Link:
    """Returns the link for aspects. Even happy reviews complain of something, so their class mix is no prior here."""
    link = classifier.link
    languages, share = link.languages.copy(), classifier.hyper.aspect_adaptation * link.is_adapted
    languages["offset"] = languages["prior_log_odds"] = 0
    gain, scale = 1 + share * (link.gain - 1), share * link.scale
    has_two_sides = {-1, 1} <= set(classifier.recipe.sides)
    return link._replace(languages=languages, is_adapted=has_two_sides, gain=gain, scale=scale)


def score_clauses(classifier: Classifier, clauses: Clauses) -> tuple[Array, Array]:
    """Returns the clauses' scores, and the log odds of the positive side before any prior or stream summary."""
    scores, sides = empty_scores(len(clauses.rows), classifier.counts.labels), np.array(classifier.recipe.sides)
    classifier.score(clauses.features, scores)
    contrast = sides / (sides[:, None] == sides).sum(axis=1)  # the mean of one side's labels less that of the other's
    return scores, classifier.link.slope * (raw_scores(scores) @ contrast)


def _score_block(
    classifier: Classifier, block: Block, buffer: TokenBuffer, aspects: Aspects, whole: Array, mixed: Array
) -> _Mentions:
    clauses = find_clauses(block, buffer, classifier.vocabulary, aspects)
    scores, log_odds = score_clauses(classifier, clauses)
    _find_mixed(log_odds, clauses.bounds, mixed)

    room = int(np.bitwise_count(clauses.rows["aspects"]).sum())
    found = _room_for_mentions(room, room, classifier.counts.labels)
    shares = _Shares(*(float(getattr(classifier.hyper, name)) for name in _Shares._fields))
    count, spans = _combine(clauses.rows, clauses.bounds, scores, log_odds, whole, shares, found)
    _to_characters(block.texts.data, block.texts.starts, found.texts[:count], found.span_counts, found.spans)
    found.texts[:] += block.rows.start
    return _Mentions(*(column[:count] for column in found[:-1]), found.spans[:spans])  # type: ignore[call-arg]


def _room_for_mentions(rows: int, spans: int, labels: int) -> _Mentions:
    texts, aspects, span_counts = np.zeros((3, rows), np.int64)
    return _Mentions(texts, aspects, empty_scores(rows, labels), span_counts, np.zeros((spans, 2), np.int64))


@kernel
def _find_mixed(log_odds: Array, bounds: Array, mixed: Array) -> None:
    for text in range(len(mixed)):
        praise = blame = 0.0
        for clause in log_odds[bounds[text] : bounds[text + 1]]:
            praise, blame = praise + clause * (clause >= CLEAR_LOG_ODDS), blame - clause * (clause <= -CLEAR_LOG_ODDS)
        mixed[text] = 0 < max(praise, blame) <= _MAX_IMBALANCE * min(praise, blame)


@kernel
def _combine(
    clauses: Array, bounds: Array, scores: Array, log_odds: Array, whole: Array, shares: _Shares, found: _Mentions
) -> tuple[int, int]:
    """Fills in `found`, with spans in bytes. Returns its numbers of rows and of spans."""
    row = spans = 0
    for text in range(len(bounds) - 1):
        first, end, mentioned = bounds[text], bounds[text + 1], u64(0)
        for clause in range(first, end):
            mentioned |= clauses[clause]["aspects"]
        while mentioned:
            aspect = lowest_bit(mentioned)
            bit, first_span = u64(1) << aspect, spans
            _add_scores(whole, text, shares.whole_review, found, row)
            for clause in range(first, end):
                if clauses[clause]["aspects"] & bit:
                    _add_scores(scores, clause, 1.0, found, row)
                    _add_neighbours(clauses, clause, end, +1, bit, scores, log_odds, shares, found, row)
                    _add_neighbours(clauses, clause, first - 1, -1, bit, scores, log_odds, shares, found, row)
                    spans = _add_span(clauses, clause, end, log_odds, found.spans, first_span, spans)
            found.texts[row], found.aspects[row], found.span_counts[row] = text, aspect, spans - first_span
            row, mentioned = row + 1, mentioned ^ bit
    return row, spans


@step
def _add_neighbours(
    clauses: Array, clause: int, stop: int, direction: int, bit: int,
    scores: Array, log_odds: Array, shares: _Shares, found: _Mentions, row: int,
) -> None:  # fmt: skip
    """Walks away from a clause, with a weight that shrinks at each step, for as long as the subject may be the same.

    So "food and service were great" praises the food, and "We had pasta. It was cold" blames it. The far side of a
    contrast counts against itself (Ding, Liu and Yu, 2008): "nice room, but the noise" blames the noise.
    """
    weight, has_opinion = 1.0, abs(log_odds[clause]) >= CLEAR_LOG_ODDS
    for other in range(clause + direction, stop, direction):
        between, mentioned = clauses[max(other, other - direction)]["after"], clauses[other]["aspects"]
        if mentioned & bit:
            return
        if not between and not has_opinion:
            weight *= shares.shared_opinion
        elif not mentioned and (not between or direction > 0):
            weight *= shares.next_sentence if between else shares.next_clause
        else:
            if between & AFTER_CONTRAST:
                _add_scores(scores, other, -weight * shares.contrast, found, row)
            return
        _add_scores(scores, other, weight, found, row)
        has_opinion |= abs(log_odds[other]) >= CLEAR_LOG_ODDS


@step
def _add_scores(scores: Array, source: int, weight: float, found: _Mentions, row: int) -> None:
    for column in range(STREAM, (RAW + scores.shape[1]) // 2):
        found.scores[row, column] += weight * scores[source, column]


@step
def _add_span(clauses: Array, clause: int, end: int, log_odds: Array, spans: Array, first: int, count: int) -> int:
    """A clause without sentiment, such as "food" in "food and service were great", reaches to one that has some."""
    if count - first == MAX_SPANS or (count > first and spans[count - 1, 1] >= clauses[clause]["end"]):
        return count
    last = clause
    while abs(log_odds[last]) < CLEAR_LOG_ODDS and last + 1 < end and clauses[last + 1]["after"] < AFTER_SENTENCE:
        last += 1
    last = last if abs(log_odds[last]) >= CLEAR_LOG_ODDS else clause
    if count == first or spans[count - 1, 1] < clauses[clause]["start"]:
        spans[count, 0], count = clauses[clause]["start"], count + 1
    spans[count - 1, 1] = max(spans[count - 1, 1], clauses[last]["end"])
    return count


@kernel
def _to_characters(data: Array, starts: Array, texts: Array, span_counts: Array, spans: Array) -> None:
    """Turns places in the buffer into offsets in each text's characters, without the blanks at a span's end."""
    span = 0
    for row in range(len(texts)):
        at, characters = starts[texts[row]], 0
        for _ in range(span_counts[row]):
            while data[spans[span, 1] - 1] <= ord(" ") and spans[span, 1] > spans[span, 0] + 1:
                spans[span, 1] -= 1
            for side in range(2):
                for byte in data[at : spans[span, side]]:
                    characters += i64(byte & 0xC0 != 0x80)
                at, spans[span, side] = spans[span, side], characters
            span += 1
