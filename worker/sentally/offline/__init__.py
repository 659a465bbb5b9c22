"""Work on files, without Kafka."""
