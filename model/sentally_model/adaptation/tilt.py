"""How far one-sided labels have tilted each language, so that the tilt does not pass for the stream's class mix.

The labels are evened out over all languages together. So if the few Japanese ones are complaints, every common Japanese
word looks negative. The lexicon has no such tilt, and shows what the mix of that language really is.
"""

import numpy as np

from sentally_model.adaptation.mix import Reviews, offsets_for, positive_shares
from sentally_model.compiled import Array
from sentally_model.scoring.classifier import Classifier
from sentally_model.text.vocabulary import FUNCTION_WORD

_SMOOTHING_WORDS = 5.0


def imbalances(classifier: Classifier) -> Array:
    """Returns for each language number the log odds of its labels, beside the even odds of all labels together.

    The counts have no languages, but a function word's slot belongs to one.
    """
    entries, sides = classifier.vocabulary.entries, np.array(classifier.recipe.sides)
    words = np.flatnonzero(entries["flags"] & FUNCTION_WORD)
    counts, languages = classifier.counts.table[2 * words, : len(sides)], len(classifier.vocabulary.languages)
    negative, positive = (
        np.bincount(entries["language"][words], counts[:, sides == side].sum(axis=1), languages) for side in (-1, 1)
    )
    common = min(negative.sum(), positive.sum()) + 1
    negative, positive = (side * common / (side.sum() + 1) + _SMOOTHING_WORDS for side in (negative, positive))
    return np.log(positive / negative)  # type: ignore[no-any-return]


def tilts(reviews: Reviews, by_lexicon: Reviews, imbalance: Array, mix_error: float, prior_examples: float) -> Array:
    """Returns what to take off the log odds of each language number.

    That is what it takes to reach the lexicon's mix, as far as the language's labels are uneven in the same direction.
    With even labels, the model knows better than its lexicon.
    """
    shares = positive_shares(by_lexicon, len(imbalance), prior_examples)[1]
    apart = -offsets_for(reviews, shares, prior_examples)
    weights = imbalance**2 / (imbalance**2 + mix_error**2 + 1e-9) * (apart * imbalance > 0)
    return apart * weights * np.isin(np.arange(len(imbalance)), by_lexicon.languages)  # type: ignore[no-any-return]
