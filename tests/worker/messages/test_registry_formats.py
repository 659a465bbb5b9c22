"""Tests Avro and Protobuf on the bytes of confluent-kafka's own serializers."""

import json
import math
import random
import ssl
import sys
from datetime import UTC, date, datetime
from decimal import Decimal

import pytest
import trustme
from confluent_kafka.schema_registry import Schema, SchemaReference

from sentally.errors import BadSettings, RegistryUnavailable, SentallyError
from sentally.messages.codecs import registry as registry_module
from sentally.messages.codecs.wire_format import prefix_of
from sentally.messages.dead_letters import Refused
from sentally.messages.feedback import FeedbackReader
from sentally.settings import Settings
from support.labels import consumer_record
from support.records import chunk, passed, read, reasons, scorer, written
from support.registry import avro, client_of, compile_protos, from_avro, mock_registry, protobuf, record

REVIEW = record("Review", id="string", text="string")
GOOD = {"id": "r1", "text": "Great kettle."}
NOON = datetime(2023, 1, 5, 12, tzinfo=UTC)


@pytest.fixture
def registry():
    with mock_registry() as running:
        yield running
    registry_module.registry_for.cache_clear()  # a later one may get the same port


def read_as(format_, registry, *values, login=None, **paths):
    return read(*values, reviews={"format": format_, **paths}, schema_registry={"url": registry.url} | (login or {}))


def feedback_as(format_, registry, value, headers=(), **paths):
    sections = {"feedback": {"format": format_, **paths}, "schema_registry": {"url": registry.url}}
    return FeedbackReader(Settings.model_validate(sections)).read(consumer_record(value, headers=headers))


def test_avro_versions_mix_in_one_topic(registry):
    added = record("Review", id="long", title=(["null", "string"], {"default": None}), text="string")
    renamed = record("Review", id="string", body=("string", {"aliases": ["text"]}))
    values = [
        avro(registry, REVIEW)(GOOD),
        avro(registry, added)({"id": 2**62, "title": "Meh", "text": "It broke."}),
        avro(registry, renamed)({"id": "r3", "body": "Très bien."}),
    ]
    registry.requests.clear()
    reviews = read_as("avro", registry, *values * 2, None)
    assert (reviews.ids, reviews.skipped) == (["r1", 2**62, "r3"] * 2, 1)
    assert list(reviews.texts)[:3] == ["Great kettle.", "Meh\nIt broke.", "Très bien."]
    assert len(registry.requests) == 3
    assert read_as("avro", registry, values[2], text="body").ids == ["r3"]


def test_avro_references_and_unions(registry):
    def refer(schema, *references):
        client_of(registry).register_schema(schema["name"], Schema(json.dumps(schema), "AVRO", list(references)))
        return SchemaReference(schema["name"], schema["name"], 1)

    shop = refer(record("a.Shop", city="string"))
    review = refer(record("a.Review", id=["long", "string"], text="string", shop=["null", "a.Shop"]), shop)
    visit = refer(record("a.Visit", shop="a.Shop"), shop)
    write = avro(registry, ["a.Review", "a.Visit"], references=[review, visit])
    values = write(GOOD | {"shop": {"city": "Oslo"}}), write({"id": 7, "text": "Bad.", "shop": None})
    reviews = read_as("avro", registry, *values, write({"shop": {"city": "Oslo"}}), pass_through=["shop.city"])
    assert (reviews.ids, passed(reviews), reasons(reviews)) == (["r1", 7], {"city": ["Oslo", None]}, ["missing_text"])


