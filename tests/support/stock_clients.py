"""Creates a test's own topics, and fills and reads them with kafka-python's stock clients."""

import uuid

from kafka import KafkaAdminClient, KafkaConsumer, KafkaProducer, TopicPartition


class StockClients:
    def __init__(self, bootstrap):
        self.bootstrap = bootstrap
        self.admin = KafkaAdminClient(bootstrap_servers=bootstrap)
        self._topics = []

    def close(self):
        self.admin.delete_topics(self._topics)
        self.admin.close()

    def topic(self, partitions=1, **configs):
        self._topics.append(name := f"test-{uuid.uuid4().hex[:12]}")
        configs = {key.replace("_", "."): str(value) for key, value in configs.items()}
        layout = {"num_partitions": partitions, "replication_factor": 1, "configs": configs}
        self.admin.create_topics({name: layout}, wait_for_metadata=True)
        return name

    def producer(self, **options):
        return KafkaProducer(bootstrap_servers=self.bootstrap, retry_backoff_ms=10, **options)

    def partitions(self, topic):
        [described] = self.admin.describe_topics([topic])
        return [TopicPartition(topic, index) for index in range(len(described["partitions"]))]

    def records(self, topic, start=0):
        """Returns everything committed so far, by partition and offset."""
        options = {"isolation_level": "read_committed", "auto_offset_reset": "earliest", "fetch_max_wait_ms": 20}
        with KafkaConsumer(bootstrap_servers=self.bootstrap, retry_backoff_ms=10, **options) as consumer:
            consumer.assign(partitions := self.partitions(topic))
            ends, records = consumer.end_offsets(partitions), []
            for partition in partitions:
                consumer.seek(partition, start)
            while any(consumer.position(partition) < end for partition, end in ends.items()):
                records += [record for some in consumer.poll(20, 100_000).values() for record in some]
        return sorted(records, key=lambda record: (record.partition, record.offset))
