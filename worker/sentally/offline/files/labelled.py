"""Reads and checks labelled files once, and then serves their examples in a shuffled order."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import compress, islice
from operator import itemgetter
from pathlib import Path
from typing import Any, NamedTuple, Self

from sentally.messages.ratings import SENTIMENTS, normalize
from sentally.offline.files.aspect_labels import FIELD as ASPECTS
from sentally.offline.files.aspect_labels import AspectLabels
from sentally.offline.files.reader import read_rows
from sentally.offline.files.rows import BOOKKEEPING, NO_TEXT, BadFile, Block, FileOptions
from sentally.offline.files.schemes import Skipped, find_scheme, implied_labels, opposite
from sentally.offline.files.source import name_of
from sentally.offline.files.spool import Spool
from sentally_model.labels import usual_leaning
from sentally_model.text.texts import MAX_TEXT_BYTES

MAX_LABEL_VALUES = 1000
_MAX_REASONS_SHOWN = 8

_Spooled = tuple[Any, ...]
_TEXT, _ID, _CODE, _NUMBER = range(4)


class Chunk(NamedTuple):
    """Holds columns of equal length. An id is None unless the user named the id column."""

    ids: list[str | int | None]
    texts: list[str]
    labels: list[str]
    numbers: list[int]  # of the rows, in their files


@dataclass
class FileSummary:
    """Counts what became of one file's rows."""

    name: str
    layout: str
    unit: str
    used: Counter[str] = field(default_factory=Counter)
    skipped: Counter[str] = field(default_factory=Counter)
    first_skipped: dict[str, int] = field(default_factory=dict)
    mapping: dict[str, str] = field(default_factory=dict)
    without_label: int = 0  # in a file that has aspects instead

    @property
    def rows_used(self) -> int:
        return self.used.total() + self.without_label

    def skip(self, reason: str, number: int, rows: int = 1) -> None:
        self.skipped[reason] += rows
        self.first_skipped[reason] = min(number, self.first_skipped.get(reason, number))

    def lines(self) -> list[str]:
        """Returns the summary for a person. It holds text from the file, so print it through `terminal.printable`."""
        used, skipped = self.rows_used, self.skipped.total()
        lines = [f"{self.name}: {used + skipped:,} rows read, {used:,} used, {skipped:,} skipped ({self.layout})"]
        for label in in_order(self.used):
            values = ", ".join(sorted(value for value, meaning in self.mapping.items() if meaning == label))
            lines.append(f"  {values} -> {label}: {self.used[label]:,}")
        return lines + [f"  skipped {reason}" for reason in self.reasons()] + [f"  {hint}" for hint in self.hints()]

    def hints(self) -> list[str]:
        """Returns what the user can do about the skipped rows."""
        has_unknown = any(reason.startswith("unknown label") for reason in self.skipped)
        return ["--label-map VALUE=LABEL says what a value means."] if has_unknown else []

    def reasons(self) -> list[str]:
        """Returns the commonest reasons for skipping rows, each with its count and its first row."""
        shown = self.skipped.most_common(_MAX_REASONS_SHOWN)
        lines = [f"{rows:,}, first at {self.unit} {self.first_skipped[reason]}: {reason}" for reason, rows in shown]
        others = self.skipped.total() - sum(rows for _, rows in shown)
        return [*lines, f"{others:,} for other reasons"] if others else lines


