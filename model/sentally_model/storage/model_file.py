"""How a model's state is laid out in the sections of a model file."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from sentally_model.compiled import Array
from sentally_model.errors import BadModelFile, NewerModelFile
from sentally_model.recipe import METHOD_VERSION, Recipe
from sentally_model.scoring.constants import Constants
from sentally_model.scoring.counts import Counts
from sentally_model.scoring.history import History
from sentally_model.storage.sections import read_sections, write_sections
from sentally_model.text.slots import SLOTS
from sentally_model.text.spellings import Spellings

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
    """Most counts are small, so each is stored as a byte, followed by the places and values of the larger ones."""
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
    for first in range(0, SLOTS, _ROWS_IN_A_SECTION):
        cells = state.counts.table[first : first + _ROWS_IN_A_SECTION].ravel()
        large = np.flatnonzero(cells > 255)
        yield cells.astype(np.uint8)
        yield np.array([large, cells[large]], "<i4")
    if state.spellings:
        spelled = np.flatnonzero(state.spellings.table[:, 0])
        counted = state.counts.table.reshape(SLOTS // 2, -1)[spelled].any(axis=1)
        held = spelled[counted].astype("<u4")  # so that an unlearned word leaves no trace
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
    for first in range(0, SLOTS, _ROWS_IN_A_SECTION):
        cells = counts.table[first : first + _ROWS_IN_A_SECTION].ravel()
        cells[:] = np.frombuffer(next(sections), np.uint8)
        large, values = np.frombuffer(next(sections), "<i4").reshape(2, -1)
        cells[large] = values
        counts.mark_counted(first, first + _ROWS_IN_A_SECTION)
    spellings = Spellings.with_room() if header["spellings"] else None
    if spellings:
        held = np.frombuffer(next(sections), "<u4")
        spellings.table[held] = np.frombuffer(next(sections), np.uint8).reshape(len(held), spellings.table.shape[1])
    constants = Constants.from_json(header["constants"])
    if not constants.fits(recipe) or len(history.stored) % history.record.itemsize:
        raise ValueError("its parts do not fit its recipe")
    return State(recipe, constants, counts, history, spellings)
