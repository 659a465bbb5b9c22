"""Tests a feedback topic that loses its last records and grows again while no learner runs."""

import os

from sentally.kafka.batches.headers import intact_batches
from support.label_commands import live_labels
from support.worker import Deployment


def label(system, ids):
    for review in ids:
        system.feedback({"id": review, "text": f"the text of {review}", "label": "positive"})


def test_a_new_learner_goes_on_where_the_new_feedback_begins(own_broker, tmp_path):
    with Deployment(own_broker.address, tmp_path) as system:
        worker = system.worker().ready()
        label(system, "abcd")
        system.learned()
        worker.stop()

        own_broker.kill()
        (path,) = (own_broker.data_dir / "data" / f"{system.topics.feedback}-0").glob("*.log")
        os.truncate(path, next(it.start for it in intact_batches(path.read_bytes()) if it.base_offset == 2))
        own_broker.start()
        system.reconnect()
        label(system, "xyz")

        worker.start().ready()
        system.learned()
        assert sorted(review for review, _ in live_labels(system)) == list("abcdxyz")
