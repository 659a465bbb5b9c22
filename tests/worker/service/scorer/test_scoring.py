"""Tests scoring from the bytes of records to the bytes of their answers, which must fit their JSON Schemas."""

import json
import random
from codecs import BOM_UTF8
from collections import defaultdict
from types import SimpleNamespace

import pytest

from sentally.kafka.clients import MAX_VALUE_BYTES
from sentally.labellog.served import ServedModel
from sentally.messages.dead_letters import Reason, original_review
from sentally.service.scorer.scoring import ChunkScorer
from sentally.settings import Settings
from sentally_model import Aspects, Model
from support.batches import batch, chunks_of
from support.schemas import schema

SCHEMA_OF = {"review-predictions": "prediction", "review-audit": "audit", "review-dead-letters": "dead-letter"}
MODEL = Model()
REGISTRY_PREFIX = b"\0\0\0\0\x2a"


def score_batch(data, model=MODEL, **sections):
    sections["model"] = {"labels": model.recipe.labels}
    scoring = ChunkScorer(Settings.model_validate(sections), ServedModel(model, version=12))
    found, keys, chunk_stats = defaultdict(list), defaultdict(list), []
    for chunk in chunks_of(data):
        scored = scoring.score(chunk)
        chunk_stats.append(scored.stats)
        for topic, some_keys, values, _ in scored.outputs:
            assert (some_keys.sizes + values.sizes <= MAX_VALUE_BYTES).all()
            keys[SCHEMA_OF[topic]] += some_keys.tolist()
            found[SCHEMA_OF[topic]] += map(json.loads, values.tolist())
    for name, messages in found.items():
        for message in messages[:20]:
            schema(name).validate(message)
    return SimpleNamespace(
        predictions=found["prediction"],
        audit=found["audit"],
        letters=found["dead-letter"],
        keys=keys["prediction"],
        skipped=sum(stats.skipped for stats in chunk_stats),
        stats=chunk_stats[0],
    )


def score(*records, **options):
    """Scores records. Each record is a value or (key, value), and a dict is sent as JSON."""
    pairs = [record if isinstance(record, tuple) else (None, record) for record in records]
    return score_batch(
        batch(0, [(k, json.dumps(v).encode() if isinstance(v, dict) else v) for k, v in pairs]), **options
    )


def between_neighbours(record, **options):
    """Scores a record between two good ones, which must be served, and leaves only what became of it."""
    result = score({"id": "before", "text": "great"}, record, {"id": "after", "text": "awful"}, **options)
    before, *result.predictions, after = result.predictions
    assert (before["id"], before["label"], after["id"], after["label"]) == ("before", "positive", "after", "negative")
    assert len(result.predictions) + len(result.letters) + result.skipped == 1
    return result


def probabilities(text):
    return pytest.approx(MODEL.predict([text])[0].probabilities, abs=1e-6)


@pytest.mark.parametrize("labels", [("negative", "positive"), ("negative", 'so "so"', "très bon")])
def test_a_prediction_says_what_the_model_says(labels):
    model, texts = Model(labels=labels), ["Not good at all", "zxqv blorf", "質量很好 great👍"]
    predictions = score(*({"id": text, "text": text} for text in texts), model=model).predictions
    for prediction, text, expected in zip(predictions, texts, model.predict(texts), strict=True):
        assert prediction == {
            "id": text,
            "label": expected.label,
            "confidence": pytest.approx(expected.confidence, abs=1e-6),
            "probabilities": pytest.approx(expected.probabilities, abs=1e-6),
            "uncertain": expected.confidence < 0.6 or expected.label is None,
            "language": expected.language,
            "model_version": 12,
        }


def test_aspects_are_those_of_the_library_with_offsets_in_the_title_and_the_text():
    aspects = {"words": {"battery": ["battery"], 'the "screen"': ["screen"]}}
    reviews = [{"title": "Très bien", "text": "The battery is great, but the screen is awful"}, {"text": "Fine"}]
    both, neither = score(*reviews, aspects=aspects).predictions
    text = "{title}\n{text}".format(**reviews[0])
    (expected,) = MODEL.predict([text], Aspects(**aspects))
    assert list(both["aspects"]) == ["battery", 'the "screen"']
    for name, found in both["aspects"].items():
        assert found["label"] == expected.aspects[name].label
        assert found["confidence"] == pytest.approx(expected.aspects[name].confidence, abs=1e-6)
    assert [text[start:end] for start, end in both["aspects"]["battery"]["spans"]] == ["The battery is great"]
    assert (both["mixed"], neither["aspects"], neither["mixed"]) == (True, {}, False)
    assert score({"text": "Fine"}, aspects=aspects).predictions[0]["aspects"] == {}


