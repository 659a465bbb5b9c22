"""Holds what the commands do with files, without Kafka."""
