"""Reads reviews from records, which are the objects of JSON and the rows of Parquet, and may be nested."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import chain, islice
from typing import Any

from sentally.field_paths import Path, get_path, get_path_column, parse_path
from sentally.offline.files.annotations import ACCEPTED, ANNOTATION_LISTS, VERDICT, accepted_options, newest_answers
from sentally.offline.files.batches import Batch, NamedColumns, in_batches
from sentally.offline.files.columns import Columns, NoSuchColumn, find_columns
from sentally.offline.files.names import USUAL_NAMES
from sentally.offline.files.picker import Picker
from sentally.offline.files.rows import BOOKKEEPING, NO_LABEL, NO_TEXT, BadFile, Block, Request, Rows, Style
from sentally.offline.files.schemes import looks_like_label
from sentally.offline.files.values import as_label

MAX_DEPTH = 8
MAX_FLAT_COLUMNS = 2000
_RECORDS_SAMPLED = 1000
_BATCHES_SAMPLED = 16
_LIST_ITEMS_SEARCHED = 2
_BOOKKEEPING_KEYS = frozenset({"not_counted", "sentally_export"})  # as `sentally labels export` writes them

_Leaves = dict[Path, list[Any]]


class RecordBatch(Batch):
    """Holds dictionaries."""

    def records(self) -> list[dict[str, Any]]:
        return self.rows  # type: ignore[no-any-return]

    def bookkeeping(self, among: Sequence[int]) -> list[int]:
        """Returns which of these rows are the records of our own export that hold no example."""
        return [at for at in among if not _BOOKKEEPING_KEYS.isdisjoint(self.rows[at])]

    def table(self) -> NamedColumns:
        return flat_columns(self.records())


def as_records(values: list[Any]) -> list[dict[str, Any]]:
    """Returns objects as they are. A bare string is a record with only a text, and anything else an empty one."""
    if set(map(type, values)) == {dict}:
        return values
    return [value if type(value) is dict else {"text": value} if type(value) is str else {} for value in values]


def record_batches(items: Iterable[tuple[Any, int]]) -> Iterator[RecordBatch]:
    """Takes JSON values with their sizes, and numbers them from 1."""
    numbered = ((number, value, size) for number, (value, size) in enumerate(items, 1))
    return (RecordBatch(numbers, as_records(values)) for numbers, values in in_batches(numbered))


def flat_columns(records: Sequence[dict[str, Any]]) -> NamedColumns:
    """Returns a column for each path through the records' objects. A list stays one value.

    >>> flat_columns([{"id": 1, "shop": {"tags": ["new"]}}, {"id": 2}])
    [('id', [1, 2]), ('shop.tags', [['new'], None])]
    """
    columns: dict[Path, list[Any]] = {}
    for row, record in enumerate(records):
        for path, value in _leaves(record, (), list_items=0):
            if path not in columns:
                if len(columns) == MAX_FLAT_COLUMNS:
                    raise BadFile(f"The records have over {MAX_FLAT_COLUMNS:,} different keys, too many for a table.")
                columns[path] = [None] * len(records)
            columns[path][row] = value
    return [(_name(path), values) for path, values in columns.items()]


def read_records(batches: Iterator[RecordBatch], request: Request, kind: str, unit: str, style: Style) -> Rows:
    """Picks the keys from the first records that have them, since an export may open with other kinds.

    `kind` opens the description of the layout. Raises NoSuchColumn if no records have the keys.
    """
    passed, keys = list[_SkippedBatch](), None
    while sample := _sample(batches):
        keys = _Keys(sample, request, _RECORDS_SAMPLED)
        if keys.columns.missing() and sum(map(len, sample)) > _RECORDS_SAMPLED:
            keys = _Keys(sample, request, None)
        if not keys.columns.missing():
            picker = keys.picker()
            blocks = chain(map(_SkippedBatch.block, passed), map(partial(_pick, picker), _release(sample, batches)))
            return picker.read(blocks, f"{kind}, {keys.columns.describe()}", unit, style)
        if not request.labelled:
            break
        reason = NO_TEXT if keys.columns.missing() == "text" else NO_LABEL
        passed += (_SkippedBatch.of(batch, reason) for batch in sample)
    if keys is None:
        return Rows(iter(()), "empty", style=style)
    if not keys.columns.names:
        raise NoSuchColumn(f"{request.name} is not valid JSON, or holds no objects.")
    raise keys.columns.no_such_column()


@dataclass
class _SkippedBatch:
    """Stands for a batch that came before the first usable records, in little memory."""

    numbers: Sequence[int]
    reason: str
    other_reasons: dict[int, str]

    @classmethod
    def of(cls, batch: RecordBatch, reason: str) -> "_SkippedBatch":
        bookkeeping = dict.fromkeys(batch.bookkeeping(range(len(batch))), BOOKKEEPING)
        return cls(batch.numbers, reason, bookkeeping | batch.problems)

    def block(self) -> Block:
        rows = len(self.numbers)
        problems = dict.fromkeys(range(rows), self.reason) | self.other_reasons
        return Block(self.numbers, [None] * rows, [""] * rows, [""] * rows, problems)


class _Keys:
    """Finds each role's key in a sample of records."""

    def __init__(self, sample: list[RecordBatch], request: Request, limit: int | None) -> None:
        records = list(islice(chain.from_iterable(batch.records() for batch in sample), limit))
        self._request = request
        self._annotations = _annotation_list(records) if request.labelled else None
        if key := self._annotations:
            records = [record | {key: newest_answers(record.get(key))} for record in records]
        self._leaves: _Leaves = {}
        for record in records:
            for path, value in _leaves(record, (), _LIST_ITEMS_SEARCHED):
                self._leaves.setdefault(path, []).append(value)
        self._add_named_paths(records)
        self._paths = list(self._leaves)
        self.columns = self._find_columns()

    def picker(self) -> Picker:
        """Returns the picker. An optional key may first appear after the sample, so it has a default."""
        self.columns.refuse_ambiguity(strict=False)
        picker, options = Picker.of(self.columns, self._paths), self._request.options
        if options.text_column is None:
            picker.paths.setdefault("text", [("text",)])
        if options.title_column is None and "text" in self.columns.positions:
            picker.paths.setdefault("title", [(*picker.paths["text"][0][:-1], "title")])
        if options.id_column is None:
            picker.paths.setdefault("id", [("id",)])
        if picker.has_judged_label:
            picker.paths["verdict"] = picker.paths["verdict"] or [(VERDICT,)]
        for name in self._request.optional_fields:
            picker.fields.setdefault(name, (name,))
        label = picker.paths.get("label", [()])[0]
        if label == (ACCEPTED,):
            picker.derive_labels = accepted_options
        elif self._annotations and label[0] == self._annotations:
            picker.derive_labels = partial(_from_annotations, label)
        return picker

    def _add_named_paths(self, records: list[dict[str, Any]]) -> None:
        """Adds what the user or the caller named and is no leaf, such as a whole object or a list's last item."""
        request = self._request
        choices = (choice for role in USUAL_NAMES for choice in request.options.choices(role) or ())
        for name in (*choices, *request.fields, *request.optional_fields):
            with suppress(ValueError):
                path = parse_path(name)
                if values := [value for record in records if (value := get_path(record, path)) is not None]:
                    self._leaves.setdefault(path, values)

    def _find_columns(self) -> Columns:
        parents = {path[:depth] for path in self._paths for depth in range(1, len(path))}
        hollow = {at for at, path in enumerate(self._paths) if path in parents and not any(self._leaves[path])}
        unfit = {role: set(hollow) for role in USUAL_NAMES}
        for at, (path, values) in enumerate(self._leaves.items()):
            if str not in (types := set(map(type, values))) and types != {type(None)}:
                unfit["text"].add(at)  # such as a count of comments
            if self._annotations and len(path) > 1 and path[0] != self._annotations:
                unfit["label"].add(at)  # what was imported with the task is not what the labelers said
        columns = find_columns(list(map(_name, self._paths)), self._request, unfit)
        if self._request.options.label_column is None and (label := self._answered_label(columns)):
            columns.positions["label"] = [self._paths.index(label)]
        return columns

    def _answered_label(self, columns: Columns) -> Path | None:
        """Returns the label that a labeling tool keeps under a name that is not a usual one."""
        if (VERDICT,) in self._leaves and list in map(type, self._leaves.get((ACCEPTED,), ())):
            return (ACCEPTED,)
        if "label" in columns.positions:
            return None
        answers = [path for path in self._paths if len(path) > 1 and path[0] == self._annotations]
        if len(answers) > 1:
            answers = [path for path in answers if any(looks_like_label(as_label(each)) for each in self._leaves[path])]
        return answers[0] if len(answers) == 1 else None


