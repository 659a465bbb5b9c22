"""Model files of format 1, which name their word lists and do not hold their vocabulary.

This rebuilds the vocabulary that such a file was counted with, so that its counts and its history stay valid.
"""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from sentally_model.hyperparameters import Hyperparameters
from sentally_model.recipe import Recipe
from sentally_model.scoring.classifier import Classifier
from sentally_model.scoring.constants import Calibration
from sentally_model.scoring.weights import TYPICAL_FEATURES
from sentally_model.text.characters import PUNCTUATION_END
from sentally_model.text.lexicons import parse_lexicon, vader_lexicon
from sentally_model.text.negation import Role
from sentally_model.text.slots import MAX_NGRAM
from sentally_model.text.vocabulary import ENTRY, STOP_WORD, Rules, Vocabulary, set_stand_ins
from sentally_model.text.word_lists import prefix_hashes, punctuation_entries, spell
from sentally_model.training.history import History

HYPERPARAMETERS = Hyperparameters(
    emphasis=1.4,
    hedged_emphasis=0.6,
    lexicon_weight=1.0,
    lexicon_decay=0.3,
    mature_examples=200.0,
    negated_valence=1.0,
    negative_valence=1.0,
    ngram_weight=0.6,
    smoothing=7.0,
)
"""These bring today's formulas closest to those that its misses were counted with."""

_TEMPERED_PRIOR = 2.5  # a prior beyond this ratio can only have come from `fair_sample`, which it did not store
_FOLDER = Path(__file__).parent
_WORDS_BY_ROLE = {
    Role.NEGATOR: """not no never neither nor none nothing nobody nowhere without cannot hardly barely scarcely aint
        arent cant couldnt didnt doesnt dont hadnt hasnt havent isnt mustnt neednt shant shouldnt wasnt werent wont
        wouldnt""",
    Role.INTENSIFIER: "very really so extremely absolutely totally truly most incredibly highly utterly completely",
    Role.HEDGE: "although though while despite whereas if would could should might wish expected hoping",
    Role.CONTRAST: "but however yet",
}


def vocabulary(recipe: Recipe) -> Vocabulary:
    """An entry's number decides its slot, so the order is that of format 1: punctuation, phrases, and then words."""
    lexicon = dict(parse_lexicon(_word_list(recipe, "lexicon")))
    if recipe.options.lexicon == "builtin":
        lexicon = vader_lexicon() | lexicon
    roles = {word: role for role, words in _WORDS_BY_ROLE.items() for word in words.split()}
    rated, with_role, stopped = spell(lexicon), spell(roles), spell(_word_list(recipe, "stop_words").split())
    phrases = [spelling for spelling in rated if 1 < len(spelling) <= MAX_NGRAM]
    not_words = dict.fromkeys([*range(PUNCTUATION_END), *(prefix_hashes(phrase)[-1] for phrase in phrases)])
    words = [spelling[0] for spelling in rated + with_role + stopped if len(spelling) == 1]
    words += [phrase[place] for place in (-2, -1) for phrase in phrases]
    numbers = {token: number for number, token in enumerate(not_words | dict.fromkeys(words))}

    entries = np.zeros(len(numbers), ENTRY)
    entries[:PUNCTUATION_END], entries["hash"] = punctuation_entries(), list(numbers)
    entries["valence"][[numbers.get(prefix_hashes(spelling)[-1], 0) for spelling in rated]] = list(lexicon.values())
    entries["valence"][0] = 0  # where the phrases that are too long went
    entries["role"][[numbers[word] for (word,) in with_role]] = list(roles.values())
    entries["flags"][[numbers[spelling[0]] for spelling in stopped if len(spelling) == 1]] = STOP_WORD
    set_stand_ins(entries)
    return Vocabulary(entries, 2 * len(not_words), np.zeros(1, np.uint64), (None,), Rules(additive_phrases=True))


def convert_scores(classifier: Classifier, history: History, constants: dict[str, Any]) -> None:
    """Gives the classifier constants for today's formulas, with the curve and the prior that the file had.

    Format 1 did not damp a score for its text's length, so that is made up for at the mean length of the examples.
    """
    classifier.refresh()
    counts, hyper = classifier.counts, classifier.hyper
    if not (classifier.preset.is_calibrated and counts.by_label.any()):
        return
    features = counts.table[:, : counts.labels].sum() / counts.by_label.sum()
    ratio = (TYPICAL_FEATURES / (features + hyper.smoothing)) ** (3 / 8)
    (slope, *biases), (gain, *prior) = constants["shipped"], constants["fitted"]
    shipped, odds = classifier.constants.shipped, np.exp(np.array(prior, float))
    offsets = tuple(old - new for old, new in zip(biases, shipped.biases, strict=True))
    fitted = Calibration(float(slope * gain / ratio / shipped.slope), offsets, tuple((odds / odds.sum()).tolist()))
    classifier.constants = replace(classifier.constants, fitted=fitted)
    history.records["scores"] *= ratio
    history.is_fair_sample = bool(odds.max() > _TEMPERED_PRIOR * odds.min())


def _word_list(recipe: Recipe, setting: str) -> str:
    if getattr(recipe.options, setting) == "builtin":
        return (_FOLDER / f"{setting}.txt").read_text(encoding="utf-8")
    return recipe.word_lists.get(setting, "")
