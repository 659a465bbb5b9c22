import hashlib
import json

import pytest

from sentally.kafka.clients import MAX_VALUE_BYTES
from sentally.messages.commands import COMMAND_HEADER
from sentally.messages.dead_letters import Refused
from sentally.messages.feedback import FeedbackReader
from sentally.messages.records import FAULT_HEADER
from sentally.settings import Settings
from support.labels import consumer_record
from support.schemas import schema


def reader(labels=("negative", "positive"), **feedback):
    return FeedbackReader(Settings.model_validate({"feedback": feedback, "model": {"labels": labels}}))


@pytest.mark.parametrize(
    ("given", "settings", "label"),
    [
        (" NEG ", {}, "negative"),
        ("Positive", {}, "positive"),
        (5.0, {"stars": True}, "positive"),
        ("2", {"stars": True}, "negative"),
        (3, {"stars": True, "labels": ("negative", "neutral", "positive")}, "neutral"),
        (True, {"label_map": {"True": "pos"}}, "positive"),
        (0, {"labels": ("0", "1")}, "0"),
        (1.0, {"labels": ("0", "1")}, "1"),
        ("2 Stars", {"labels": ("1 star", "2 stars")}, "2 stars"),
        ("4 stars", {"stars": True, "label_map": {"4": "negative"}}, "negative"),
    ],
)
def test_labels_fold(given, settings, label):
    assert reader(**settings).read(consumer_record({"id": 7, "label": given}))[:3] == ("7", "anonymous", label)


@pytest.mark.parametrize("given", [0, 5.5, 8, -1, "11/10", True])
def test_a_number_off_the_scale_is_no_rating(given):
    with pytest.raises(Refused, match="unknown_label"):
        reader(stars=True).read(consumer_record({"id": 7, "label": given}))


@pytest.mark.parametrize("value", [None, {"payload": {"op": "d", "after": None}}])
def test_tombstones_and_deletes_are_skipped(value):
    assert reader(stars=True).read(consumer_record(value)) is None


def test_three_stars_retract_where_there_is_no_neutral_label():
    assert reader(stars=True).read(consumer_record({"id": 1, "label": 3}))[:3] == ("1", "anonymous", None)


@pytest.mark.parametrize(
    ("value", "reason"),
    [
        (b"", "invalid_json"),
        (b"42", "not_an_object"),
        ({"id": 1}, "missing_label"),
        (b'{"id": 1, "label": NaN}', "missing_label"),
        ({"id": 1, "label": "postive"}, "unknown_label"),
        ({"id": 1, "label": 1}, "unknown_label"),
        ({"id": 1, "label": {"token": "hunter2"}}, "invalid_field"),
        ({"label": "pos", "text": " "}, "missing_text"),
        ({"id": 1, "label": "pos", "text": 7}, "invalid_field"),
        ({"id": 1, "label": "pos", "labeled_at": "yesterday"}, "invalid_field"),
        ({"id": 1, "label": "pos", "audit": "no"}, "invalid_field"),
        ({"id": 1, "label": "pos", "labeler": {"password": "hunter2"}}, "invalid_field"),
        pytest.param({"id": "\1" * 300_000, "label": "pos", "text": "\1" * 300_000}, "too_large", id="huge"),
        (b'{"id": 18446744073709551617, "label": "nope", "token": "hunter2"}', "unknown_label"),
    ],
)
def test_bad_feedback_gets_a_letter_that_fits_and_has_no_secret(value, reason):
    with pytest.raises(Refused) as refusal:
        reader().read(consumer_record(value))
    letter, _ = reader().dead_letter(consumer_record(value), refusal.value)
    assert json.loads(letter)["reason"] == reason
    assert len(letter) < MAX_VALUE_BYTES
    assert b"hunter2" not in letter
    schema("dead-letter").validate(json.loads(letter))


def test_without_an_id_the_text_names_the_review_also_in_a_retraction():
    label, retraction = (reader().read(consumer_record({"text": "ok", "label": it})) for it in ("pos", None))
    assert label.id == retraction.id == hashlib.sha256(b"ok").hexdigest()
    assert retraction.text is None


@pytest.mark.parametrize(
    ("timestamp", "labeled_at", "expected"),
    [
        (1_700_000_000_000, None, 1_700_000_000_000),
        (1_700_000_000_000, "2020-01-01T00:00:00Z", 1_577_836_800_000),
        (1_700_000_000_000, 1_700_007_200, 1_700_000_000_000),  # a local time, which has long passed by now
        (1_700_000_000_000, "2999-01-01", 1_700_000_000_000),
        (9_000_000_000_000, None, 9_000_000_000_000),  # a clock that is ahead
        (1_700_000_000_000_000, None, 1_700_000_000_000),
        (-1, "2020-01-01", 1_577_836_800_000),
    ],
)
def test_a_labels_time_depends_on_its_record_alone(timestamp, labeled_at, expected):
    record = consumer_record({"id": 1, "label": "pos", "labeled_at": labeled_at}, timestamp=timestamp)
    assert reader().read(record).labeled_at == expected


@pytest.mark.parametrize(("fault", "reason"), [(b"corrupt", "corrupt_batch"), (b"oversized", "too_large")])
def test_the_stand_in_for_an_unreadable_batch_is_refused(fault, reason):
    with pytest.raises(Refused, match=reason):
        reader().read(consumer_record(b"", headers=[(FAULT_HEADER, fault)]))


@pytest.mark.parametrize("command", [b"withdraw", b"restore", b"erase"])
@pytest.mark.parametrize("value", [{}, {"id": ""}, {"id": [], "label": None, "decided": {}}])
def test_a_malformed_command_is_refused(command, value):
    with pytest.raises(Refused):
        reader().read(consumer_record(value, headers=[(COMMAND_HEADER, command)]))


def test_field_paths_apply_to_users_messages_and_not_to_our_own():
    nested = reader(label="result[0].choice", id="task.id")
    theirs = consumer_record({"task": {"id": "r"}, "result": [{"choice": "neg"}]})
    ours = consumer_record({"id": "r", "label": "neg"}, headers=[("trace", None), (COMMAND_HEADER, b"label")])
    assert nested.read(theirs) == nested.read(ours)