class LabelledFiles:
    """Holds what `read_labelled` found. Use it in a `with` block, which removes its temporary file."""

    def __init__(
        self,
        options: FileOptions,
        labels: Sequence[str] | None,
        seed: int | None,
        text_optional: bool = False,
        aspects: Sequence[str] | None = None,
    ) -> None:
        self.summaries: list[FileSummary] = []
        self.aspect_labels: list[AspectLabels] = []
        self._aspects = aspects
        self._options = replace(options, id_column=options.id_column or "")
        self._text_optional = text_optional and bool(options.id_column)
        self._fixed_labels = labels
        self._spool: Spool[_Spooled] = Spool(seed)
        self._meanings: list[str | None] = []  # by a row's code, which stands for one file's raw label

    @property
    def counts(self) -> Counter[str]:
        """Returns the number of examples of each label."""
        return sum((summary.used for summary in self.summaries), Counter[str]())

    @property
    def labels(self) -> tuple[str, ...]:
        """Returns the caller's labels, else those found. A file of one sentiment implies the other."""
        return tuple(self._fixed_labels or in_order(implied_labels(set(self.counts))))

    def __len__(self) -> int:
        return self.counts.total()

    def chunks(self) -> Iterator[Chunk]:
        """Yields every example once, a few megabytes at a time. Each call gives the same order."""
        for rows in self._kept_rows():
            ids, texts, numbers = (list(map(itemgetter(at), rows)) for at in (_ID, _TEXT, _NUMBER))
            yield Chunk(ids, texts, self._labels_of(rows), numbers)

    def examples(self) -> Iterator[tuple[list[str], list[str]]]:
        """Yields the texts and labels of the chunks. This method is what the model's evaluation calls `Examples`.

        A text ends just past what the model reads, so that whoever keeps texts does not keep huge ones.
        """
        for rows in self._kept_rows():
            texts = list(map(itemgetter(_TEXT), rows))
            if max(map(len, texts)) > MAX_TEXT_BYTES:
                texts = [text[: MAX_TEXT_BYTES + 1] for text in texts]
            yield texts, self._labels_of(rows)

    def _kept_rows(self) -> Iterator[list[_Spooled]]:
        meanings = self._meanings
        for rows in self._spool.chunks():
            if kept := [row for row in rows if meanings[row[_CODE]]] if None in meanings else rows:
                yield kept

    def _labels_of(self, rows: list[_Spooled]) -> list[Any]:
        return list(map(self._meanings.__getitem__, map(itemgetter(_CODE), rows)))

    def close(self) -> None:
        self._spool.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def add(self, path: Path, advance: Callable[[int], None]) -> None:
        """Reads one more file, with a label scheme of its own."""
        field = None if self._aspects is None else ASPECTS
        opened = read_rows(
            path,
            self._options,
            labelled=True,
            text_optional=self._text_optional,
            optional_fields=[field] if field else [],
            instead_of_label=field,
        )
        summary = FileSummary(name_of(path), opened.layout, opened.unit)
        aspect_labels = AspectLabels(self._aspects or ())
        encoder = _LabelEncoder(summary, first_code=len(self._meanings))
        has_only_aspects = bool(opened.fields) and "label" not in opened.columns
        for block in opened.blocks:
            texts, ids, raws, numbers = self._usable(block, summary)
            if has_only_aspects:
                summary.without_label += len(texts)
            else:
                self._spool.add(list(zip(texts, ids, encoder.encode(raws, numbers), numbers, strict=True)))
            if block.fields:
                aspect_labels.add(block)
            advance(len(block))
        self._meanings += encoder.resolve(opened.columns.get("label", ""), self._options.label_map, self._fixed_labels)
        if not summary.rows_used:
            raise _nothing_usable(summary)
        self.summaries.append(summary)
        self.aspect_labels.append(aspect_labels)

    def _usable(self, block: Block, summary: FileSummary) -> list[Sequence[Any]]:
        """Returns the texts, ids, raw labels and numbers of the rows that have a text, and counts the others."""
        texts, labels, problems = block.texts, block.labels, dict(block.problems)
        raws = (
            [_Rejected(raw) if at in block.rejected else raw for at, raw in enumerate(labels)]
            if block.rejected
            else labels
        )
        if not all(texts) or any(map(str.isspace, texts)):
            texts = ["" if text.isspace() else text for text in texts]
            for at in (at for at, text in enumerate(texts) if not text and problems.get(at, NO_TEXT) == NO_TEXT):
                problems[at] = f"{NO_TEXT} and no id" if self._text_optional else NO_TEXT
                if self._text_optional and block.ids[at] not in (None, ""):
                    del problems[at]
        columns: list[Sequence[Any]] = [texts, block.ids, raws, block.numbers]
        if not problems:
            return columns
        for at, problem in sorted(problems.items()):
            if problem != BOOKKEEPING:
                summary.skip(problem, block.numbers[at])
        kept = [at not in problems for at in range(len(block))]
        return [list(compress(column, kept)) for column in columns]


