"""Tests what labelers and operators do to a live model."""

import json
import random

import pytest

from sentally.clock import now
from sentally.service.learner.buffer import BATCH_RECORDS
from sentally_model import Model
from support.label_commands import live_labels
from support.worker import eventually

GOOD, BAD = "positive", "negative"


def test_a_label_by_id_binds_to_the_text_of_its_time_after_the_learner_moves(deploy):
    system = deploy()
    system.review({"id": 1, "title": "Wow", "text": "first words"}, timestamp_ms=(start := now() - 60_000))
    system.review({"id": 1, "text": "edited words"}, timestamp_ms=start + 20_000)
    (nameless,) = system.review({"text": "no id here"})
    first = system.worker().ready()
    system.feedback({"id": "warm-up", "text": "with its text", "label": GOOD})
    system.learned()
    second = system.worker().ready()
    assert system.learner() is first
    first.stop()
    assert not list(first.state_dir.glob("reviews*"))

    position = f"{system.topics.reviews}-{nameless.partition}-{nameless.offset}"
    system.feedback(
        {"id": "1", "label": BAD, "labeler": "early", "labeled_at": start + 10_000},
        {"id": 1, "label": GOOD, "labeler": "late"},
        {"id": position, "label": BAD},
        {"id": "warm-up", "label": BAD},
        {"id": "never sent", "label": BAD},
    )
    system.learned()
    system.review({"id": "fresh", "text": "just arrived"})
    system.feedback({"id": "fresh", "label": GOOD})
    assert system.learned()["labels"] == {BAD: 2, GOOD: 2}
    assert live_labels(system, "text") == {
        ("1", "early"): "Wow\nfirst words",
        ("1", "late"): "edited words",
        (position, "anonymous"): "no id here",
        ("warm-up", "anonymous"): "with its text",
        ("fresh", "anonymous"): "just arrived",
    }
    (letter,) = system.read(system.topics.dead_letters)
    assert (letter["reason"], letter["fields"]["id"]) == ("review_not_found", "never sent")
    assert second.metric("sentally_learner") == 1


def test_late_repeated_and_scattered_feedback_gives_the_expected_labels(deploy):
    system, rng, expected = deploy(feedback_partitions=3), random.Random(6), {}
    system.worker().ready()
    messages = [
        {"id": f"r{review}", "text": f"text {review}", "labeler": rng.choice("ab"), "labeled_at": 1_700_000_000 + n}
        | {"label": rng.choice([GOOD, BAD, None])}
        for n in range(300)
        for review in [rng.randrange(40)]
    ]
    for message in messages:
        expected[message["id"], message["labeler"]] = message["label"]
    shuffled = rng.sample(messages * 2, k=600)
    for start in range(0, 600, 50):
        system.feedback(*shuffled[start : start + 50], partition=rng.randrange(3))
    system.learned()
    in_log = {(it["id"], it["labeler"]): it["label"] for it in system.read(system.topics.labels) if "id" in it}
    assert in_log == expected


