"""A Kafka worker that scores the sentiment of reviews and learns from feedback as it runs."""
