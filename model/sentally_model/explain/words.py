"""What a model knows of single words."""

from dataclasses import dataclass

import numpy as np

from sentally_model.compiled import Array
from sentally_model.errors import UnknownWord
from sentally_model.scoring.preset import Method
from sentally_model.text.features import Featurizer
from sentally_model.text.slots import FIRST_NGRAM
from sentally_model.text.spellings import NEGATED, Spellings


@dataclass(frozen=True, slots=True)
class Word:
    """A word's counts, and the shares that follow from them, without smoothing.

    Shares are of texts, or in the `multinomial` preset of words. A share of nothing is 0.
    """

    word: str
    counts: dict[str, int]
    probability: float
    """P(word)"""
    given_label: dict[str, float]
    """P(word | label)"""
    label_given: dict[str, float]
    """P(label | word)"""
    valence: float
    """From the lexicon."""


def most_telling(method: Method, spellings: Spellings, top: int) -> dict[str, list[Word]]:
    """For each label, the words whose log odds ratio against the other labels is the most standard errors over 0."""
    rows = method.counts.table[:FIRST_NGRAM, : method.counts.labels]
    first_word = method.vocabulary.first_word
    slots = first_word + np.flatnonzero(sum(rows[first_word:].T) >= method.recipe.options.min_count)
    rows, totals = rows[slots], _totals(method)
    telling = {}
    for label, name in enumerate(method.recipe.labels):
        own, rest = rows[:, label] + 0.5, rows.sum(axis=1) - rows[:, label] + 0.5
        ratio = np.log(own / (totals[label] + 1)) - np.log(rest / (totals.sum() - totals[label] + 1))
        strength = np.where(rows[:, label] > 0, ratio / np.sqrt(1 / own + 1 / rest), 0)
        best = [slots[at] for at in np.argsort(-strength, kind="stable")[:top] if strength[at] > 0]
        telling[name] = [_describe(method, spellings.spell(slot), slot, totals) for slot in best]
    return telling


def look_up_word(method: Method, featurizer: Featurizer, word: str) -> Word:
    """A word, one under negation as "NOT_good", or a pair."""
    negated = word.startswith(NEGATED)
    ((_, sheet),) = featurizer.traced_blocks([word.removeprefix(NEGATED)])
    length = sheet.tokens.bounds[1] - 1
    if not length:
        raise UnknownWord(f"{word!r} is empty or a stop word, so the model does not count it")
    if length > min(len(sheet.grid), 1 if negated else 2):
        raise UnknownWord(f"{word!r} has {length} words or marks: name one, or a pair if the model counts pairs")
    return _describe(method, word, sheet.grid[length - 1, length] + negated, _totals(method))


def _totals(method: Method) -> Array:
    if method.recipe.preset == "multinomial":
        return method.counts.table[:FIRST_NGRAM].sum(axis=0)  # type: ignore[no-any-return]
    return method.counts.by_label


def _describe(method: Method, word: str, slot: int, totals: Array) -> Word:
    names, counts = method.recipe.labels, method.counts.table[slot, : method.counts.labels]
    return Word(
        word=word,
        counts=dict(zip(names, counts.tolist(), strict=True)),
        probability=float(counts.sum() / max(totals.sum(), 1)),
        given_label=dict(zip(names, (counts / totals.clip(min=1)).tolist(), strict=True)),
        label_given=dict(zip(names, (counts / max(counts.sum(), 1)).tolist(), strict=True)),
        valence=round(float(method.vocabulary.valences.take(slot, mode="clip")), 3) + 0.0,
    )
