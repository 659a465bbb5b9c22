"""From texts to features, each known by its slot in the count table."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import NamedTuple

import numpy as np

from sentally_model.compiled import Array, kernel, step
from sentally_model.hyperparameters import Hyperparameters
from sentally_model.recipe import Recipe
from sentally_model.text.characters import Alphabet, until_described
from sentally_model.text.negation import tabulate
from sentally_model.text.segmentation import segment
from sentally_model.text.slots import (
    MAX_BUFFER_TEXTS,
    TokenBuffer,
    assign_word_slots,
    collect,
    form_ngrams,
    keep_plain_tokens,
    mark_additive_phrases,
)
from sentally_model.text.spellings import NO_SPELLINGS, Spellings, record_spellings
from sentally_model.text.texts import MAX_TEXT_BYTES, Texts, block_of, plan_blocks
from sentally_model.text.tokens import read_tokens
from sentally_model.text.vocabulary import Table, Vocabulary, look_up_all

_BUFFER_BYTES = 8 << 10  # of text, so that all the steps for it stay in the processor's cache
_WHOLE_BLOCK = MAX_BUFFER_TEXTS * MAX_TEXT_BYTES
_BLOCKS_WORTH_A_THREAD = 3


class Features(NamedTuple):
    """Text `i` has the features from `bounds[i]` up to `bounds[i + 1]`."""

    slots: Array
    emphasis: Array
    bounds: Array
    languages: Array  # each text's number in the vocabulary

    @classmethod
    def with_room(cls, features: int, languages: Array) -> "Features":
        bounds = np.zeros(len(languages) + 1, np.int64)
        return cls(np.empty(features, np.uint32), np.empty(features, np.uint8), bounds, languages)

    def of(self, rows: slice) -> "Features":
        """Returns those of a range of the texts."""
        own = slice(self.bounds[rows.start], self.bounds[rows.stop])
        bounds = self.bounds[rows.start : rows.stop + 1] - own.start
        return Features(self.slots[own], self.emphasis[own], bounds, self.languages[rows])

    def where(self, is_wanted: Array) -> "Features":
        """Returns a copy of those of some texts."""
        sizes = np.diff(self.bounds)
        own, bounds = is_wanted.repeat(sizes), np.append(0, sizes[is_wanted].cumsum())
        return Features(self.slots[own], self.emphasis[own], bounds, self.languages[is_wanted])

    def followed_by(self, other: "Features") -> "Features":
        shifted = other._replace(bounds=other.bounds[1:] + self.bounds[-1])
        return Features(*map(np.concatenate, zip(self, shifted, strict=True)))


class Block(NamedTuple):
    """Some texts on their way through the model."""

    rows: slice  # their place in the batch
    texts: Texts
    features: Features


class Extraction(NamedTuple):
    """All that decides a text's features, as the compiled loop reads it."""

    table: Table
    transitions: Array
    ngrams: int
    is_default: bool
    keeps_repeats: bool


