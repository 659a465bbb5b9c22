"""Tests records that are not one plain JSON object: JSON in strings, bare text, headers and several topics."""

import json
import random
from dataclasses import replace

import pytest

from sentally.errors import BadSettings
from sentally.messages.columns import Records
from sentally.messages.dead_letters import Refused
from sentally.messages.feedback import FeedbackReader
from sentally.messages.headers import MAX_HEADER_BYTES, encode_headers, header_values
from sentally.messages.review_reader import ReviewReader
from sentally.messages.spans import Spans
from sentally.settings import Settings, load_settings
from support.labels import consumer_record
from support.records import chunk, passed, read, reasons, scorer, written
from support.schemas import schema

TRACE = [("traceparent", b"00-11112222333344445555666677778888-aaaabbbbccccdddd-01"), ("tracestate", b"shop=1")]
MONGO = {
    "before": None,
    "after": json.dumps({"_id": {"$oid": "a1"}, "text": "The handle snapped.", "n": 2**70}),
    "op": "c",
}


def feedback(value, key=None, headers=(), **section):
    record = consumer_record(value, headers=headers)
    record.key = key
    return FeedbackReader(Settings.model_validate({"feedback": section})).read(record)


def test_a_path_passes_through_json_inside_a_string():
    paths = {"id": "after._id.$oid", "text": "after.text", "pass_through": ["after.n", "after"]}
    cut_emoji, deleted = {"after": '{"text": "fine \\ud83d"}'}, {"after": None, "op": "d"}
    reviews = read(MONGO, cut_emoji, deleted, {"after": "{broken"}, reviews=paths)
    assert (reviews.ids[0], list(reviews.texts)) == ("a1", ["The handle snapped.", "fine \ufffd"])
    assert passed(reviews) == {"n": [2**70, None], "after": [MONGO["after"], cut_emoji["after"]]}
    assert (reviews.skipped, reasons(reviews)) == (1, ["missing_text"])


def test_an_object_inside_a_string_passes_through_exactly():
    inner = '{"text": "Fine.", "more": {"score": NaN, "count": 18446744073709551617}}'
    reviews = read({"after": inner}, reviews={"text": "after.text", "pass_through": "after.more"})
    assert passed(reviews) == {"more": [{"score": None, "count": 2**64 + 1}]}


def test_a_value_that_was_encoded_twice_is_read_and_a_text_that_is_json_stays_text():
    twice = json.dumps(json.dumps({"id": "d3", "text": "Awful fit."})).encode()
    reviews = read(twice, {"id": "j", "text": '{"text": "inner"}'}, b'"Horrible taste"')
    assert (reviews.ids, list(reviews.texts)) == (["d3", "j"], ["Awful fit.", '{"text": "inner"}'])
    assert reasons(reviews) == ["not_an_object"]


def test_nan_inside_a_string_retracts_nothing():
    assert feedback({"after": '{"id": 1, "label": "neg"}'}, id="after.id", label="after.label").label == "negative"
    with pytest.raises(Refused, match="no label"):
        feedback({"after": '{"id": 1, "label": NaN}'}, id="after.id", label="after.label")


def test_bare_text_is_scored_whatever_it_looks_like():
    texts = ["Lovely fabric and fast delivery", "1 star, broke at once", '"Horrible taste"', "[Update] still terrible"]
    records = [(b"p%d" % number, text.encode()) for number, text in enumerate(texts)]
    scored = scorer(reviews={"format": "text", "key_is_id": True}).score(chunk(*records, b"\xff", b" ", b"\0\0\0\0\1a"))
    answers = [json.loads(record.value) for record in written(scored)]
    assert [(it["id"], it["label"]) for it in answers] == [
        ("p0", "positive"),
        *((f"p{n}", "negative") for n in (1, 2, 3)),
    ]
    assert list(scored.stats.refused) == ["invalid_record", "missing_text", "unsupported_format"]


def test_bare_feedback_is_a_label_for_its_key():
    draft = feedback(b"negative\n", b"r1", [("user", b"kim")], format="text", labeler="headers.user")
    assert draft[:3] == ("r1", "kim", "negative")


def test_only_the_named_headers_reach_the_prediction():
    review, secret = {"text": "Brilliant torch."}, ("authorization", b"secret")
    too_long = [("traceparent", bytes(MAX_HEADER_BYTES + 1)), ("tracestate", None)]
    records = chunk((None, review, [secret, *TRACE]), review, (None, review, too_long), (None, review, TRACE[1:]))
    assert [it.headers for it in written(scorer().score(records))] == [TRACE, [], [], TRACE[1:]]
    assert [it.headers for it in written(scorer(reviews={"copy_headers": []}).score(records))] == [[]] * 4
    assert written(scorer(reviews={"copy_headers": "authorization"}).score(records))[0].headers == [secret]


