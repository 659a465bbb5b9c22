"""Reads the reviews in an API's answer: an array inside an object that also has links, counts and the like.

A file may hold several such pages, one after another.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import chain

from sentally.offline.files.batches import BATCH_CHARACTERS
from sentally.offline.files.columns import NoSuchColumn
from sentally.offline.files.json_scanner import Items, JsonScanner
from sentally.offline.files.names import RANKS, fold_name
from sentally.offline.files.records import read_records, record_batches
from sentally.offline.files.rows import BadFile, Request, Rows, Style

_NAMES_FOR_ROWS = {*RANKS["text"], "data", "item", "result", "row", "record"}


@dataclass
class _Array:
    """Holds the first items of an array, and the means to read the rest."""

    name: str
    head: list[tuple[object, int]]
    rest: Items
    is_long: bool

    def items(self) -> Items:
        return chain(self.head, self.rest)

    def refusal(self, request: Request) -> NoSuchColumn | None:
        """Returns why these are not the reviews, or None if they are. Labels may start late in a long array."""
        try:
            read_records(record_batches(self.head), _for_text(request) if self.is_long else request, "", "", Style())
        except NoSuchColumn as error:
            return error
        return None


def is_envelope(first: str, alone: bool, request: Request) -> bool:
    """Returns whether a file's first object, given as JSON, holds the reviews and is not itself one.

    An envelope may have a `message`, and a review an array of comments. An object that could be either is an envelope
    if it is `alone` in the file.
    """
    request = _for_text(request)
    try:
        read_records(record_batches(JsonScanner([first], request.name).values()), request, "", "", Style())
    except BadFile:
        is_review = False
    else:
        is_review = True
    if is_review and not alone:
        return False
    fits = [bool(array.head) and not array.refusal(request) for array in _arrays(JsonScanner([first], request.name))]
    return any(fits) or (alone and not is_review and bool(fits))


def read_envelope(scanner: JsonScanner, request: Request, style: Style) -> Rows:
    """Opens the one array that has the needed keys. Reading raises BadFile on meeting a second."""
    arrays, refusals = _arrays(scanner), []
    for array in arrays:
        if refusal := array.refusal(request):
            refusals.append((len(array.head), refusal))
            refusals = [max(refusals, key=lambda each: each[0])]
        elif array.head:
            batches = record_batches(_all_pages(array, arrays, request))
            return read_records(batches, request, f"JSON, rows from {array.name!r}", "item", style)
    if refusals:
        raise refusals[0][1]
    return Rows(iter(()), "empty", style=style)


def _all_pages(first: _Array, others: Iterator[_Array], request: Request) -> Items:
    yield from first.items()
    for array in others:
        if array.name == first.name:
            yield from array.items()
        elif array.head and not array.refusal(request):
            raise BadFile(
                f"{request.name}: both {first.name!r} and {array.name!r} could hold the reviews. Name the text's key "
                "with --text-column, or save the right array alone."
            )


def _arrays(scanner: JsonScanner) -> Iterator[_Array]:
    """Yields the arrays of objects, and those whose name suits an array of reviews."""
    while scanner.peek():
        for keys, items in scanner.arrays():
            head, characters = [], 0
            while characters < BATCH_CHARACTERS and (item := next(items, None)):
                head.append(item)
                characters += item[1]
            if (head and type(head[0][0]) is dict) or fold_name(keys[-1]).removesuffix("s") in _NAMES_FOR_ROWS:
                yield _Array(".".join(keys), head, items, is_long=characters >= BATCH_CHARACTERS)


def _for_text(request: Request) -> Request:
    options = replace(request.options, label_column=None)
    return replace(request, options=options, labelled=False, fields=(), optional_fields=())
