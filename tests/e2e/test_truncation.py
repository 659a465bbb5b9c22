"""Tests topics that lose their last records and grow again, and a label log that is damaged on disk."""

import os
import shutil

import pytest

from sentally.admin.local_replica import read_state
from sentally.kafka.batches.headers import intact_batches
from sentally.labellog.checkpoints import LogTail
from sentally.service.follower.reader import has_diverged
from support.segments import flip, overwrite_batch
from support.worker import Deployment, eventually


def truncate(broker, topic, offset):
    """Cuts a stopped broker's partition at this offset, as a power failure does to what was not yet on disk."""
    (path,) = (broker.data_dir / "data" / f"{topic}-0").glob("*.log")
    os.truncate(path, next(it.start for it in intact_batches(path.read_bytes()) if it.base_offset >= offset))


def end_of(system, name):
    return sum(system.cluster.end_offsets(system.cluster.require(name), committed=False).values())


def label(system, *ids):
    for review in ids:
        system.feedback({"id": review, "text": f"the text of {review}", "label": "positive"})
        system.learned()


def review(system, ids):
    for number in ids:
        system.review({"id": number, "text": "fine"})


def predicted(system, count):
    system.read(system.topics.predictions, count)
    system.drained(system.settings.kafka.group, system.topics.reviews)
    return [it["id"] for it in system.read(system.topics.predictions)]


def test_after_reviews_are_truncated_a_scorer_goes_on_where_the_new_ones_begin(own_broker, tmp_path):
    """One scorer runs through it. The other is stopped until its topic has grown past the committed offset."""
    with (
        Deployment(own_broker.address, tmp_path / "running", partitions=1) as running,
        Deployment(
            own_broker.address, tmp_path / "stopped", partitions=1, kafka={"delivery": "exactly-once"}
        ) as stopped,
    ):
        for system in (running, stopped):
            system.worker()
            review(system, range(30))
        assert predicted(running, 30) == predicted(stopped, 30)
        stopped.workers[0].stop()

        own_broker.kill()
        for system in (running, stopped):
            truncate(own_broker, system.topics.reviews, 20)
        own_broker.start()
        for system, count in ((running, 5), (stopped, 15)):
            system.reconnect()
            review(system, range(100, 100 + count))
        stopped.workers[0].start()
        for system, count in ((running, 5), (stopped, 15)):
            assert predicted(system, 30 + count) == [*range(30), *range(100, 100 + count)]
            assert "has lost its records from offset 20 on" in system.workers[0].log()


@pytest.mark.parametrize("loss", ["restored backup", pytest.param("power failure", marks=pytest.mark.long)])
def test_a_replica_refuses_a_label_log_that_was_cut_and_has_grown_past_it(own_broker, tmp_path, loss):
    """A backup takes the leader epochs back too, so that only the checksums tell."""
    data, backup = own_broker.data_dir / "data", tmp_path / "backup"
    with Deployment(own_broker.address, tmp_path, kafka={"session_timeout_seconds": 3}) as system:
        if loss == "restored backup":
            system.cli("topics", "--create")
            own_broker.stop()
            shutil.copytree(data, backup, ignore=shutil.ignore_patterns("*index"))
            own_broker.start()
            system.reconnect()
        stopped, running = system.worker().ready(), system.worker().ready()
        label(system, "lost")
        stopped.stop()
        position = end_of(system, system.topics.labels)

        own_broker.kill()
        if loss == "restored backup":
            shutil.rmtree(data)
            backup.rename(data)
        else:
            truncate(own_broker, system.topics.labels, 1)
        own_broker.start()
        system.reconnect()
        assert "may be the last copy" in running.refusal()
        system.worker().ready()
        label(system, *"abc")
        assert end_of(system, system.topics.labels) > position

        assert "has others in their place" in stopped.start().refusal()
        with read_state(stopped.state_dir) as store:
            epoch_alone = LogTail(LogTail.of(store.metadata()).leader_epoch)
        log = system.cluster.require(system.topics.labels)
        assert has_diverged(system.settings.kafka, log, position, epoch_alone) == (loss == "power failure")
        system.cli("labels", "export", "--state-dir", stopped.state_dir, "saved.jsonl")
        assert "the text of lost" in (tmp_path / "saved.jsonl").read_text()


def test_a_damaged_label_log_is_named_and_never_read_past(deploy, bootstrap):
    system = deploy()
    first = system.worker().ready()
    label(system, "kept")
    system.feedback({"id": "kept", "label": None})
    label(system, "later")
    retraction = [it.offset for it in system.records(system.topics.labels) if b"kept" in it.key][-1]
    overwrite_batch(bootstrap, system.topics.labels, retraction, flip(80))

    second = system.worker()
    eventually(lambda: "is damaged at offset" in (second.status().get("problem") or ""))
    assert (second.get("/readyz")[0], first.get("/readyz")[0]) == (503, 200)

    overwrite_batch(bootstrap, system.topics.labels, retraction, flip(80))  # whole again, as on another broker
    second.ready()
    assert system.learned()["labels"] == {"negative": 0, "positive": 1}
