"""The phrases of a text that weighed most."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import pairwise, repeat, starmap
from typing import NamedTuple

import numpy as np

from sentally_model.compiled import Array, either, i64, kernel, step, u64
from sentally_model.scoring.classifier import Classifier
from sentally_model.scoring.probabilities import Link
from sentally_model.scoring.scores import LABEL, empty_scores, split_row
from sentally_model.text.excerpts import excerpts
from sentally_model.text.features import Block, Features
from sentally_model.text.slots import TokenBuffer
from sentally_model.text.texts import Texts

_SLIGHT = 0.0005
_TRIES_PER_PHRASE = 20


class Phrase(NamedTuple):
    text: str
    weight: float
    """What it adds to the log odds of the predicted label against the runner-up."""


class Explanation(NamedTuple):
    """Phrases do not overlap, and the weightiest come first. A text without a label has none."""

    label: str | None
    supporting: tuple[Phrase, ...]
    opposing: tuple[Phrase, ...]


def explain(classifier: Classifier, texts: list[str] | Texts, top: int) -> list[Explanation]:
    explanations = [Explanation(None, (), ())] * len(texts)

    def visit(block: Block, buffer: TokenBuffer) -> None:
        scores = empty_scores(len(block.texts), classifier.counts.labels)
        weights = np.zeros(len(block.features.slots), np.float32)
        classifier.score(block.features, scores)
        labels = classifier.predictions(classifier.finish(scores)).labels
        parts = classifier.preset.contributions(block.features, classifier.constants.balance)
        _weigh_against_runner_up(*parts, block.features.bounds, scores, classifier.link, weights)
        sides = _weightiest_phrases(block, buffer, weights, top)
        rows = zip(labels, sides[::2], sides[1::2], strict=True)
        explanations[block.rows] = map(tuple.__new__, repeat(Explanation), rows)  # far quicker than the constructor

    with _collector_paused():
        classifier.featurizer.visit_traced_blocks(texts, visit)
    return explanations


@contextmanager
def _collector_paused() -> Iterator[None]:
    """Explanations are many small tuples without cycles. Looking through them again and again would double the cost."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def _weightiest_phrases(block: Block, buffer: TokenBuffer, weights: Array, top: int) -> list[tuple[Phrase, ...]]:
    """Returns the phrases for the first text's label, those against it, and so on for each further text."""
    tokens, top = buffer.tokens, max(0, min(top, int(np.diff(buffer.tokens.bounds).max())))
    spans, sizes = np.zeros((len(block.texts), 2, top, 2), np.intp), np.zeros((len(block.texts), 2, top))
    _choose(buffer.grid, tokens.bounds, block.features, weights, np.zeros(len(tokens.hashes), np.bool_), spans, sizes)
    is_found = (sizes := sizes.round(3)) != 0
    found = Texts(block.texts.data, tokens.starts[spans[is_found][:, 0]], tokens.ends[spans[is_found][:, 1]])
    phrases = tuple(map(tuple.__new__, repeat(Phrase), zip(excerpts(found), sizes[is_found].tolist(), strict=True)))
    bounds = [0, *is_found.sum(axis=2).cumsum().tolist()]
    return list(map(phrases.__getitem__, starmap(slice, pairwise(bounds))))


@kernel
def _weigh_against_runner_up(
    parts: Array, stream_parts: Array, bounds: Array, scores: Array, link: Link, weights: Array
) -> None:
    for text in range(len(scores)):
        best, shares = int(scores[text, LABEL]), split_row(scores[text])[1]
        if best < len(shares):
            second = int(best == 0)
            for label in range(len(shares)):
                second = either((label != best) & (shares[label] > shares[second]), label, second)
            slope = link.slope * (link.gain if link.is_adapted else 1.0)
            scale = link.is_adapted * link.scale * (link.labels[best]["side"] - link.labels[second]["side"]) / 2
            for at in range(u64(bounds[text]), u64(bounds[text + 1])):
                weights[at] = slope * (parts[at, u64(best)] - parts[at, u64(second)]) + scale * stream_parts[at]


@kernel
def _choose(
    grid: Array, token_bounds: Array, features: Features, weights: Array, is_taken: Array, spans: Array, sizes: Array
) -> None:
    """Takes each side's weightiest feature again and again, skipping those that overlap one before."""
    top = spans.shape[2]
    for text in range(len(spans)):
        first, end, found = features.bounds[text], features.bounds[text + 1], (0, 0)
        own = weights[first:end]
        for _ in range(_TRIES_PER_PHRASE * top):
            feature = _weightiest(own, found[0] < top, found[1] < top)
            if feature < 0:
                break
            start, last = _span(grid, token_bounds[text] + 1, token_bounds[text + 1], features.slots[first + feature])
            if _take(is_taken[start : last + 1]):
                side = int(own[feature] < 0)
                spans[text, side, found[side], 0], spans[text, side, found[side], 1] = start, last
                sizes[text, side, found[side]] = own[feature]
                found = (found[0] + 1 - side, found[1] + side)
            own[feature] = 0


@step
def _weightiest(weights: Array, wants_for: bool, wants_against: bool) -> int:
    """Compares the weights' bits, with the place below them, so that the processor can look at many at once."""
    best = u64(np.float32(_SLIGHT).view(np.uint32)) << u64(32) | u64(2**32 - 1)
    for at in range(u64(len(weights))):
        bits = u64(np.float32(weights[at]).view(np.uint32))
        is_wanted = either(bits >> u64(31) != 0, wants_against, wants_for)
        best = max(best, either(is_wanted, (bits & u64(2**31 - 1)) << u64(32) | u64(2**32 - 2) - at, u64(0)))
    return 2**32 - 2 - i64(best & u64(2**32 - 1))  # type: ignore[no-any-return]


@step
def _span(grid: Array, start: int, end: int, slot: int) -> tuple[int, int]:
    """Returns a feature's first and last token. A negated word makes sense only with its negator, so that is in too."""
    for order in range(len(grid)):
        for last in range(start + max(order - 1, 0), end):
            if grid[order, last] == slot:
                first = max(last - order, start)
                while first > start and grid[0, first] & 1:
                    first -= 1
                return first, last
    return start, start


@step
def _take(is_taken: Array) -> bool:
    for taken in is_taken:
        if taken:
            return False
    for at in range(len(is_taken)):
        is_taken[at] = True
    return True
