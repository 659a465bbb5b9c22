"""The built-in languages: one file of words for each, named by its ISO 639-1 code. docs/languages.md gives the format.

`und.txt` has the commonest words of some other languages, so that those are not taken for a built-in one.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache
from itertools import product
from pathlib import Path

FOLDER = Path(__file__).parent
ENGLISH, UNDETERMINED = "en", "und"

_CHOICE = re.compile(r"\{(.*?)\}")


@cache
def language_files() -> dict[str, Path]:
    """Returns each language's file by its code. English comes first, and so wins a tie in identification."""
    paths = sorted(FOLDER.glob("*.txt"), key=lambda path: (path.stem == ENGLISH, path.stem), reverse=True)
    return {path.stem: path for path in paths}


@dataclass
class LanguageFile:
    """The lines of a language's file, each as its key and its entries."""

    lines: list[tuple[str, list[str]]] = field(default_factory=list)
    alternatives: dict[str, list[str]] = field(default_factory=dict)
    variants: list[dict[int, str]] = field(default_factory=list)
    endings: list[str] = field(default_factory=list)

    @classmethod
    def parse(cls, text: str) -> "LanguageFile":
        parsed = cls()
        for key, *entries in (line.split() for line in text.splitlines() if line.strip() and line[0] != "#"):
            if key.startswith("{"):
                parsed.alternatives[key.strip("{}")] = "".join(entries).split("|")
            elif key == "variant":
                parsed.variants.append({ord(entry[0]): entry[2:] for entry in entries})
            elif key == "endings":
                parsed.endings += entries
            elif key != "name":
                parsed.lines.append((key, entries))
        return parsed

    def forms(self, entries: list[str]) -> Iterator[str]:
        """Yields every form that these entries stand for.

        >>> list(LanguageFile.parse("{noun} |s").forms(["flaw{noun}", "let_{me|us}_down"]))
        ['flaw', 'flaws', 'let me down', 'let us down']
        """
        for entry in entries:
            parts = _CHOICE.split(entry)
            choices = [self._choices(part) if at % 2 else [part] for at, part in enumerate(parts)]
            yield from (" ".join("".join(chosen).replace("_", " ").split()) for chosen in product(*choices))

    def spellings(self, form: str) -> list[str]:
        """Returns the other spellings of a form, such as the one without accents."""
        return [variant for table in self.variants if (variant := form.translate(table)) != form]

    def _choices(self, braced: str) -> list[str]:
        return braced.split("|") if "|" in braced else self.alternatives[braced]


@cache
def read_language(code: str) -> LanguageFile:
    return LanguageFile.parse(language_files()[code].read_text(encoding="utf-8"))
