"""Gives a command its own copy of the labels, from the log or from a state folder."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from sentally.admin.progress import Progress, no_progress
from sentally.errors import BadSettings, BadState, BadTopic
from sentally.kafka.admin import open_cluster
from sentally.kafka.clients import open_consumer
from sentally.kafka.reading import read_between
from sentally.labellog.checkpoints import STORE_FILE, lock_state_folder
from sentally.labellog.replica import Replica
from sentally.labellog.store import Store
from sentally.messages.records import fault_of
from sentally.settings import Settings
from sentally_model import Model


@contextmanager
def read_log(settings: Settings, progress: Progress = no_progress) -> Iterator[Replica]:
    """Yields a replica of the whole log, built in a temporary folder. Blocks until it has read the log."""
    with open_cluster(settings.kafka) as cluster:
        topic = cluster.require(settings.topics.labels, "READ")
        starts, ends = cluster.beginning_offsets(topic), cluster.end_offsets(topic)
    with TemporaryDirectory(prefix="sentally-") as folder, closing(Store(Path(folder, STORE_FILE))) as store:
        replica = Replica(store, Model(settings.model))
        with open_consumer(settings.kafka) as consumer, progress("Reading labels", max(ends.values())) as advance:
            for records in read_between(consumer, starts, ends):
                if unreadable := next(filter(fault_of, records), None):
                    raise BadTopic(f"the label log {topic.name} is damaged at offset {unreadable.offset}")
                advance(records[-1].offset + 1 - replica.position)
                replica.apply(records, records[-1].offset + 1)
        yield replica


@contextmanager
def read_state(folder: Path) -> Iterator[Store]:
    """Yields the records of a stopped worker's last checkpoint, for when the log itself is gone."""
    if not (folder / STORE_FILE).is_file():
        raise BadState(f"{folder} is not a state folder: it has no {STORE_FILE}")
    try:
        with lock_state_folder(folder), closing(Store(folder / STORE_FILE)) as store:
            yield store
    except sqlite3.Error as error:
        raise BadState(f"cannot read {folder / STORE_FILE} ({error}): try another replica's state folder") from None


def require_same_recipe_as_workers(replica: Replica) -> None:
    """Raises BadSettings unless the replica would predict as the workers do."""
    if replica.has_other_recipe:
        raise BadSettings("the workers use other [model] settings than this command: give it their --config")
