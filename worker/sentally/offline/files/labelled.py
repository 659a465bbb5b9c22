"""Reads and checks labelled files once, and then serves their examples in a shuffled order."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple, Self

from sentally.messages.ratings import NEGATIVE, POSITIVE, SENTIMENTS, normalize
from sentally.offline.files.reader import read_rows
from sentally.offline.files.rows import NO_TEXT, BadFile, FileOptions, Row
from sentally.offline.files.schemes import Skipped, find_scheme
from sentally.offline.files.source import name_of
from sentally.offline.files.spool import Spool
from sentally_model.labels import usual_leaning

MAX_LABEL_VALUES = 1000
_MAX_REASONS_SHOWN = 8
_ROWS_BETWEEN_REPORTS = 1000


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

    def skip(self, reason: str, number: int, rows: int = 1) -> None:
        self.skipped[reason] += rows
        self.first_skipped[reason] = min(number, self.first_skipped.get(reason, number))

    def lines(self) -> list[str]:
        """Returns the summary for a person. It holds text from the file, so print it through `terminal.printable`."""
        used, skipped = self.used.total(), self.skipped.total()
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

    def __init__(self, options: FileOptions, labels: Sequence[str] | None, seed: int | None) -> None:
        self.summaries: list[FileSummary] = []
        self._options = options
        self._fixed_labels = labels
        self._spool: Spool[tuple[str | int | None, str, int, int]] = Spool(seed)
        self._meanings: list[str | None] = []  # by a row's code, which stands for one file's raw label

    @property
    def counts(self) -> Counter[str]:
        """Returns the number of examples of each label."""
        return sum((summary.used for summary in self.summaries), Counter[str]())

    @property
    def labels(self) -> tuple[str, ...]:
        """Returns the caller's labels, else those found. A file of one sentiment implies the other."""
        found = set(self.counts)
        return tuple(self._fixed_labels or in_order(found | {NEGATIVE, POSITIVE} if found <= {*SENTIMENTS} else found))

    def __len__(self) -> int:
        return self.counts.total()

    def chunks(self) -> Iterator[Chunk]:
        """Yields every example once, a few megabytes at a time. Each call gives the same order."""
        meanings = self._meanings
        for rows in self._spool.chunks():
            if kept := [row for row in rows if meanings[row[2]]] if None in meanings else rows:
                ids, texts, codes, numbers = zip(*kept, strict=True)
                yield Chunk(list(ids), list(texts), [meanings[code] for code in codes], list(numbers))

    def examples(self) -> Iterator[tuple[list[str], list[str]]]:
        """Yields the texts and labels of the chunks. This method is what the model's evaluation calls `Examples`."""
        return ((chunk.texts, chunk.labels) for chunk in self.chunks())

    def close(self) -> None:
        self._spool.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def add(self, path: Path, advance: Callable[[int], None]) -> None:
        """Reads one more file, with a label scheme of its own."""
        opened = read_rows(path, self._options, labelled=True)
        summary = FileSummary(name_of(path), opened.layout, opened.unit)
        values = self._spool_rows(opened.rows, summary, advance)
        counts = Counter[str]()
        for raw, value in values.items():
            counts[normalize(raw)] += value.rows
        scheme = find_scheme(counts, self._options.label_map, self._fixed_labels, summary.name)
        for raw, value in values.items():
            meaning = scheme[normalize(raw)]
            if isinstance(meaning, Skipped):
                summary.skip(meaning.reason, value.first, value.rows)
                self._meanings.append(None)
            else:
                summary.used[meaning] += value.rows
                summary.mapping[normalize(raw)] = meaning
                self._meanings.append(meaning)
        if not summary.used:
            raise _nothing_usable(summary)
        self.summaries.append(summary)

    def _spool_rows(
        self, rows: Iterator[Row], summary: FileSummary, advance: Callable[[int], None]
    ) -> "dict[str, _Value]":
        values: dict[str, _Value] = {}
        text_optional, add = self._options.text_optional, self._spool.add
        for count, (number, id_, text, raw, problem) in enumerate(rows, 1):
            if not count % _ROWS_BETWEEN_REPORTS:
                advance(_ROWS_BETWEEN_REPORTS)
            if problem or not text or text.isspace():
                if problem not in (None, NO_TEXT) or not text_optional or id_ in (None, ""):
                    lacking = f"{NO_TEXT} and no id" if text_optional else NO_TEXT
                    summary.skip(lacking if problem in (None, NO_TEXT) else str(problem), number)
                    continue
                text = ""
            if (value := values.get(raw)) is None:
                value = values[raw] = _Value(len(self._meanings) + len(values), number)
                if len(values) > MAX_LABEL_VALUES:
                    raise BadFile(
                        f"{summary.name} ({summary.layout}): the label column has over {MAX_LABEL_VALUES:,} "
                        "different values. Name the right one with --label-column."
                    )
            value.rows += 1
            add((id_, text, value.code, number), len(text))
        return values


@dataclass(slots=True)
class _Value:
    """Counts one raw label of one file."""

    code: int
    first: int
    rows: int = 0


def read_labelled(
    paths: Sequence[Path],
    options: FileOptions,
    labels: Sequence[str] | None = None,
    *,
    seed: int | None = 0,
    text_optional: bool = False,
    advance: Callable[[int], None] = lambda rows: None,
) -> LabelledFiles:
    """Reads the files to their ends, so that any `BadFile` is raised before the first example is used.

    With `labels`, values fold onto them and other rows are skipped; without, the files say what the labels are.
    A `seed` of None keeps the files' order. `advance` is told of rows as they are read.

    Ids are read only if `options` names their column. With `text_optional`, such an id may then stand for the text,
    which is "" in that row.
    """
    has_ids = bool(options.id_column)
    options = replace(options, id_column=options.id_column or "", text_optional=text_optional and has_ids)
    files = LabelledFiles(options, labels, seed)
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
