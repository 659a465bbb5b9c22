"""The model's settings. A model is a function of its recipe and of the labels that it holds."""

import hashlib
import json
import math
import zlib
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, Self, get_args

from sentally_model.errors import BadRecipe
from sentally_model.labels import canonical, usual_polarity
from sentally_model.text.languages import language_files

Preset = Literal["default", "multinomial", "binary", "bernoulli", "presence"]
Negation = Literal["off", "window", "punctuation"]

METHOD_VERSION = 2
"""Raise it with any change to the features or the formulas, so that workers rebuild their models from the label log."""

MAX_LABELS = 32
MAX_WORD_LIST_BYTES = 16 * 1024 * 1024


@dataclass(frozen=True)
class Options:
    """A recipe's settings, with the preset's value wherever the recipe left one open."""

    alpha: float = 1.0
    ngrams: int = 1
    negation: Negation = "off"
    negation_window: int = 4
    lexicon: str = "off"
    stop_words: str = "off"
    min_count: int = 1


_TEXTBOOK = Options()
_DEFAULT = Options(ngrams=3, negation="window", lexicon="builtin")


@dataclass(frozen=True)
class Recipe:
    """The `[model]` settings. None stands for the preset's value.

    >>> Recipe(preset="binary", ngrams=2).options.ngrams, Recipe().options.ngrams
    (2, 3)
    """

    labels: tuple[str, ...] = ("negative", "positive")
    """The classes, two or more."""
    preset: Preset = "default"
    """The way of counting and scoring."""
    polarity: dict[str, int] | None = None
    """-1, 0 or +1 by label, for the lexicon. Labels left out go by their names."""
    alpha: float | None = None
    """Laplace smoothing: what is added to every count."""
    ngrams: int | None = None
    """1 for words alone, 2 to add pairs, 3 to add triples."""
    negation: Negation | None = None
    """How far a word such as "not" reaches."""
    negation_window: int | None = None
    """The number of words that `negation = "window"` marks."""
    lexicon: str | None = None
    """"off", "builtin", or the path of a file with a word, a tab and a valence from -4 to 4 on each line."""
    stop_words: str | None = None
    """Words to leave out: "off", "builtin", or the path of a file with one on each line."""
    min_count: int | None = None
    """Features counted fewer times than this are treated as unseen."""
    adapt: bool = True
    """Whether a worker learns the class mix and self-trained weights from the reviews. Only the default preset does."""

    def __post_init__(self) -> None:
        _require(not isinstance(self.labels, str), "labels must be a list of names")
        object.__setattr__(self, "labels", tuple(self.labels))
        self._check_labels()
        self._check_options()

    def __hash__(self) -> int:
        return hash((self.labels, self.preset, self.polarities, self.options, self.adapt))

    @cached_property
    def options(self) -> Options:
        given = {name: value for name in asdict(_DEFAULT) if (value := getattr(self, name)) is not None}
        return replace(_DEFAULT if self.preset == "default" else _TEXTBOOK, **given)

    @cached_property
    def polarities(self) -> tuple[int, ...]:
        """-1, 0 or +1 for each label, in order."""
        return tuple((self.polarity or {}).get(label, usual_polarity(label)) for label in self.labels)

    @cached_property
    def sides(self) -> tuple[int, ...]:
        """The polarities, except that two labels are each other's opposites whatever their names."""
        if len(self.labels) == 2:
            return (1, -1) if self.polarities[0] > self.polarities[1] else (-1, 1)
        return self.polarities

    @property
    def can_adapt(self) -> bool:
        """Whether adapting has any effect. It takes the default preset, and labels on both sides."""
        return self.preset == "default" and {-1, 1} <= set(self.sides)

    @cached_property
    def word_lists(self) -> dict[str, str]:
        """The text of the user's own lexicon and stop words, by setting. Each file is read once."""
        paths = {"lexicon": self.options.lexicon, "stop_words": self.options.stop_words}
        return {name: _read_word_list(name, path) for name, path in paths.items() if path not in ("off", "builtin")}

    def fingerprint(self) -> str:
        """Returns a checksum of all that decides counts and scores. Word lists count by contents, not by path."""
        options = asdict(self.options) | {"alpha": float(self.options.alpha)} | self.word_lists
        parts = [METHOD_VERSION, self.labels, self.preset, self.polarities, options, self.adapt, _built_in_lists()]
        return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:16]

    def to_json(self) -> dict[str, Any]:
        """Returns the settings together with the user's word lists, so that `from_json` needs no other file."""
        return asdict(self) | {"word_lists": self.word_lists}

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        recipe = cls(**{name: value for name, value in stored.items() if name != "word_lists"})
        object.__setattr__(recipe, "word_lists", stored["word_lists"])
        return recipe

    def _check_labels(self) -> None:
        _require(2 <= len(self.labels) <= MAX_LABELS, f"labels must have 2 to {MAX_LABELS} names")
        _require(all(isinstance(label, str) and label.strip() for label in self.labels), "every label needs a name")
        distinct = len(set(map(canonical, self.labels))) == len(self.labels)
        _require(distinct, f"labels must differ by more than case, spaces or a short form: {list(self.labels)}")
        for label, polarity in (self.polarity or {}).items():
            _require(label in self.labels, f"polarity names {label!r}, which is not one of {list(self.labels)}")
            _require(polarity in (-1, 0, 1), f"the polarity of {label!r} must be -1, 0 or 1")

    def _check_options(self) -> None:
        options = self.options
        _require(self.preset in get_args(Preset), f"preset must be one of {', '.join(get_args(Preset))}")
        _require(options.negation in get_args(Negation), f"negation must be one of {', '.join(get_args(Negation))}")
        _require(math.isfinite(options.alpha) and 0 <= options.alpha <= 1000, "alpha must be from 0 to 1000")
        _require(options.ngrams in (1, 2, 3), "ngrams must be 1, 2 or 3")
        _require(options.negation_window in range(1, 101), "negation_window must be from 1 to 100")
        _require(1 <= options.min_count <= 1_000_000, "min_count must be from 1 to 1000000")


def _require(condition: bool, message: str) -> None:
    if not condition:
        raise BadRecipe(message)


def _read_word_list(setting: str, path: str) -> str:
    try:
        with Path(path).open("rb") as file:
            contents = file.read(MAX_WORD_LIST_BYTES + 1)
        _require(len(contents) <= MAX_WORD_LIST_BYTES, f"{setting} file {path} is over {MAX_WORD_LIST_BYTES >> 20} MB")
        return "\n".join(contents.decode("utf-8-sig").splitlines())
    except OSError as error:
        raise BadRecipe(f'{setting} must be "off", "builtin" or a file; {path}: {error.strerror}') from error
    except UnicodeDecodeError as error:
        raise BadRecipe(f"{setting} file {path} is not UTF-8") from error


def _built_in_lists() -> list[str]:
    return [f"{code} {zlib.crc32(path.read_bytes())}" for code, path in language_files().items()]
