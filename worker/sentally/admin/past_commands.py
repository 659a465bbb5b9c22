"""Reads the commands that the feedback topics still have."""

from collections.abc import Iterable, Iterator
from contextlib import suppress

from sentally.kafka.admin import Cluster
from sentally.kafka.clients import open_consumer
from sentally.kafka.reading import read_between
from sentally.kafka.topics import offsets_of
from sentally.labellog.records import LabelRecord
from sentally.labellog.withdrawal import Withdrawal
from sentally.messages.commands import Command, command_of
from sentally.messages.dead_letters import Refused
from sentally.messages.feedback import FeedbackReader
from sentally.settings import Settings


def past_commands(
    settings: Settings, cluster: Cluster, command: Command, topics: Iterable[str]
) -> Iterator[LabelRecord | Withdrawal]:
    """Yields what each command of one kind asks for. Raises NoPermission or KafkaError."""
    reader, (starts, ends) = FeedbackReader(settings), offsets_of(cluster, topics)
    with open_consumer(settings.kafka) as consumer:
        records = (record for batch in read_between(consumer, starts, ends) for record in batch)
        for record in (it for it in records if command_of(it) == command):
            with suppress(Refused):
                if request := reader.read(record):
                    yield request
