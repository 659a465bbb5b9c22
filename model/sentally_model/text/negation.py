"""How the words around a word change it: whether it is negated, and how much emphasis it has.

"Not" negates what follows. "But" and "very" emphasise it, and "although" or "if" play it down. The rules are written
here for one word at a time, and then tabulated, so that the loop over the tokens only has to look up its next state.
"""

from enum import IntEnum
from functools import cache
from itertools import product
from typing import NamedTuple

import numpy as np

from sentally_model.compiled import Array, step
from sentally_model.recipe import Negation

PLAIN_EMPHASIS = 16
"""Emphasis is an integer, and this is its unit."""

_LOOK_BACK_TOKENS = 6
_UNTIL_PUNCTUATION = -1


class Role(IntEnum):
    """What a token does to its neighbours. Model files store these numbers."""

    WORD = 0
    SYMBOL = 1
    NEGATOR = 2
    INTENSIFIER = 3
    HEDGE = 4
    CONTRAST = 5
    COMMA = 6
    CLAUSE_END = 7
    SENTENCE_END = 8
    NEGATOR_AFTER = 9  # follows what it negates, as in Japanese
    TWO_WAY_NEGATOR = 10  # does so only if nothing rated follows, as German "nicht"
    LONG_NEGATOR = 11  # reaches to the next punctuation, as "not once"
    MODAL_NEGATOR = 12  # is cancelled by a comparative: "couldn't be better"
    COMPARATIVE = 13


ROLES_BY_KEY = {
    "negator": Role.NEGATOR,
    "negator-after": Role.NEGATOR_AFTER,
    "negator-long": Role.LONG_NEGATOR,
    "negator-modal": Role.MODAL_NEGATOR,
    "comparative": Role.COMPARATIVE,
    "intensifier": Role.INTENSIFIER,
    "hedge": Role.HEDGE,
    "contrast": Role.CONTRAST,
}
PUNCTUATION_ROLES = {",": Role.COMMA} | dict.fromkeys(";:()", Role.CLAUSE_END) | dict.fromkeys(".!?", Role.SENTENCE_END)

_NEGATABLE = (Role.WORD, Role.INTENSIFIER, Role.HEDGE, Role.COMPARATIVE)
_ENDS_CLAUSE = (Role.CONTRAST, Role.COMMA, Role.CLAUSE_END, Role.SENTENCE_END)
_CLAUSE_ENDS = sum(1 << role for role in _ENDS_CLAUSE)
_MODAL_NEGATOR, _TWO_WAY_NEGATOR, _COMPARATIVE = (
    int(Role.MODAL_NEGATOR),
    int(Role.TWO_WAY_NEGATOR),
    int(Role.COMPARATIVE),
)


class _State(NamedTuple):
    negating: int = 0  # for how many more tokens
    is_modal: bool = False
    clause: int = Role.WORD  # the role that gives the clause its emphasis
    is_intensified: bool = False


TRANSITION = np.dtype(
    [("following", np.uint16), ("is_negated", np.uint8), ("looks_back", np.bool_), ("emphasis", np.uint8)], align=True
)


@cache
def tabulate(negation: Negation, window: int, emphasised: float, hedged: float) -> Array:
    """Returns the transitions, indexed by a state plus the role of the token at hand. A text begins in state 0."""
    reach = {"off": 0, "window": window, "punctuation": _UNTIL_PUNCTUATION}[negation]
    clauses = {Role.WORD: 1.0, Role.CONTRAST: emphasised, Role.HEDGE: hedged}
    countdown = *range(max(reach, 0) + 1), _UNTIL_PUNCTUATION
    states = [_State(*parts) for parts in product(countdown, (False, True), clauses, (False, True))]
    numbers = {state: index * len(Role) for index, state in enumerate(states)}
    rows = []
    for state, role in product(states, Role):
        after, cancels = _after(state, role, reach), state.is_modal and role == Role.COMPARATIVE
        is_negated = bool(state.negating) and role in _NEGATABLE and not cancels
        looks_back = bool(reach) and (cancels or role in (Role.NEGATOR_AFTER, Role.TWO_WAY_NEGATOR))
        emphasis = PLAIN_EMPHASIS * clauses[Role(after.clause)] * (emphasised if state.is_intensified else 1)
        rows.append((numbers[after], is_negated, looks_back, round(emphasis)))
    return np.array(rows, TRANSITION)


def _after(state: _State, role: Role, reach: int) -> _State:
    negating, is_modal, clause = state.negating - (state.negating > 0), state.is_modal, state.clause
    if role in (Role.NEGATOR, Role.TWO_WAY_NEGATOR, Role.MODAL_NEGATOR):
        negating, is_modal = reach, role == Role.MODAL_NEGATOR
    elif role == Role.LONG_NEGATOR:
        negating, is_modal = reach and _UNTIL_PUNCTUATION, False
    elif role in _ENDS_CLAUSE or (is_modal and role == Role.COMPARATIVE):
        negating = 0
    if role == Role.CONTRAST or (role == Role.HEDGE and clause == Role.WORD):
        clause = role
    elif role == Role.SENTENCE_END or (role == Role.COMMA and clause == Role.HEDGE):
        clause = Role.WORD
    return _State(negating, is_modal and bool(negating), clause, role == Role.INTENSIFIER)


@step
def ends_clause(role: int) -> bool:
    return _CLAUSE_ENDS >> role & 1 != 0


@step
def find_reversed(entries: Array, numbers: Array, at: int) -> int:
    """Returns the earlier token whose negation the token at `at` reverses, or -1. `numbers` are one text's entries.

    For a comparative, that is the word after its negator: "can't recommend it enough". For a negator, it is the nearest
    rated word before it in the clause.
    """
    role = entries[numbers[at]]["role"]
    if role == _COMPARATIVE:
        after = at
        while after > 0 and entries[numbers[after - 1]]["role"] != _MODAL_NEGATOR:
            after -= 1
        return after if after < at else -1
    if role == _TWO_WAY_NEGATOR and _nearest_rated(entries, numbers, at, +1) >= 0:
        return -1
    return _nearest_rated(entries, numbers, at, -1)


@step
def _nearest_rated(entries: Array, numbers: Array, at: int, direction: int) -> int:
    for _ in range(_LOOK_BACK_TOKENS):
        at += direction
        if not 0 <= at < len(numbers) or ends_clause(entries[numbers[at]]["role"]):
            break
        if entries[numbers[at]]["valence"] and entries[numbers[at]]["role"] in (0, _COMPARATIVE):
            return at
    return -1
