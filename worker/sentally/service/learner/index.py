"""Indexes where reviews are, by a hash of their id. The index holds no text, and can always be rebuilt.

It is a log-structured set of sorted runs: new rows gather in memory, and go to a file of their own when there are
enough. Adding rows costs no more than copying them, and a run goes once the topic has deleted all its reviews.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import orjson
from numpy.typing import NDArray

from sentally.messages.columns import Table
from sentally.messages.partitioner import murmur2
from sentally.messages.spans import Spans
from sentally_model.storage.atomic import atomic_write

FORMAT = 2
FILES = "reviews[.-]*"  # which also covers the SQLite index of the release 0.1.0
RUN_ROWS = 1 << 19
ROW = np.dtype([("hash", "<u8"), ("timestamp", "<i8"), ("offset", "<i8"), ("partition", "<i4"), ("value_size", "<i4")])


class Location(NamedTuple):
    """Says where one version of a review is. Two ids can share a hash, so check the id of the record there."""

    timestamp: int
    partition: int
    offset: int
    value_size: int


class ReviewIndex:
    """Finds reviews by id. After a crash it has lost the rows that were in memory, and `positions` says so."""

    def __init__(self, folder: Path, source: str) -> None:
        """Opens the index. It starts empty if it is damaged, or if `source`, the topic and its paths, has changed."""
        self._folder, self._source = folder, source
        self._runs: list[dict[str, Any]] = []  # the file, its rows, and the positions after it
        self._recent, self._recent_rows = np.empty(RUN_ROWS, ROW), 0
        self._starts: dict[int, int] = {}
        self.positions: dict[int, int] = {}  # the next offset to index, by partition
        for half_written in folder.glob(f".{FILES}"):
            half_written.unlink()
        try:
            self._load()
        except (OSError, ValueError, LookupError, TypeError):
            self._runs, self._recent_rows, self.positions = [], 0, {}
            for file in folder.glob(FILES):
                file.unlink()

    def add(self, ids: Spans, records: Table) -> None:
        """Adds reviews, given by their ids and the rows of their `Records`. The caller then moves `positions` on."""
        if self._recent_rows + len(ids) > RUN_ROWS:
            self.save()
            self._runs[-1]["is_full"], self._recent_rows = True, 0
        rows = self._recent[self._recent_rows : self._recent_rows + len(ids)]
        rows["hash"] = _hashes(ids)
        for name in Location._fields:
            rows[name] = records[name]
        self._recent_rows += len(ids)

    def versions(self, ids: Sequence[str]) -> list[list[Location]]:
        """Returns the versions of each review that the topic still has, oldest first."""
        hashes = _hashes(Spans.of([review.encode() for review in ids]))
        wanted, recent = np.unique(hashes), self._recent[: self._recent_rows]
        parts = [recent[np.isin(recent["hash"], wanted)]]
        for run in (self._map(run) for run in self._runs if run["is_full"]):
            firsts, ends = (run["hash"].searchsorted(wanted, side) for side in ("left", "right"))
            parts += [np.array(run[firsts[at] : ends[at]]) for at in np.flatnonzero(ends > firsts)]
        found: dict[int, list[Location]] = {}
        for key, *values in sorted(set(np.concatenate(parts)[["hash", *Location._fields]].tolist())):
            at = Location(*values)
            if self._starts.get(at.partition, 0) <= at.offset < self.positions.get(at.partition, 0):
                found.setdefault(key, []).append(at)
        return [found.get(key, []) for key in hashes.tolist()]

    def prune(self, starts: dict[int, int]) -> None:
        """Forgets the reviews before these offsets, which the topic has deleted."""
        self._starts = starts
        while len(self._runs) > 1 and all(end <= starts.get(partition, 0) for partition, end in self._runs[0]["ends"]):
            expired = self._runs.pop(0)
            self._write_manifest()
            self._path(expired).unlink(missing_ok=True)

    def save(self) -> None:
        """Writes the rows that are in memory as the last run, over the one that had some of them."""
        if not self._runs or self._runs[-1]["is_full"]:
            self._runs.append({"number": self._runs[-1]["number"] + 1 if self._runs else 0, "is_full": False})
        recent = self._recent[: self._recent_rows]
        self._runs[-1] |= {"rows": len(recent), "ends": list(self.positions.items())}
        with atomic_write(self._path(self._runs[-1])) as file:
            file.write(recent[recent["hash"].argsort()].data)
        self._write_manifest()

    def _load(self) -> None:
        manifest = orjson.loads((self._folder / "reviews.json").read_bytes())
        if (manifest["format"], manifest["source"]) != (FORMAT, self._source):
            raise ValueError("the index is of something else")
        self._runs = manifest["runs"]
        for run in self._runs:
            if self._path(run).stat().st_size != run["rows"] * ROW.itemsize:
                raise ValueError("a run is cut short")
        last = self._runs[-1]
        self.positions = dict(last["ends"])
        if not last["is_full"]:
            self._recent_rows = last["rows"]
            self._recent[: self._recent_rows] = np.fromfile(self._path(last), ROW)

    def _write_manifest(self) -> None:
        with atomic_write(self._folder / "reviews.json") as file:
            file.write(orjson.dumps({"format": FORMAT, "source": self._source, "runs": self._runs}))

    def _map(self, run: dict[str, Any]) -> Table:
        try:
            return np.memmap(self._path(run), ROW, "r", shape=run["rows"])
        except ValueError as error:
            raise OSError("the index of reviews is cut short, and is rebuilt") from error

    def _path(self, run: dict[str, Any]) -> Path:
        return self._folder / f"reviews-{run['number']}.index"


def version_at(versions: list[Location], at: int) -> Location | None:
    """Returns the review as it was at a time, or its first version if all are later, as when clocks differ."""
    return next((version for version in reversed(versions) if version.timestamp <= at), next(iter(versions), None))


def _hashes(ids: Spans) -> NDArray[np.uint64]:
    """Returns 64 bits for each id: its MurmurHash2, and that of its bytes in reverse."""
    size = len(ids.data)
    backwards = Spans(ids.data[::-1], size - ids.ends, size - ids.starts)
    return (murmur2(ids) << 32 | murmur2(backwards)).view(np.uint64)
