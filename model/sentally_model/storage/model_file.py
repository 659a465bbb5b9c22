"""How a model is laid out in the sections of a model file. docs/model.md describes the format."""

import json
from collections.abc import Iterator
from typing import Any

import numpy as np

from sentally_model.compiled import Array
from sentally_model.hyperparameters import Hyperparameters
from sentally_model.recipe import Recipe
from sentally_model.scoring.classifier import Classifier
from sentally_model.scoring.constants import Constants, finite_numbers
from sentally_model.scoring.counts import Counts
from sentally_model.scoring.summary import StreamSummary, StreamWeights
from sentally_model.storage import format1
from sentally_model.text.negation import Role
from sentally_model.text.slots import FIRST_NGRAM, SLOTS
from sentally_model.text.spellings import Spellings
from sentally_model.text.vocabulary import BLAME, ENTRY, MAX_LANGUAGES, Rules, Vocabulary
from sentally_model.training.history import History

_ROWS_IN_A_SECTION = 1 << 16


def to_sections(classifier: Classifier, history: History) -> Iterator[bytes | Array]:
    """Most counts are small, so each is stored as a byte, followed by the places and values of the larger ones."""
    vocabulary, counts, spellings = classifier.vocabulary, classifier.counts, classifier.spellings
    header = {
        "recipe": classifier.recipe.to_json(),
        "hyperparameters": classifier.hyper._asdict(),
        "constants": classifier.constants.to_json(),
        "examples": counts.examples.tolist(),
        "spellings": spellings is not None,
        "fair_sample": history.is_fair_sample,
        "vocabulary": {
            "first_word": vocabulary.first_word,
            "languages": vocabulary.languages,
            "rules": vocabulary.rules._asdict(),
        },
        "stream_mix": dict(classifier.summary.mix),
        "stream_tilts": dict(classifier.summary.tilts),
        "stream_weights": classifier.summary.weights.to_json(),
    }
    yield json.dumps(header).encode()
    yield vocabulary.entries.view(np.uint8)
    yield vocabulary.prefixes.astype("<u8")
    yield bytes(history.stored)
    for first in range(0, SLOTS, _ROWS_IN_A_SECTION):
        cells = counts.table[first : first + _ROWS_IN_A_SECTION].ravel()
        large = np.flatnonzero(cells > 255)
        yield cells.astype(np.uint8)
        yield np.array([large, cells[large]], "<i4")
    if spellings:
        spelled = np.flatnonzero(spellings.table[:, 0])
        counted = counts.table.reshape(SLOTS // 2, -1)[spelled].any(axis=1)
        held = spelled[counted].astype("<u4")  # so that an unlearned word leaves no trace
        yield held
        yield spellings.table[held]


def from_sections(version: int, sections: Iterator[bytes]) -> tuple[Classifier, History]:
    """Migrates a file of format 1. Raises ValueError, or another built-in error, if the sections make no sense."""
    header = json.loads(next(sections))
    recipe = Recipe.from_json(header["recipe"])
    vocabulary = format1.vocabulary(recipe) if version == 1 else _read_vocabulary(header["vocabulary"], sections)
    history = History(len(recipe.labels))
    history.stored += next(sections)
    if len(history.stored) % history.record.itemsize:
        raise ValueError("its history does not fit its recipe")
    counts = _read_counts(recipe, header["examples"], sections)
    spellings = _read_spellings(sections) if header["spellings"] else None
    hyper = format1.HYPERPARAMETERS if version == 1 else _read_hyperparameters(header["hyperparameters"])
    classifier = Classifier(recipe, vocabulary, counts, spellings, hyper)
    if version == 1:
        format1.convert_scores(classifier, history, header["constants"])
    else:
        classifier.constants, history.is_fair_sample = Constants.from_json(header["constants"]), header["fair_sample"]
        weights = StreamWeights.from_json(header["stream_weights"])
        classifier.summary = StreamSummary(weights, header["stream_mix"], header["stream_tilts"])
    return classifier, history


def _read_vocabulary(described: dict[str, Any], sections: Iterator[bytes]) -> Vocabulary:
    """The compiled loops check no bounds, so everything that they use as an index is checked here."""
    entries, prefixes = np.frombuffer(next(sections), ENTRY).copy(), np.frombuffer(next(sections), "<u8").copy()
    languages, rules = tuple(described["languages"]), Rules(**{k: bool(v) for k, v in described["rules"].items()})
    fits = (
        BLAME < len(entries) < FIRST_NGRAM // 2 and len(prefixes).bit_count() == 1 and len(languages) <= MAX_LANGUAGES
    )
    if not fits or entries["role"].max() > max(Role) or entries["language"].max() >= len(languages):
        raise ValueError("its vocabulary is impossible")
    return Vocabulary(entries, int(described["first_word"]), prefixes, languages, rules)


def _read_hyperparameters(stored: dict[str, float]) -> Hyperparameters:
    return Hyperparameters(**dict(zip(stored, finite_numbers(list(stored.values())), strict=True)))


def _read_counts(recipe: Recipe, examples: list[int], sections: Iterator[bytes]) -> Counts:
    counts = Counts.of(recipe)
    counts.examples[:] = examples
    for first in range(0, SLOTS, _ROWS_IN_A_SECTION):
        cells, small = counts.table[first : first + _ROWS_IN_A_SECTION].ravel(), np.frombuffer(next(sections), np.uint8)
        large, values = np.frombuffer(next(sections), "<i4").reshape(2, -1)
        if len(large) or small.any():  # untouched pages take no memory
            cells[:], cells[large] = small, values
            counts.mark_counted(first, first + _ROWS_IN_A_SECTION)
    return counts


def _read_spellings(sections: Iterator[bytes]) -> Spellings:
    spellings, held = Spellings.with_room(), np.frombuffer(next(sections), "<u4")
    spellings.table[held] = np.frombuffer(next(sections), np.uint8).reshape(len(held), spellings.table.shape[1])
    return spellings
