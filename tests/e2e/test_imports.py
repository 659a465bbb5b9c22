"""Tests labels that come from files and from other systems, and what happens when they come again."""

from sentally.clock import now
from support.label_commands import failure, live_labels, run, write_csv
from support.worker import eventually

GOOD, BAD = "positive", "negative"
HOUR = 3_600_000


def test_teaching_a_file_again_doubles_nothing_and_undoes_nobodys_work(deploy, tmp_path):
    system = deploy()
    system.worker().ready()
    rows = [(f"r{n}", f"thing number {n}", GOOD) for n in range(4)]
    file = write_csv(tmp_path / "shop.csv", "review_id,text,label", *rows)
    assert "4 learned" in run(system, "teach", file)
    before = system.learned()
    assert "--id-column" in failure(system, "labels", "retract", "r0", "--yes")
    assert "shop.cvs" in failure(system, "labels", "revoke", "--labeler", "shop.cvs", "--yes")

    assert "4 moved" in run(system, "teach", file, "--id-column", "review_id")
    assert "4 unchanged" in run(system, "teach", file)
    assert system.learned()["model_fingerprint"] == before["model_fingerprint"]

    system.feedback({"id": "r1", "label": BAD, "labeler": "support"})
    assert "1 retracted" in run(system, "labels", "retract", "r0", "--yes")
    run(system, "teach", file, "--id-column", "review_id")
    run(system, "teach", file, "--id-column", "review_id", "--labeler", "copy")
    assert system.learned()["labels"] == {GOOD: 2, BAD: 1}
    assert "r0" not in {review for review, _ in live_labels(system)}

    run(system, "labels", "revoke", "--labeler", "copy", "--yes")
    assert "3 learned" in run(system, "teach", file, "--id-column", "review_id", "--labeler", "copy")

    system.review({"id": "r9", "text": "known only to the topic"})
    ids = write_csv(tmp_path / "ids.csv", "id,label", ("r9", BAD), ("r10", BAD))
    assert "1 learned, 1 refused (1 review_not_found" in run(system, "teach", ids, "--id-column", "id")


def test_feedback_that_is_read_again_changes_no_label(deploy):
    system = deploy()
    worker = system.worker().ready()
    soon = now() + 2000  # a local time east of UTC, which has passed by the second reading

    def label(review, label, labeler, **more):
        return {"id": review, "text": f"about {review}", "label": label, "labeler": labeler, **more}

    system.feedback(label("corrected", GOOD, "a", labeled_at=soon), label("retracted", GOOD, "a", labeled_at=soon))
    system.feedback(label("corrected", BAD, "b"), label("retracted", None, "a"), label("revoked", GOOD, "slow clock"))
    run(system, "labels", "revoke", "--labeler", "slow clock", "--yes")
    system.feedback(label("after the revoke", BAD, "slow clock"), timestamp_ms=now() - HOUR)
    before = system.learned()
    assert before["labels"] == {GOOD: 0, BAD: 2}

    worker.stop()
    system.admin.delete_groups([system.topics.learner_group])
    eventually(lambda: now() > soon)
    worker.start().ready()
    assert system.learned()["model_fingerprint"] == before["model_fingerprint"]


def test_another_systems_topic_is_only_read_and_its_snapshots_undo_nothing(deploy):
    system = deploy()
    source = f"{system.topics.feedback}-ratings"
    system.cluster.create(source, 2, {})
    paths = {"id": "after.review", "text": "after.body", "label": "after.stars", "labeler": "after.by"}
    system.sections["feedback"] = paths | {"source_topic": source, "stars": True}

    def send_ratings(op, reviews, by):
        rows = ({"review": review, "body": f"about {review}", "stars": 5, "by": by} for review in reviews)
        system.send(source, ({"op": op, "before": None, "after": row, "source": {}} for row in rows))

    def learned():
        system.drained(system.topics.learner_group, source)
        return system.learned()["labels"]

    run(system, "topics", "--create")
    send_ratings("r", range(300), "bot")
    send_ratings("c", [1000, 1001], "buyer")
    assert "No worker" in run(system, "labels", "revoke", "--labeler", "bot", "--yes")
    system.worker().ready()
    assert learned() == {GOOD: 2, BAD: 0}

    system.feedback({"id": 1000, "label": BAD, "labeler": "support"})
    system.learned()
    send_ratings("r", range(300), "bot")
    send_ratings("r", [1000, 1001], "buyer")
    assert learned() == {GOOD: 1, BAD: 1}
    assert "2 retracted" in run(system, "labels", "revoke", "--labeler", "buyer", "--yes")
    assert len(system.records(source)) == 604


def test_replay_refuses_to_predict_with_another_model_than_the_workers(deploy):
    system = deploy()
    worker = system.worker(model={"preset": "multinomial"}).ready()
    system.review({"id": "r1", "text": "lovely"})
    system.feedback({"text": "lovely", "label": GOOD})
    system.learned()
    assert "--config" in failure(system, "replay", "--since", "1h")
    assert "1 reviews scored" in run(system, "replay", "--since", "1h", model=worker.settings["model"])
