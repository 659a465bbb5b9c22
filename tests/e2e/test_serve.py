"""Tests the HTTP API of real servers, beside a real worker."""

import json
import socket
import ssl
from contextlib import closing
from http.client import HTTPConnection, HTTPSConnection
from urllib.parse import quote, urlencode

import pytest
import trustme
from kafka import TopicPartition

from sentally.settings import load_settings
from sentally.web import label_studio
from sentally.web.api.predict import Prediction
from support.label_commands import live_labels, run
from support.programs import ROOT
from support.server import Server, serving, token_of, write_tokens
from support.worker import Deployment, eventually

pytestmark = pytest.mark.xdist_group("serve")
GOOD, BAD = "positive", "negative"


@pytest.fixture(scope="module")
def system(bootstrap, tmp_path_factory):
    folder = tmp_path_factory.mktemp("serve")
    sections = {
        "serve": {"tokens_file": write_tokens(folder, app="predict", desk="label", studio="label", boss="admin")},
        "reviews": {"pass_through": "product"},
        "aspects": {"builtin": "shop"},
        "scoring": {"explain": True},
        "audit": {"sample_share": 0, "uncertain_share": 0},
    }
    with Deployment(bootstrap, folder, **sections) as system:
        system.worker().ready()
        yield system


@pytest.fixture(scope="module")
def server(system):
    """Has the worker's own state folder and port in its settings."""
    with serving(system, **system.workers[0].settings) as server:
        yield server.ready()


def labels_of(system, review):
    system.learned()
    return {labeler: label for (name, labeler), label in live_labels(system).items() if name == review}


def found(server, **query):
    return [review["id"] for review in server.ok(f"/v1/reviews?{urlencode(query)}", login="desk")["reviews"]]


def test_a_prediction_is_the_workers_at_that_version(system, server):
    texts = [
        "Great battery, but the delivery was slow",
        "Gefällt mir nicht",
        "zonked",
        "qwzx",
        "cut \ud83d",
        "ok " * 90_000,
    ]
    server.ok("/v1/feedback", {"text": "zonked", "label": BAD}, "desk")
    system.learned()

    def at_one_version():
        before = len(system.records(system.topics.predictions))
        system.review(*(json.dumps({"id": f"p{n}", "text": it}).encode() for n, it in enumerate(texts)), partition=0)
        newest = {it.pop("id"): it for it in system.read(system.topics.predictions, before + len(texts))}
        theirs, ours = [newest[f"p{n}"] for n in range(len(texts))], server.ok("/v1/predict", {"texts": texts}, "app")
        return len({it["model_version"] for it in theirs + ours["predictions"]}) == 1 and (theirs, ours["predictions"])

    theirs, ours = eventually(at_one_version)
    assert theirs == [it | {"product": None} for it in ours]
    assert (ours[2]["label"], ours[0].keys()) == (BAD, Prediction.model_fields.keys())
    assert "explanation" not in server.ok("/v1/predict", {"texts": [""], "explain": False}, "app")["predictions"][0]
    assert server.ok("/v1/predict", {"texts": []}, "app") == {"predictions": []}


def test_every_route_needs_a_login_with_its_role(server):
    routes = {(path, method) for path, methods in server.ok("/openapi.json")["paths"].items() for method in methods}

    def refused(login):
        statuses = {path: server.call(path, {} if method == "post" else None, login)[0] for path, method in routes}
        return {path for path, status in statuses.items() if status == (403 if login else 401)}

    assert refused(None) == {path for path, _ in routes}
    assert refused(None) - refused("app") == {"/v1/predict", "/v1/status"}
    assert refused("desk") == {"/v1/quality", "/v1/revoke", "/v1/revoke/preview"}
    assert refused("boss") == set()


