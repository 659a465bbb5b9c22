"""Words as people read them, in spite of hashing."""

from typing import NamedTuple, Self

import numpy as np

from sentally_model.compiled import Array, rarely, step, u64
from sentally_model.text.excerpts import excerpts
from sentally_model.text.slots import FIRST_NGRAM
from sentally_model.text.texts import Texts
from sentally_model.text.tokens import Tokens

NEGATED = "NOT_"
_LONGEST_SPELLING = 32  # bytes


class Spellings(NamedTuple):
    """The first word that was learned in each pair of slots."""

    table: Array
    noted: Array  # a bitmap, which unlike the table stays in the cache

    @classmethod
    def with_room(cls, words: int = FIRST_NGRAM // 2) -> Self:
        return cls(np.zeros((words, _LONGEST_SPELLING), np.uint8), np.zeros(words // 8, np.uint8))

    def spell(self, slot: int) -> str:
        word = excerpts(Texts(self.table[slot // 2], [0], [_LONGEST_SPELLING]))[0].lower()
        return NEGATED + word if slot % 2 else word


NO_SPELLINGS = Spellings.with_room(0)


@step
def record_spellings(spellings: Spellings, data: Array, tokens: Tokens, slots: Array, first_word: int) -> None:
    """Keeps the spelling of each word whose slot has none yet. Does nothing if the model keeps no spellings."""
    table, noted = spellings
    for token in range(len(slots) if len(table) else 0):
        row = u64(slots[token] >> 1)
        cell, bit = row >> u64(3), 1 << (slots[token] >> 1 & 7)
        if rarely(noted[cell] & bit == 0):
            noted[cell] |= bit
            if slots[token] >= first_word and table[row, 0] == 0:
                for at in range(min(tokens.ends[token] - tokens.starts[token], _LONGEST_SPELLING)):
                    table[row, at] = data[tokens.starts[token] + at]
