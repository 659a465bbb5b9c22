"""Words as people read them, in spite of hashing."""

from dataclasses import dataclass

import numpy as np

from sentally_model.compiled import Array, kernel, u64
from sentally_model.errors import UnknownWord
from sentally_model.features import FIRST_PHRASE, FIRST_WORD, Block, Featurizer
from sentally_model.method import Method
from sentally_model.texts import MAX_TEXT_BYTES
from sentally_model.tokens import readable

NEGATED = "NOT_"
_LONGEST_SPELLING = 32  # bytes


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


class Spellings:
    """The first word that was learned in each pair of slots."""

    def __init__(self) -> None:
        self.table = np.zeros((FIRST_PHRASE // 2, _LONGEST_SPELLING), np.uint8)

    def note(self, block: Block) -> None:
        texts, tokens = block.texts, block.tokens
        _note(self.table, texts.data, texts.starts, texts.ends, tokens.places, tokens.bounds, block.grid[0])

    def spell(self, slot: int) -> str:
        word = readable(self.table[slot // 2].tobytes().rstrip(b"\0").decode(errors="ignore")).lower()
        return NEGATED + word if slot % 2 else word


@kernel
def _note(table: Array, data: Array, starts: Array, ends: Array, places: Array, bounds: Array, slots: Array) -> None:
    for text in range(len(starts)):
        for token in range(u64(bounds[text]), u64(bounds[text + 1])):
            row = slots[token] >> 1
            if table[u64(row), 0] == 0 and row:
                is_last = token + u64(1) == u64(bounds[text + 1])
                end = min(ends[text] - starts[text], MAX_TEXT_BYTES) if is_last else places[token + u64(1)]
                for at in range(min(end - places[token], _LONGEST_SPELLING)):
                    table[row, at] = data[starts[text] + places[token] + at]


def most_telling(method: Method, spellings: Spellings, top: int) -> dict[str, list[Word]]:
    """For each label, the words whose log odds ratio against the other labels is the most standard errors over 0."""
    rows = method.counts.table[:FIRST_PHRASE, : method.counts.labels]
    slots = FIRST_WORD + np.flatnonzero(sum(rows[FIRST_WORD:].T) >= method.recipe.options.min_count)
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
    """A word, one under negation as "NOT_good", or a phrase no longer than the model's n-grams."""
    negated = word.startswith(NEGATED)
    (block,) = featurizer.blocks([word.removeprefix(NEGATED)])
    kept = np.flatnonzero(block.grid[0])
    if not len(kept):
        raise UnknownWord(f"{word!r} is empty or a stop word, so the model does not count it")
    if len(kept) > (1 if negated else len(block.grid)):
        raise UnknownWord(f"{word!r} has {len(kept)} words or marks, more than the model counts together")
    return _describe(method, word, block.grid[len(kept) - 1, kept[-1]] + negated, _totals(method))


def _totals(method: Method) -> Array:
    if method.recipe.preset == "multinomial":
        return method.counts.table[:FIRST_PHRASE].sum(axis=0)  # type: ignore[no-any-return]
    return method.counts.by_label


def _describe(method: Method, word: str, slot: int, totals: Array) -> Word:
    names, counts = method.recipe.labels, method.counts.table[slot, : method.counts.labels]
    return Word(
        word=word,
        counts=dict(zip(names, counts.tolist(), strict=True)),
        probability=float(counts.sum() / max(totals.sum(), 1)),
        given_label=dict(zip(names, (counts / totals.clip(min=1)).tolist(), strict=True)),
        label_given=dict(zip(names, (counts / max(counts.sum(), 1)).tolist(), strict=True)),
        valence=round(float(method.valences.take(slot, mode="clip")), 3),
    )
