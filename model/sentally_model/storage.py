"""How a model's state is laid out in the sections of a model file."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from sentally_model.compiled import Array
from sentally_model.constants import Constants
from sentally_model.counts import Counts
from sentally_model.errors import BadModelFile, NewerModelFile
from sentally_model.features import FIRST_PHRASE, SLOTS
from sentally_model.history import History
from sentally_model.model_file import read_sections, write_sections
from sentally_model.recipe import METHOD_VERSION, Recipe
from sentally_model.words import Spellings

_ROWS_IN_A_SECTION = 1 << 16


@dataclass(frozen=True)
class State:
    recipe: Recipe
    constants: Constants
    counts: Counts
    history: History
    spellings: Spellings | None


def save(state: State, path: Path) -> None:
    write_sections(path, _sections(state))


def load(path: Path) -> State:
    try:
        return _parse(read_sections(path), path)
    except (ValueError, TypeError, LookupError, OverflowError, StopIteration) as error:
        raise BadModelFile(f"{path} is damaged: {error!r}") from error


def _sections(state: State) -> Iterator[bytes | Array]:
    header = {
        "method": METHOD_VERSION,
        "recipe": state.recipe.to_json(),
        "recipe_fingerprint": state.recipe.fingerprint(),
        "constants": state.constants.to_json(),
        "examples": state.counts.examples.tolist(),
        "spellings": state.spellings is not None,
    }
    yield json.dumps(header).encode()
    yield bytes(state.history.stored)
    yield state.counts.used
    for first in range(0, SLOTS, _ROWS_IN_A_SECTION):
        rows = state.counts.table[first : first + _ROWS_IN_A_SECTION]
        yield rows.astype(np.min_scalar_type(rows.max()))
    if state.spellings:
        counted = sum(state.counts.table[:FIRST_PHRASE].reshape(FIRST_PHRASE // 2, -1).T)
        held = np.flatnonzero(counted).astype(np.uint32)  # so that an unlearned word leaves no trace
        yield held
        yield state.spellings.table[held]


def _parse(sections: Iterator[bytes], path: Path) -> State:
    header = json.loads(next(sections))
    if header["method"] > METHOD_VERSION:
        raise NewerModelFile(f"{path} was written by a later release: upgrade Sentally")
    recipe = Recipe.from_json(header["recipe"])
    if recipe.fingerprint() != header["recipe_fingerprint"]:
        raise BadModelFile(f"{path} was made by a release that counts words differently: train it again")

    history = History(len(recipe.labels))
    history.stored += next(sections)
    counts = Counts.of(recipe)
    counts.examples[:] = header["examples"]
    counts.used[:] = np.frombuffer(next(sections), np.uint64)
    for first in range(0, SLOTS, _ROWS_IN_A_SECTION):
        rows, stored = counts.table[first : first + _ROWS_IN_A_SECTION], next(sections)
        rows[:] = np.frombuffer(stored, f"<u{len(stored) // rows.size}").reshape(rows.shape)
    spellings = Spellings() if header["spellings"] else None
    if spellings:
        held = np.frombuffer(next(sections), np.uint32)
        spellings.table[held] = np.frombuffer(next(sections), np.uint8).reshape(len(held), spellings.table.shape[1])
    return State(recipe, Constants.from_json(header["constants"]), counts, history, spellings)
