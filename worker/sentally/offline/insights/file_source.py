"""Reads a file's reviews for the analysis."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import compress
from pathlib import Path

from sentally.offline.files.reader import read_rows
from sentally.offline.files.rows import BOOKKEEPING, NO_TEXT, Block, FileOptions
from sentally.offline.files.source import name_of
from sentally.offline.files.times import with_times
from sentally.offline.insights.reviews import NO_TIME, Progress, ReviewBatch, as_names


class FileSource:
    """Opening it and reading its batches raise BadFile. `skipped` counts the rows without a text, by reason."""

    def __init__(
        self,
        path: Path,
        options: FileOptions,
        fields: Sequence[str],
        optional_fields: Sequence[str],
        progress: Progress,
    ) -> None:
        self._progress = progress
        self.name, self.skipped = name_of(path), Counter[str]()
        self._rows = read_rows(path, options, timed=True, fields=fields, optional_fields=optional_fields)
        self.layout = self._rows.layout

    def batches(self) -> Iterator[ReviewBatch]:
        with self._progress("Reading", None) as advance:
            for block, times in with_times(self._rows, self.name):
                kept = self._usable(block)
                yield ReviewBatch(
                    texts=list(compress(block.texts, kept)),
                    times=[time or NO_TIME for time in compress(times, kept)],
                    fields={name: as_names(list(compress(values, kept))) for name, values in block.fields.items()},
                    ids=as_names(list(compress(block.ids, kept))),
                )
                advance(len(block))

    def _usable(self, block: Block) -> list[bool]:
        blank = {at: NO_TEXT for at, text in enumerate(block.texts) if not text or text.isspace()}
        problems = blank | block.problems
        self.skipped.update(problem for problem in problems.values() if problem != BOOKKEEPING)
        return [at not in problems for at in range(len(block))]