class _Rejected(NamedTuple):
    """Stands for a raw label that the labeler said was wrong."""

    raw: str


class _LabelEncoder:
    """Counts the raw labels of one file, and gives each a code until its meaning is known."""

    def __init__(self, summary: FileSummary, first_code: int) -> None:
        self._summary = summary
        self._first_code = first_code
        self._codes: dict[str | _Rejected, int] = {}
        self._first_rows: dict[str | _Rejected, int] = {}
        self._rows = Counter[str | _Rejected]()

    def encode(self, raws: Sequence[str | _Rejected], numbers: Sequence[int]) -> list[int]:
        self._rows.update(raws)
        if len(self._rows) > MAX_LABEL_VALUES:
            raise BadFile(
                f"{self._summary.name} ({self._summary.layout}): the label column has over {MAX_LABEL_VALUES:,} "
                "different values. Name the right one with --label-column."
            )
        for raw in islice(self._rows, len(self._codes), None):
            self._first_rows[raw] = numbers[raws.index(raw)]
            self._codes[raw] = self._first_code + len(self._codes)
        return list(map(self._codes.__getitem__, raws))

    def resolve(self, column: str, label_map: Mapping[str, str], labels: Sequence[str] | None) -> list[str | None]:
        """Returns each code's label, or None for rows that are skipped, and completes the summary."""
        summary, written, meanings = self._summary, Counter[str](), list[str | None]()
        for raw, rows in self._rows.items():
            written[raw.raw if isinstance(raw, _Rejected) else raw] += rows
        scheme = find_scheme(written, column, label_map, labels, summary.name)
        for raw, rows in self._rows.items():
            if isinstance(raw, _Rejected):
                value, meaning = f"rejected {normalize(raw.raw)}", opposite(normalize(raw.raw), scheme, labels)
            else:
                value, meaning = normalize(raw), scheme[normalize(raw)]
            if isinstance(meaning, Skipped):
                summary.skip(meaning.reason, self._first_rows[raw], rows)
            else:
                summary.used[meaning] += rows
                summary.mapping[value] = meaning
            meanings.append(None if isinstance(meaning, Skipped) else meaning)
        return meanings


def read_labelled(
    paths: Sequence[Path],
    options: FileOptions,
    labels: Sequence[str] | None = None,
    *,
    seed: int | None = 0,
    text_optional: bool = False,
    aspects: Sequence[str] | None = None,
    advance: Callable[[int], None] = lambda rows: None,
) -> LabelledFiles:
    """Reads the files to their ends, so that any `BadFile` is raised before the first example is used.

    With `labels`, values fold onto them and other rows are skipped; without, the files say what the labels are.
    A `seed` of None keeps the files' order. `advance` is told of rows as they are read.

    Ids are read only if `options` names their column. With `text_optional`, such an id may then stand for the text,
    which is "" in that row.

    Unless `aspects` is None, the rows' labels for those aspects are read too, and a file needs no other label.
    """
    files = LabelledFiles(options, labels, seed, text_optional, aspects)
    try:
        for path in paths:
            files.add(path, advance)
    except BaseException:
        files.close()
        raise
    return files


def in_order(labels: "set[str] | Counter[str]") -> list[str]:
    """Returns sentiments from the most negative to the most positive, and then any other labels by name."""
    sentiments = {label for label in labels if label in SENTIMENTS or usual_leaning(label)}
    return sorted(sorted(sentiments), key=usual_leaning) + sorted(set(labels) - sentiments)


def _nothing_usable(summary: FileSummary) -> BadFile:
    if not summary.skipped:
        return BadFile(f"{summary.name} has no rows.")
    problem = f"{summary.name} has no usable rows ({summary.layout}). Skipped {'; '.join(summary.reasons())}."
    return BadFile(" ".join([problem, *summary.hints()]))
