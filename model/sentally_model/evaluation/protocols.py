"""The ways of testing a model on examples that it has not learned."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from sentally_model.evaluation.examples import Examples, cut_at, folds, split
from sentally_model.evaluation.measures import Measures
from sentally_model.evaluation.parallel import map_ahead
from sentally_model.model import Model
from sentally_model.recipe import Recipe

_MOST_TESTED_FOR_A_CURVE = 5000
_WINDOWS = 20
_LEAST_IN_A_WINDOW = 50


Observer = Callable[[Model, Sequence[str]], None]
"""Is told of each batch of texts that a model is tested on, before the model has learned any of them."""


class Point(NamedTuple):
    """One point of a learning curve."""

    learned: int
    accuracy: float


@dataclass(frozen=True)
class Evaluation:
    """`model` is the one that was tested or, of several, the last. The other fields belong to one protocol each."""

    measures: Measures
    model: Model
    fold_accuracies: list[float] = field(default_factory=list)
    dev: Measures | None = None
    windows: list[Point] = field(default_factory=list)


def train(recipe: Recipe, examples: Examples, fair_sample: bool = True) -> Model:
    """`fair_sample`, here and below, is that of `Model.learn`."""
    model = Model(recipe)
    model.learn_batches(examples(), fair_sample=fair_sample)
    return model


def adapted(model: Model, examples: Examples) -> Model:
    """Adapts the model to the examples' texts, blind to their labels, and returns it."""
    model.adapt_batches((texts, None) for texts, _ in examples())
    return model


def score(
    model: Model, examples: Examples, measures: Measures | None = None, observe: Observer | None = None
) -> Measures:
    """Tests the model, which stays as it is. Adds to `measures` if they are given."""
    measures = measures or Measures(model.recipe.labels)
    for (texts, labels), predictions in map_ahead(lambda batch: (batch, model.predict(batch[0])), examples()):
        measures.add(texts, labels, predictions.probabilities, predictions.has_evidence)
        if observe:
            observe(model, texts)
    return measures


def cross_validate(
    recipe: Recipe,
    examples: Examples,
    k: int,
    fair_sample: bool = True,
    adapt: bool = False,
    observe: Observer | None = None,
) -> Evaluation:
    """Every example is tested once, by a model that learned the other folds."""
    measures, accuracies = Measures(recipe.labels), []
    for taught, tested in folds(examples, k):
        right, seen = measures.right, measures.examples
        model = train(recipe, taught, fair_sample)
        score(adapted(model, tested) if adapt else model, tested, measures, observe)
        if measures.examples > seen:
            accuracies.append((measures.right - right) / (measures.examples - seen))
    return Evaluation(measures, model, fold_accuracies=accuracies)


def hold_out(
    recipe: Recipe,
    examples: Examples,
    shares: tuple[int, int, int],
    fair_sample: bool = True,
    adapt: bool = False,
    observe: Observer | None = None,
) -> Evaluation:
    """Learns the train part, and measures the dev and the test part."""
    taught, dev, test = split(examples, shares)
    model = train(recipe, taught, fair_sample)
    model = adapted(model, test) if adapt else model
    return Evaluation(score(model, test, observe=observe), model, dev=score(model, dev) if shares[1] else None)


def stream(model: Model, examples: Examples, count: int, observe: Observer | None = None) -> Evaluation:
    """Tests each of `count` examples and then learns it, as a worker does. Changes the model."""
    measures, windows = Measures(model.recipe.labels), []
    parts = max(1, min(_WINDOWS, count // _LEAST_IN_A_WINDOW))
    marks = {count * part // parts for part in range(1, parts + 1)}
    right = start = 0
    for (texts, labels), seen in cut_at(examples(), marks):
        if observe:
            observe(model, texts)
        lessons = model.teach(texts, labels)
        measures.add(texts, labels, lessons.probabilities, lessons.has_evidence)
        if seen in marks:
            windows.append(Point(seen, (measures.right - right) / (seen - start)))
            right, start = measures.right, seen
    return Evaluation(measures, model, windows=windows)


def learning_curve(model: Model, examples: Examples, count: int, fair_sample: bool = True) -> list[Point]:
    """Holds out a fifth of the examples, or about 5,000, and returns the accuracy as `model` learns the rest."""
    taught, tested = split(examples, [max(4, count // _MOST_TESTED_FOR_A_CURVE - 1), 1])
    held = list(tested())
    if not held:
        return []

    def point(learned: int) -> Point:
        return Point(learned, score(model, lambda: held).accuracy)

    marks = {digit * 10**power for power in range(1, 10) for digit in (1, 2, 5)}
    curve, seen = [point(0)], 0
    for (texts, labels), seen in cut_at(taught(), marks):
        model.learn(texts, labels, fair_sample=fair_sample)
        if seen in marks:
            curve.append(point(seen))
    return curve if seen == curve[-1].learned else [*curve, point(seen)]
