"""Looks for better settings, one setting after another."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

from sentally_model.evaluation.measures import Measures
from sentally_model.recipe import Recipe

CHOICES: dict[str, tuple[Any, ...]] = {
    "ngrams": (1, 2, 3),
    "negation": ("off", "window", "punctuation"),
    "lexicon": ("off", "builtin"),
    "alpha": (0.1, 0.25, 0.5, 1.0, 2.0, 4.0),
    "stop_words": ("off", "builtin"),
    "min_count": (1, 2, 5),
}

# Of so many trials some win by luck. Two settings mostly err on the same examples, so a part of the margin is enough.
_SHARE_OF_MARGIN_TO_GAIN = 1 / 3


@dataclass(frozen=True)
class Trial:
    """`change` is what it does differently from the best recipe before it; the first trial has none."""

    recipe: Recipe
    change: dict[str, Any]
    measures: Measures
    kept: bool


def count_trials(recipe: Recipe) -> int:
    return 1 + sum(len(_others(recipe, setting)) for setting in CHOICES)


def tune(recipe: Recipe, measure: Callable[[Recipe], Measures]) -> Iterator[Trial]:
    """Yields the trials, a setting at a time. The last one that is `kept` has the best recipe."""
    best = Trial(recipe, {}, measure(recipe), kept=True)
    yield best
    for setting in CHOICES:
        changes = [{setting: value} for value in _others(best.recipe, setting)]
        recipes = [replace(best.recipe, **change) for change in changes]
        trials = [Trial(each, change, measure(each), kept=False) for each, change in zip(recipes, changes, strict=True)]
        winner = max(trials, key=lambda trial: trial.measures.accuracy)
        if winner.measures.accuracy - best.measures.accuracy > best.measures.margin * _SHARE_OF_MARGIN_TO_GAIN:
            best = replace(winner, kept=True)
        yield from (best if trial.recipe is best.recipe else trial for trial in trials)


def _others(recipe: Recipe, setting: str) -> list[Any]:
    return [value for value in CHOICES[setting] if value != getattr(recipe.options, setting)]
