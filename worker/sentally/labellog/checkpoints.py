"""Keeps a checkpoint of the replica in the state folder, which saves reading the whole log at every start."""

import fcntl
import logging
import sqlite3
import unicodedata
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Protocol

from sentally.errors import BadState
from sentally.labellog.replica import LogEntry, Replica
from sentally.labellog.store import PAGE_BYTES, Store, is_corruption
from sentally_model import Model, Recipe
from sentally_model.errors import BadModelFile

log = logging.getLogger(__name__)

FORMAT = 1
STORE_FILE = "labels.db"
TAIL_RECORDS = 16


class LogTopic(Protocol):
    """Identifies the topic of the label log. Its id changes when it is recreated."""

    @property
    def name(self) -> str: ...
    @property
    def id(self) -> str: ...


@dataclass
class LogTail:
    """Describes the last records read, so that a log that was truncated and has grown again is noticed.

    The leader epoch shows that, unless the whole cluster was restored from a backup. The checksums show it until their
    records are compacted.
    """

    leader_epoch: int = -1
    checksums: list[list[int]] = field(default_factory=list)  # the offset and checksum of each of the last records

    @classmethod
    def of(cls, metadata: dict[str, Any]) -> "LogTail":
        return cls(**metadata.get("tail", {}))

    def extend(self, records: Sequence[LogEntry]) -> None:
        self.checksums = [*self.checksums, *map(_checksum, records[-TAIL_RECORDS:])][-TAIL_RECORDS:]

    def has(self, record: LogEntry) -> bool:
        return _checksum(record) in self.checksums


def _checksum(record: LogEntry) -> list[int]:
    return [record.offset, zlib.crc32(record.value or b"")]


class StateFolder:
    """Loads and writes checkpoints.

    A checkpoint is a file of counts, and then one SQLite commit that has the records and names that file.
    """

    def __init__(self, path: Path) -> None:
        self.path = path

    def open(
        self,
        recipe: Recipe,
        topic: LogTopic,
        end: int,
        *,
        is_corrupt: bool = False,
        has_diverged: Callable[[int, LogTail], bool] = lambda *_: False,
    ) -> Replica:
        """Returns the last checkpoint, or an empty replica if that is missing, corrupt or of another recipe.

        Raises BadState if the log, which ends at `end`, is not the one that the checkpoint was made from, unless that
        has no label to lose. `has_diverged` asks whether the log differs from a tail that was read up to a position.
        """
        self.path.mkdir(mode=0o700, parents=True, exist_ok=True)  # it may have been removed under a running worker
        try:
            if metadata := self._metadata():
                mismatch = _mismatch(metadata, topic, end, has_diverged)
                if mismatch and self._has_labels():
                    raise BadState(
                        f"the label log {topic.name} {mismatch}. The state in {self.path} may be the last copy of its "
                        f"labels: save them with `sentally labels export --state-dir {self.path} FILE`, "
                        "then remove that folder"
                    )
                if not mismatch and not is_corrupt and _provenance(recipe).items() <= metadata.items():
                    return self._load(metadata)
                log.info("the state in %s cannot be reused, so it is rebuilt from the label log", self.path)
        except (sqlite3.DatabaseError, BadModelFile, LookupError, ValueError) as error:
            if isinstance(error, sqlite3.Error) and not is_corruption(error):
                raise
            log.warning("the state in %s is corrupt (%s), so it is rebuilt from the label log", self.path, error)
        self._remove(f"{STORE_FILE}*")
        self._remove("*counts-*")
        return Replica(Store(self.path / STORE_FILE), Model(recipe, spellings=False))

    def checkpoint(self, replica: Replica, topic: LogTopic, tail: LogTail | None = None) -> None:
        """Blocks until the replica's counts and records are on disk. Raises OSError or sqlite3.Error."""
        counts = self._counts_file(replica.version)
        try:
            replica.model.save(counts)
        except BadModelFile as error:
            raise OSError(error) from error  # such as a full disk, which may be transient
        place = {"topic_id": topic.id, "position": replica.position, "version": replica.version}
        place["tail"] = asdict(tail or LogTail())
        replica.store.commit(_provenance(replica.model.recipe) | place | {"foreign": replica.has_other_recipe})
        self._remove("*counts-*", but=counts)

    def _load(self, metadata: dict[str, Any]) -> Replica:
        store, counts = self.path / STORE_FILE, self._counts_file(metadata["version"])
        if store.stat().st_size % PAGE_BYTES:  # SQLite would read the rest of a cut last page as zeros
            raise sqlite3.DatabaseError(f"{STORE_FILE} is cut short")
        model = Model.load(counts)
        self._remove("*counts-*", but=counts)  # those of failed checkpoints, which would keep a full disk full
        replica = Replica(Store(store), model, metadata["position"], metadata["version"])
        replica.has_other_recipe = metadata["foreign"]
        return replica

    def _metadata(self) -> dict[str, Any]:
        with closing(Store(self.path / STORE_FILE)) as store:
            return store.metadata()

    def _has_labels(self) -> bool:
        """Returns whether the store has any label, retraction or erasure. Other records can be made again."""
        with closing(Store(self.path / STORE_FILE)) as store:
            try:
                return next(store.oldest_first(), None) is not None
            except sqlite3.DatabaseError:  # its other records may still be read
                return True

    def _counts_file(self, version: int) -> Path:
        return self.path / f"counts-{version}.model"

    def _remove(self, pattern: str, but: Path | None = None) -> None:
        for file in self.path.glob(pattern):
            if file != but:
                file.unlink(missing_ok=True)


def _mismatch(
    metadata: dict[str, Any], topic: LogTopic, end: int, has_diverged: Callable[[int, LogTail], bool]
) -> str | None:
    """Returns how the log differs from the one that a checkpoint was made from."""
    position = metadata["position"]
    if metadata["topic_id"] != topic.id:
        return "is not the one that this state came from: it was recreated, or this is another cluster"
    if position > end:
        return f"ends at offset {end}, and this state has read it up to {position}"
    if has_diverged(position, LogTail.of(metadata)):
        return f"has lost records before offset {position} that this state has read, and has others in their place"
    return None


def _provenance(recipe: Recipe) -> dict[str, object]:
    """Returns what must be unchanged for a checkpoint to be reused.

    A Python with another Unicode version may tokenize a stored text differently, and so could not unlearn it.
    """
    return {"format": FORMAT, "recipe": recipe.fingerprint(), "unicode": unicodedata.unidata_version}


@contextmanager
def lock_state_folder(path: Path) -> Iterator[StateFolder]:
    """Creates the folder, readable only by its owner, and locks it against other workers. Raises BadState."""
    with ExitStack() as stack:
        try:
            path.mkdir(mode=0o700, parents=True, exist_ok=True)
            fcntl.flock(stack.enter_context((path / "lock").open("a")), fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise BadState(f"the state folder {path} is in use by a worker: each needs its own state.dir") from None
        except OSError as error:
            raise BadState(f"cannot use {path} as the state folder (state.dir): {error.strerror}") from None
        yield StateFolder(path)
