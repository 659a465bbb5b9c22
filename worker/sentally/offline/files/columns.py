"""Finds the text, title, label, id and time among a table's headers or a record's keys, however deep they are."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from sentally.offline.files.names import RANKS, USUAL_NAMES, Alias, aliases, fold_name, is_of_the_review
from sentally.offline.files.rows import BadFile, Request

_MAX_NAMES_SHOWN = 40
_OTHER_THINGS = {"product", "item", "app", "business", "seller", "author", "user", "reviewer", "customer"}


class NoSuchColumn(BadFile):
    """A needed column is not among a table's names. Another table of the same file may have it."""


@dataclass
class Columns:
    """Holds positions in `names` by role. Only the text may have several, and a role that was not found has none."""

    names: Sequence[str]
    request: Request
    positions: dict[str, list[int]] = field(default_factory=dict)
    unknown: dict[str, str] = field(default_factory=dict)  # by role, the user's choice that names no column
    rivals: dict[str, tuple[int, int]] = field(default_factory=dict)  # by role, two columns that fit equally well

    def first(self, role: str) -> int | None:
        return next(iter(self.positions.get(role, ())), None)

    def missing(self) -> str | None:
        """Returns the first role that is needed, or that the user named, and was not found."""
        labelled, instead = self.request.labelled, self.request.instead_of_label
        needed = {"text": not self.request.text_optional, "label": labelled and instead not in self.names}
        lacking = (
            role for role in USUAL_NAMES if role in self.unknown or (needed.get(role) and role not in self.positions)
        )
        return next(lacking, None)

    def used(self) -> dict[str, list[int]]:
        """Returns the positions of the roles that the caller reads."""
        unwanted = {"label": not self.request.labelled, "time": not self.request.timed}
        return {role: self.positions[role] for role in USUAL_NAMES if role in self.positions and not unwanted.get(role)}

    def describe(self) -> str:
        return ", ".join(
            f"{role} from {' and '.join(repr(self.names[at].strip()) for at in positions)}"
            for role, positions in self.used().items()
        )

    def no_such_column(self) -> NoSuchColumn:
        """Returns the error for the missing role, with the names that are there."""
        role = self.missing() or "text"
        wanted = f"column {self.unknown[role]!r}" if role in self.unknown else f"{role} column"
        return NoSuchColumn(f"{self._has_no(wanted)} Give its name or number with --{role}-column.")

    def refuse_ambiguity(self, strict: bool) -> None:
        """Raises BadFile if either of two columns could be meant. With `strict`, also if their names are alike."""
        for role in self.used().keys() & self.rivals.keys():
            one, other = (self.names[at] for at in self.rivals[role])
            if fold_name(one) != fold_name(other):
                raise BadFile(f"{self.request.name} has both {one!r} and {other!r}. Give --{role}-column one of them.")
            if strict:
                raise BadFile(
                    f"{self.request.name} has two columns named {one!r}. Give --{role}-column the number of one."
                )

    def further_fields(self) -> dict[str, int]:
        """Returns the position of each further field that the file has. Raises BadFile if a needed one is absent."""
        found = {}
        for name in (*self.request.fields, *self.request.optional_fields):
            if matches := _locate(name, self.names):
                found[name] = matches[0]
            if len(matches) > 1:
                one, other = (self.names[at] for at in matches[:2])
                raise BadFile(f"{self.request.name} has both {one!r} and {other!r}, so {name!r} could be either.")
            if not matches and name in self.request.fields:
                raise BadFile(self._has_no(f"column {name!r}"))
        return found

    def _has_no(self, wanted: str) -> str:
        shown = ", ".join(repr(name[:60]) for name in self.names[:_MAX_NAMES_SHOWN]) or "none"
        more = ", …" if len(self.names) > _MAX_NAMES_SHOWN else ""
        return f"{self.request.name} has no {wanted}. Found: {shown}{more}."

    def take(self, role: str, matches: Sequence[int]) -> None:
        """Gives a role the first of some equally good columns."""
        if matches:
            self.positions.setdefault(role, []).append(matches[0])
        if len(matches) > 1:
            self.rivals[role] = matches[0], matches[1]


def find_columns(names: Sequence[str], request: Request, unfit: Mapping[str, Collection[int]] = {}) -> Columns:
    """Returns each role's column: the one that the user gave by name or number, else one with a usual name.

    Of those the shallowest wins, and then the most likely name. `unfit` lists, by role, columns that cannot play it.
    """
    columns, roles_to_detect = Columns(names, request), []
    for role in USUAL_NAMES:
        if (choices := request.options.choices(role)) is None:
            roles_to_detect.append(role)
        for choice in choices or ():
            columns.take(role, matches := _locate(choice, names))
            if not matches:
                columns.unknown.setdefault(role, choice)
    known = [(at, alias) for at, name in enumerate(names) for alias in aliases(name) if _is_usual(alias)]
    for role in roles_to_detect:
        text = columns.first("text")
        if role == "title" and text is None:
            continue  # a title alone would take the place of the review's whole text
        home = () if text is None else aliases(names[text])[1].parents
        barred = {*unfit.get(role, ()), *(at for positions in columns.positions.values() for at in positions)}
        fitting = [(at, alias) for at, alias in known if at not in barred and _may_play(role, alias, home)]
        ranked = [(_rank(role, alias, home), at) for at, alias in fitting]
        columns.take(role, sorted(_best(ranked), key=lambda at: len(names[at])))
    return columns


def _is_usual(alias: Alias) -> bool:
    return any(alias.name in ranks for ranks in RANKS.values()) and is_of_the_review(alias)


def _may_play(role: str, alias: Alias, home: tuple[str, ...]) -> bool:
    """Returns whether the name suits the role, and belongs to the review whose text is inside `home`.

    `product.title`, `author.id` and `product.rating` do not.
    """
    if alias.name not in RANKS[role]:
        return False
    if role == "text" or _is_near(alias, home):
        return True
    return role in ("label", "time") and fold_name(alias.parents[-1]) not in _OTHER_THINGS


def _is_near(alias: Alias, home: tuple[str, ...]) -> bool:
    return alias.parents == home[: len(alias.parents)]


def _rank(role: str, alias: Alias, home: tuple[str, ...]) -> tuple[int, int, bool]:
    return len(alias.parents), RANKS[role][alias.name], not _is_near(alias, home)


def _best(ranked: Sequence[tuple[Any, int]]) -> list[int]:
    """Returns the positions that share the lowest rank."""
    lowest = min((rank for rank, _ in ranked), default=None)
    return list(dict.fromkeys(at for rank, at in ranked if rank == lowest))


def _locate(choice: str, names: Sequence[str]) -> list[int]:
    """Returns the columns that a number or a name may mean. The end of a nested name is enough."""
    if choice.isdecimal():
        return [int(choice) - 1] if 1 <= int(choice[:9]) <= len(names) else []
    if choice in names:
        return [at for at, name in enumerate(names) if name == choice]
    wanted = fold_name(choice)
    return _best(
        [(len(alias.parents), at) for at, name in enumerate(names) for alias in aliases(name) if alias.name == wanted]
    )
