"""The default preset's class weights, which even out the labels.

Labelers seldom send a fair sample. They send complaints only, or just the model's mistakes, so with two labels nothing
here takes a label's share of the examples for its share of the world.
"""

import math
from collections.abc import Sequence

from sentally_model.hyperparameters import Hyperparameters
from sentally_model.recipe import Recipe
from sentally_model.scoring.constants import Balance, ClassWeights, Curve
from sentally_model.scoring.counts import Counts


def class_weights(counts: Counts, midpoints: Sequence[float], hyper: Hyperparameters) -> Balance:
    """This is quick, since all but the midpoints follow from the numbers of examples and misses."""
    examples, misses = counts.by_label.tolist(), sum(counts.misses.tolist())
    balance = []
    for own, midpoint in zip(examples[-len(midpoints) :], midpoints, strict=True):
        rest = sum(examples) - own
        common = min(own, rest) or max(0.0, 1 - (own + rest) / hyper.lone_examples)  # both are scaled to this size
        maturity = _maturity(min(own, rest), hyper)
        # If nearly all examples were misses, their plain counts say more about the model than about the world.
        ratio_weight = 1 - maturity * (misses / max(own + rest, 1)) ** 2
        weights = ClassWeights(
            own_scale=common / own if own else 1.0,
            rest_scale=common / rest if rest else 1.0,
            midpoint=midpoint if common else 0.0,
            miss_damping=hyper.smoothing / (misses + hyper.smoothing),
            ratio_weight=ratio_weight,
            miss_weight=maturity,
            lexicon_share=hyper.lexicon_weight * (1 - hyper.lexicon_decay * maturity * ratio_weight),
        )
        balance.append(weights)
    return tuple(balance)


def shipped_curve(recipe: Recipe, counts: Counts, balance: Balance, hyper: Hyperparameters) -> Curve:
    """Returns the curve for a model that has not been calibrated.

    With three labels or more, it believes their shares up to a cap. A neutral label starts with a lead, so that a
    statement without sentiment is neutral.
    """
    slope = hyper.slope * 3 / (1 + 2 * balance[-1].ratio_weight)  # scores shrink as their ratios lose weight
    if counts.labels == 2:
        return Curve(slope, (0.0, 0.0))
    leads = [1 if polarity else hyper.max_prior_ratio for polarity in recipe.polarities]
    examples = [
        count + lead * hyper.prior_examples for count, lead in zip(counts.by_label.tolist(), leads, strict=True)
    ]
    shares = [max(count / max(examples), 1 / hyper.max_prior_ratio) for count in examples]
    return Curve(slope / 2, tuple(map(math.log, shares)))  # two scores differ by twice as much as with two labels


def _maturity(examples: int, hyper: Hyperparameters) -> float:
    return examples / (examples + hyper.mature_examples)
