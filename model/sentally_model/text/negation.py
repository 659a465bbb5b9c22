"""How the words before a word change it: whether it is negated, and how much it is stressed.

"Not" negates what follows. "But" and "very" stress it, and "although" or "if" play it down. The rules are written
here for one word at a time, and then tabulated, so that the loop over the tokens only has to look up its next state.
"""

from enum import IntEnum
from functools import cache
from itertools import product
from typing import NamedTuple

import numpy as np

from sentally_model.compiled import Array
from sentally_model.recipe import Negation

PLAIN_STRESS = 16
"""Stress is an integer, and this is its unit."""

CLOSING_TOKENS = 40
LONG_TEXT_TOKENS = 60
"""A long review tends to close with its verdict, so its last tokens are stressed."""

_CONTRASTED, _HEDGED, _INTENSIFIED, _CLOSING = 1.5, 0.6, 1.3, 1.4


class Role(IntEnum):
    WORD = 0
    SYMBOL = 1
    NEGATOR = 2
    INTENSIFIER = 3
    HEDGE = 4
    CONTRAST = 5
    COMMA = 6
    CLAUSE_END = 7
    SENTENCE_END = 8


PLAYERS = {
    Role.NEGATOR: """not no never neither nor none nothing nobody nowhere without cannot hardly barely scarcely aint
        arent cant couldnt didnt doesnt dont hadnt hasnt havent isnt mustnt neednt shant shouldnt wasnt werent wont
        wouldnt""",
    Role.INTENSIFIER: "very really so extremely absolutely totally truly most incredibly highly utterly completely",
    Role.HEDGE: "although though while despite whereas if would could should might wish expected hoping",
    Role.CONTRAST: "but however yet",
    Role.COMMA: ",",
    Role.CLAUSE_END: "; : ( )",
    Role.SENTENCE_END: ". ! ?",
}

_NEGATABLE = (Role.WORD, Role.INTENSIFIER, Role.HEDGE)
_ENDS_NEGATION = (Role.CONTRAST, Role.COMMA, Role.CLAUSE_END, Role.SENTENCE_END)


class _State(NamedTuple):
    negating: int = 0  # for how many more tokens
    clause: float = 1.0  # the stress of the clause that we are in
    intensified: bool = False


class Grammar(NamedTuple):
    """Indexed by a state plus the role of the token at hand. A text begins in state 0."""

    following: Array
    negated: Array
    stress: Array  # in its second row, for the close of a long text


@cache
def tabulate(negation: Negation, window: int) -> Grammar:
    reach = {"off": 0, "window": window, "punctuation": 1}[negation]
    states = [_State(*parts) for parts in product(range(reach + 1), (1.0, _CONTRASTED, _HEDGED), (False, True))]
    numbers = {state: index * len(Role) for index, state in enumerate(states)}
    cases = [(state, role, _after(state, role, reach, negation)) for state in states for role in Role]
    stress = np.array([after.clause * (_INTENSIFIED if state.intensified else 1) for state, _, after in cases])
    return Grammar(
        np.array([numbers[after] for _, _, after in cases], np.uint32),
        np.array([state.negating > 0 and role in _NEGATABLE for state, role, _ in cases], np.uint8),
        np.outer([PLAIN_STRESS, PLAIN_STRESS * _CLOSING], stress).round().astype(np.uint8),
    )


def _after(state: _State, role: Role, reach: int, negation: Negation) -> _State:
    negating, clause = max(state.negating - (negation == "window"), 0), state.clause
    if role == Role.NEGATOR:
        negating = reach
    elif role in _ENDS_NEGATION:
        negating = 0
    if role == Role.CONTRAST:
        clause = _CONTRASTED
    elif role == Role.HEDGE and clause == 1:
        clause = _HEDGED
    elif role == Role.SENTENCE_END or (role == Role.COMMA and clause == _HEDGED):
        clause = 1.0
    return _State(negating, clause, role == Role.INTENSIFIER)
