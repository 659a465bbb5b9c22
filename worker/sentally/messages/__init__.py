"""Reads and writes what each topic holds. Nothing here knows a Kafka client."""