def _sample(batches: Iterator[RecordBatch]) -> list[RecordBatch]:
    sample: list[RecordBatch] = []
    for batch in batches:
        sample.append(batch)
        if sum(map(len, sample)) >= _RECORDS_SAMPLED or len(sample) >= _BATCHES_SAMPLED:
            break
    return sample


def _release(sample: list[RecordBatch], rest: Iterator[RecordBatch]) -> Iterator[RecordBatch]:
    """Yields every batch, and lets go of those of the sample."""
    while sample:
        yield sample.pop(0)
    yield from rest


def _pick(picker: Picker, batch: RecordBatch) -> Block:
    block = picker.pick(batch)
    block.problems |= dict.fromkeys(batch.bookkeeping(list(block.problems)), BOOKKEEPING)
    return block


def _annotation_list(records: list[dict[str, Any]]) -> str | None:
    return next((key for key in ANNOTATION_LISTS if any(type(record.get(key)) is list for record in records)), None)


def _from_annotations(path: Path, batch: Batch) -> list[Any]:
    return get_path_column(list(map(newest_answers, batch.values(path[:1]))), path[1:])


def _leaves(record: dict[str, Any], above: Path, list_items: int) -> Iterator[tuple[Path, Any]]:
    """Yields the values that are not objects, with their paths. It looks into `list_items` objects of each list."""
    for key, value in record.items():
        path = (*above, key)
        if type(value) is dict and len(above) < MAX_DEPTH:
            yield from _leaves(value, path, list_items)
        elif list_items and type(value) is list and value and type(value[0]) is dict and len(above) < MAX_DEPTH:
            for index, item in enumerate(value[:list_items]):
                if type(item) is dict:
                    yield from _leaves(item, (*path, index), list_items)
        else:
            yield path, value


def _name(path: Path) -> str:
    """Returns the path as a user would write it."""
    return "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in path)[1:]
