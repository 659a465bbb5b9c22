"""Writes and reads exports: JSON Lines that `train` reads, and that restore an empty log to the same fingerprint."""

from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

import orjson
from isal import igzip

from sentally import clock
from sentally.errors import NewerFormat
from sentally.labellog.counting import newest_live
from sentally.labellog.records import LabelRecord
from sentally.labellog.store import Store
from sentally.messages.commands import DECIDED, OPTIONAL
from sentally.offline.files.rows import BadFile
from sentally.offline.files.source import read_lines
from sentally_model.storage.atomic import atomic_write

FORMAT = 2  # the release 0.1.0 would restore it without its erasures


def export_to(path: Path, store: Store) -> int:
    """Writes every record, oldest first, and returns how many. An earlier file stays until this one is whole."""
    if path.exists() and path.stat().st_size and not any(store.oldest_first()):  # as after a loss of the log
        raise BadFile(f"there are no labels to export, so {path} is left as it is")
    with atomic_write(path) as file:
        if path.suffix != ".gz":
            return write_export(file, store)
        with igzip.open(file, "wb") as compressed:
            return write_export(compressed, store)


def write_export(file: IO[bytes], store: Store) -> int:
    """Writes every record, and returns how many. A last line holds that count, so that a truncated file is noticed."""
    count, overruled = 0, _overruled(store)
    for record in store.oldest_first():
        count += 1
        counts = bool(record.label) and (record.id, record.labeler) not in overruled
        file.write(orjson.dumps(_row(record, counts), option=orjson.OPT_APPEND_NEWLINE))
    file.write(orjson.dumps({"sentally_export": FORMAT, "records": count}, option=orjson.OPT_APPEND_NEWLINE))
    return count


def _overruled(store: Store) -> set[tuple[str, str]]:
    """Returns the review and the labeler of each live label that another outranks."""
    overruled: set[tuple[str, str]] = set()
    for by_labeler in store.reviews():
        current = newest_live(by_labeler)
        overruled.update((it.id, it.labeler) for it in by_labeler.values() if it.label and it is not current)
    return overruled


def _row(record: LabelRecord, counts: bool) -> dict[str, Any]:
    """Returns a record's row.

    Only the label that counts for a review is put where `train` looks. Retractions are kept, so that a late, older
    label still loses after a restore.
    """
    content = {"text": record.text, "label": record.label}
    return {
        "id": record.id,
        **(content if counts else {"not_counted": content}),
        "labeler": record.labeler,
        "labeled_at": clock.format_time(record.labeled_at),
        "audit": record.audit,
        "decided": {name: getattr(record, name) for name in DECIDED},
        **{name: value for name in OPTIONAL if (value := getattr(record, name))},
    }


def check_export(path: Path) -> int:
    """Reads the whole file, so that a restore never sends part of a bad one. Returns the number of records."""
    return sum(1 for _ in read_export(path))


def read_export(path: Path) -> Iterator[dict[str, Any]]:
    """Yields the feedback messages that restore its records. Raises BadFile."""
    count = 0
    for number, line in enumerate(read_lines(path, "utf-8"), 1):
        match _parse(line):
            case {"sentally_export": int(version)} if version > FORMAT:
                raise NewerFormat(f"{path} is an export of format {version}, from a newer release")
            case {"sentally_export": _, "records": int(records)} if records == count:
                count = -1
            case {"id": str(), "labeler": str(), "decided": dict(), **rest} as row if count >= 0:
                count += 1
                row.pop("not_counted", None)
                yield row | rest.get("not_counted", {})
            case None if line.isspace():
                continue
            case _:
                raise BadFile(f"{path}, line {number}, is not what `labels export` wrote; other files go to `teach`")
    if count >= 0:
        raise BadFile(f"{path} is cut short: it lacks the last line of an export")


def _parse(line: str) -> Any:
    try:
        return orjson.loads(line)
    except orjson.JSONDecodeError:
        return None
