"""The default preset's constants: what evens out the labels, and how far each kind of evidence is trusted.

Labelers seldom send a fair sample. They send complaints only, or just the model's mistakes, so nothing here takes a
label's share of the examples for its share of the world, as long as there are only two labels.
"""

import math
from collections.abc import Sequence

import numpy as np

from sentally_model.compiled import Array
from sentally_model.recipe import Recipe
from sentally_model.scoring.calibration import LARGEST_PRIOR_RATIO
from sentally_model.scoring.constants import Balance, Curve, Side, sides
from sentally_model.scoring.counts import Counts
from sentally_model.scoring.weights import TERMS, UNIT, sum_held_out, workspace

_LEAST_ALPHA = 0.001
_LONE_EXAMPLES = 10  # with this many of one label and none of another, only the lexicon speaks
_EXAMPLES_TO_MATURE = 200  # from about here on, misses count for more and the lexicon for less
_FEW_HELD_OUT = 100


def terms_of(recipe: Recipe, balance: Balance) -> Array:
    polarities = np.array(recipe.polarities, float)
    leanings = (polarities - (polarities.sum() - polarities) / (len(polarities) - 1)).clip(-1, 1)
    fixed = max(recipe.options.alpha, _LEAST_ALPHA), recipe.options.min_count
    return np.array(
        [(*row, leaning, *fixed) for row, leaning in zip(balance, leanings[-len(balance) :], strict=True)], TERMS
    )


def balance_of(counts: Counts, midpoints: Sequence[float]) -> Balance:
    """Quick, since all but the midpoints follow from the numbers of examples and misses."""
    examples, misses = counts.by_label.tolist(), counts.misses.tolist()
    labels = range(counts.labels)[-len(midpoints) :]
    return tuple(_side(examples, misses, *pair) for pair in zip(labels, midpoints, strict=True))


def measure_midpoints(recipe: Recipe, counts: Counts, valences: Array) -> list[float]:
    """Halfway between the mean weights of the two sides' features, each weighed without its own count.

    Taking this off every weight is what keeps one-sided feedback from tilting the model. It reads all the counts.
    """
    terms = terms_of(recipe, balance_of(counts, [0.0] * sides(recipe)))
    sums, work = np.zeros((len(terms), 4), np.int64), workspace()
    for slots in counts.used_slots():
        sum_held_out(counts.table, valences, terms, slots, work, sums)
    means = sums[:, ::2] / (sums[:, 1::2] + _FEW_HELD_OUT) / UNIT
    return list(map(float, means.mean(axis=1)))


def shipped_curve(counts: Counts) -> Curve:
    """Fitted once, on training folds of film and product reviews. Corrections alone make for smaller scores."""
    examples = counts.by_label.tolist()
    slope = 0.95 + 0.5 * _corrections(examples, counts.misses.tolist(), sorted(examples)[-2])
    if counts.labels == 2:
        return Curve(slope, (0.0, 0.0))
    shares = [max((count + 1) / (max(examples) + 1), 1 / LARGEST_PRIOR_RATIO) for count in examples]
    return Curve(slope * 0.53, tuple(map(math.log, shares)))


def _side(examples: list[int], misses: list[int], label: int, midpoint: float) -> Side:
    own, rest = examples[label], sum(examples) - examples[label]
    fewer = min(own, rest)
    common = fewer or max(0.0, 1 - (own + rest) / _LONE_EXAMPLES)  # the size that both sides are scaled to
    rest_misses = misses[:label] + misses[label + 1 :]
    corrections = _corrections(examples, misses, fewer)
    return Side(
        own_scale=common / own if own else 1.0,
        rest_scale=common / rest if rest else 1.0,
        midpoint=midpoint if common else 0.0,
        rest_miss_scale=max(rest_misses) / sum(rest_misses) if any(rest_misses) else 1.0,
        miss_damping=30 / (sum(misses) + 50),
        ratio_trust=1 - 0.6 * corrections,
        miss_trust=_maturity(fewer),
        lexicon_trust=1 - 0.4 * _maturity(fewer) + 0.7 * corrections,
    )


def _maturity(examples: int) -> float:
    return examples / (examples + _EXAMPLES_TO_MATURE)


def _corrections(examples: list[int], misses: list[int], fewer: int) -> float:
    """Near 1 if nearly all examples were misses. Their plain counts then say more of the model than of the world."""
    return (sum(misses) / (sum(examples) + 20)) ** 3 * _maturity(fewer)
