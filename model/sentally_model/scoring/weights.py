"""The default preset's formulas: from a feature's counts to its two weights, and from a text's weights to its score.

Each label is scored against the rest pooled. With two labels, only the second is, and the first scores 0. For a
feature seen `p` times with the label and `q` times without it, and among the misses `a` and `b` times:

    r = log((own_scale · p + alpha + 4 · valence⁺) / (rest_scale · q + alpha + 4 · valence⁻))
    m = (a - b) / √(6 + (a + b) + miss_damping · (a + b)²)

    ratio weight      = r · |r| - midpoint
    correction weight = miss_trust · m + lexicon_trust · valence · (1 + |valence| / 2)

Both are shrunk for pairs and triples, and the first also for rare features. A text's score, where each
weight is first multiplied by the stress of its word, is

    ratio_trust · Σ ratio / √(Σ ratio² + 6)  +  Σ correction / √(features + 25)

Weights are rounded to 16 bits and summed as integers, and all other arithmetic is plain IEEE, so every processor
gets the same score.
"""

import math

import numpy as np

from sentally_model.compiled import Array, either, f32, i32, i64, kernel, prefetch, rarely, step, u64
from sentally_model.scoring.constants import Side
from sentally_model.scoring.counts import LOOK_AHEAD
from sentally_model.text.negation import PLAIN_STRESS
from sentally_model.text.slots import FIRST_NGRAM

TERMS = np.dtype([(name, np.float32) for name in (*Side._fields, "leaning", "alpha", "min_count")])
"""For one label: its `Side`, and what comes from the recipe."""

UNIT = 256
"""A weight of 1, as an integer. A feature's two weights share 32 bits, of which the lowest says that it is known."""

_PSEUDO_COUNTS = 4.0  # for each point of valence
_NGRAM_RATIO, _NGRAM_MISSES = 0.6, 0.85  # n-grams overlap, so they count for less than words
_FEW_COUNTS, _FEW_MISSES, _FEW_SQUARES, _FEW_FEATURES = 0.5, 6.0, 6.0, 25.0  # what keeps thin evidence modest
_RUN = 512
_OWN, _REST, _OWN_MISSES, _REST_MISSES, _VALENCE, _IS_NGRAM = range(6)


def workspace() -> Array:
    """Room for the counts of a run of features, laid out so that the processor can weigh many at once."""
    return np.empty((6, _RUN), np.float32)


