"""All that the model works out about some texts, as one matrix with a row for each.

These are its first columns. Each label's raw score follows them, and then each label's probability.
"""

import numpy as np

from sentally_model.compiled import Array, step

LABEL = 0
"""The index of the predicted label, or the number of labels if there is no evidence."""
LANGUAGE, IS_CUT = 1, 2
WORDS, KNOWN, LISTED, KNOWN_LISTED = 3, 4, 5, 6
"""Numbers of words. A listed word is one of the vocabulary's, whose slot no other word shares."""
STREAM = 7
"""The score from the self-trained ratios. The raw scores come from the labelled examples and the lexicon."""
LOG_ODDS = 8
"""Those of the positive side against the negative, before any prior or stream summary."""
RAW = 9


def empty_scores(texts: int, labels: int) -> Array:
    return np.zeros((texts, RAW + 2 * labels))


def raw_scores(scores: Array) -> Array:
    return scores[:, RAW : (RAW + scores.shape[1]) // 2]


def probabilities(scores: Array) -> Array:
    return scores[:, (RAW + scores.shape[1]) // 2 :]


@step
def split_row(row: Array) -> tuple[Array, Array]:
    """Returns one text's raw scores and its probabilities."""
    middle = (RAW + len(row)) // 2
    return row[RAW:middle], row[middle:]
