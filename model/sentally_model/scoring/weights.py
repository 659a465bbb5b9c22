"""The default preset's formulas: from a feature's counts to its weights, and from a text's weights to its score.

Each label is scored against the rest pooled. With two labels, only the second is, and the first scores 0. For a
feature seen `p` times with the label and `q` times without it, and among the misses `a` and `b` times:

    r = log((own_scale · p + alpha + pseudo_counts · valence⁺) / (rest_scale · q + alpha + pseudo_counts · valence⁻))
    m = (a - b) / √(smoothing + (a + b) + miss_damping · (a + b)²)

    ratio      = r · |r| - midpoint
    correction = miss_weight · m + lexicon_share · valence · |valence|

Both are shrunk for pairs and triples. Each is then multiplied by the emphasis of its word, and with `n` features
plus `smoothing` a text's score is

    (ratio_weight · Σ ratio / √(Σ ratio² + smoothing)  +  Σ correction / √n)  ·  (75 / n)^⅜

The last factor is there because the words of a long review are far from independent. A feature's self-trained ratio
`s` stays apart from all this, in the text's stream score, `Σ s · |s| / √n`.

Weights are rounded and summed as integers, and all other arithmetic is plain IEEE, so every processor gets the same
score.
"""

import math

import numpy as np

from sentally_model.compiled import Array, either, f32, i32, i64, kernel, prefetch, rarely, step, u64
from sentally_model.hyperparameters import Hyperparameters
from sentally_model.recipe import Recipe
from sentally_model.scoring.constants import Balance, ClassWeights
from sentally_model.scoring.counts import LOOK_AHEAD
from sentally_model.text.negation import PLAIN_EMPHASIS
from sentally_model.text.slots import FIRST_NGRAM

TERMS = np.dtype(
    [(name, "f4") for name in (*ClassWeights._fields, "leaning", "alpha", "min_count", *Hyperparameters._fields)]
)
"""All the numbers in one label's formulas."""

UNIT, STREAM_UNIT = 64, 16
"""A weight of 1, and a self-trained ratio of 1, as integers."""
MAX_STREAM_RATIO = 63

# A feature's weights share 32 bits: 12 for the ratio, 12 for the correction, 7 for the self-trained ratio, and the
# lowest to say that the feature is known.
_MAX_WEIGHT = 2**11 - 1

_LEAST_ALPHA = 0.001
TYPICAL_FEATURES = 75.0  # this only sets the unit of a score
_RUN = 512
_OWN, _REST, _OWN_MISSES, _REST_MISSES, _VALENCE, _IS_NGRAM, _STREAM = range(7)


def terms_of(recipe: Recipe, balance: Balance, hyper: Hyperparameters) -> Array:
    polarities, total = recipe.polarities, sum(recipe.polarities)
    leanings = [min(max(own - (total - own) / (len(polarities) - 1), -1), 1) for own in polarities[-len(balance) :]]
    fixed = max(recipe.options.alpha, _LEAST_ALPHA), recipe.options.min_count, *hyper
    return np.array([(*row, leaning, *fixed) for row, leaning in zip(balance, leanings, strict=True)], TERMS)


def workspace() -> Array:
    """Returns room for the counts of a run of features, laid out so that the processor can weigh many at once."""
    return np.empty((_STREAM + 1, _RUN), np.float32)


