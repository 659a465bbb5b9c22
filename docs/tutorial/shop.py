"""Stands in for a shop: sends the demo's reviews with stars, spread over the last week."""

import json
import time

from kafka import KafkaProducer

from sentally.demo.examples import SAMPLE

WEEK = 6.5 * 86_400_000  # in milliseconds, and within the time for which Kafka keeps a topic

rows = [json.loads(line) for line in SAMPLE.read_bytes().splitlines()]
stars = {"negative": 1, "positive": 5}
reviews = [
    {"id": f"r{number}", "product_id": row["product"], "text": row["text"], "stars": stars[row["label"]]}
    for number, row in enumerate(rows)
]
reviews.append({"id": "s1", "product_id": "Kettle", "text": "Brilliant, now it waters my worktop too."})

producer, began = KafkaProducer(bootstrap_servers="127.0.0.1:9092"), time.time() * 1000 - WEEK
for number, review in enumerate(reviews, 1):
    producer.send("reviews", json.dumps(review).encode(), timestamp_ms=int(began + WEEK * number / len(reviews)))
producer.flush()
print(f"Sent {len(reviews)} reviews.")