def test_avro_logical_types_become_what_json_would_hold(registry):
    uuid, decimal = "0A1B2C3D-0000-4000-8000-000000000001", {"type": "bytes", "logicalType": "decimal", "precision": 30}
    schema = record(
        "Review",
        id=decimal,
        text="string",
        stars=decimal | {"scale": 1},
        user={"type": "string", "logicalType": "uuid"},
        more=record("More", day={"type": "int", "logicalType": "date"}, raw="bytes", score="double"),
        at={"type": "long", "logicalType": "timestamp-micros"},
    )
    more = {"day": date(2023, 1, 5), "raw": b"ab", "score": math.nan}
    message = {"id": Decimal(10**25), "text": "Fine.", "stars": Decimal("4.5"), "user": uuid, "more": more, "at": NOON}
    reviews = read_as("avro", registry, avro(registry, schema)(message), rating="stars", pass_through="user,more,at")
    assert (reviews.ids, reviews.ratings) == ([10**25], [4.5])
    assert passed(reviews) == {
        "user": [uuid],
        "more": [{"day": "2023-01-05", "raw": "YWI=", "score": None}],
        "at": ["2023-01-05T12:00:00+00:00"],
    }


def test_an_avro_time_beyond_the_calendar_stays_a_number(registry):
    at, day = {"type": "long", "logicalType": "timestamp-millis"}, {"type": "int", "logicalType": "date"}
    write = avro(registry, record("Review", id="string", text="string", at=at, expires=["null", at], born=day))
    value = write(GOOD | {"at": NOON, "expires": 2**63 - 1, "born": -719_528})
    reviews = read_as("avro", registry, value, pass_through="at,expires,born")
    assert passed(reviews) == {"at": ["2023-01-05T12:00:00+00:00"], "expires": [2**63 - 1], "born": [-719_528]}


def test_avro_feedback_labels_and_retracts_and_our_commands_stay_json(registry):
    at = {"type": "long", "logicalType": "timestamp-millis"}
    write = avro(registry, record("Feedback", id="long", label=["null", "string", "double"], labeled_at=at))
    draft = feedback_as("avro", registry, write({"id": 7, "label": "neg", "labeled_at": NOON}))
    assert (draft.id, draft.label, draft.labeled_at) == ("7", "negative", NOON.timestamp() * 1000)
    assert feedback_as("avro", registry, write({"id": 7, "label": None, "labeled_at": NOON})).label is None
    with pytest.raises(Refused, match="no label"):
        feedback_as("avro", registry, write({"id": 7, "label": math.nan, "labeled_at": NOON}))
    assert (
        feedback_as("avro", registry, {"id": 7, "label": "pos"}, [("sentally-command", b"label")]).label == "positive"
    )


def test_bad_avro_is_a_dead_letter_between_good_neighbours(registry):
    good = avro(registry, REVIEW)(GOOD)
    chain = avro(registry, record("Chain", next=["null", "Chain"]))({"next": None})[:5] + b"\2" * 500_000 + b"\0"
    nulls = avro(registry, record("Nulls", all={"type": "array", "items": record("Empty")}))({"all": []})
    registry.schemas += [{"schema": "{"}, {"schema": "{}", "schemaType": "JSON"}]
    bad = {
        good[:-1]: "invalid_record",
        good + b"more": "invalid_record",
        good[:5] + b"\xfe" * 8 + b"\x7f": "invalid_record",
        chain: "invalid_record",
        nulls[:5] + b"\xfe" * 8 + b"\x7f": "unsupported_format",
        prefix_of(4): "unsupported_format",
        prefix_of(5) + b"{}": "unsupported_format",
        prefix_of(99): "unknown_schema",
        b"\0\xff\xff\xff\xff": "unknown_schema",
        b'{"text": "a"}': "unsupported_format",
        b"": "unsupported_format",
        avro(registry, {"type": "string"})("bare"): "not_an_object",
    }
    reviews = read_as("avro", registry, good, *bad, good)
    assert (reviews.ids, reasons(reviews)) == (["r1", "r1"], list(bad.values()))


def test_an_unknown_schema_is_asked_for_once_and_later_again(registry, monkeypatch):
    value = avro(registry, REVIEW)(GOOD)
    registry.hidden, registry.requests = {1}, []
    assert (reasons(read_as("avro", registry, *[value] * 50)), len(registry.requests)) == (["unknown_schema"] * 50, 1)
    registry.hidden, later = set(), registry_module.time.monotonic() + registry_module.UNKNOWN_SECONDS
    monkeypatch.setattr(registry_module.time, "monotonic", lambda: later)
    assert read_as("avro", registry, value).ids == ["r1"]


