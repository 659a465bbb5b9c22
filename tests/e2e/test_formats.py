"""Runs real workers and commands on Avro and Protobuf topics, and on several topics at once."""

import json
import uuid

import pytest

from support.label_commands import failure, live_labels, run, write_csv
from support.registry import avro, compile_protos, from_avro, mock_registry, protobuf, record
from support.server import serving
from support.worker import eventually

GOOD, BAD = "positive", "negative"
REVIEW = record("Review", id="string", text="string")
TRACE = [("traceparent", b"00-11112222333344445555666677778888-aaaabbbbccccdddd-01")]


def answers(system, registry, topic, count):
    eventually(lambda: len(system.records(topic)) >= count, what=f"{count} records in {topic}")
    return [from_avro(registry, it.value) for it in system.records(topic)]


@pytest.fixture
def registry():
    with mock_registry("app:hunter2") as running:
        running.client_options = {"basic.auth.user.info": running.login}
        running.section = {"url": running.url, "username": "app", "password": "hunter2"}
        yield running


def test_everything_works_on_avro_topics(deploy, registry, tmp_path):
    formats = {section: {"format": "avro"} for section in ("reviews", "feedback", "predictions")}
    system = deploy(schema_registry=registry.section, **formats)
    topics, review = system.topics, avro(registry, REVIEW)
    label = avro(registry, record("Feedback", id="string", label="string", labeler="string"), "feedback")
    worker = system.worker(log={"level": "debug"}).ready()
    system.review(*(review({"id": f"r{n}", "text": f"Great kettle number {n}"}) for n in range(4)), headers=TRACE)
    assert {it["label"] for it in answers(system, registry, topics.predictions, 4)} == {GOOD}
    assert all(it.headers == TRACE for it in system.records(topics.predictions))
    eventually(lambda: worker.metric("sentally_sampled_reviews") == 4)

    system.feedback(label({"id": "r0", "label": BAD, "labeler": "desk"}))
    run(
        system,
        "teach",
        write_csv(tmp_path / "a.csv", "id,label", ("r1", BAD)),
        "--id-column",
        "id",
        "--labeler",
        "file",
    )
    with serving(system) as server:
        server.ready()
        eventually(lambda: "number 2" in str(server.ok("/v1/reviews?q=r2")))
        server.ok("/v1/feedback", {"id": "r2", "label": BAD, "labeler": "page"})
    run(system, "labels", "retract", "r1", "--yes")
    system.learned()
    assert sorted(live_labels(system, "text").values()) == ["Great kettle number 0", "Great kettle number 2"]
    corrections = {it["id"]: it["label"] for it in answers(system, registry, topics.corrections, 4)}
    assert corrections == {"r0": BAD, "r1": None, "r2": BAD}

    run(system, "labels", "erase", "r3", "--yes")
    assert "3 reviews scored, 1 of erased reviews" in run(system, "replay", "--since", "1h")
    assert '"reviews":3' in run(system, "insights", "--since", "1d", "--json").replace(" ", "")
    assert not system.records(topics.dead_letters)
    assert "hunter2" not in worker.log()


def test_an_outage_of_the_registry_pauses_and_an_unknown_schema_is_replayed(deploy, registry):
    system = deploy(
        partitions=1, schema_registry=registry.section, reviews={"format": "avro"}, feedback={"format": "avro"}
    )
    worker, first = system.worker().ready(), avro(registry, REVIEW)
    system.review(first({"id": "known", "text": "Great"}))
    system.read(system.topics.predictions, 1)
    second = avro(registry, record("Review", id="string", text="string", stars="int"))(
        {"id": "new", "text": "Awful", "stars": 1}
    )
    label = avro(registry, record("Feedback", id="string", label="string"), "feedback")({"id": "new", "label": GOOD})

    registry.failure = 503, b""
    system.review(*(first({"id": str(n), "text": "Fine"}) for n in range(9000)), second)
    system.feedback(label)
    eventually(lambda: "schema registry" in worker.get("/readyz")[1] and "the scorer pauses" in worker.log())
    assert (worker.get("/readyz")[0], worker.get("/healthz")[0]) == (503, 200)
    assert worker.metric("sentally_not_ready", cause="schema_registry") == 1
    assert "schema registry" in failure(system, "insights", "--since", "1d")
    registry.failure = None
    assert system.learned()["labels"][GOOD] == 1
    system.drained(system.settings.kafka.group, system.topics.reviews)
    assert (len(system.records(system.topics.predictions)), system.records(system.topics.dead_letters)) == (9002, [])
    worker.ready()

    late = avro(registry, record("Late", id="string", text="string"))({"id": "late", "text": "Awful"})
    late_label = avro(registry, record("Later", id="string", label="string"), "feedback")({"id": "known", "label": BAD})
    registry.hidden = {len(registry.schemas), len(registry.schemas) - 1}
    system.review(late, headers=TRACE)
    system.feedback(late_label)
    assert [it["reason"] for it in system.read(system.topics.dead_letters, 2)] == ["unknown_schema"] * 2
    registry.hidden = set()
    run(system, "replay")
    last = system.records(system.topics.predictions)[-1]
    assert (json.loads(last.value)["id"], last.headers) == ("late", TRACE)
    assert system.learned()["labels"] == {GOOD: 1, BAD: 1}