class Featurizer:
    """Identifies the language, joins compounds, marks negation, forms n-grams and drops a text's repeated features.

    The default preset also pairs the start of a text with its first words, and generalises its triples: "not very
    tasty" and "not very comfortable" are both "not very <praise>".
    """

    def __init__(self, recipe: Recipe, vocabulary: Vocabulary, hyper: Hyperparameters) -> None:
        options, preset = recipe.options, recipe.preset
        transitions = tabulate(options.negation, options.negation_window, hyper.emphasis, hyper.hedged_emphasis)
        self.extraction = Extraction(
            vocabulary.table, transitions, options.ngrams, preset == "default", preset == "multinomial"
        )

    def blocks(self, texts: list[str] | Texts, spellings: Spellings | None = None) -> Iterator[Block]:
        """Yields the blocks in order. For a large batch, a second thread prepares each while the caller is busy."""
        plan = plan_blocks(texts)
        prepared = (self._block(texts, rows, _BUFFER_BYTES, spellings)[0] for rows in plan)
        if len(plan) < _BLOCKS_WORTH_A_THREAD:
            yield from prepared
            return
        with ThreadPoolExecutor(1, "featurizer") as helper:
            coming = helper.submit(next, prepared, None)
            while block := coming.result():
                coming = helper.submit(next, prepared, None)
                yield block

    def visit_blocks(self, texts: list[str] | Texts, visit: Callable[[Block], None]) -> None:
        """Visits the blocks in any order."""
        _share_work(plan_blocks(texts), lambda rows: visit(self._block(texts, rows, _BUFFER_BYTES)[0]))

    def visit_traced_blocks(self, texts: list[str] | Texts, visit: Callable[[Block, TokenBuffer], None]) -> None:
        """Visits the blocks in any order, each with the buffer that shows the tokens behind its features."""
        _share_work(plan_blocks(texts, MAX_BUFFER_TEXTS), lambda rows: visit(*self.traced_block(texts, rows)))

    def traced_block(
        self, texts: list[str] | Texts, rows: slice, languages: Array | None = None
    ) -> tuple[Block, TokenBuffer]:
        """Makes a block in one buffer. `languages` has each text's language number, where that is known already."""
        block, buffer = self._block(texts, rows, _WHOLE_BLOCK, languages=languages)
        return block, buffer._replace(grid=buffer.grid[: self.extraction.ngrams])

    def _block(
        self,
        texts: list[str] | Texts,
        rows: slice,
        buffer_bytes: int,
        spellings: Spellings | None = None,
        languages: Array | None = None,
    ) -> tuple[Block, TokenBuffer]:
        """The loops check no bounds. A byte makes at most one token, and a token one feature of each length."""
        some = block_of(texts, rows)
        sizes, count = some.sizes, len(some)
        total = int(sizes.sum())
        room = min(total, buffer_bytes + int(sizes.max())), min(count, MAX_BUFFER_TEXTS)
        buffer = TokenBuffer.with_room(*room, keeps_plain=buffer_bytes == _WHOLE_BLOCK)
        given = np.zeros(count, np.uint8) if languages is None else languages[rows].copy()
        found = Features.with_room(self.extraction.ngrams * total, given)
        inputs = some.data, some.starts, some.ends, self.extraction
        until_described(partial(featurize, *inputs, buffer, buffer_bytes, spellings or NO_SPELLINGS, found))
        return Block(rows, some, found.of(slice(0, count))), buffer


def _share_work(plan: list[slice], work_on: Callable[[slice], None]) -> None:
    """For a large batch, a second thread takes about half of the blocks."""
    pending = iter(plan)  # which hands each to one thread only

    def work() -> None:
        for rows in pending:
            work_on(rows)

    if len(plan) < _BLOCKS_WORTH_A_THREAD:
        return work()
    with ThreadPoolExecutor(1, "featurizer") as helper:
        helping = helper.submit(work)
        work()
        return helping.result()


@kernel
def featurize(
    data: Array, starts: Array, ends: Array, extraction: Extraction,
    buffer: TokenBuffer, buffer_bytes: int, spellings: Spellings, found: Features, alphabet: Alphabet,
) -> bool:  # fmt: skip
    """Fills in `found`, one buffer after another. Returns False at once if the alphabet lacks a character."""
    (slots, emphasis, bounds, languages), tokens, grid, first = found, buffer.tokens, buffer.grid, 0
    table, transitions, ngrams, is_default, keeps_repeats = extraction
    while first < len(starts):
        count = _fitting(starts[first:], ends[first:], buffer_bytes)
        if not read_tokens(data, starts[first : first + count], ends[first:], table, tokens, alphabet):
            return False
        keep_plain_tokens(buffer, count)
        look_up_all(table, tokens.hashes[: tokens.bounds[count] + 1], buffer.numbers)
        segment(tokens, buffer.numbers, table, buffer.general, languages[first : first + count])
        assign_word_slots(buffer, count, table.entries, transitions)
        record_spellings(spellings, data, tokens, grid[0, : tokens.bounds[count]], table.first_word)
        form_ngrams(grid, buffer.general if is_default else grid[0], tokens.bounds[count])
        if table.rules.additive_phrases:
            mark_additive_phrases(tokens.hashes[: tokens.bounds[count]], table, grid)
        collect(buffer, count, ngrams, is_default, keeps_repeats, slots, emphasis, bounds[first:])
        first += count
    return True


@step
def _fitting(starts: Array, ends: Array, buffer_bytes: int) -> int:
    """Returns how many texts go into the next buffer. The last may reach over its size."""
    count = filled = 0
    while count < min(len(starts), MAX_BUFFER_TEXTS) and filled < buffer_bytes:
        filled += min(ends[count] - starts[count], MAX_TEXT_BYTES)
        count += 1
    return count
