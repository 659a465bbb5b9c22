"""Tests that the learner goes on under a slow index, large texts and a write quota."""

import random
import subprocess
import sys

import pytest

from sentally.broker.java import java_command
from support.held_index import worker_with_held_index
from support.label_commands import live_labels, run, write_csv
from support.worker import Deployment, eventually

GOOD, BAD = "positive", "negative"


def long_text(number, size):
    words = random.Random(number).choices(["good", "bad", "not", "kettle", "slow", "lovely"], k=50)
    return (f"review {number} " + " ".join(words) * (size // 100))[:size]


def peak_megabytes(worker):
    with open(f"/proc/{worker.process.pid}/status") as status:  # noqa: PTH123
        return int(status.read().partition("VmHWM:")[2].split()[0]) / 1000


def test_labels_that_wait_for_the_index_hold_nothing_up_and_survive_a_crash(deploy, tmp_path):
    system = deploy(kafka={"session_timeout_seconds": 3})
    (hold := tmp_path / "hold").touch()
    worker = system.worker(worker_with_held_index(hold)).ready()
    system.review(*({"id": n, "text": f"review {n}"} for n in range(4)))
    system.feedback(
        {"id": 0, "label": GOOD, "labeler": "careful"},
        {"id": 1, "label": BAD, "labeler": "hasty"},
        {"id": "never sent", "label": GOOD},
        {"id": 2, "text": "review 2", "label": BAD, "labeler": "hasty"},
        {"id": 3, "text": "review 3", "label": GOOD, "labeler": "careful"},
        {"id": 3, "label": "postive"},
    )
    eventually(lambda: len(live_labels(system)) == 2, 30, "the labels with text are learned")
    assert "2 retracted" in run(system, "labels", "revoke", "--labeler", "hasty", "--yes")
    assert live_labels(system) == {("3", "careful"): GOOD}

    worker.kill()
    hold.unlink()
    worker.start().ready()
    system.learned()
    assert live_labels(system, "text") == {("0", "careful"): "review 0", ("3", "careful"): "review 3"}
    assert not any(it.get("text") == "review 1" for it in system.read(system.topics.labels))
    assert [it["reason"] for it in system.read(system.topics.dead_letters)] == ["unknown_label", "review_not_found"]


@pytest.mark.skipif(sys.platform != "linux", reason="reads the peak from /proc")
@pytest.mark.parametrize(("count", "size"), [(120, 900_000), pytest.param(2000, 100_000, marks=pytest.mark.long)])
def test_memory_does_not_grow_with_the_texts_of_a_batch(deploy, count, size):
    system = deploy()
    worker = system.worker().ready()
    for number in range(count):
        system.review({"id": number, "text": long_text(number, size)})
    for label in (GOOD, BAD):
        system.feedback(*({"id": number, "label": label, "audit": True} for number in range(count)))
        assert system.learned()["labels"][label] == count
    system.feedback(*({"id": number, "label": None} for number in range(0, count, 2)))
    run(system, "labels", "revoke", "--labeler", "anonymous", "--yes")
    assert system.learned()["labels"] == {GOOD: 0, BAD: 0}
    print(f"peak: {peak_megabytes(worker):.0f} MB")
    assert peak_megabytes(worker) < 600


@pytest.mark.long
@pytest.mark.timeout(900)
@pytest.mark.parametrize("reviews", [0, 100_000], ids=["alone", "beside a busy scorer"])
def test_a_write_quota_slows_the_learner_and_does_not_stop_it(own_broker, tmp_path, reviews):
    with Deployment(own_broker.address, tmp_path) as system:
        worker = system.worker().ready()
        worker.stop()
        system.review(*({"id": n, "text": "fine"} for n in range(reviews)))
        system.feedback(*({"id": n, "text": long_text(n, 1500), "label": GOOD} for n in range(2000)))
        system.feedback(*({"id": f"large {n}", "text": long_text(n, 980_000), "label": BAD} for n in range(2)))
        quota = ["--alter", "--add-config", "producer_byte_rate=100000", "--client-defaults"]
        tool = [*java_command(), "kafka.admin.ConfigCommand", "--bootstrap-server", own_broker.address]
        subprocess.run([*tool, *quota], check=True, cwd=tmp_path)
        worker.start()
        assert system.learned(400)["labels"] == {GOOD: 2000, BAD: 2}
        rows = ((long_text(n, 1500), BAD) for n in range(3000, 4500))
        assert "1,500 learned" in run(system, "teach", write_csv(tmp_path / "more.csv", "text,label", *rows))