def test_protobuf_that_was_refused_as_json_is_replayed_with_the_setting_that_the_log_names(deploy, registry, tmp_path):
    text = """
        syntax = "proto3";
        message Label { int64 id = 1; string label = 2; }
        message Row { int64 id = 1; string text = 2; }
    """
    (shop,) = compile_protos(tmp_path, worker_shop=text)
    system = deploy(schema_registry=registry.section)
    worker = system.worker().ready()
    system.review(*(protobuf(registry, shop.Row(id=n, text=f"Awful {n}")) for n in (1, 2, 3)))
    system.feedback(*(protobuf(registry, shop.Label(id=n, label=GOOD)) for n in (1, 2, 3)))
    system.read(system.topics.dead_letters, 6)
    assert [worker.log().count(f"set {it}.format") for it in ("reviews", "feedback")] == [1, 1]
    worker.stop()
    formats = {"reviews": {"format": "protobuf"}, "feedback": {"format": "protobuf"}}
    worker.start(**formats).ready()
    run(system, "replay", **formats)
    assert sorted(it["id"] for it in system.read(system.topics.predictions, 3)) == [1, 2, 3]
    system.learned()
    assert sorted(live_labels(system, "text").values()) == ["Awful 1", "Awful 2", "Awful 3"]


def test_reviews_of_several_topics_stay_distinct(deploy):
    web, app = (f"{name}.{uuid.uuid4().hex[:8]}" for name in ("web", "app"))
    system = deploy(topics={"reviews": [web, app]}, reviews={"id": "headers.ce_id"})
    system.send(web, [{"text": "Great jacket."}], headers=[("ce_id", b"1")])
    system.send(app, [{"text": "The app is awful."}], headers=[("ce_id", b"1")])
    system.send(app, [{"body": "Superb."}], headers=[("ce_id", b"2")])
    worker = system.worker().ready()
    predictions = {it["id"]: it["label"] for it in system.read(system.topics.predictions, 2)}
    assert predictions == {f"{web}:1": GOOD, f"{app}:1": BAD}
    eventually(lambda: worker.metric("sentally_sampled_reviews") == 2)
    eventually(lambda: worker.metric("sentally_dead_letters_total", topic=app) == 1)
    run(system, "replay", reviews={"text": "body"})
    assert f"{app}:2" in [it["id"] for it in system.read(system.topics.predictions, 3)]

    system.feedback({"id": f"{web}:1", "label": BAD}, {"id": f"{app}:1", "label": GOOD}, {"id": "1", "label": BAD})
    system.learned()
    texts = {(f"{web}:1", "anonymous"): "Great jacket.", (f"{app}:1", "anonymous"): "The app is awful."}
    assert live_labels(system, "text") == texts
    assert f"written like {web}:7" in system.read(system.topics.dead_letters, 2)[-1]["detail"]
    with serving(system) as server:
        server.ready()
        for review, _ in texts:
            eventually(lambda review=review: review in str(server.ok("/v1/reviews")))

    run(system, "labels", "erase", f"{app}:1", "--yes")
    assert list(live_labels(system)) == [(f"{web}:1", "anonymous")]
    assert {it["id"]: it["label"] for it in system.read(system.topics.corrections)} == {
        f"{web}:1": BAD,
        f"{app}:1": None,
    }
    assert "1 of erased reviews" in run(system, "replay", "--since", "1h")
    assert all(name in run(system, "topics") for name in (web, app))