def test_revoke_takes_back_queued_work_and_other_labels_apply_again(deploy):
    system = deploy(feedback_partitions=3)
    worker = system.worker().ready()
    system.feedback(*({"id": n, "text": f"nice thing {n}", "label": GOOD, "labeler": "careful"} for n in range(10)))
    before = system.learned()
    system.feedback(*({"id": n, "text": f"nice thing {n}", "label": BAD, "labeler": "hasty"} for n in range(5, 15)))
    assert system.learned()["labels"] == {GOOD: 5, BAD: 10}
    stats = json.loads(system.cli("labels", "stats", "--json"))
    assert (stats["disagreements"], stats["labelers"]["hasty"]["labels"]) == (5, {BAD: 10})

    shown = system.cli("labels", "revoke", "--labeler", "hasty", stdin="n\n", status=1)
    assert "5 from negative to positive" in shown
    assert "5 from negative to no label" in shown
    assert system.learned()["labels"] == {GOOD: 5, BAD: 10}

    worker.stop()
    for partition, count in enumerate([100, 2 * BATCH_RECORDS + 100, 100]):
        queued = ({"text": f"queued {partition} {n}", "label": BAD, "labeler": "hasty"} for n in range(count))
        system.feedback(*queued, partition=partition)
    assert "No worker is running" in system.cli("labels", "revoke", "--labeler", "hasty", "--yes")
    worker.start().ready()
    assert system.learned()["model_fingerprint"] == before["model_fingerprint"]

    system.feedback({"text": "fixed", "label": BAD, "labeler": "hasty"}, partition=0)
    fixed = system.learned()
    worker.stop()
    system.admin.delete_groups([system.topics.learner_group])  # so all feedback, and the revoke, is read again
    worker.start().ready()
    assert system.learned()["model_fingerprint"] == fixed["model_fingerprint"]

    system.feedback({"id": "old", "text": "old", "label": BAD, "labeler": "careful", "labeled_at": "2020-01-01"})
    assert "10 retracted" in system.cli("labels", "revoke", "--labeler", "careful", "--since", "1d", "--yes")
    assert system.learned()["labels"] == {GOOD: 0, BAD: 2}


def test_an_export_restores_the_fingerprint_and_a_snapshot_predicts_as_the_workers_do(deploy, tmp_path):
    system, rng = deploy(feedback_partitions=2), random.Random(3)
    system.worker().ready()
    words = ["good", "bad", "zorbly", "flumpy", "not", "very", "slow", "cheap"]
    for _ in range(4):
        batch = (
            {"id": rng.randrange(120), "text": " ".join(rng.choices(words, k=5)), "labeler": rng.choice("abc")}
            | {"label": rng.choice([GOOD, BAD, GOOD, BAD, None]), "audit": rng.random() < 0.3}
            for _ in range(100)
        )
        system.feedback(*batch)
    before = system.learned()
    export, model_file = tmp_path / "labels.jsonl.gz", tmp_path / "snapshot.model"
    system.cli("labels", "export", export)
    assert f"{sum(before['labels'].values())} used" in system.cli("train", export, "--model", tmp_path / "m.model")
    assert "is not empty" in system.cli("labels", "restore", export, status=1)

    elsewhere = deploy()
    elsewhere.worker().ready()
    assert "is left as it is" in elsewhere.cli("labels", "export", export, status=1)
    elsewhere.cli("labels", "restore", export)
    assert elsewhere.learned()["model_fingerprint"] == before["model_fingerprint"]

    def same_version():  # the learner may write fresh constants in between
        said = system.cli("labels", "snapshot", model_file)
        system.review({"text": "not very zorbly but cheap"})
        system.drained(system.settings.kafka.group, system.topics.reviews)
        last = max(system.read(system.topics.predictions), key=lambda it: it["model_version"])
        return f"version {last['model_version']}," in said and last

    served = eventually(same_version)
    model = Model.load(model_file)
    assert model.fingerprint() == before["model_fingerprint"]
    ours = model.predict(["not very zorbly but cheap"]).probabilities[0]
    assert list(served["probabilities"].values()) == pytest.approx(ours, abs=1e-4)


