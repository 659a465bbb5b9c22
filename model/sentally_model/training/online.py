"""Training from feedback. One model tests and learns each example, and its replicas add or remove the same counts."""

from collections.abc import Callable, Iterator

import numpy as np

from sentally_model.compiled import Array
from sentally_model.errors import BadExamples, NotLearned
from sentally_model.results import Lessons
from sentally_model.scoring.classifier import Classifier
from sentally_model.scoring.constants import Constants
from sentally_model.scoring.scores import IS_CUT, empty_scores
from sentally_model.text.features import Features
from sentally_model.text.spellings import Spellings
from sentally_model.text.texts import Texts

Step = Callable[[Features, Array, Constants, Array, Array], tuple[int, Constants]]


def teach(classifier: Classifier, texts: list[str] | Texts, labels: Array) -> Lessons:
    scores, missed = empty_scores(len(texts), classifier.counts.labels), np.zeros(len(texts), np.bool_)
    for block in classifier.featurizer.blocks(texts, classifier.spellings):
        rows = block.rows
        for run in runs(classifier, classifier.preset.teach, block.features, labels[rows], scores[rows], missed[rows]):
            classifier.finish(scores[rows][run])
        scores[rows, IS_CUT] = block.texts.cut
    lessons = Lessons(classifier.recipe.labels, classifier.vocabulary.languages, scores)
    lessons.missed = missed
    return lessons


def runs(
    classifier: Classifier, step: Step, features: Features, labels: Array, scores: Array, missed: Array
) -> Iterator[slice]:
    """Learns the examples in runs. Yields the rows of each while the classifier has the constants that scored it."""
    done = 0
    while done < len(labels):
        rest = slice(done, len(labels))
        taught, constants = step(features.of(rest), labels[rest], classifier.constants, scores[rest], missed[rest])
        yield slice(done, done + taught)
        classifier.constants, done = constants, done + taught


def change(classifier: Classifier, texts: list[str] | Texts, labels: Array, missed: Array, amount: int) -> None:
    """Adds `amount` to the counts of each example. If one would fall below zero, raises NotLearned and changes none."""
    if missed.shape != labels.shape:
        raise BadExamples("every text needs one miss flag")

    def count(amount: int, spellings: Spellings | None = None) -> bool:
        blocks = classifier.featurizer.blocks(texts, spellings)
        are_valid = [classifier.preset.change(it.features, labels[it.rows], missed[it.rows], amount) for it in blocks]
        return all(are_valid)

    if not count(amount, classifier.spellings if amount > 0 else None):
        count(-amount)
        raise NotLearned("the model does not hold all of these examples, with these labels and miss flags")
