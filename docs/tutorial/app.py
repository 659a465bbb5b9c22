"""Stands in for the shop's app: prints the label that it would show for the review whose id is given."""

import json
import sys

from kafka import KafkaConsumer

review_id, newest = sys.argv[1], {}
for record in KafkaConsumer(
    "review-predictions",
    "review-corrections",
    bootstrap_servers="127.0.0.1:9092",
    isolation_level="read_committed",
    auto_offset_reset="earliest",
    consumer_timeout_ms=2000,
):
    message = json.loads(record.value)
    if message["id"] == review_id:
        newest[record.topic] = message

correction, prediction = newest.get("review-corrections"), newest.get("review-predictions")
if correction and correction["label"]:  # a correction outranks any prediction, until it is taken back
    print(f"{review_id} is {correction['label']}, says {correction['labeler']}.")
elif prediction:
    print(f"{review_id} is {prediction['label']}, says the model with {prediction['confidence']:.0%} confidence.")
else:
    print(f"{review_id} has not been scored yet.")
