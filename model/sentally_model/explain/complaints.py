"""The phrases of reviews, and which of them stand in a complaint.

A phrase is one to three content words of a clause, in any order and without the stop words between them. So "the lid is
cracked" and "a cracked lid" have a phrase in common.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from sentally_model.aspects.clauses import find_clauses
from sentally_model.aspects.definitions import Aspects
from sentally_model.aspects.sentiment import CLEAR_LOG_ODDS, score_clauses
from sentally_model.compiled import Array, u64
from sentally_model.explain.clause_words import Words, find_words
from sentally_model.explain.content import CLEAR_VALENCE
from sentally_model.model import Model
from sentally_model.text.excerpts import excerpts
from sentally_model.text.slots import MAX_BUFFER_TEXTS
from sentally_model.text.texts import Texts, plan_blocks

MAX_WORDS = 3

_STRONG_VALENCE = 2.0


class Phrases(NamedTuple):
    """Has a row for each place of a phrase, which takes `sizes` of the `words` from `firsts` on."""

    keys: Array
    texts: Array
    is_in_complaint: Array
    firsts: Array
    sizes: Array
    words: Words


class Place(NamedTuple):
    """One place of a phrase in a text."""

    wording: str
    span: tuple[int, int]
    """In characters."""
    words: tuple[str, ...]
    is_verbatim: bool
    """Whether the text has no stop word between them, and none of them is a negator."""
    blames: bool
    """Whether it is a complaint by itself, as "not fit" is and "not know" is not."""
    has_topic: bool
    """Whether it has a word without sentiment, such as "lid" in "lid cracked"."""


class PhraseFinder:
    """Reads with the model's own vocabulary if that has the built-in languages, and else with a new model's."""

    def __init__(self, model: Model) -> None:
        is_default = model.recipe.preset == "default" and model.classifier.vocabulary.rules.by_language
        self._classifier = (model if is_default else Model(spellings=False)).classifier

    def find(self, texts: Texts, thresholds: Array) -> Iterator[Phrases]:
        """Yields the phrases of some texts at a time. A clause complains if it scores under its text's threshold."""
        classifier = self._classifier
        for rows in plan_blocks(texts, MAX_BUFFER_TEXTS):
            block, buffer = classifier.featurizer.traced_block(texts, rows)
            clauses = find_clauses(block, buffer, classifier.vocabulary, Aspects())
            owners = np.arange(rows.start, rows.stop).repeat(np.diff(clauses.bounds))
            complains = score_clauses(classifier, clauses)[1] < thresholds[owners]
            words = find_words(block, buffer, classifier.vocabulary, clauses)
            keys, firsts, sizes = map(np.concatenate, zip(*_phrases_by_size(words), strict=True))
            yield Phrases(keys, owners[words.clauses[firsts]], complains[words.clauses[firsts]], firsts, sizes, words)

    def places(self, key: int, texts: Texts, thresholds: Array) -> dict[int, Place]:
        """Returns a place where each text complains in a phrase, by the text's number, if it has one."""
        places = {}
        for found in self.find(texts, thresholds):
            rows = np.flatnonzero((found.keys == u64(key)) & found.is_in_complaint)[::-1]
            for text, row in dict(zip(found.texts[rows].tolist(), rows, strict=True)).items():
                own = slice(found.firsts[row], found.firsts[row] + found.sizes[row])
                places[text] = _place(Words(*(column[own] for column in found.words)), texts, text)
        return places


def complaint_thresholds(sides: Array, is_certain: Array) -> Array:
    """Returns what `PhraseFinder` takes, for reviews on the side -1, 0 or +1.

    In a negative review every clause complains that is not clear praise, and in any other only clear blame does. A
    review that is certain to be positive has no complaint.
    """
    return np.select([sides < 0, is_certain & (sides > 0)], [CLEAR_LOG_ODDS, -np.inf], -CLEAR_LOG_ODDS)


def has_several_words(keys: Array) -> Array:
    return keys & u64(1) != 0  # type: ignore[no-any-return]


def _phrases_by_size(words: Words) -> Iterator[tuple[Array, Array, Array]]:
    """Yields keys, first words and sizes. A phrase has at most one negator, with what that negates."""
    is_negator, count = words.is_negator, len(words.hashes)
    sums, negators, needs_negator = np.zeros(count, np.uint64), np.zeros(count, np.int8), np.zeros(count, np.bool_)
    is_open = ~is_negator | words.negates_next
    for size in range(1, MAX_WORDS + 1):
        last, count = slice(size - 1, None), len(words.hashes[size - 1 :])
        sums, negators = sums[:count] + words.hashes[last], negators[:count] + is_negator[last]
        needs_negator = needs_negator[:count] | words.needs_negator[last]
        is_open = is_open[:count] & (words.follows[last] | (size == 1))
        may_end = (~is_negator | words.negates_last)[last] if size > 1 else ~is_negator & ~words.is_fragment
        firsts = np.flatnonzero(is_open & may_end & (negators <= 1) & (negators >= needs_negator))
        yield sums[firsts] << u64(1) | (words.is_compound[firsts] | (size > 1)), firsts, np.full(len(firsts), size)


def _place(words: Words, texts: Texts, text: int) -> Place:
    pieces = [piece.lower() for piece in excerpts(Texts(texts.data, words.starts, words.ends))]
    spaces = ~(words.is_unspaced[:-1] & words.is_unspaced[1:])
    wording = pieces[0] + "".join(" " * space + piece for space, piece in zip(spaces.tolist(), pieces[1:], strict=True))
    start = len(texts.decode(texts.starts[text], words.starts[0]))
    end = start + len(texts.decode(words.starts[0], words.ends[-1]).rstrip())
    is_verbatim = bool((words.starts[1:] == words.ends[:-1]).all() and not words.is_negator.any())
    valences, is_single = words.valences[~words.is_negator], len(pieces) == 1 and not words.is_compound[0]
    blames = valences.min() <= -(_STRONG_VALENCE if is_single else CLEAR_VALENCE)
    blames |= words.is_negator.any() and (valences.min() < 0 or len(valences) > 1)
    return Place(wording, (start, end), tuple(pieces), is_verbatim, bool(blames), not valences.all())
