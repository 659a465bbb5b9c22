"""Knows the names that exports usually give their columns, and what a nested name such as `data.body` may be called."""

import re
from typing import NamedTuple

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
        *("overall rating", "rating value", "review score", "reviewer score", "voted up"),
    ),
    "id": ("id", "review id"),
    "time": (
        *("review submit date and time", "review date", "unix review time", "review time", "created at"),
        *("created date", "date created", "create time", "created", "submitted at", "submission time"),
        *("published at", "date published", "publish time", "date", "datetime", "timestamp", "timestamp created"),
        *("time", "at", "updated at", "updated"),
    ),
}

_MAX_NAME_CHARACTERS = 300
_STEP = re.compile(r"(?<=[^.\s])\.(?=[^.\s])")
_NAMESPACE_OR_INDEX = re.compile(r"^[a-z]+:(?=\w)|\[-?\d+\]$")
_WRAPPER = re.compile(r"value|label|text|raw|rendered|string|int|S|N|\$\w+")  # as in {"rating": {"value": 5}}
_NOT_THE_REVIEW = re.compile(r"repl(y|ies)|developer|owner|predict|suggest|draft|aspect|notcounted")


class Alias(NamedTuple):
    """Holds a folded name, and the keys of the objects that it is inside."""

    name: str
    parents: tuple[str, ...] = ()


def fold_name(name: str) -> str:
    return "".join(filter(str.isalnum, name[:_MAX_NAME_CHARACTERS].casefold()))


RANKS = {role: {fold_name(name): rank for rank, name in enumerate(names)} for role, names in USUAL_NAMES.items()}


def aliases(name: str) -> list[Alias]:
    """Returns what a column may be called: its whole name, its last key or two, and the key that wraps a value.

    >>> [(alias.name, len(alias.parents)) for alias in aliases("entry.im:rating.value")]
    [('entryimratingvalue', 0), ('value', 2), ('ratingvalue', 1), ('rating', 1)]
    """
    *parents, last = _STEP.split(name[:_MAX_NAME_CHARACTERS])
    found = [Alias(fold_name(name)), Alias(_fold_key(last), tuple(parents))]
    if parents:
        parent, above = _fold_key(parents[-1]), tuple(parents[:-1])
        found.append(Alias(parent + _fold_key(last), above))
        if _WRAPPER.fullmatch(last):
            found.append(Alias(parent, above))
    return found


def is_of_the_review(alias: Alias) -> bool:
    """Returns False for what is inside a shop's reply, a model's prediction, a labeler's draft or the aspects."""
    return not any(_NOT_THE_REVIEW.search(fold_name(parent)) for parent in alias.parents)


def _fold_key(key: str) -> str:
    return fold_name(_NAMESPACE_OR_INDEX.sub("", key))
