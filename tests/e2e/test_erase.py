"""Tests that an erased or retracted text goes away, and stays away."""

import json
import shutil

from sentally.admin.feedback_sender import open_sender
from sentally.labeling.queue import open_queue
from sentally.labeling.session import Labeler, LabelingSession
from support.commands import sentally
from support.label_commands import live_labels, run, write_csv
from support.worker import eventually

GOOD, BAD = "positive", "negative"
SECRET, UNLABELLED_SECRET = "my phone is zero-seven-zorbly", "I live at\nnine Zorbly Road"


def on_disk(worker, part):
    return any(part in file.read_bytes() for file in list(worker.state_dir.iterdir()) if file.exists())


def test_an_erased_text_is_never_written_again(deploy, tmp_path):
    system = deploy(feedback_partitions=2, audit={"sample_share": 0, "uncertain_share": 0})
    worker = system.worker().ready()
    system.review({"id": "r2", "title": "Moved", "text": UNLABELLED_SECRET.replace("\n", "\r\n")})
    system.review({"id": "r1", "body": SECRET}, {"id": "r5", "text": SECRET})
    system.feedback(
        {"id": "r1", "text": SECRET, "label": BAD, "labeler": "a"},
        {"id": "copy", "text": SECRET, "label": GOOD, "labeler": "b"},
        {"id": "kept", "text": "stays as it is", "label": GOOD},
        {"id": "r1", "text": SECRET, "label": "flop", "labeler": "c"},
    )
    system.learned()
    file = write_csv(tmp_path / "old.csv", "text,label", (SECRET, BAD), (f'"{UNLABELLED_SECRET}"', BAD))
    run(system, "teach", file)
    run(system, "labels", "export", tmp_path / "before.jsonl")
    system.read(system.topics.dead_letters, 2)

    (ids := tmp_path / "ids.txt").write_bytes("\ufeffr2\r\n\r\nunheard of\r\n".encode())
    said = run(system, "labels", "erase", "r1", "--file", ids, "--yes")
    assert "3 labels taken back" in said
    assert "no text was found: unheard of" in said
    assert f"{system.topics.reviews}: up to 14 days" in said
    assert live_labels(system) == {("kept", "anonymous"): GOOD}
    eventually(lambda: not on_disk(worker, b"orbly"))

    system.feedback(
        {"id": "r1", "text": "edited zorbly", "label": BAD},
        {"id": "another copy", "text": SECRET, "label": BAD},
        {"id": "r5", "label": BAD},
        {"text": SECRET, "label": "flop"},
    )
    names = [name for _, name in system.topics]
    starts = {name: system.cluster.end_offsets(system.cluster.require(name)) for name in names}
    starts[system.topics.dead_letters] = dict.fromkeys(starts[system.topics.dead_letters], 0)
    system.learned()
    letters = system.read(system.topics.dead_letters)[2:]
    assert [it["reason"] for it in letters] == ["erased"] * 4
    assert "orbly" not in json.dumps(letters)

    starts[system.topics.dead_letters] = system.cluster.end_offsets(system.cluster.require(system.topics.dead_letters))
    assert "Left out 2" in run(system, "teach", file, "--labeler", "again")
    assert "Left out 3" in run(system, "labels", "restore", tmp_path / "before.jsonl", "--merge")
    assert "of erased reviews" in run(system, "replay", "--all", feedback={"label_map": {"flop": BAD}})
    worker.stop()
    system.admin.delete_groups([system.topics.learner_group])  # so that all feedback is delivered again
    worker.start().ready()
    assert system.learned()["labels"] == {GOOD: 1, BAD: 0}
    assert not [it for name in names for it in system.records(name, starts[name]) if b"orbly" in it.value]

    system.send(system.topics.audit, [{"id": "r5", "text": SECRET}, {"id": "next", "text": "harmless"}])
    with open_queue(system.settings) as queue, open_sender(system.settings) as sender:
        assert eventually(LabelingSession(Labeler(queue, sender, "ann")).current).id == "next"

    run(system, "labels", "export", tmp_path / "after.jsonl")
    assert "orbly" not in (tmp_path / "after.jsonl").read_text()
    elsewhere = deploy()
    elsewhere.worker().ready()
    run(elsewhere, "labels", "restore", tmp_path / "after.jsonl")
    elsewhere.feedback({"id": "r1", "text": "anything", "label": BAD}, {"text": UNLABELLED_SECRET, "label": BAD})
    assert elsewhere.learned()["labels"] == {GOOD: 1, BAD: 0}


def test_an_earlier_export_does_not_bring_an_erased_review_into_a_new_log(deploy, tmp_path):
    system = deploy()
    worker = system.worker().ready()
    system.feedback(*({"id": name, "text": SECRET, "label": BAD} for name in ("r1", "copy")))
    system.feedback({"id": "kept", "text": "stays as it is", "label": GOOD})
    system.learned()
    run(system, "labels", "export", tmp_path / "before.jsonl")
    assert "--yes" in sentally("labels", "erase", "--file", "-", stdin="r1\n").output
    assert "labels export" in run(system, "labels", "erase", "--file", "-", "--yes", stdin="r1\n")
    system.feedback({"id": "lost", "text": "not in the export", "label": BAD})
    system.learned()

    worker.stop()
    system.admin.delete_topics([system.topics.labels])
    eventually(lambda: not system.cluster.describe(system.topics.labels))
    shutil.rmtree(worker.state_dir)
    worker.start().ready()
    starts = system.cluster.end_offsets(system.cluster.require(system.topics.feedback))
    assert "Left out 2" in run(system, "labels", "restore", tmp_path / "before.jsonl")
    assert live_labels(system) == {("kept", "anonymous"): GOOD}
    assert not [it for it in system.records(system.topics.feedback, starts) if b"orbly" in it.value]

    def published():
        return {it["id"]: it["label"] for it in system.read(system.topics.corrections)}

    eventually(lambda: published() == {"r1": None, "copy": None, "kept": GOOD, "lost": None})


def test_a_retracted_text_leaves_the_state_folder_and_a_quiet_log(deploy):
    system = deploy()
    system.cluster.create(system.topics.labels, 1, {"cleanup.policy": "compact", "max.compaction.lag.ms": "8000"})
    worker = system.worker().ready()
    system.learner()
    system.feedback(*({"id": "r", "text": SECRET, "label": BAD, "labeler": name} for name in "ab"))
    system.learned()
    eventually(lambda: on_disk(worker, b"zorbly"))
    assert "2 retracted" in run(system, "labels", "retract", "r", "--yes")
    eventually(lambda: not on_disk(worker, b"zorbly"))

    def in_log():
        return any(b"zorbly" in record.value for record in system.records(system.topics.labels))

    eventually(lambda: not in_log(), 40, "the text leaves the log")
    system.worker().ready()
    assert system.learned()["labels"] == {GOOD: 0, BAD: 0}
