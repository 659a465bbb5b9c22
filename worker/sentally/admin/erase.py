"""Reads the ids to erase, and works out where their texts may remain afterwards."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from sentally.admin.export import read_export
from sentally.admin.past_commands import past_commands
from sentally.admin.revoke import WithdrawalEffect, effect_of
from sentally.kafka.admin import open_cluster
from sentally.labellog.erasure import digests_to_erase, erasure_of, erasures_of_texts
from sentally.labellog.records import ERASURE
from sentally.labellog.store import Store
from sentally.messages.commands import Command
from sentally.offline.files.reader import read_rows
from sentally.offline.files.rows import BadFile, FileOptions
from sentally.offline.files.source import name_of, read_lines
from sentally.service.learner.compaction import milliseconds_until_compacted
from sentally.settings import Settings

_TABLE_CHARACTERS = ',;\t"{['


class Remainder(NamedTuple):
    """Says how long a topic may keep a text that it has now."""

    topic: str
    milliseconds: int | None  # None if nothing limits it
    is_known: bool = True  # false without the permission to read the topic's configuration


def read_ids(path: Path, id_column: str | None) -> Iterator[str]:
    """Yields the ids in a column of a table, or else on the lines of a file. Raises BadFile."""
    if id_column:
        for row in read_rows(path, FileOptions(id_column=id_column), text_optional=True).rows:
            if row.id is None:
                raise BadFile(f"{name_of(path)}, row {row.number}: {row.problem or 'there is no id'}.")
            yield str(row.id)
        return
    for review in filter(None, map(str.strip, read_lines(path, "utf-8"))):
        if any(sign in review for sign in _TABLE_CHARACTERS):
            raise BadFile(f"{name_of(path)} looks like a table, not one id on each line. Give --id-column.")
        yield review


def dry_run(ids: list[str], store: Store) -> WithdrawalEffect:
    """Returns what erasing would take back, as far as the log knows these reviews' texts."""
    names = {*ids, *(erasure.id for erasure in erasures_of_texts(map(erasure_of, ids), store))}
    labelled = (label.id for label in store.live_labels_of(names))
    return effect_of(labelled, lambda label: label.id in names or label.digest in names, store)


def erasures_missing_from(export: Path, settings: Settings) -> list[str]:
    """Returns what the feedback topic's commands have erased and an export has not. Raises NoPermission.

    These are ids, and the digests of the texts that the export has under them.
    """
    with open_cluster(settings.kafka) as cluster:
        commands = past_commands(settings, cluster, Command.ERASE, [settings.topics.feedback])
        missing = dict.fromkeys(it.id for it in commands if it.id)
    digests: dict[str, None] = {}
    for row in read_export(export) if missing else ():
        if row["labeler"] == ERASURE:
            missing.pop(row["id"], None)
        elif row["id"] in missing:
            found = (
                digests_to_erase(text) if isinstance(text := row.get("text"), str) else [row.get("retracted_digest")]
            )
            digests |= dict.fromkeys(filter(None, found))
    return list(missing | digests)


def remainders(settings: Settings) -> list[Remainder]:
    """Returns the label log, and then the other topics that can hold a review's text."""
    topics = settings.topics
    others = [*topics.review_topics, *settings.feedback_topics, topics.audit, topics.dead_letters]
    others += [topics.predictions] if settings.scoring.explain or settings.reviews.pass_through else []
    with open_cluster(settings.kafka) as cluster:
        configs = {name: cluster.configs(name) for name in (topics.labels, *others)}
    limits = {topics.labels: milliseconds_until_compacted(configs[topics.labels])}
    limits |= {name: _milliseconds_until_deleted(configs[name]) for name in others}
    return [Remainder(name, limit, bool(configs[name])) for name, limit in limits.items()]


def _milliseconds_until_deleted(configs: dict[str, str]) -> int | None:
    """Returns the longest that a record stays. A segment goes only when its last record is past the retention."""
    if "delete" not in configs.get("cleanup.policy", "") or int(configs["retention.ms"]) < 0:
        return None
    return int(configs["retention.ms"]) + int(configs.get("segment.ms", 0))
