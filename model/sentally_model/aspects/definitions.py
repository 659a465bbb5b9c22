"""Which aspects to look for, and by which words."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from sentally_model.aspects.inflection import inflections
from sentally_model.errors import BadRecipe
from sentally_model.text.languages import read_language

BUILT_IN = {
    "shop": ("delivery", "packaging", "price", "quality", "size", "service", "returns"),
    "app": ("stability", "performance", "usability", "login", "ads", "price", "updates", "support"),
    "dining": ("food", "service", "ambiance", "noise"),
    "hotel": ("room", "cleanliness", "location", "staff", "breakfast", "price", "noise", "wifi"),
}
MAX_ASPECTS, MAX_WORDS, MAX_CHARACTERS = 64, 5000, 100


@dataclass(frozen=True)
class Aspects:
    """The `[aspects]` settings. Words for a built-in aspect's name are added to its own.

    >>> Aspects(builtin=["dining"], words={"parking": ["parking", "car park"]}).names
    ('food', 'service', 'ambiance', 'noise', 'parking')
    """

    builtin: Sequence[str] = ()
    """The names of built-in sets of aspects."""
    words: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """The words and phrases that mention each of the user's own aspects, in any language."""

    def __post_init__(self) -> None:
        builtin = [self.builtin] if isinstance(self.builtin, str) else self.builtin
        object.__setattr__(self, "builtin", tuple(builtin))
        for name in self.builtin:
            if name not in BUILT_IN:
                raise BadRecipe(f"{name!r:.60} is not a built-in set of aspects; they are {', '.join(BUILT_IN)}")
        for name, words in self.words.items():
            if isinstance(words, str) or not words or not all(map(_is_short_text, [name, *words])):
                raise BadRecipe(
                    f"the aspect {name!r:.60} needs a list of words, each of 1 to {MAX_CHARACTERS} characters"
                )
        object.__setattr__(self, "words", {name: tuple(words) for name, words in self.words.items()})
        if len(self.names) > MAX_ASPECTS or sum(map(len, self.words.values())) > MAX_WORDS:
            raise BadRecipe(f"there may be up to {MAX_ASPECTS} aspects, with {MAX_WORDS:,} words in all")

    def __hash__(self) -> int:
        return hash((self.builtin, tuple(self.words.items())))

    def __bool__(self) -> bool:
        return bool(self.names)

    @cached_property
    def names(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys([*(name for each in self.builtin for name in BUILT_IN[each]), *self.words]))

    def forms(self, language: str) -> dict[str, set[str]]:
        """Returns every word form that mentions each aspect in a built-in language."""
        file = read_language(language)
        forms: dict[str, set[str]] = {name: set() for name in self.names}
        for key, entries in file.lines:
            for each, _, name in (part.partition(".") for part in key[1:].split(",") if key.startswith("@")):
                if each in self.builtin:
                    forms[name].update(file.forms(entries))
        for name, words in self.words.items():
            forms[name].update(form for word in words for form in inflections(word, language))
        return {name: own.union(*map(file.spellings, own)) for name, own in forms.items()}


def _is_short_text(text: object) -> bool:
    return isinstance(text, str) and 0 < len(text.strip()) <= MAX_CHARACTERS