@kernel
def weigh(
    table: Array, valences: Array, stream: Array, terms: Array, slots: Array, wanted: int, work: Array, weights: Array
) -> None:
    """Fills `weights[c]`, for the label of `terms[c]`, for the first `wanted` slots. The others are prefetched."""
    for start in range(0, wanted, _RUN):
        count = min(_RUN, wanted - start)
        for at in range(u64(count)):
            work[_STREAM, at] = stream[min(u64(slots[u64(start) + at]), u64(len(stream) - 1))]
        for column in range(len(terms)):
            _gather(table, valences, slots[start:], count, table.shape[1] // 2 - len(terms) + column, work)
            _weigh_run(work, count, terms[column], weights[column, start:])


@step
def _gather(table: Array, valences: Array, slots: Array, count: int, label: int, work: Array) -> None:
    labels = u64(table.shape[1] // 2)
    for at in range(u64(count)):
        prefetch(table, slots[min(at + u64(LOOK_AHEAD), u64(len(slots) - 1))])
        slot = u64(slots[at])
        own, own_misses = table[slot, u64(label)], table[slot, labels + u64(label)]
        work[_OWN, at], work[_REST, at] = own, _total(table, slot, u64(0)) - own
        work[_OWN_MISSES, at], work[_REST_MISSES, at] = own_misses, _total(table, slot, labels) - own_misses
        work[_VALENCE, at] = valences[min(slot, u64(len(valences) - 1))]
    for at in range(count):
        work[_IS_NGRAM, at] = slots[at] >= FIRST_NGRAM


@step
def _total(table: Array, slot: int, first: int) -> int:
    """Returns the sum over all labels of the counts that begin in the column `first`."""
    total = table[slot, first] + table[slot, first + u64(1)]
    if rarely(table.shape[1] > 4):
        for label in range(u64(2), u64(table.shape[1] // 2)):
            total += table[slot, first + label]
    return total  # type: ignore[no-any-return]


@step
def _weigh_run(work: Array, count: int, terms: Array, weights: Array) -> None:
    for at in range(count):
        is_seen = work[_OWN, at] + work[_REST, at] >= terms["min_count"]
        seen, valence, scale = f32(is_seen), work[_VALENCE, at] * terms["leaning"], _scale(work[_IS_NGRAM, at], terms)
        ratio = scale * _ratio(seen * work[_OWN, at], seen * work[_REST, at], valence, terms) - seen * terms["midpoint"]
        correction = scale * _correction(seen * work[_OWN_MISSES, at], seen * work[_REST_MISSES, at], valence, terms)
        is_known = is_seen | (work[_VALENCE, at] != 0) | (work[_STREAM, at] != 0)
        packed = _rounded(ratio) << 20 | (_rounded(correction) & 0xFFF) << 8 | (i32(work[_STREAM, at]) & 0x7F) << 1
        weights[at] = packed | is_known


@step
def unpack(weights: int) -> tuple[int, int, int]:
    """Returns the ratio, the correction, and the self-trained ratio times its own size."""
    stream = i32(weights << 24) >> 25
    return weights >> 20, i32(weights << 12) >> 20, stream * abs(stream)


@step
def _scale(is_ngram: float, terms: Array) -> float:
    return either(is_ngram != 0, terms["ngram_weight"], f32(1))  # type: ignore[no-any-return]


@step
def _correction(own: float, rest: float, valence: float, terms: Array) -> float:
    spread = np.sqrt(terms["smoothing"] + (own + rest) * (f32(1) + terms["miss_damping"] * (own + rest)))
    return terms["miss_weight"] * (own - rest) / spread + terms["lexicon_share"] * valence * abs(valence)  # type: ignore[no-any-return]


@step
def _ratio(own: float, rest: float, valence: float, terms: Array) -> float:
    own, rest, prior = own * terms["own_scale"], rest * terms["rest_scale"], valence * terms["pseudo_counts"]
    ratio = log((own + terms["alpha"] + max(prior, f32(0))) / (rest + terms["alpha"] + max(-prior, f32(0))))
    return ratio * abs(ratio)


@step
def log(number: float) -> float:
    """This is good to five digits. Unlike the C library's, it takes many numbers at once and is the same everywhere."""
    bits = f32(number).view(np.int32)
    exponent = (bits - 0x3F3504F3) >> 23  # leaves a fraction between √½ and √2
    fraction = i32(bits - (exponent << 23)).view(np.float32)
    odd = (fraction - f32(1)) / (fraction + f32(1))
    return f32(i32(exponent)) * f32(math.log(2)) + odd * (f32(2) + odd * odd * f32(0.6767))  # type: ignore[no-any-return]


@step
def _rounded(weight: float) -> int:
    return i32(np.rint(min(max(weight * f32(UNIT), f32(-_MAX_WEIGHT)), f32(_MAX_WEIGHT))))  # type: ignore[no-any-return]


@step
def score(weights: Array, emphasis: Array, terms: Array) -> tuple[float, float]:
    """Returns a text's raw score for one label, and its stream score."""
    ratios = squares = corrections = streams = 0
    for at in range(len(emphasis)):
        ratio, correction, stream = unpack(weights[at])
        ratio, factor = i32(ratio * emphasis[at]), i32(emphasis[at])
        ratios += ratio
        squares += i64(ratio) * i64(ratio)
        corrections += i32(correction * factor)
        streams += i32(stream * factor)
    ratio_factor, correction_factor, stream_factor = factors(squares, len(emphasis), terms)
    return ratios * ratio_factor + corrections * correction_factor, streams * stream_factor


@step
def factors(squares: int, features: int, terms: Array) -> tuple[float, float, float]:
    """Returns what a text's three integer sums are multiplied by."""
    unit, root = UNIT * PLAIN_EMPHASIS, math.sqrt(features + terms["smoothing"])
    damping = length_damping(features, terms)
    ratio_factor = terms["ratio_weight"] * damping / math.sqrt(squares + terms["smoothing"] * unit**2)
    return ratio_factor, damping / (unit * root), 1 / (STREAM_UNIT**2 * PLAIN_EMPHASIS * root)


@step
def length_damping(features: int, terms: Array) -> float:
    fourth_root = math.sqrt(math.sqrt(TYPICAL_FEATURES / (features + terms["smoothing"])))
    return fourth_root * math.sqrt(fourth_root)


@kernel
def sum_held_out(table: Array, valences: Array, terms: Array, slots: Array, work: Array, sums: Array) -> None:
    """Adds up the ratio that each counted feature would have had without that one count.

    `sums[c]` has the ratios and their number for the label of `terms[c]`, and then the same for the rest.
    """
    labels, least, repeated = table.shape[1] // 2, i64(terms[0]["min_count"]), 0
    for slot in slots:  # a feature seen once would have been unseen
        slots[u64(repeated)] = slot
        repeated += _total(table, slot, u64(0)) > least
    for start in range(0, repeated, _RUN):
        count = min(_RUN, repeated - start)
        for column in range(len(terms)):
            _gather(table, valences, slots[start:repeated], count, labels - len(terms) + column, work)
            _sum_held_out_run(work, count, terms[column], sums[column])


@step
def _sum_held_out_run(work: Array, count: int, terms: Array, sums: Array) -> None:
    own_ratios = own_counts = rest_ratios = rest_counts = 0
    for at in range(count):
        own, rest = work[_OWN, at], work[_REST, at]
        valence, scale = work[_VALENCE, at] * terms["leaning"], _scale(work[_IS_NGRAM, at], terms)
        own_ratios += i32(own) * _rounded(scale * _ratio(max(own - f32(1), f32(0)), rest, valence, terms))
        rest_ratios += i32(rest) * _rounded(scale * _ratio(own, max(rest - f32(1), f32(0)), valence, terms))
        own_counts, rest_counts = own_counts + i32(own), rest_counts + i32(rest)
    sums[0], sums[1] = sums[0] + own_ratios, sums[1] + own_counts
    sums[2], sums[3] = sums[2] + rest_ratios, sums[3] + rest_counts
