"""Tests the worker from the outside: reviews in, predictions out, and feedback in between."""

import gzip
import json
import time

from support.worker import eventually


def test_replicas_taught_a_corpus_score_it_well_and_agree(deploy, corpus):
    train, test = corpus("imdb-train.jsonl.gz"), corpus("imdb-test.jsonl.gz")
    with gzip.open(test, "rt") as lines:
        rows = [json.loads(line) for line in lines]
    truth = {row["id"]: row["label"] for row in rows}
    system = deploy(partitions=4)
    first, second = system.worker(), system.worker()
    first.ready(), second.ready()
    system.learner()

    assert "0 refused" in system.cli("teach", train)
    assert sum(system.learned()["labels"].values()) > 24_800  # the corpus repeats a few texts
    system.review(*({"id": row["id"], "text": row["text"]} for row in rows))
    predictions = {it["id"]: it["label"] for it in system.read(system.topics.predictions, len(rows))}
    assert predictions.keys() == truth.keys()
    assert sum(predictions[review] == label for review, label in truth.items()) >= 0.9 * len(rows)

    third = system.worker().ready()
    before = system.learned()
    system.feedback({"id": "extra", "text": "A zorbly film, but worth it.", "label": "positive"})
    assert system.learned()["model_fingerprint"] != before["model_fingerprint"]
    system.feedback({"id": "extra", "label": None})
    assert system.learned()["model_fingerprint"] == before["model_fingerprint"]

    def answers_by_version():
        """Each partition gets the same texts, and each replica has a partition."""
        probe, scored = f"probe-{time.monotonic()}", [it.metric("sentally_predictions_total") for it in system.workers]
        for partition in range(4):
            system.review(*({"id": f"{probe} {n}", "text": rows[n]["text"]} for n in range(50)), partition=partition)
        system.drained(system.settings.kafka.group, system.topics.reviews)
        answers = [it for it in system.read(system.topics.predictions) if it["id"].startswith(probe)]
        all_scored = all(
            it.metric("sentally_predictions_total") > n for it, n in zip(system.workers, scored, strict=True)
        )
        return all_scored and len({it["model_version"] for it in answers}) == 1 and answers

    answers = eventually(answers_by_version, 60)
    assert len({(it["id"], json.dumps(it["probabilities"])) for it in answers}) == 50
    assert third.status()["model_fingerprint"] == before["model_fingerprint"]


def test_first_start_learns_the_feedback_already_sent_before_it_scores(deploy):
    system = deploy(feedback_partitions=3)
    system.review({"id": 7, "text": "what a zorbly thing"}, b'{"text":', {"id": "after", "text": "a flumpy thing"})
    for label, word in (("negative", "zorbly"), ("positive", "flumpy")):
        system.feedback(*({"text": f"so {word}, number {n}", "label": label} for n in range(20)))
    worker = system.worker().ready()

    predictions = {it["id"]: it["label"] for it in system.read(system.topics.predictions, 2)}
    assert predictions == {7: "negative", "after": "positive"}
    assert [it["reason"] for it in system.read(system.topics.dead_letters, 1)] == ["invalid_json"]
    assert worker.status()["labels"] == {"negative": 20, "positive": 20}
    assert worker.get("/healthz")[0] == 200
    assert worker.metric("sentally_feedback_total", outcome="learned") == 40
    assert worker.metric("sentally_labels", label="negative") == 20
    assert worker.metric("sentally_model_version") >= 40
    assert eventually(lambda: worker.metric("sentally_predictions_total") == 2)
    assert worker.metric("sentally_topic_partitions", topic=system.topics.feedback) == 3

    before = system.learned()
    worker.stop()
    assert all(json.loads(line)["message"] for line in worker.log().splitlines())
    assert "zorbly" not in worker.log()
    assert "dead letters: invalid_json" in worker.log()
    assert worker.start().ready().status()["model_fingerprint"] == before["model_fingerprint"]
    assert "rebuilt" not in worker.log()
    system.review({"id": "last", "text": "fine"})
    system.drained(system.settings.kafka.group, system.topics.reviews)
    assert len(system.read(system.topics.predictions)) == 3


def test_a_source_topic_of_feedback_is_required_awaited_and_watched(deploy):
    system = deploy()
    source = {"source_topic": f"{system.topics.feedback}-source"}
    assert "-source does not exist" in system.cli("topics", "--create", status=1, feedback=source)
    system.cluster.create(source["source_topic"], 2, {})
    system.send(source["source_topic"], [{"text": "so zorbly", "label": "negative"}])
    worker = system.worker(feedback=source).ready()
    assert worker.status()["labels"]["negative"] == 1
    eventually(lambda: worker.metric("sentally_topic_partitions", topic=source["source_topic"]) == 2)
    system.admin.delete_topics([source["source_topic"]])
    eventually(lambda: "-source is gone" in worker.get("/readyz")[1])


def test_a_label_can_be_added_to_the_settings_but_not_removed_while_in_use(deploy):
    system = deploy()
    worker = system.worker().ready()
    system.feedback({"id": 1, "text": "great", "label": "Positive"}, {"id": 2, "text": "so so", "label": "neutral"})
    assert system.learned()["labels"] == {"negative": 0, "positive": 1}

    version = system.log_version()
    three = {"labels": "negative,neutral,positive"}
    worker.stop()
    worker.start(model=three).ready()
    eventually(lambda: system.log_version() > version)  # the constants for the new recipe
    assert "other [model] settings" in system.cli("labels", "snapshot", "old.model", status=1)
    assert "1 labels sent" in system.cli("replay", model=three)
    assert system.learned()["labels"] == {"negative": 0, "neutral": 1, "positive": 1}

    worker.stop()
    assert "lacks neutral" in worker.start(model={"labels": "negative,positive"}).refusal()


def test_each_transactional_producer_begins_with_an_abort_marker_on_all_that_it_writes(deploy):
    system = deploy(kafka={"delivery": "exactly-once"})
    system.worker().ready()
    for name in (system.topics.predictions, system.topics.audit, system.topics.labels):
        topic = system.cluster.require(name)
        eventually(lambda topic=topic: all(system.cluster.end_offsets(topic).values()))
        assert system.records(name) == []
