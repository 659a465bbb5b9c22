"""Sends seeded, steady reviews and feedback, and records the expected results."""

import json
import random
import threading
from collections import Counter
from functools import partial

from confluent_kafka import Producer

WORDS = "good bad not very fine awful zorbly flumpy cheap but great slow lovely broken again never :) 👍".split()  # noqa: SIM905
LABELERS = ("ann", "bo", "cy")
TICK_SECONDS, MAX_TICKS = 0.05, 50_000
REVIEWS_IN_A_TICK, LABELS_IN_A_TICK = 10, 2
MAX_LABELS = 200_000
EPOCH = 1_500_000_000_000


class TrafficGenerator:
    """Sends through another client than the worker's, which rides out a broker's restart and repeats nothing."""

    def __init__(self, bootstrap, topics, seed):
        self.texts = {}  # of the valid reviews that the broker has, by id
        self.newest_labels = {}  # (review, labeler): (time, label)
        self.refused = {topics.reviews: set(), topics.feedback: set()}  # the places of the bad records
        self._topics, self._random = topics, random.Random(seed)
        self._ids, self._labelled, self._errors = [], [], []
        self._reviews_sent = self._labels_sent = 0
        patient = {"enable.idempotence": True, "message.timeout.ms": 600_000, "reconnect.backoff.max.ms": 500}
        self._producer = Producer(
            {"bootstrap.servers": bootstrap, "topic.metadata.refresh.interval.ms": 500, "log_level": 0} | patient
        )
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._run, daemon=True)

    def start(self):
        self._thread.start()

    def stop(self):
        self._stopping.set()
        if self._thread.is_alive():
            self._thread.join()

    def flush(self):
        assert self._producer.flush(120) == 0
        assert not self._errors

    def label(self, review, labeler, label, text=None, late=0):
        """Sends a label with a time of its own. A late one is dated before that many others."""
        self._labels_sent += 1
        at = EPOCH + (self._labels_sent - late) * MAX_LABELS + self._labels_sent
        if at > self.newest_labels.get((review, labeler), (0, None))[0]:
            self.newest_labels[review, labeler] = at, label
        message = {"id": review, "labeler": labeler, "label": label, "labeled_at": at, "text": text}
        self._send(self._topics.feedback, json.dumps(message | {"audit": self._random.random() < 0.2}))

    def review(self, review, text):
        def arrived(_):
            self.texts[review] = text
            self._ids.append(review)

        self._send(self._topics.reviews, json.dumps({"id": review, "text": text}), arrived)

    def label_counts(self):
        return Counter(self.live_labels().values())

    def live_labels(self):
        oldest_first = sorted(self.newest_labels.items(), key=lambda item: item[1][0])
        return {review: label for (review, _), (_, label) in oldest_first if label}

    def _run(self):
        for _ in range(MAX_TICKS):
            if self._stopping.wait(TICK_SECONDS):
                return
            self._producer.poll(0)
            for _ in range(REVIEWS_IN_A_TICK):
                self._next_review()
            for _ in range(LABELS_IN_A_TICK if self._ids else 0):
                self._next_label()

    def _next_review(self):
        self._reviews_sent += 1
        if self._random.random() < 0.02:
            self._send_bad(self._topics.reviews, '{"text":')
        else:
            self.review(f"r{self._reviews_sent}", " ".join(self._random.choices(WORDS, k=self._random.randint(1, 30))))

    def _next_label(self):
        """Sends a label.

        Half are for a review that has one already: changes, repeats, second labelers and retractions.
        """
        rng = self._random
        if rng.random() < 0.02:
            self._send_bad(self._topics.feedback, '{"id": "r1", "label": "postive"}')
            return
        recent = (self._labelled if self._labelled and rng.random() < 0.5 else self._ids)[-200:]
        self._labelled.append(review := recent[int(rng.random() * len(recent))])
        label = rng.choice(["negative", "positive", "negative", "positive", None])
        text = rng.choice([self.texts[review], None])
        self.label(review, rng.choice(LABELERS), label, text, late=rng.choice([0, 0, 0, 100]))

    def _send_bad(self, topic, value):
        self._send(topic, value, lambda sent: self.refused[topic].add((sent.partition(), sent.offset())))

    def _send(self, topic, value, arrived=None):
        """A random key spreads even one review's labels over the partitions."""
        self._producer.produce(topic, value, self._random.randbytes(4), on_delivery=partial(self._note, arrived))

    def _note(self, arrived, error, sent):
        if error:
            self._errors.append(error)
        elif arrived:
            arrived(sent)
