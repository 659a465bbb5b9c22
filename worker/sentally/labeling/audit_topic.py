"""Reads the reviews of the audit topic, each with its language."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass

from kafka import KafkaConsumer, TopicPartition
from kafka.consumer.fetcher import ConsumerRecord

from sentally.kafka.reading import PartitionOffset, read_at, read_between
from sentally.messages.dead_letters import Refused
from sentally.messages.decode import decode
from sentally.messages.reviews import join_title, review_key
from sentally_model import Model
from sentally_model.text.languages import UNDETERMINED, language_files

LANGUAGES = tuple(sorted(language_files()))  # with UNDETERMINED for all others


@dataclass(frozen=True)
class Review:
    id: str
    text: str
    audit: bool
    language: str
    partition: int
    offset: int


class AuditTopic:
    """Passes over records that no worker would have written. Its methods block, and raise KafkaError."""

    def __init__(self, name: str, consumer: KafkaConsumer) -> None:
        self.name, self._consumer = name, consumer
        self._model = Model(spellings=False)  # of the default recipe, so that all labelers find the same languages

    def between(self, partition: int, start: int, end: int) -> Iterator[Review]:
        ours = TopicPartition(self.name, partition)
        for records in read_between(self._consumer, {ours: start}, {ours: end}):
            yield from self._parse(records)

    def at(self, partition: int, offset: int) -> Review | None:
        """Returns the review at an offset before the partition's end, or None if it is gone."""
        records = read_at(self._consumer, self.name, [PartitionOffset(partition, offset)])
        return next(self._parse(records.values()), None)

    def _parse(self, records: Iterable[ConsumerRecord]) -> Iterator[Review]:
        for record in records:
            with suppress(Refused):
                message = decode(record.value or b"")
                review_id, text = review_key(message.get("id")), join_title(None, message.get("text"))
                if text:
                    language = self._model.predict([text]).languages[0] or UNDETERMINED
                    audit = message.get("audit") is True
                    yield Review(review_id, text, audit, language, record.partition, record.offset)