def test_a_dead_letter_keeps_only_the_headers_that_are_read():
    records = chunk((None, b"{", [("authorization", b"secret"), ("ce_id", b"h2"), TRACE[1]]), b"{")
    scored = scorer(reviews={"id": "headers.ce_id"}).score(records)
    first, second = (json.loads(it.value) for it in written(scored, "review-dead-letters"))
    schema("dead-letter").validate(first)
    assert (first["headers"], "headers" in second) == ({"ce_id": "h2", "tracestate": "shop=1"}, False)


def test_cloud_events_are_read_in_both_modes():
    binary = b"product-9", {"text": "Flimsy."}, [("ce_id", b"h2"), ("ce_source", b"/shop")]
    reviews = read(binary, reviews={"id": "headers.ce_id", "pass_through": ["headers.ce_source"]})
    assert (reviews.ids, passed(reviews)) == (["h2"], {"ce_source": ["/shop"]})
    structured = {"specversion": "1.0", "id": "h3", "data": {"text": "Flimsy."}}
    assert read(structured, reviews={"text": "data.text"}).ids == ["h3"]


def test_a_values_own_field_called_headers_comes_first():
    own = None, {"text": "Fine.", "headers": {"id": "own"}}, [("id", b"kafka's")]
    assert read(own, reviews={"id": "headers.id"}).ids == ["own"]


def test_headers_are_found_in_either_kind_of_record_and_damage_stays_in_its_row():
    rng = random.Random(0)
    lists = [[(rng.choice("abé"), rng.randbytes(rng.choice((0, 70, 300)))) for _ in range(n % 5)] for n in range(200)]
    wanted, values = [dict(headers).get("é") for headers in lists], [rng.choice((None, b"", b"v")) for _ in lists]
    assert header_values(chunk(*zip(values, values, lists, strict=True)).headers, "é") == wanted
    singles = [consumer_record(value, headers=headers) for value, headers in zip(values, lists, strict=True)]
    for record in singles:
        record.key = None
    assert header_values(Records.of(singles).headers, "é") == wanted
    mixed = [part for headers in lists for part in (encode_headers(headers), rng.randbytes(rng.randrange(9)))]
    assert header_values(Spans.of(mixed), "é")[::2] == wanted


def test_ids_name_their_topic_only_if_there_are_several():
    records = replace(chunk({"id": 1, "text": "Great."}, {"text": "Awful."}, {"id": [], "text": "a"}), topic="app")
    several = ReviewReader(Settings.model_validate({"topics": {"reviews": "web, app"}})).read(records)
    assert (several.ids, reasons(several)) == (["app:1", "app:app-3-1"], ["invalid_field"])
    assert ReviewReader(Settings.model_validate({"topics": {"reviews": ["app"]}})).read(records).ids == [1, "app-3-1"]


@pytest.mark.parametrize(
    ("setting", "value", "problem"),
    [
        ("topics.reviews", [], "a list of such names"),
        ("topics.reviews", ["a", "b:c"], "a list of such names"),
        ("topics.reviews", ["a", "a"], "both 'a'"),
        ("topics.reviews", ["a", "review-audit"], "both 'review-audit'"),
        ("reviews.format", "avro", "needs schema_registry.url"),
        ("predictions.format", "avro", "needs schema_registry.url"),
        ("schema_registry.url", "https://me:hunter2@registry", "a login goes in username"),
        ("schema_registry.password", "hunter2", "needs url"),
    ],
)
def test_settings_that_cannot_work_are_refused(setting, value, problem):
    with pytest.raises(BadSettings, match=problem) as raised:
        load_settings(overrides={setting: value})
    assert "hunter2" not in str(raised.value)


@pytest.mark.parametrize(
    ("value", "section", "advice"),
    [
        (b"Lovely zorbly fabric", {}, 'set reviews.format = "text".'),
        (b"\0\0\0\0\7\x04r1\x0czorbly", {}, 'set reviews.format = "avro" or "protobuf", and schema_registry.url.'),
        (b'\0\0\0\0\7{"text": "zorbly"}', {"format": "text"}, 'set reviews.format = "json".'),
        (MONGO, {}, 'set reviews.text = "after.text".'),
        (
            {"shop": "The Long Zorbly Name", "notes": [{"body": "Too zorbly"}]},
            {},
            'set reviews.text = "notes[0].body".',
        ),
        ({"a zorbly key": "Too small"}, {}, "set reviews.text to the path"),
    ],
)
def test_the_log_says_once_which_setting_would_read_a_topic(caplog, value, section, advice):
    scoring = scorer(reviews=section)
    for _ in range(5):
        scoring.score(chunk(value, value))
    (line,) = caplog.messages
    assert advice in line
    assert "zorbly" not in line.lower()


def test_the_log_gives_no_advice_for_a_topic_that_is_mostly_read(caplog):
    scoring = scorer()
    scoring.score(chunk(*[{"text": "Fine."}, b"bare text"] * 50))
    scoring.score(chunk(*[b"bare text"] * 2000))
    assert not caplog.messages
