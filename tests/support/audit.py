"""Provides an audit topic to label from, and the feedback topic that the labels reach."""

import uuid

import orjson
from kafka import TopicPartition

from sentally.kafka.admin import open_cluster
from sentally.kafka.clients import open_consumer, open_producer
from sentally.kafka.transactions import wait_for_acks
from sentally.settings import Settings


class AuditTopics:
    def __init__(self, bootstrap, partitions=1, **audit):
        name = uuid.uuid4().hex[:8]
        topics = {"audit": f"{name}-audit", "feedback": f"{name}-feedback"}
        sections = {"kafka": {"bootstrap_servers": bootstrap}, "topics": topics, "audit": {"overlap_share": 0} | audit}
        self.settings = Settings.model_validate(sections)
        self.environment = {"SENTALLY_KAFKA__BOOTSTRAP_SERVERS": bootstrap, "SENTALLY_AUDIT__OVERLAP_SHARE": "0"}
        self.environment |= {f"SENTALLY_TOPICS__{role.upper()}": topic for role, topic in topics.items()}
        self._partitions = partitions
        with open_cluster(self.settings.kafka) as cluster:
            cluster.create(topics["audit"], partitions, {})
            cluster.create(topics["feedback"], 1, {})

    def offer(self, *messages):
        """Deals dictionaries, or raw values, out to the audit topic's partitions."""
        values = [orjson.dumps(message) if isinstance(message, dict) else message for message in messages]
        with open_producer(self.settings.kafka) as producer:
            topic, count = self.settings.topics.audit, self._partitions
            wait_for_acks([producer.send(topic, value, b"key", partition=n % count) for n, value in enumerate(values)])

    def feedback(self):
        partition, messages = TopicPartition(self.settings.topics.feedback, 0), []
        with open_consumer(self.settings.kafka) as consumer:
            consumer.assign([partition])
            consumer.seek(partition, 0)
            end = consumer.end_offsets([partition])[partition]
            while len(messages) < end:
                messages += [orjson.loads(record.value) for record in consumer.poll(200).get(partition, [])]
        return messages


def audit_reviews(count):
    return [{"id": f"r{n}", "text": f"review number {n}.", "audit": n % 2 == 0} for n in range(count)]