@kernel
def weigh(table: Array, valences: Array, terms: Array, slots: Array, wanted: int, work: Array, weights: Array) -> None:
    """Fills `weights[c]`, for the label of `terms[c]`, for the first `wanted` slots. The others are prefetched."""
    for start in range(0, wanted, _RUN):
        count = min(_RUN, wanted - start)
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
    """Over all labels, of the counts that begin in the column `first`."""
    total = table[slot, first] + table[slot, first + u64(1)]
    if rarely(table.shape[1] > 4):
        for label in range(u64(2), u64(table.shape[1] // 2)):
            total += table[slot, first + label]
    return total  # type: ignore[no-any-return]


@step
def _weigh_run(work: Array, count: int, terms: Array, weights: Array) -> None:
    for at in range(count):
        is_seen = work[_OWN, at] + work[_REST, at] >= terms["min_count"]
        seen, valence, is_ngram = f32(is_seen), work[_VALENCE, at] * terms["leaning"], work[_IS_NGRAM, at] != 0
        ratio = _ratio(seen * work[_OWN, at], seen * work[_REST, at], valence, is_ngram, terms)
        correction = _correction(seen * work[_OWN_MISSES, at], seen * work[_REST_MISSES, at], valence, is_ngram, terms)
        is_known = is_seen | (work[_VALENCE, at] != 0)
        packed = _rounded(ratio - seen * terms["midpoint"], 16) << 16 | (_rounded(correction, 15) & 0x7FFF) << 1
        weights[at] = packed | is_known


@step
def _correction(own: float, rest: float, valence: float, is_ngram: bool, terms: Array) -> float:
    rest *= terms["rest_miss_scale"]
    spread = np.sqrt(f32(_FEW_MISSES) + (own + rest) * (f32(1) + terms["miss_damping"] * (own + rest)))
    misses = (own - rest) / spread * either(is_ngram, f32(_NGRAM_MISSES), f32(1))
    return terms["miss_trust"] * misses + terms["lexicon_trust"] * valence * (f32(1) + abs(valence) / f32(2))  # type: ignore[no-any-return]


@step
def _ratio(own: float, rest: float, valence: float, is_ngram: bool, terms: Array) -> float:
    own, rest, prior = own * terms["own_scale"], rest * terms["rest_scale"], valence * f32(_PSEUDO_COUNTS)
    log = _log((own + terms["alpha"] + max(prior, f32(0))) / (rest + terms["alpha"] + max(-prior, f32(0))))
    evidence = own + rest + abs(prior)
    return log * abs(log) * evidence / (evidence + f32(_FEW_COUNTS)) * either(is_ngram, f32(_NGRAM_RATIO), f32(1))  # type: ignore[no-any-return]


@step
def _log(number: float) -> float:
    """Good to five digits. Unlike the C library's, it works on many numbers at once and is the same everywhere."""
    bits = f32(number).view(np.int32)
    exponent = (bits - 0x3F3504F3) >> 23  # leaves a fraction between √½ and √2
    fraction = i32(bits - (exponent << 23)).view(np.float32)
    odd = (fraction - f32(1)) / (fraction + f32(1))
    return f32(i32(exponent)) * f32(math.log(2)) + odd * (f32(2) + odd * odd * f32(0.6767))  # type: ignore[no-any-return]


@step
def _rounded(weight: float, bits: int) -> int:
    largest = f32(2 ** (bits - 1) - 1)
    return i32(np.rint(min(max(weight * f32(UNIT), -largest), largest)))  # type: ignore[no-any-return]


@step
def unpack(weights: int) -> tuple[int, int]:
    """The ratio weight and the correction weight."""
    return weights >> 16, i32(weights << 16) >> 17


@step
def score(weights: Array, stress: Array, terms: Array) -> float:
    """Of one text for one label."""
    ratios = squares = corrections = 0
    for at in range(len(stress)):
        ratio, correction = unpack(weights[at])
        ratios += ratio * stress[at]
        squares += (ratio * stress[at]) ** 2
        corrections += correction * stress[at]
    ratio_factor, correction_factor = factors(squares, len(stress), terms)
    return ratios * ratio_factor + corrections * correction_factor


@step
def factors(squares: int, features: int, terms: Array) -> tuple[float, float]:
    """What turns a text's integer sums into the two parts of its score."""
    unit = UNIT * PLAIN_STRESS
    return terms["ratio_trust"] / math.sqrt(squares + _FEW_SQUARES * unit**2), 1 / (
        unit * math.sqrt(features + _FEW_FEATURES)
    )


@kernel
def sum_held_out(table: Array, valences: Array, terms: Array, slots: Array, work: Array, sums: Array) -> None:
    """Adds up the ratio weight that each counted feature would have had without that one count.

    `sums[c]` has the weights and their number for the label of `terms[c]`, and then the same for the rest.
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
    own_weights = own_counts = rest_weights = rest_counts = 0
    for at in range(count):
        own, rest = work[_OWN, at], work[_REST, at]
        valence, is_ngram = work[_VALENCE, at] * terms["leaning"], work[_IS_NGRAM, at] != 0
        own_weights += i32(own) * _rounded(_ratio(max(own - f32(1), f32(0)), rest, valence, is_ngram, terms), 16)
        rest_weights += i32(rest) * _rounded(_ratio(own, max(rest - f32(1), f32(0)), valence, is_ngram, terms), 16)
        own_counts, rest_counts = own_counts + i32(own), rest_counts + i32(rest)
    sums[0], sums[1] = sums[0] + own_weights, sums[1] + own_counts
    sums[2], sums[3] = sums[2] + rest_weights, sums[3] + rest_counts
