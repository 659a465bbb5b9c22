"""From raw scores to probabilities, and the fitting of that curve."""

from dataclasses import replace

import numpy as np

from sentally_model.compiled import Array
from sentally_model.scoring.constants import Constants, Curve

LARGEST_PRIOR_RATIO = 2.0

_SUSPECT_RATIO = 8.0
_TRUST_IN_SLOPE = 10.0  # the precision of the normal prior that holds the gain at 1
_TRUST_IN_BIAS = 10.0  # and of the one that holds each bias at 0
_GAINS = (0.001, 20.0)
_NEWTON_STEPS = 30


def probabilities(scores: Array, constants: Constants) -> Array:
    """One row for each row of `scores`."""
    slope, biases = constants.curve
    return _softmax(scores.T * slope + np.array(biases)[:, None]).T.copy()


def tempered(labels: Array) -> Array:
    """Weights for examples that may not be a fair sample.

    A mild lead of one label is believed. A huge one more likely tells of how the examples were picked.
    """
    counts = np.bincount(labels, minlength=2)
    second, first = np.sort(counts)[-2:]
    believed = np.clip(_SUSPECT_RATIO * second / max(first, 1), 1, LARGEST_PRIOR_RATIO)
    return np.minimum(1, believed * second / counts[labels])  # type: ignore[no-any-return]


def calibrated(constants: Constants, scores: Array, labels: Array, weights: Array) -> Constants:
    """The most probable gain and biases given these examples, by Newton's method. Few examples move them little."""
    logits = np.ascontiguousarray(scores.T) * constants.shipped.slope
    priors = np.array(constants.shipped.biases)[:, None]
    truth = np.arange(len(logits))[:, None] == labels
    shipped = np.array([1.0] + [0.0] * len(logits))
    trust = np.array([_TRUST_IN_SLOPE] + [_TRUST_IN_BIAS] * len(logits))

    def predict(curve: Array) -> Array:
        return _softmax(curve[0] * logits + priors + curve[1:, None])

    def loss(curve: Array) -> float:
        surprise = -np.log((predict(curve) * truth).sum(axis=0) + 1e-300)
        return float((weights * surprise).sum() + trust @ (curve - shipped) ** 2 / 2)

    curve = shipped
    for _ in range(_NEWTON_STEPS):
        gradient, hessian = _derivatives(logits, predict(curve), truth, weights)
        move = np.linalg.solve(hessian + np.diag(trust), gradient + trust * (curve - shipped))
        before = loss(curve)
        while np.abs(move).max() > 1e-4 and loss(curve - move) > before:
            move /= 2
        curve = curve - move
        if np.abs(move).max() <= 1e-4:
            break
    return replace(constants, fitted=Curve(float(np.clip(curve[0], *_GAINS)), tuple(curve[1:].tolist())))


def _derivatives(logits: Array, predicted: Array, truth: Array, weights: Array) -> tuple[Array, Array]:
    """Of the weighted log loss, by the gain and then by each bias."""
    errors, mass = (predicted - truth) * weights, predicted * weights
    centred = logits - (predicted * logits).sum(axis=0)
    hessian = np.empty((len(logits) + 1, len(logits) + 1))
    hessian[0, 0] = (mass * centred**2).sum()
    hessian[0, 1:] = hessian[1:, 0] = (mass * centred).sum(axis=1)
    hessian[1:, 1:] = np.diag(mass.sum(axis=1)) - np.einsum("in,jn->ij", mass, predicted)
    return np.array([(errors * logits).sum(), *errors.sum(axis=1)]), hessian


def _softmax(logits: Array) -> Array:
    """Labels are rows here, since numpy is slow along a short last axis."""
    logits = np.ascontiguousarray(logits)
    odds = np.exp(logits - logits.max(axis=0))
    return odds / sum(odds)  # type: ignore[no-any-return]
