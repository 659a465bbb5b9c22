"""Writes the members that every prediction has, from `label` to `language`, in one compiled pass."""

from functools import cache
from itertools import product

import numpy as np
from numpy.typing import NDArray

from sentally.messages.decode import encode
from sentally.messages.spans import Bytes, Integers, Spans, as_array, copy
from sentally_model import Predictions
from sentally_model.compiled import Array, kernel, step

DECIMALS = 6

_UNITS = 10**DECIMALS


def encode_answers(predicted: Predictions, uncertain: NDArray[np.bool_], before: bytes, after: bytes) -> Spans:
    """Returns the members of each prediction between these two constants.

    >>> from sentally_model import Model
    >>> encode_answers(Model().predict([""]), np.array([True]), b"{", b"}").data
    b'{"label":null,"confidence":0.5,"probabilities":{"negative":0.5,"positive":0.5},"uncertain":true,"language":null}'
    """
    fixed, bounds, longest = _fixed_parts(predicted.names, predicted.language_codes)
    out = np.empty(len(predicted) * (len(before) + longest + len(after)), np.uint8)
    edges = np.zeros(len(predicted) + 1, np.int64)
    columns = predicted.label_numbers, predicted.probabilities, uncertain, predicted.language_numbers
    _write_rows(*columns, fixed, bounds, as_array(before), as_array(after), out, edges)
    return Spans(out[: edges[-1]].tobytes(), edges[:-1], edges[1:])


@cache
def _fixed_parts(labels: tuple[str, ...], languages: tuple[str | None, ...]) -> tuple[Bytes, Integers, int]:
    """Returns all that stands between the numbers, its bounds, and the most bytes that a row can take.

    First come what precedes each label's probability, then the opening for each label or none, and then the ending for
    each language when certain and when uncertain.
    """
    keys = [b"%b%b:" % (b"," if at else b',"probabilities":{', encode(label)) for at, label in enumerate(labels)]
    openings = [b'"label":%b,"confidence":' % encode(label) for label in (*labels, None)]
    pairs = product(languages, (False, True))
    endings = [b'},"uncertain":%b,"language":%b' % (encode(flag), encode(language)) for language, flag in pairs]
    parts, numbers = Spans.of(keys + openings + endings), (len(labels) + 1) * (len("0.") + DECIMALS)
    longest = sum(map(len, keys)) + max(map(len, openings)) + max(map(len, endings)) + numbers
    return as_array(parts.data), np.append(0, parts.ends), longest


@kernel
def _write_rows(
    labels: Integers, shares: Array, uncertain: Array, languages: Integers,
    fixed: Bytes, bounds: Integers, before: Bytes, after: Bytes, out: Bytes, edges: Integers,
) -> None:  # fmt: skip
    count = shares.shape[1]
    for row in range(len(labels)):
        opening, ending, confidence = count + labels[row], 2 * count + 1 + 2 * languages[row] + uncertain[row], 0.0
        for share in shares[row]:
            confidence = max(confidence, share)
        at = copy(out, edges[row], before, 0, len(before))
        at = _write_share(out, copy(out, at, fixed, bounds[opening], bounds[opening + 1]), confidence)
        for label in range(count):
            at = _write_share(out, copy(out, at, fixed, bounds[label], bounds[label + 1]), shares[row, label])
        at = copy(out, at, fixed, bounds[ending], bounds[ending + 1])
        edges[row + 1] = copy(out, at, after, 0, len(after))


@step
def _write_share(out: Bytes, at: int, share: float) -> int:
    """Writes a number from 0 to 1 without needless zeros, and returns where it ends."""
    units = int(np.rint(share * _UNITS))
    out[at], out[at + 1], end = ord("0") + units // _UNITS, ord("."), at + len("0.") + DECIMALS
    for place in range(end - 1, at + 1, -1):
        out[place], units = ord("0") + units % 10, units // 10
    while end > at + len("0.0") and out[end - 1] == ord("0"):
        end -= 1
    return end