@pytest.mark.parametrize(
    "failure",
    [
        (500, {"error_code": 50001}),
        (429, {}),
        (403, {}),
        (302, {}),
        (404, {"error_code": 404}),
        (404, b"<html>"),
        (200, b"<html>"),
        (200, {"a": 1}),
    ],
)
def test_a_registry_that_fails_is_never_a_dead_letter(registry, failure):
    known, new = avro(registry, REVIEW)(GOOD), avro(registry, record("Other", text="string"))({"text": "Fine."})
    read_as("avro", registry, known)
    registry.failure = failure
    assert read_as("avro", registry, known).ids == ["r1"]
    with pytest.raises(RegistryUnavailable, match=registry.url):
        read_as("avro", registry, known, new)
    registry.failure = None
    assert len(read_as("avro", registry, known, new).ids) == 2


def test_a_registry_behind_tls_and_a_login(tmp_path):
    authority, server = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(server)
    authority.cert_pem.write_to_path(ca := tmp_path / "ca.pem")
    (password := tmp_path / "password").write_text("stale\n")
    with mock_registry("app:hunter2", server) as registry:
        registry.client_options = {"basic.auth.user.info": "app:hunter2", "ssl.ca.location": str(ca)}
        value, login = avro(registry, REVIEW)(GOOD), {"username": "app", "password_file": password, "tls_ca_file": ca}
        with pytest.raises(RegistryUnavailable, match="CERTIFICATE_VERIFY_FAILED") as untrusted:
            read_as("avro", registry, value, login={"username": "app", "password": "hunter2"})
        with pytest.raises(RegistryUnavailable, match="refuses the login") as refused:
            read_as("avro", registry, value, login=login)
        assert "hunter2" not in str(untrusted.value)
        assert "stale" not in str(refused.value)
        password.write_text("hunter2\n")
        refused.value.retry()
        assert read_as("avro", registry, value, login=login).ids == ["r1"]


def test_avro_predictions_hold_what_json_ones_do(registry):
    fields = {"shop": {"city": "Oslo"}, "price": 4.5, "count": 3, "huge": 2**70, "language": 7, "new": True}
    records = chunk({"id": 7, "text": "Great price, but the delivery was awful."} | fields, {"id": "b", "text": "zzqx"})
    sections = {"aspects": {"builtin": "shop"}, "scoring": {"explain": True}, "schema_registry": {"url": registry.url}}
    as_json = [json.loads(it.value) for it in written(scorer(**sections).score(records))]
    scoring = scorer(**sections, predictions={"format": "avro"}, reviews={"pass_through": list(fields)})
    first, second = (from_avro(registry, it.value) for it in written(scoring.score(records)))
    assert first["aspects"]
    assert first == as_json[0] | {"id": "7", "pass_through": fields | {"shop": '{"city":"Oslo"}', "huge": str(2**70)}}
    assert second == as_json[1] | {"pass_through": dict.fromkeys(fields)}
    registry.requests.clear()
    scorer(**sections, predictions={"format": "avro"}).register_schema()
    assert registry.requests == ["/subjects/review-predictions-value"]  # which needs no right to write
    registry.failure = 409, {"error_code": 409}
    with pytest.raises(BadSettings, match="review-predictions-value"):
        scorer(**sections, predictions={"format": "avro"}).register_schema()


@pytest.fixture(scope="module")
def protos(tmp_path_factory):
    common = 'syntax = "proto3"; package common; message Shop { string city = 1; }'
    events = """
        syntax = "proto3";
        package shop;
        import "unit_common.proto";
        import "google/protobuf/timestamp.proto";
        import "google/protobuf/wrappers.proto";
        import "google/type/money.proto";
        message Review {
          int64 id = 1;
          oneof content { string text = 2; bytes photo = 3; }
          common.Shop shop = 4;
          google.protobuf.Timestamp at = 5;
          google.protobuf.StringValue title = 6;
          map<string, int32> votes = 7;
          repeated Review replies = 8;
          google.type.Money price = 9;
        }
        message Feedback {
          enum Label { NEGATIVE = 0; POSITIVE = 1; }
          message Other { string text = 1; }
          message Note { string text = 5; string id = 6; }
          string id = 1;
          Label label = 2;
          int64 labeled_at = 3;
        }
    """
    return compile_protos(tmp_path_factory.mktemp("protos"), unit_common=common, unit_events=events)[1]


