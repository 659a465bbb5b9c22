"""What a model knows of single words."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

import numpy as np

from sentally_model.compiled import Array
from sentally_model.errors import UnknownWord
from sentally_model.explain.content import is_content_word, is_grammar
from sentally_model.scoring.classifier import Classifier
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


def most_informative(classifier: Classifier, top: int) -> dict[str, list[Word]]:
    """Returns for each label the words whose log odds ratio against the others is the most standard errors over 0."""
    if classifier.spellings is None:
        raise UnknownWord("this model keeps no spellings, so it can only tell about words that you name")
    rows = classifier.counts.table[:FIRST_NGRAM, : classifier.counts.labels]
    slots = np.flatnonzero((sum(rows.T) >= classifier.recipe.options.min_count) & _is_content_word(classifier))
    rows, totals = rows[slots], _totals(classifier)
    informative = {}
    for label, name in enumerate(classifier.recipe.labels):
        own, rest = rows[:, label] + 0.5, rows.sum(axis=1) - rows[:, label] + 0.5
        ratio = np.log(own / (totals[label] + 1)) - np.log(rest / (totals.sum() - totals[label] + 1))
        strength = np.where(rows[:, label] > 0, ratio / np.sqrt(1 / own + 1 / rest), 0)
        ranked = slots[np.argsort(-strength, kind="stable")[: np.count_nonzero(strength > 0)]]
        best = islice(_readable(classifier, classifier.spellings, ranked, classifier.recipe.sides[label]), top)
        informative[name] = [_describe(classifier, word, [slot], totals) for slot, word in best]
    return informative


def look_up_word(classifier: Classifier, word: str) -> Word:
    """Takes a word, one under negation as "NOT_good", or a pair. Its counts are those of all languages together."""
    negated, languages = word.startswith(NEGATED), np.arange(len(classifier.vocabulary.languages), dtype=np.uint8)
    texts = [word.removeprefix(NEGATED)] * len(languages)
    _, buffer = classifier.featurizer.traced_block(texts, slice(0, len(texts)), languages)
    lengths, ends = np.diff(buffer.tokens.bounds) - 1, buffer.tokens.bounds[1:] - 1
    length = lengths[0]  # in the language that it seems to be in
    if not length:
        raise UnknownWord(f"{word!r} is empty or a stop word, so the model does not count it")
    if length > min(len(buffer.grid), 1 if negated else 2):
        raise UnknownWord(f"{word!r} has {length} words or marks: name one, or a pair if the model counts pairs")
    slots = buffer.grid[length - 1, ends[lengths == length]] + negated
    return _describe(classifier, word, list(dict.fromkeys(slots.tolist())), _totals(classifier))


def _is_content_word(classifier: Classifier) -> Array:
    """Returns for each slot of a word whether the model's vocabulary has it as neither punctuation nor a stop word."""
    entries, is_content = classifier.vocabulary.entries, np.ones(FIRST_NGRAM, np.bool_)
    is_content[: 2 * len(entries)] = ~is_grammar(entries).repeat(2)
    is_content[: classifier.vocabulary.first_word] = False
    return is_content


def _readable(classifier: Classifier, spellings: Spellings, slots: Array, side: int) -> Iterator[tuple[int, str]]:
    """Yields the slots that are worth showing, with their words. A model need not know any stop words itself."""
    entries = classifier.vocabulary.entries
    for slot in slots.tolist():
        word, language = spellings.spell(slot), entries["language"][slot // 2] if slot < 2 * len(entries) else 0
        if is_content_word(word.removeprefix(NEGATED), int(language) or None, -side if slot % 2 else side):
            yield slot, word


def _totals(classifier: Classifier) -> Array:
    if classifier.recipe.preset == "multinomial":
        return classifier.counts.table[:FIRST_NGRAM].sum(axis=0)  # type: ignore[no-any-return]
    return classifier.counts.by_label


def _describe(classifier: Classifier, word: str, slots: list[int], totals: Array) -> Word:
    names, counts = classifier.recipe.labels, classifier.counts.table[slots, : classifier.counts.labels].sum(axis=0)
    entries, (number, is_negated) = classifier.vocabulary.entries, divmod(int(slots[0]), 2)
    valence = float(entries["valence"][number]) if number < len(entries) else 0.0
    return Word(
        word=word,
        counts=dict(zip(names, counts.tolist(), strict=True)),
        probability=float(counts.sum() / max(totals.sum(), 1)),
        given_label=dict(zip(names, (counts / totals.clip(min=1)).tolist(), strict=True)),
        label_given=dict(zip(names, (counts / max(counts.sum(), 1)).tolist(), strict=True)),
        valence=round(-valence if is_negated else valence, 3) + 0.0,
    )
