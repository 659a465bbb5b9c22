"""Holds the label log's records, and the store and the model that they add up to. Nothing here talks to Kafka."""