def test_a_protobuf_time_beyond_the_calendar_is_missing(registry, protos):
    value = protobuf(registry, protos.Review(id=1, text="It broke.", at={"seconds": int(NOON.timestamp() * 1000)}))
    reviews = read_as("protobuf", registry, value, pass_through="at")
    assert (reviews.ids, passed(reviews)) == ([1], {"at": [None]})


def test_protobuf_with_imports_and_message_indexes(registry, protos):
    more = {"shop": {"city": "Oslo"}, "at": NOON, "title": {"value": "Meh"}, "votes": {"up": 2}, "price": {"units": 3}}
    review = protos.Review(id=2**62, text="It broke.", replies=[{"text": "Sorry.", "photo": None}], **more)
    values = [protobuf(registry, it) for it in (review, protos.Feedback.Note(id="n", text="Fine."), protos.Review())]
    assert values[1][5:8] == b"\4\2\2"  # two indexes: the second message's second
    reviews = read_as("protobuf", registry, *values, pass_through="shop.city,at,votes,replies")
    assert (reviews.ids, list(reviews.texts)) == ([2**62, "n"], ["Meh\nIt broke.", "Fine."])
    assert reasons(reviews) == ["missing_text"]
    assert {name: column[0] for name, column in passed(reviews).items()} == {
        "city": "Oslo",
        "at": "2023-01-05T12:00:00Z",
        "votes": {"up": 2},
        "replies": [{"text": "Sorry."}],
    }


def test_protobuf_feedback_keeps_an_enums_zero_and_takes_no_time_from_an_unset_field(registry, protos):
    draft = feedback_as("protobuf", registry, protobuf(registry, protos.Feedback(id="r1")))
    assert (draft.id, draft.label, draft.labeled_at) == ("r1", "negative", draft.sent_at)


def test_bad_protobuf_is_a_dead_letter_and_the_log_names_the_right_format(registry, protos, caplog):
    good = protobuf(registry, protos.Review(id=1, text="Fine."))
    bad = good[:-1], good[:5], good[:5] + b"\2\x7e", good[:5] + b"\2\1", good[:5] + b"\xfe" * 20
    reviews = read_as("protobuf", registry, good, *bad, avro(registry, REVIEW, "other")(GOOD), good)
    assert (reviews.ids, reasons(reviews)) == ([1, 1], ["invalid_record"] * len(bad) + ["unsupported_format"])
    scorer(reviews={"format": "avro"}, schema_registry={"url": registry.url}).score(chunk(good, good, good))
    assert 'set reviews.format = "protobuf".' in caplog.text


@pytest.mark.parametrize("format_", ["avro", "protobuf"])
def test_no_damage_to_a_value_makes_the_reader_raise(registry, protos, format_):
    schema = record("Review", id="long", text="string", at={"type": "long", "logicalType": "timestamp-millis"})
    message, rng = {"id": 1, "text": "Fine.", "at": NOON}, random.Random(0)
    good = avro(registry, schema)(message) if format_ == "avro" else protobuf(registry, protos.Review(**message))
    places = (rng.randrange(5, len(good)) for _ in range(3000))
    values = [good[:at] + rng.randbytes(rng.randrange(4)) + good[at + 1 :] for at in places]
    reviews = read_as(format_, registry, *values, pass_through=["at"])
    assert len(reviews.ids) + len(reviews.refusals) == len(values)
    assert reviews.ids
    assert reviews.refusals


@pytest.mark.parametrize(("format_", "library"), [("avro", "fastavro"), ("protobuf", "google.protobuf.descriptor")])
def test_a_missing_extra_is_named(registry, monkeypatch, format_, library):
    monkeypatch.delitem(sys.modules, f"sentally.messages.codecs.{format_}", raising=False)
    monkeypatch.setitem(sys.modules, library, None)
    with pytest.raises(SentallyError, match=rf"sentally\[{format_}\]"):
        read_as(format_, registry, b"")
