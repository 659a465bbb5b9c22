"""Platt scaling: fits the curve from raw scores to probabilities to a sample of labels."""

import numpy as np

from sentally_model.compiled import Array
from sentally_model.scoring.constants import Calibration, Curve

_GAINS = (0.001, 20.0)
_NEWTON_STEPS, _TOLERANCE = 30, 1e-4


def fit_calibration(shipped: Curve, scores: Array, labels: Array, prior_examples: float) -> Calibration:
    """Returns the most probable calibration given these examples. Few examples move it little."""
    count = len(shipped.biases)
    if len(np.unique(labels)) < 2:  # nothing shows how the labels differ
        return Calibration.none(count)
    shares = (np.bincount(labels, minlength=count) + prior_examples) / (len(labels) + count * prior_examples)
    inputs = np.concatenate([shipped.slope * scores.T[None], np.eye(count)[:, :, None].repeat(len(labels), axis=2)])
    targets = np.arange(count)[:, None] == labels
    default = np.array([1.0] + [0.0] * count)
    gain, *biases = softmax_regression(inputs, np.log(shares)[:, None], targets, default, prior_examples).tolist()
    offsets = tuple(bias - default for bias, default in zip(biases, shipped.biases, strict=True))
    return Calibration(float(np.clip(gain, *_GAINS)), offsets, tuple(shares.tolist()))


def softmax_regression(inputs: Array, offsets: Array, targets: Array, default: Array, precision: float) -> Array:
    """Returns the most probable coefficients under a normal prior around `default`, by Newton's method.

    `inputs[c, label, example]` is what coefficient `c` multiplies in a logit, and `offsets` are added as they are.
    `targets[label, example]` are probabilities. Examples come last, since numpy is slow along a short last axis.
    """

    def predict(coefficients: Array) -> Array:
        logits = np.einsum("c,cle->le", coefficients, inputs) + offsets
        odds = np.exp(logits - logits.max(axis=0))
        return odds / odds.sum(axis=0)  # type: ignore[no-any-return]

    def loss(coefficients: Array) -> float:
        surprise = -(targets * np.log(predict(coefficients) + 1e-300)).sum()
        return float(surprise + precision * ((coefficients - default) ** 2).sum() / 2)

    coefficients = default
    for _ in range(_NEWTON_STEPS):
        predicted = predict(coefficients)
        centred = (inputs - (inputs * predicted).sum(axis=1, keepdims=True)).reshape(len(inputs), -1)
        gradient = np.einsum("cle,le->c", inputs, predicted - targets) + precision * (coefficients - default)
        hessian = np.einsum("an,bn->ab", centred * predicted.ravel(), centred) + precision * np.eye(len(inputs))
        move, before = np.linalg.solve(hessian, gradient), loss(coefficients)
        while np.abs(move).max() > _TOLERANCE and loss(coefficients - move) > before:
            move /= 2
        coefficients = coefficients - move
        if np.abs(move).max() <= _TOLERANCE:
            break
    return coefficients
