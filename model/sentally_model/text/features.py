"""From texts to features, each known by its slot in the count table."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import NamedTuple

import numpy as np

from sentally_model.compiled import Array, kernel, step
from sentally_model.recipe import Recipe
from sentally_model.text.characters import Alphabet, until_described
from sentally_model.text.negation import Grammar, tabulate
from sentally_model.text.slots import MOST_TEXTS, Sheet, collect, drop_stop_words, form_ngrams, read_words
from sentally_model.text.spellings import Spellings, note
from sentally_model.text.texts import MAX_TEXT_BYTES, Texts, block_of, plan_blocks
from sentally_model.text.tokens import read_tokens
from sentally_model.text.vocabulary import Vocabulary, look_up_all, vocabulary_of

_SHEET_BYTES = 8 << 10  # of text, so that all the steps for it stay in the processor's cache
_BLOCKS_WORTH_A_THREAD = 3
_NO_SPELLINGS = Spellings.with_room(0)


class Features(NamedTuple):
    """Text `i` has the features from `bounds[i]` up to `bounds[i + 1]`."""

    slots: Array
    stress: Array
    bounds: Array

    def of(self, first: int, last: int) -> "Features":
        """Those of a range of the texts."""
        own = slice(self.bounds[first], self.bounds[last])
        return Features(self.slots[own], self.stress[own], self.bounds[first : last + 1] - own.start)


class Block(NamedTuple):
    """Some texts on their way through the model."""

    rows: slice  # their place in the batch
    texts: Texts
    features: Features


class _Manner(NamedTuple):
    ngrams: int
    drops_stop_words: bool
    is_default: bool
    keeps_repeats: bool


class Featurizer:
    """Drops stop words, marks negation, forms n-grams and, unless the preset counts them, drops a text's repeats.

    The default preset also pairs the start of a text with its first words, and generalises its triples: "not very
    tasty" and "not very comfortable" are both "not very <praise>".
    """

    def __init__(self, recipe: Recipe) -> None:
        options, preset = recipe.options, recipe.preset
        self._vocabulary = vocabulary_of(recipe)
        self._grammar = tabulate(options.negation, options.negation_window)
        self._manner = _Manner(
            options.ngrams, options.stop_words != "off", preset == "default", preset == "multinomial"
        )

    def blocks(self, texts: list[str] | Texts, spellings: Spellings | None = None) -> Iterator[Block]:
        """In order. For a large batch, a second thread prepares each while the caller is busy with the one before."""
        plan = plan_blocks(texts)
        prepared = (self._block(texts, rows, spellings) for rows in plan)
        if len(plan) < _BLOCKS_WORTH_A_THREAD:
            yield from prepared
            return
        with ThreadPoolExecutor(1, "featurizer") as helper:
            coming = helper.submit(next, prepared, None)
            while block := coming.result():
                coming = helper.submit(next, prepared, None)
                yield block

    def visit_blocks(self, texts: list[str] | Texts, visit: Callable[[Block], None]) -> None:
        """In any order. For a large batch, a second thread prepares and visits about half of them."""
        plan = plan_blocks(texts)
        pending = iter(plan)  # which hands each to one thread only

        def work() -> None:
            for rows in pending:
                visit(self._block(texts, rows))

        if len(plan) < _BLOCKS_WORTH_A_THREAD:
            return work()
        with ThreadPoolExecutor(1, "featurizer") as helper:
            helping = helper.submit(work)
            work()
            return helping.result()

    def traced_blocks(self, texts: list[str] | Texts) -> Iterator[tuple[Block, Sheet]]:
        """Each made on a single sheet, which then shows the tokens that its features came from."""
        for rows in plan_blocks(texts, MOST_TEXTS):
            some = block_of(texts, rows)
            features, sheet = self._features(some, sheet_bytes=MOST_TEXTS * MAX_TEXT_BYTES)
            yield Block(rows, some, features), sheet._replace(grid=sheet.grid[: self._manner.ngrams])

    def _block(self, texts: list[str] | Texts, rows: slice, spellings: Spellings | None = None) -> Block:
        some = block_of(texts, rows)
        features, _ = self._features(some, _SHEET_BYTES, spellings)
        return Block(rows, some, features)

    def _features(self, texts: Texts, sheet_bytes: int, spellings: Spellings | None = None) -> tuple[Features, Sheet]:
        """The loops check no bounds. A byte makes at most one token, and a token one feature of each length."""
        sizes = texts.sizes
        total = int(sizes.sum())
        sheet = Sheet.with_room(min(total, sheet_bytes + int(sizes.max())), min(len(texts), MOST_TEXTS))
        room = self._manner.ngrams * total
        found = Features(np.empty(room, np.uint32), np.empty(room, np.uint8), np.zeros(len(texts) + 1, np.int64))
        given = texts.data, texts.starts, texts.ends, self._vocabulary, self._grammar, self._manner
        until_described(partial(_featurize, *given, sheet, sheet_bytes, spellings or _NO_SPELLINGS, found))
        return found.of(0, len(texts)), sheet


@kernel
def _featurize(
    data: Array, starts: Array, ends: Array,
    vocabulary: Vocabulary, grammar: Grammar, manner: _Manner,
    sheet: Sheet, sheet_bytes: int, spellings: Spellings, found: Features,
    alphabet: Alphabet,
) -> bool:  # fmt: skip
    """Fills in `found`, one sheet after another. Gives up if the alphabet lacks a character."""
    (slots, stress, bounds), tokens, first = found, sheet.tokens, 0
    while first < len(starts):
        count = _fitting(starts[first:], ends[first:], sheet_bytes)
        if not read_tokens(data, starts[first : first + count], ends[first:], tokens, alphabet):
            return False
        hashes = tokens.hashes[: tokens.bounds[count] + 1]
        look_up_all(vocabulary.entries, vocabulary.directory, hashes, sheet.numbers)
        if manner.drops_stop_words:
            drop_stop_words(sheet, count, vocabulary.entries)
        read_words(sheet, count, vocabulary, grammar)
        note(spellings, data, tokens, sheet.grid[0, : tokens.bounds[count]], vocabulary.first_word)
        form_ngrams(sheet.grid, sheet.general if manner.is_default else sheet.grid[0], tokens.bounds[count])
        collect(sheet, count, manner.ngrams, manner.is_default, manner.keeps_repeats, slots, stress, bounds[first:])
        first += count
    return True


@step
def _fitting(starts: Array, ends: Array, sheet_bytes: int) -> int:
    """How many texts go on the next sheet. The last may reach over its size."""
    count = filled = 0
    while count < min(len(starts), MOST_TEXTS) and filled < sheet_bytes:
        filled += min(ends[count] - starts[count], MAX_TEXT_BYTES)
        count += 1
    return count
