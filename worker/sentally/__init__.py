"""Sentally scores the sentiment of reviews from Kafka, and learns from feedback as it runs."""