@pytest.mark.parametrize(
    ("path", "body", "status", "cause"),
    [
        ("predict", b'{"texts": ["hunter2', 422, "not JSON"),
        ("predict", {"texts": "hunter2"}, 422, "not like"),
        ("predict", {"texts": ["hunter2", 7]}, 422, "not like"),
        ("predict", {"texts": ["a"] * 1001}, 413, "1,000"),
        ("predict", bytes(5 << 20), 413, "4 MiB"),
        ("feedback", b"[" * 100_000, 422, "not JSON"),
        ("feedback", b"\xff", 422, "not JSON"),
        ("feedback", [{"id": 1, "label": GOOD}, {"id": 2, "label": "hunter2"}], 422, "Message 2: the label is not"),
        ("feedback", b'{"id": 1, "label": NaN}', 422, "no label"),
        ("feedback", ["hunter2"], 422, "not an object"),
        ("feedback", [{"id": 1, "label": GOOD}] * 1001, 413, "1,000"),
        ("feedback", {"text": "hunter2 " * 130_000, "label": GOOD}, 413, "larger"),
        ("feedback", {"action": "ANNOTATIONS_DELETED", "annotations": 7}, 422, "no list"),
        ("queue/next", {"language": "hunter2"}, 422, "language"),
        ("queue/decide", {"place": "0:999", "label": GOOD}, 410, "no longer"),
        ("queue/decide", {"place": "0:0", "label": "hunter2"}, 422, "not one of"),
        ("revoke", {"labeler": "cut \ud83d"}, 422, "labeler"),
        ("reviews?label=hunter2", None, 422, "not one of"),
        ("reviews?before=" + "9" * 30, None, 422, "before"),
        ("reviews/hunter2", None, 404, "No recent"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_bad_input_is_refused_with_its_cause_and_nothing_is_sent(system, server, path, body, status, cause):
    topic = system.cluster.require(system.topics.feedback)
    before = system.cluster.end_offsets(topic)
    got, answer = eventually(lambda: (it := server.call(f"/v1/{path}", body, "boss"))[0] != 503 and it)
    assert (got, cause in answer["detail"]) == (status, True), answer
    assert "hunter2" not in answer["detail"] + server.log()
    assert system.cluster.end_offsets(topic) == before


def test_endless_headers_are_cut_off(server):
    with closing(HTTPConnection("127.0.0.1", server.port)) as whole:
        whole.request("GET", "/healthz", headers={"X-Long": "x" * 70_000})
        assert whole.getresponse().status == 400
    with socket.create_connection(("127.0.0.1", server.port)) as connection, pytest.raises(ConnectionError):
        connection.sendall(b"GET / HTTP/1.1\r\nX-Long: " + b"a" * (64 << 20))


def test_feedback_is_in_kafka_when_it_is_acknowledged_and_goes_under_the_login(system, server):
    system.review({"id": "a/b ü", "title": "Hm", "text": "a plain thing", "product": 7})
    server.has_review(quote("a/b ü", safe=""), "desk")
    messages = [{"id": "a/b ü", "label": "NEG", "labeler": "boss"}, {"text": "old", "label": GOOD, "labeled_at": 86400}]
    assert server.ok("/v1/feedback", messages, "desk") == {"accepted": 2}
    by_id, old = system.read(system.topics.feedback)[-2:]
    assert (by_id, old["labeled_at"]) == ({"id": "a/b ü", "label": BAD, "labeler": "desk"}, "1970-01-02T00:00:00.000Z")

    review = eventually(lambda: (it := server.ok(f"/v1/reviews/{quote('a/b ü')}", login="desk"))["labels"] and it)
    assert (review["text"], review["fields"], review["prediction"]["label"]) == (
        "Hm\na plain thing",
        {"product": 7},
        BAD,
    )
    assert [(it["labeler"], it["label"]) for it in review["labels"]] == [("desk", BAD)]
    assert server.ok(f"/v1/reviews/{old['id']}", login="desk")["text"] == "old"  # labelled, and never on the topic


def test_finding_by_label_goes_by_what_holds_now_and_pages_through_all(system, server):
    system.review(*({"id": f"f{n}", "text": f"nice frobnitz {n}", "product": f"P{n % 2}"} for n in range(45)))
    eventually(lambda: len(found(server, q="frobnitz", field="product", value="p0")) == 20)
    for number in range(45):
        server.has_review(f"f{number}", "desk")
    ids, more = [], 2**63 - 1
    while more:
        page = server.ok(f"/v1/reviews?q=frobnitz&label={GOOD}&before={more}", login="desk")
        ids, more = ids + [it["id"] for it in page["reviews"]], page["more"]
    assert sorted(ids) == sorted(f"f{n}" for n in range(45))
    assert found(server, q="f7", label=BAD) == ["f7"]

    lessons = {"nice frobnitz": BAD, "plain widget": GOOD}
    taught = [{"text": f"{text} x{n}", "label": label} for n in range(100) for text, label in lessons.items()]
    server.ok("/v1/feedback", taught, "desk")
    server.ok("/v1/feedback", {"id": "f3", "text": "nice frobnitz 3", "label": GOOD}, "desk")
    eventually(lambda: found(server, q="frobnitz", label=GOOD) == ["f3"])


def test_label_studios_events_label_change_skip_and_delete(system, server):
    def event(action, number, label, user=4, **more):
        annotation = {"id": number, "task": 1, "completed_by": user, "result": [{"value": {"choices": [label]}}]}
        task = {"id": 1, "data": {"id": "ls", "text": "Oh.", "audit": True}}
        return {"action": action, "annotation": annotation | more, "task": task, "project": {"token": "hunter2"}}

    def after(*events):
        for it in events:
            server.ok("/v1/feedback", it, "studio")
        return labels_of(system, "ls")

    def deleted(*numbers):
        return {"action": "ANNOTATIONS_DELETED", "annotations": [{"id": number} for number in numbers]}

    bulk = event("ANNOTATIONS_CREATED", 2, "Positive", user=5)
    bulk |= {"annotation": [bulk["annotation"]], "task": [bulk["task"]]}
    skip, other = event("ANNOTATION_CREATED", 3, "Positive", user=6, was_cancelled=True), {"action": "PROJECT_UPDATED"}
    assert after(event("ANNOTATION_CREATED", 1, "Negative"), bulk, skip, other) == {"studio/4": BAD, "studio/5": GOOD}
    assert after(event("ANNOTATION_UPDATED", 1, "Positive"), deleted(2, 3, 99)) == {"studio/4": GOOD}
    assert after(event("ANNOTATION_CREATED", 4, "Negative"), deleted(1)) == {"studio/4": BAD}
    assert after(event("ANNOTATION_UPDATED", 4, "Negative", was_cancelled=True)) == {}
    assert not [it for it in system.records(system.topics.feedback) if b"hunter2" in it.value]
    assert load_settings(ROOT / "config" / "label-studio.toml").feedback == label_studio.PATHS


def test_its_copy_obeys_erase_tombstones_and_retention(system, server):
    secret = "The zorblyquux was terrible"
    system.review(*({"id": f"e1{'0' * n}", "text": secret} for n in range(30)), partition=1)
    system.review({"id": "deleted", "text": "short-lived"}, key=b"k", partition=1)
    (last,) = system.review({"id": "expired", "text": "short-lived"}, partition=1)
    server.has_review("expired", "desk")

    def on_disk():
        files = [it for it in (system.workers[0].state_dir / "serve").iterdir() if it.name.startswith("reviews")]
        return b"".join(file.read_bytes() for file in files)

    def quoted():
        return "zorblyquux" in json.dumps(eventually(lambda: server.ok("/v1/insights", login="desk")["analysis"]))

    assert b"orblyquu" in on_disk()
    eventually(quoted)
    run(system, "labels", "erase", "e1", "--yes")
    eventually(lambda: b"orblyquu" not in on_disk())
    assert not quoted()
    assert server.call("/v1/feedback", {"id": "e9", "text": secret, "label": BAD}, "desk")[0] == 410

    system.review({"id": "e3", "text": secret}, partition=1)
    system.review(None, key=b"k", partition=1)
    eventually(lambda: found(server, q="short-lived") == ["expired"])
    assert (found(server, q="zorblyquux"), b"orblyquu" in on_disk()) == ([], False)
    system.admin.delete_records({TopicPartition(system.topics.reviews, 1): last.offset + 1})
    eventually(lambda: found(server, q="short-lived") == [])


@pytest.mark.parametrize(
    ("serve", "cause"), [({"host": "0.0.0.0"}, "tokens_file"), ({"allowed_hosts": "a.example"}, "tokens_file")]
)
def test_it_refuses_to_be_reachable_without_logins(bootstrap, tmp_path, serve, cause):
    assert cause in Server(tmp_path, {"kafka": {"bootstrap_servers": bootstrap}, "serve": serve}).start().refusal()


def test_a_second_server_keeps_only_the_newest_reviews_and_serves_them_over_tls(system, server, tmp_path):
    authority, pem = trustme.CA(), tmp_path / "server.pem"
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(pem)
    authority.configure_trust(context := ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT))
    system.review(*({"id": f"n{n}", "text": "one of many"} for n in range(200)))
    with serving(system, "second", serve={"tls_cert_file": pem, "recent_reviews": 10}) as second:

        def kept():
            with closing(HTTPSConnection("127.0.0.1", second.port, context=context)) as connection:
                connection.request("GET", "/v1/reviews", headers={"Authorization": f"Bearer {token_of('desk')}"})
                answer = json.load(connection.getresponse())
                return answer.get("reading") is False and answer["reviews"]

        eventually(lambda: "https://" in second.log())
        assert [it["text"] for it in eventually(kept)] == ["one of many"] * 10
        second.stop()


def test_in_an_outage_feedback_is_refused_and_predictions_go_on(own_broker, tmp_path):
    label = {"id": "r1", "text": "fine", "label": GOOD}
    with Deployment(own_broker.address, tmp_path) as system:
        run(system, "topics", "--create")
        with serving(system) as server:
            server.ready().ok("/v1/feedback", label | {"labeler": "before"})
            own_broker.kill()
            for _ in range(2):
                status, answer = server.call("/v1/feedback", label | {"labeler": "during"})
                assert (status, "Kafka" in answer["detail"]) == (503, True)
            assert server.call("/v1/predict", {"texts": ["fine"]})[0] == server.get("/readyz")[0] == 200
            own_broker.start()
            server.ok("/v1/feedback", label | {"labeler": "after"})
            system.reconnect()
            assert [it["labeler"] for it in system.read(system.topics.feedback) if it["labeler"] != "during"] == [
                "before",
                "after",
            ]
