"""Finds the text, title, label and id among a table's headers or a record's keys."""

from collections.abc import Sequence
from dataclasses import dataclass

from sentally.offline.files.rows import BadFile, FileOptions

# Most likely first. Case, spaces and punctuation do not count.
USUAL_NAMES = {
    "text": (
        *("text", "review text", "review body", "review content", "review", "reviews", "content", "body"),
        *("comment", "comment text", "comments", "sentence", "phrase", "tweet", "message", "feedback"),
    ),
    "title": ("title", "review title", "review headline", "headline"),
    "label": (
        *("label", "labels", "sentiment", "sentiment label", "polarity", "class", "target", "liked"),
        *("stars", "star rating", "rating", "review rating", "overall", "score"),
    ),
    "id": ("id", "review id"),
}
_MAX_NAMES_SHOWN = 40


@dataclass(frozen=True)
class Columns:
    """Holds positions in a list of names. None is a column that the file lacks or that is not wanted."""

    text: int | None
    title: int | None
    label: int | None
    id: int | None

    def missing(self, options: FileOptions, labelled: bool) -> str | None:
        """Returns the first role that is needed, or that the user named, and was not found."""
        for role, position in vars(self).items():
            needed = {"text": not options.text_optional, "label": labelled}.get(role) or options.column(role)
            if needed and position is None:
                return role
        return None

    def describe(self, names: Sequence[str]) -> str:
        return ", ".join(f"{role} from {names[at].strip()!r}" for role, at in vars(self).items() if at is not None)


def find_columns(names: Sequence[str], options: FileOptions) -> Columns:
    """Returns each role's column: the one that the user gave by name or number, else one with a usual name."""
    folded = [_fold_name(name) for name in names]
    chosen = {role: _locate(choice, names, folded) for role in USUAL_NAMES if (choice := options.column(role))}
    free = {name: at for at, name in enumerate(folded) if at not in chosen.values()}
    usual = {
        role: next((free[name] for name in map(_fold_name, candidates) if name in free), None)
        for role, candidates in USUAL_NAMES.items()
        if options.column(role) is None
    }
    if options.text_optional and (usual | chosen).get("text") is None:
        usual["title"] = None  # a title alone would take the place of the review's whole text
    return Columns(**(dict.fromkeys(USUAL_NAMES) | usual | chosen))


def refuse_duplicate_columns(names: Sequence[str], columns: Columns, options: FileOptions, file: str) -> None:
    """Raises BadFile if a chosen column shares its name with another, since either could be meant."""
    folded = [_fold_name(name) for name in names]
    for role, at in vars(columns).items():
        if at is not None and folded.count(folded[at]) > 1 and not (options.column(role) or "").isdecimal():
            raise BadFile(f"{file} has two columns named {names[at]!r}. Give --{role}-column the number of one.")


def no_such_column(role: str, names: Sequence[str], options: FileOptions, file: str) -> BadFile:
    """Returns the error for a missing column, with the names that are there."""
    shown = ", ".join(repr(name[:30]) for name in names[:_MAX_NAMES_SHOWN]) or "none"
    more = ", …" if len(names) > _MAX_NAMES_SHOWN else ""
    wanted = f"column {choice!r}" if (choice := options.column(role)) else f"{role} column"
    return BadFile(f"{file} has no {wanted}. Found: {shown}{more}. Give its name or number with --{role}-column.")


def _locate(choice: str, names: Sequence[str], folded: list[str]) -> int | None:
    if choice.isdecimal():
        return int(choice) - 1 if 1 <= int(choice) <= len(names) else None
    if choice in names:
        return names.index(choice)
    return folded.index(_fold_name(choice)) if _fold_name(choice) in folded else None


def _fold_name(name: str) -> str:
    return "".join(filter(str.isalnum, name[:100].casefold()))