def test_a_wrong_field_path_is_fixed_by_replay_and_secrets_stay_out(deploy):
    system = deploy()
    worker = system.worker().ready()
    system.review({"id": "r1", "reviewText": "lovely"}, b"[]")
    system.feedback(
        {
            "annotation": {"result": [{"value": {"choices": ["Negative"]}}], "completed_by": 4},
            "task": {"data": {"id": "r1", "text": "lovely"}},
            "project": {"token": "hunter2"},
        },
        b'{"project": {"token": "hunter2"',
    )
    system.read(system.topics.dead_letters, 4)
    paths = {"label": "annotation.result[0].value.choices[0]", "id": "task.data.id", "text": "task.data.text"}
    fixed = {"reviews": {"text": "reviewText"}, "feedback": paths | {"labeler": "annotation.completed_by"}}

    said = system.cli("replay", **fixed)
    assert all(part in said for part in ("1 reviews scored", "1 labels sent", "2 dead letters again"))
    assert [it["id"] for it in system.read(system.topics.predictions, 1)] == ["r1"]
    assert system.learned()["labels"] == {BAD: 1, GOOD: 0}
    assert live_labels(system, "text") == {("r1", "4"): "lovely"}
    assert system.cli("replay", **fixed) == "Done: 2 dead letters again.\n"
    assert "1 reviews scored" in system.cli("replay", "--since", "1h", **fixed)
    written = [*system.records(system.topics.labels), *system.records(system.topics.dead_letters)]
    assert not any(b"hunter2" in record.value for record in written)
    assert "hunter2" not in worker.log()
    assert [it.get("original") for it in system.read(system.topics.dead_letters)].count("[]") == 1


def test_replay_spares_revoked_labels_and_sends_a_permanently_failed_one_once(deploy):
    system = deploy()
    system.worker().ready()
    system.feedback(*({"id": name, "text": name, "label": "top", "labeler": name} for name in ("careless", "careful")))
    system.feedback({"id": "never sent", "label": BAD})
    for label in ("top", "flop", "top"):
        system.feedback({"id": "wavering", "text": "hm", "label": label, "labeler": "a", "labeled_at": "2020-01-01"})
    system.feedback(*({"id": "tie", "text": "so-so", "label": it, "labeled_at": "2020-01-01"} for it in ("top", BAD)))
    system.learned()
    system.cli("labels", "revoke", "--labeler", "careless", "--yes")

    for _ in range(2):
        said = system.cli("replay", "--all", feedback={"label_map": {"top": GOOD, "flop": BAD}})
        assert "6 labels sent" in said
        assert "1 since retracted or revoked" in said
        assert system.learned()["labels"] == {BAD: 1, GOOD: 2}
    assert live_labels(system, "text").keys() == {("careful", "careful"), ("wavering", "a"), ("tie", "anonymous")}


def test_of_the_rows_with_one_id_teach_makes_the_last_count(deploy, tmp_path):
    system = deploy()
    system.worker().ready()
    rows = [f"r{review},draft {draft},{GOOD if draft == 4 else BAD}\n" for draft in range(5) for review in range(20)]
    (file := tmp_path / "edits.csv").write_text("id,text,label\n" + "".join(rows))
    (later := tmp_path / "later.csv").write_text(f"id,text,label\nr0,last word,{BAD}\n")
    said = system.cli("teach", file, later, "--id-column", "id", "--labeler", "shop")
    assert "Sent 20 labels as shop.\nLeft out 81" in said
    assert system.learned()["labels"] == {BAD: 1, GOOD: 19}


def test_corrections_alone_leave_live_accuracy_to_the_audit_labels(deploy):
    system = deploy()
    workers = [system.worker(), system.worker()]
    for worker in workers:
        worker.ready()

    def verdicts(**labels):
        return sum(worker.metric("sentally_verdicts_total", **labels) for worker in workers)

    def correction(n):
        return {"id": f"c{n}", "text": f"zz{n}x " + ("fine" if n % 2 else "poor"), "label": BAD if n % 2 else GOOD}

    system.feedback(*map(correction, range(6)))
    audits = [{"id": n, "text": f"wonderful, I love it {n}", "label": GOOD, "audit": True} for n in range(4)]
    system.feedback(*audits, *audits, *(audit | {"labeler": "second"} for audit in audits))
    system.learned()
    assert verdicts(source="other") == 6
    assert verdicts(source="other", label=BAD, predicted=GOOD) > 0
    assert verdicts(source="audit") == verdicts(source="audit", label=GOOD, predicted=GOOD) == 4