def test_a_review_full_of_mentions_still_fits_in_a_record():
    aspects = {"words": {f"aspect {number}": ["tv"] for number in range(64)}}
    assert len(score({"text": "tv. it. it. " * 9000}, aspects=aspects).predictions[0]["aspects"]) == 64


@pytest.mark.parametrize("review_id", [7, "7", 0, -1, 2**64 - 1, 2**64 + 1, -(2**63) - 1, 'a "b",\n  c\\', "é" * 1024])
def test_an_id_comes_back_as_it_was_sent(review_id):
    result = between_neighbours({"id": review_id, "text": "fine"})
    [prediction] = result.predictions
    assert (prediction["id"], type(prediction["id"])) == (review_id, type(review_id))
    assert result.keys[1] == str(review_id).encode()


@pytest.mark.parametrize("review", [{}, {"id": None}, {"id": ""}])
def test_a_review_without_an_id_is_named_for_its_place(review):
    assert between_neighbours(review | {"text": "fine"}).predictions[0]["id"] == "reviews-3-1"


def test_the_key_stays_the_key_and_is_the_id_only_by_a_setting():
    records = (
        (b"product", {"id": "r1", "text": "fine"}),
        {"id": "r2", "text": "fine"},
        (b"\xff", {"id": 3, "text": "a"}),
    )
    result = score(*records)
    assert ([it["id"] for it in result.predictions], result.keys) == (["r1", "r2", 3], [b"product", b"r2", b"\xff"])
    result = score(*records, reviews={"key_is_id": True})
    assert [it["id"] for it in result.predictions] == ["product", "r2"]
    assert [letter["reason"] for letter in result.letters] == ["invalid_field"]


@pytest.mark.parametrize(
    ("record", "text"),
    [
        ({"title": "Awful", "text": "It broke"}, "Awful\nIt broke"),
        ({"title": "Awful", "text": None, "stars": 1}, "Awful"),
        ({"title": " ", "text": "Lovely"}, "Lovely"),
        (REGISTRY_PREFIX + b'{"text": "Lovely"}', "Lovely"),
        (BOM_UTF8 + b'{"text": "Lovely"}', "Lovely"),
        (b'{"text": "Lovely", "price": NaN, "title": NaN, "max": -Infinity}', "Lovely"),
        (rb'{"text": "Lovely \ud83d\udc4d \\ud83d \ud83d"}', "Lovely 👍 \\ud83d \ufffd"),
        ({"op": "u", "text": "Lovely", "__deleted": "false"}, "Lovely"),
    ],
)
def test_a_review_as_apps_really_send_it_is_scored(record, text):
    everything = {"audit": {"sample_share": 1}}
    assert between_neighbours(record, **everything).audit[1]["text"] == text
    alone = score(record, **everything)
    assert (alone.audit[0]["text"], alone.predictions[0]["probabilities"]) == (text, probabilities(text))


BAD_RECORDS = {
    "cut JSON": (b'{"text":', "invalid_json", "at character 8"),
    "two objects": (b'{"text":"a"},{"text":"b"}', "invalid_json", "at character 12"),
    "Latin-1": ('{"text":"café"}'.encode("latin-1"), "invalid_json", "not UTF-8"),
    "empty": (b"", "invalid_json", "empty"),
    "900 kB of bad bytes": (b"\xff" * 900_000, "invalid_json", "not UTF-8"),
    "900 kB of escapes": (b"{" + b"\1" * 900_000, "invalid_json", "not JSON"),
    "a list": (b"[]", "not_an_object", "not an object"),
    "a number": (b"42", "not_an_object", "not an object"),
    "JSON null": (b"null", "not_an_object", "not an object"),
    "Avro": (REGISTRY_PREFIX + b"\x04r1\x0cLovely", "unsupported_format", "Avro or Protobuf"),
    "Protobuf": (b"\n\x02r1\x12\x06Lovely", "unsupported_format", "Avro or Protobuf"),
    "a number for text": ({"text": 7}, "invalid_field", "not a string"),
    "zero for a title": ({"text": "fine", "title": 0}, "invalid_field", "not a string"),
    "a fraction for an id": ({"id": 1.5, "text": "fine"}, "invalid_field", "the id"),
    "false for an id": ({"id": False, "text": "fine"}, "invalid_field", "the id"),
    "an object for an id": ({"id": {"$oid": "a"}, "text": "fine"}, "invalid_field", "the id"),
    "stars alone": ({"stars": 5, "text": None}, "missing_text", "the keys found are stars, text"),
    "blank text": ({"text": " \n"}, "missing_text", "no text at text"),
    "no keys": ({}, "missing_text", "no keys"),
    "5,000 nested lists": (b"[" * 5000, "too_large", "nested"),
    "NaN, then nested lists": (b"[NaN," + b"[" * 500_000, "too_large", "nested"),
    "a 900 kB id": ({"id": "x" * 900_000, "text": "fine"}, "too_large", "the id"),
    "a 900 kB key": ((b"\1" * 900_000, {"text": "fine"}), "too_large", "key"),
    "a 5 MB value": ({"text": "fine " * 1_000_000}, "too_large", "4 MiB"),
}


@pytest.mark.parametrize(("record", "reason", "detail"), BAD_RECORDS.values(), ids=BAD_RECORDS)
def test_a_bad_record_becomes_a_dead_letter_and_its_neighbours_are_served(record, reason, detail):
    [letter] = between_neighbours(record).letters
    assert (letter["reason"], letter["topic"], letter["partition"], letter["offset"]) == (reason, "reviews", 3, 1)
    assert detail in letter["detail"]


@pytest.mark.parametrize("record", [(None, b'{"text":'), (b"k\xc3\xa9", b"\xff\0"), (b"\xfe", b"")])
def test_a_dead_letter_keeps_the_original(record):
    assert original_review(score(record).letters[0]) == record


def test_a_dead_letter_that_had_to_cut_the_original_says_so():
    [letter] = score(b"x" * 100_001).letters
    assert (letter["cut"], letter["original"], original_review(letter)) == (True, "x" * 100_000, None)


def test_a_corrupt_batch_gets_one_dead_letter_for_all_its_offsets(caplog):
    [letter] = score_batch(batch(0, [(None, b'{"text": "fine"}')] * 5).replace(b"fine", b"fire")).letters
    assert (letter["reason"], letter["offset"], letter["last_offset"]) == ("corrupt_batch", 0, 4)
    assert "offsets 0 to 4 are in a batch that is corrupt" in caplog.text


@pytest.mark.parametrize(
    "record",
    [
        None,
        {"op": "d", "before": {"id": 1, "text": "fine"}, "after": None},
        {"schema": {}, "payload": {"op": "d", "before": {"id": 1}, "after": None}},
        {"schema": None, "payload": None},
        {"id": 1, "text": "fine", "__deleted": "true"},
        {"id": 1, "title": "fine", "text": "__debezium_unavailable_value"},
    ],
)
def test_a_deletion_is_skipped_and_counted(record):
    assert between_neighbours(record).skipped == 1


def test_field_paths_reach_into_objects_and_lists():
    paths = {"id": "payload.after.review_id", "text": "payload.after.comments[0].userComment.text", "title": "h[-1]"}
    result = score(
        {"payload": {"after": {"review_id": 5, "comments": [{"userComment": {"text": "awful"}}]}}, "h": ["x", "Sad"]},
        {"payload": {"after": {"review_id": 6, "comments": []}}},
        {"payload": {"after": {"review_id": 7, "comments": "text"}}, "h": "text"},
        reviews=paths,
    )
    assert [(it["id"], it["probabilities"]) for it in result.predictions] == [(5, probabilities("Sad\nawful"))]
    assert [letter["detail"].partition("; ")[2] for letter in result.letters] == [
        "the keys found are review_id, comments"
    ] * 2


def test_fields_pass_through_unchanged():
    values = ["p1", 2**64 + 1, 0.5, None, {"tags": ["a", 2**70]}, True]
    result = score(
        *({"text": "fine", "meta": {"product_id": value}, "shop": {"id": 9}} for value in values),
        {"text": "fine"},
        {"text": "fine", "shop": {"id": "x" * 600_000}},
        reviews={"pass_through": "meta.product_id, shop.id"},
    )
    assert [(it["product_id"], it["shop.id"]) for it in result.predictions] == [*((v, 9) for v in values), (None, None)]
    assert [letter["reason"] for letter in result.letters] == ["too_large"]


def test_a_field_cannot_pass_through_over_one_of_ours():
    with pytest.raises(ValueError, match="label cannot pass through"):
        Settings.model_validate({"reviews": {"pass_through": ["label"]}})


@pytest.mark.parametrize("at_once", [2, 100])
def test_no_record_changes_how_its_neighbours_are_read(monkeypatch, at_once):
    monkeypatch.setattr("sentally.messages.review_reader.PARSE_BATCH_RECORDS", at_once)
    rng = random.Random(0)
    halves = [b'{"id": "a", "text": "great', b'"}', b'{"text": "awful", "x": [', b"1]}", b"[", b"]", b",", b'"', None]
    good = [
        {"id": 1, "text": "great"},
        {"title": "Sad", "text": "awful", "id": "t"},
        REGISTRY_PREFIX + b'{"id":2,"text":"ok"}',
    ]
    good += {"id": 3, "op": "d", "text": "great"}, {"text": "great", "__deleted": "true"}
    pool = halves + good + [record for record, *_ in BAD_RECORDS.values() if len(str(record)) < 100]

    def answers(records):
        result = score(*records)
        return result.predictions, [(letter["reason"], letter["detail"]) for letter in result.letters]

    spliced = answers([b'{"text": "great", "x": [1', b"2]}", b'{"text": "a"},{"text": "b"}'])
    assert (spliced[0], len(spliced[1])) == ([], 3)  # joined by commas, they would be three reviews
    alone = [answers([record]) for record in pool]
    for _ in range(300):
        chosen = rng.choices(range(len(pool)), k=rng.randint(2, 6))
        expected = tuple([answer for index in chosen for answer in alone[index][part]] for part in (0, 1))
        assert answers([pool[index] for index in chosen]) == expected


def test_an_explanation_is_added_by_a_setting():
    review = {"text": "A great screen and a great price, though the battery is awful"}
    assert "explanation" not in score(review).predictions[0]
    [prediction] = score(review, scoring={"explain": True}).predictions
    [expected] = MODEL.explain([review["text"]])
    assert expected.supporting
    assert expected.opposing
    assert prediction["explanation"] == {
        "for": [{"phrase": it.text, "weight": it.weight} for it in expected.supporting],
        "against": [{"phrase": it.text, "weight": it.weight} for it in expected.opposing],
    }


def test_the_audit_sample_is_drawn_by_id_alone_and_is_joined_by_some_uncertain_reviews():
    def drawn(text, kind):
        reviews = ({"id": number, "text": text} for number in range(10_000))
        audit = score(*reviews, audit={"sample_share": 0.05, "uncertain_share": 0.2}).audit
        schema("feedback").validate(audit[0] | {"label": "positive"})
        return {message["id"] for message in audit if message["audit"] is kind}

    sure, unknown = "great, superb, I love it", "zxqv"
    assert drawn(sure, True) == drawn(unknown, True)
    assert len(drawn(sure, True)) == pytest.approx(500, rel=0.15)
    assert len(drawn(unknown, False)) == pytest.approx(0.2 * 9500, rel=0.1)
    assert not drawn(sure, False)


def test_a_long_text_is_scored_counted_and_cut_to_fit_the_audit_topic():
    result = score({"text": "great " + "\1" * 600_000}, audit={"sample_share": 1})
    assert (result.predictions[0]["label"], result.stats.cut, len(result.audit)) == ("positive", 1, 1)


def test_the_schemas_of_the_inputs_agree_with_the_reader():
    for record in ({"text": "a"}, {"id": 7, "title": "a", "text": None, "more": []}):
        assert schema("review").is_valid(record)
    assert not any(
        schema("review").is_valid(it)
        for it, *_ in BAD_RECORDS.values()
        if isinstance(it, dict) and len(str(it)) < 10**6
    )
    assert schema("dead-letter").schema["properties"]["reason"]["enum"] == list(Reason)
